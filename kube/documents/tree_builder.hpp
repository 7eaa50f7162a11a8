#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "kube/documents/documents.hpp"

namespace kube {

// These count a file's content with its aliases expanded, so a few bytes cannot fill the memory.
inline constexpr std::size_t kMaxValues = 500'000;
inline constexpr std::size_t kMaxExpandedBytes = 16 << 20;
inline constexpr std::size_t kMaxNesting = 100;

// Assembles documents from a parser's events. Throws FileError at a limit or a repeated key.
class TreeBuilder {
 public:
  explicit TreeBuilder(RepeatedKeys repeated) : repeated_(repeated) {}

  void open(nlohmann::json empty, int line);
  const Value& close();

  // The next value is the member of this name or, after `merge_key`, has members to inherit.
  void key(std::string name, int line);
  void merge_key(int line);
  [[nodiscard]] bool expects_key() const;

  const Value& add(Value value);

  // Counts a copy towards the limits, and returns it.
  Value copy(const Value& value, int line);

  std::vector<Value> finish() { return std::move(documents_); }

 private:
  enum class Awaiting { Key, Member, Merge };

  struct Frame {
    Value container;
    Awaiting awaiting = Awaiting::Key;
    std::string key;
    int key_line = 0;
    std::vector<Value> merged;
  };

  void charge(const Value& value, std::size_t depth, int line);
  const Value& attach(Value value);

  RepeatedKeys repeated_;
  std::vector<Frame> open_;
  std::vector<Value> documents_;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace kube
