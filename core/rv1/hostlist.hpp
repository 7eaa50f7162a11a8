// Ordered lists of host names in a compact text form, such as "gpu[01-16],login" (Flux RFC 29).
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "error.hpp"

namespace rv1 {

// A parsed hostlist. It stays compact: only expand() produces the names.
class Hostlist {
 public:
  static constexpr std::size_t kMaxNames = 1 << 20;  // In one range, and in one expansion.
  static constexpr std::size_t kMaxExpandedBytes = 32 << 20;
  static constexpr std::size_t kMaxDigits = 19;  // In a number between brackets.

  // Throws Error for malformed text. As in Flux, and unlike in the RFC, each item sets its own
  // zero padding: "[005,4]" is 005 and 4.
  static Hostlist parse(std::string_view text);

  // The canonical text for `names`, in their order and with their repeats.
  // Throws Error for a name that check_host_name refuses.
  static std::string encode(std::span<const std::string_view> names);

  // The number of names, repeats included.
  std::uint64_t size() const;
  // Names compare as text: "n01" is not "n1".
  bool contains(std::string_view name) const;
  // Throws Error, before allocating, above kMaxNames or kMaxExpandedBytes.
  std::vector<std::string> expand() const;

  void append(Hostlist other);

 private:
  struct Numbers {
    std::uint64_t first;
    std::uint64_t last;
    std::size_t width;  // Shorter numbers are padded with zeros.
  };
  struct Term {
    std::string prefix;
    std::vector<Numbers> numbers;  // Empty for a plain name, which is all prefix.
    std::string suffix;

    bool contains(std::string_view name) const;
  };
  class Parser;

  std::vector<Term> terms_;
};

// Throws Error unless `name` is one or more visible ASCII characters other than '[', ']' and ','.
void check_host_name(std::string_view name);

}  // namespace rv1
