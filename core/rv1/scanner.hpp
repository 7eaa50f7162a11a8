// Internal: the cursor that the idset and hostlist parsers share.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "error.hpp"

namespace rv1 {

inline constexpr auto is_digit = [](char c) { return c >= '0' && c <= '9'; };

class Scanner {
 public:
  // `kind` says what the text is meant to be, for messages.
  Scanner(std::string_view kind, std::string_view text) : kind_(kind), text_(text), rest_(text) {}

  bool at_end() const { return rest_.empty(); }

  // Steps over `c` if it comes next.
  bool take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_while(auto predicate) {
    const std::string_view taken(rest_.begin(), std::ranges::find_if_not(rest_, predicate));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw Error("invalid " + std::string(kind_) + " " + quote(text_) + ": " + problem);
  }

  [[noreturn]] void fail_expecting(const std::string& expected) const {
    if (at_end()) fail("expected " + expected + " at the end");
    fail("expected " + expected + " but found " + quote(rest_.substr(0, 1)) + " at character " +
         std::to_string(text_.size() - rest_.size() + 1));
  }

 private:
  std::string_view kind_;
  std::string_view text_;
  std::string_view rest_;
};

}  // namespace rv1
