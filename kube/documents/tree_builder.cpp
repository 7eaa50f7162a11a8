#include "kube/documents/tree_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace kube {
namespace {

// An object's own members win over inherited ones, and the earlier of those over the later.
void complete_object(Value& object, std::vector<Value> merged, RepeatedKeys repeated) {
  std::map<std::string, int> lines;
  for (const Value& member : object.children) {
    const auto [first, added] = lines.emplace(member.key, member.line);
    if (added || repeated == RepeatedKeys::Keep) continue;
    throw FileError(member.line,
                    fmt::format("the key \"{:.48}\" is already at line {}; keep one of them",
                                member.key, first->second));
  }
  const auto inherit = [&](Value& source) {
    if (!source.json.is_object()) {
      throw FileError(source.line, "<< takes a mapping or a list of them, as in <<: *base");
    }
    for (Value& member : source.children) {
      if (lines.emplace(member.key, 0).second) object.children.push_back(std::move(member));
    }
  };
  for (Value& source : merged) {
    if (source.json.is_array()) {
      std::ranges::for_each(source.children, inherit);
    } else {
      inherit(source);
    }
  }
}

}  // namespace

void TreeBuilder::open(nlohmann::json empty, int line) {
  if (expects_key()) throw FileError(line, "a key must be text; quote it, or fill in the template");
  Value value{.json = std::move(empty), .line = line};
  charge(value, open_.size(), line);
  open_.push_back({.container = std::move(value)});
}

const Value& TreeBuilder::close() {
  Frame frame = std::move(open_.back());
  open_.pop_back();
  if (frame.container.json.is_object()) {
    complete_object(frame.container, std::move(frame.merged), repeated_);
  }
  return attach(std::move(frame.container));
}

void TreeBuilder::key(std::string name, int line) {
  Frame& frame = open_.back();
  frame.awaiting = Awaiting::Member;
  frame.key = std::move(name);
  frame.key_line = line;
  bytes_ += frame.key.size();
}

void TreeBuilder::merge_key(int line) {
  key("", line);
  open_.back().awaiting = Awaiting::Merge;
}

bool TreeBuilder::expects_key() const {
  return !open_.empty() && open_.back().container.json.is_object() &&
         open_.back().awaiting == Awaiting::Key;
}

const Value& TreeBuilder::add(Value value) {
  charge(value, open_.size(), value.line);
  return attach(std::move(value));
}

Value TreeBuilder::copy(const Value& value, int line) {
  charge(value, open_.size(), line);
  return value;
}

void TreeBuilder::charge(const Value& value, std::size_t depth, int line) {
  if (depth >= kMaxNesting) {
    throw FileError(line, fmt::format("it is nested more than {} deep", kMaxNesting));
  }
  bytes_ += value.key.size() + value.text.size();
  if (++values_ > kMaxValues || bytes_ > kMaxExpandedBytes) {
    throw FileError(line,
                    fmt::format("with its aliases expanded it has over {} values or {} MiB of "
                                "text; use fewer aliases, or split the file",
                                kMaxValues, kMaxExpandedBytes >> 20));
  }
  for (const Value& child : value.children) charge(child, depth + 1, line);
}

const Value& TreeBuilder::attach(Value value) {
  if (open_.empty()) return documents_.emplace_back(std::move(value));
  Frame& frame = open_.back();
  if (frame.container.json.is_array()) {
    return frame.container.children.emplace_back(std::move(value));
  }
  value.key = std::move(frame.key);
  value.line = frame.key_line;
  const bool merging = std::exchange(frame.awaiting, Awaiting::Key) == Awaiting::Merge;
  return (merging ? frame.merged : frame.container.children).emplace_back(std::move(value));
}

}  // namespace kube
