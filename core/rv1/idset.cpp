#include "idset.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "scanner.hpp"

namespace rv1 {
namespace {

using Range = IdSet::Range;

// Room for up to `capacity` result ranges. Typical results fit on the stack, which leaves one
// allocation of the exact size for each operation.
class RangeBuffer {
 public:
  explicit RangeBuffer(std::size_t capacity) {
    if (capacity <= small_.size()) return;
    large_.resize(capacity);
    data_ = large_.data();
  }
  RangeBuffer(const RangeBuffer&) = delete;
  RangeBuffer& operator=(const RangeBuffer&) = delete;

  // `range` must lie above the previous one, with a gap.
  void push(Range range) { data_[size_++] = range; }

  // The same, if `range` holds an id. With fragmented sets a branch here is mispredicted half of
  // the time, so the range is always written and the capacity must include a spare one.
  void push_unless_empty(Range range) {
    data_[size_] = range;
    size_ += range.first <= range.last;
  }

  // `range` may touch or overlap the previous one, but must not start below it.
  void merge(Range range) {
    if (size_ == 0 || range.first > data_[size_ - 1].last + 1) return push(range);
    data_[size_ - 1].last = std::max(data_[size_ - 1].last, range.last);
  }

  std::span<const Range> ranges() const { return {data_, size_}; }

 private:
  std::array<Range, 128> small_;
  std::vector<Range> large_;
  Range* data_ = small_.data();
  std::size_t size_ = 0;
};

void push_overlaps(std::span<const Range> left, std::span<const Range> right, RangeBuffer& out) {
  for (std::size_t i = 0, j = 0; i < left.size() && j < right.size();) {
    const Range a = left[i];
    const Range b = right[j];
    out.push_unless_empty({std::max(a.first, b.first), std::min(a.last, b.last)});
    i += a.last <= b.last;
    j += b.last <= a.last;
  }
}

// The part of `ranges` that reaches into the span of `other`, which must not be empty. It keeps the
// intersection of a small set with a large one cheap.
std::span<const Range> near(std::span<const Range> ranges, std::span<const Range> other) {
  constexpr std::size_t kWorthSearching = 64;
  if (ranges.size() < kWorthSearching) return ranges;
  return {std::ranges::lower_bound(ranges, other.front().first, {}, &Range::last),
          std::ranges::upper_bound(ranges, other.back().last, {}, &Range::first)};
}

void push_complement(std::span<const Range> ranges, RangeBuffer& out) {
  Id next = 0;
  for (const Range range : ranges) {
    if (range.first > next) out.push({next, range.first - 1});
    next = range.last + 1;
  }
  if (next <= kMaxId) out.push({next, kMaxId});
}

void check_range(Id first, Id last) {
  if (last > kMaxId) {
    throw Error("id " + std::to_string(last) + " is above the limit of " + std::to_string(kMaxId));
  }
  if (last < first) {
    throw Error("the range " + std::to_string(first) + "-" + std::to_string(last) + " falls");
  }
}

Id read_id(Scanner& scanner) {
  const std::string_view digits = scanner.take_while(is_digit);
  if (digits.empty()) scanner.fail_expecting("a digit");
  if (digits.size() > 1 && digits[0] == '0') scanner.fail(quote(digits) + " has a leading zero");
  Id id = 0;
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), id);
  if (result.ec != std::errc() || id > kMaxId) {
    scanner.fail(quote(digits) + " is above the limit of " + std::to_string(kMaxId));
  }
  return id;
}

Range read_range(Scanner& scanner) {
  const Id first = read_id(scanner);
  if (!scanner.take('-')) return {first, first};
  const Id last = read_id(scanner);
  if (last <= first) {
    scanner.fail(std::to_string(first) + "-" + std::to_string(last) + " does not rise");
  }
  return {first, last};
}

void write_id(std::string& out, Id id) {
  std::array<char, 10> digits;
  out.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), id).ptr);
}

}  // namespace

IdSet::IdSet(std::span<const Range> ranges) : range_count_(ranges.size()) {
  if (ranges.empty()) return;
  auto storage = std::make_shared<Range[]>(ranges.size());
  std::ranges::copy(ranges, storage.get());
  ranges_ = std::move(storage);
}

IdSet IdSet::parse(std::string_view text) {
  if (text.empty() || text == "[]") return {};
  Scanner scanner("idset", text);
  RangeBuffer out(text.size() / 2 + 1);
  const bool bracketed = scanner.take('[');
  do {
    const Range range = read_range(scanner);
    if (!out.ranges().empty() && range.first <= out.ranges().back().last) {
      scanner.fail(std::to_string(range.first) + " is not above the ids before it");
    }
    out.merge(range);
  } while (scanner.take(','));
  if (bracketed && !scanner.take(']')) scanner.fail_expecting("',' or ']'");
  if (!scanner.at_end()) scanner.fail_expecting(bracketed ? "the end" : "',' or the end");
  return IdSet(out.ranges());
}

IdSet IdSet::range(Id first, Id last) {
  check_range(first, last);
  return IdSet(std::array{Range{first, last}});
}

std::string IdSet::str() const {
  std::string text;
  for (const Range range : ranges()) {
    if (!text.empty()) text += ',';
    write_id(text, range.first);
    if (range.last == range.first) continue;
    text += '-';
    write_id(text, range.last);
  }
  return text;
}

std::size_t IdSet::size() const {
  std::size_t total = 0;
  for (const Range range : ranges()) total += range.last - range.first + 1;
  return total;
}

bool IdSet::contains(Id id) const {
  const auto all = ranges();
  const auto found = std::ranges::lower_bound(all, id, {}, &Range::last);
  return found != all.end() && found->first <= id;
}

IdSet IdSet::lowest(std::size_t n) const {
  if (n == 0) return {};
  for (const auto [first, last] : ranges()) {
    if (n - 1 <= last - first) return *this & range(0, first + static_cast<Id>(n - 1));
    n -= last - first + 1;
  }
  return *this;
}

IdSet IdSet::operator|(const IdSet& other) const {
  if (other.empty() || *this == other) return *this;
  if (empty()) return other;
  const auto left = ranges();
  const auto right = other.ranges();
  RangeBuffer out(left.size() + right.size());
  std::size_t i = 0;
  std::size_t j = 0;
  while (i < left.size() && j < right.size()) {
    out.merge(left[i].first <= right[j].first ? left[i++] : right[j++]);
  }
  while (i < left.size()) out.merge(left[i++]);
  while (j < right.size()) out.merge(right[j++]);
  return IdSet(out.ranges());
}

IdSet IdSet::operator&(const IdSet& other) const {
  if (*this == other) return *this;
  if (empty() || other.empty()) return {};
  const auto left = near(ranges(), other.ranges());
  const auto right = near(other.ranges(), ranges());
  RangeBuffer out(left.size() + right.size());
  push_overlaps(left, right, out);
  return IdSet(out.ranges());
}

IdSet IdSet::operator-(const IdSet& other) const {
  if (empty() || other.empty()) return *this;
  RangeBuffer allowed(other.ranges().size() + 1);
  push_complement(other.ranges(), allowed);
  RangeBuffer out(ranges().size() + allowed.ranges().size());
  push_overlaps(ranges(), allowed.ranges(), out);
  return IdSet(out.ranges());
}

bool IdSet::operator==(const IdSet& other) const {
  return ranges_ == other.ranges_ || std::ranges::equal(ranges(), other.ranges());
}

void IdSet::Builder::add(Id first, Id last) {
  check_range(first, last);
  if (!ranges_.empty() && first == ranges_.back().last + 1) {
    ranges_.back().last = last;
  } else {
    ranges_.push_back({first, last});
  }
}

IdSet IdSet::Builder::build() {
  if (!std::ranges::is_sorted(ranges_, {}, &Range::first)) {
    std::ranges::sort(ranges_, {}, &Range::first);
  }
  RangeBuffer out(ranges_.size());
  for (const Range range : ranges_) out.merge(range);
  return IdSet(out.ranges());
}

}  // namespace rv1
