// Sets of ranks, cores or GPUs, and their text form (Flux RFC 22).
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "error.hpp"

namespace rv1 {

using Id = std::uint32_t;
inline constexpr Id kMaxId = 0x7fffffff;

// A set of ids from 0 to kMaxId; anything that would add a larger one throws Error.
// It is stored as sorted ranges, so cost follows the number of ranges and not of ids. Copies share
// that storage, which is never modified, so copying takes constant time.
class IdSet {
 public:
  struct Range {
    Id first;
    Id last;  // Inclusive.
    bool operator==(const Range&) const = default;
  };
  class Builder;
  class Iterator;
  using value_type = Id;
  using const_iterator = Iterator;

  IdSet() = default;

  // Reads "0-3,7" or "[0-3,7]". Throws Error for anything outside the RFC's grammar.
  static IdSet parse(std::string_view text);
  // The ids from `first` to `last`, both included. Throws Error if `last` is below `first`.
  static IdSet range(Id first, Id last);

  // The canonical text: longest runs, no brackets, "" when empty.
  std::string str() const;

  std::size_t size() const;
  bool empty() const { return !ranges_; }
  bool contains(Id id) const;
  // The `n` lowest ids, or all of them if there are fewer.
  IdSet lowest(std::size_t n) const;
  // Ascending, and never touching each other.
  std::span<const Range> ranges() const { return {ranges_.get(), ranges_ ? range_count_ : 0}; }

  // Linear in the number of ranges: use a Builder to collect many ids.
  void insert(Id id) { *this |= range(id, id); }

  IdSet operator|(const IdSet& other) const;
  IdSet operator&(const IdSet& other) const;
  IdSet operator-(const IdSet& other) const;
  IdSet& operator|=(const IdSet& other) { return *this = *this | other; }
  IdSet& operator&=(const IdSet& other) { return *this = *this & other; }
  IdSet& operator-=(const IdSet& other) { return *this = *this - other; }
  bool operator==(const IdSet& other) const;

  // Ascending ids. Assigning to the set invalidates its iterators.
  Iterator begin() const;
  Iterator end() const;

 private:
  explicit IdSet(std::span<const Range> ranges);

  std::shared_ptr<const Range[]> ranges_;  // Null when empty.
  std::size_t range_count_ = 0;
};

// Collects ids in any order, repeats allowed. Ascending order is the fastest.
class IdSet::Builder {
 public:
  void add(Id id) { add(id, id); }
  void add(Id first, Id last);
  IdSet build();

 private:
  std::vector<Range> ranges_;
};

class IdSet::Iterator {
 public:
  using iterator_concept = std::forward_iterator_tag;
  using iterator_category = std::input_iterator_tag;
  using value_type = Id;
  using reference = Id;
  using pointer = void;
  using difference_type = std::ptrdiff_t;

  Iterator() = default;
  explicit Iterator(const Range* range) : range_(range) {}

  Id operator*() const { return range_->first + offset_; }
  Iterator& operator++() {
    if (**this == range_->last) return *this = Iterator(range_ + 1);
    ++offset_;
    return *this;
  }
  Iterator operator++(int) {
    const Iterator before = *this;
    ++*this;
    return before;
  }
  bool operator==(const Iterator&) const = default;

 private:
  const Range* range_ = nullptr;
  Id offset_ = 0;
};

inline IdSet::Iterator IdSet::begin() const { return Iterator(ranges().data()); }
inline IdSet::Iterator IdSet::end() const { return Iterator(ranges().data() + ranges().size()); }

}  // namespace rv1
