#include "hostlist.hpp"

#include <algorithm>
#include <iterator>
#include <optional>

#include "scanner.hpp"

namespace rv1 {
namespace {

constexpr auto is_name_character = [](char c) {
  return c > ' ' && c <= '~' && c != '[' && c != ']' && c != ',';
};

// Null unless `digits` is a number of at most kMaxDigits, which cannot overflow.
std::optional<std::uint64_t> to_number(std::string_view digits) {
  if (digits.empty() || digits.size() > Hostlist::kMaxDigits) return std::nullopt;
  std::uint64_t number = 0;
  for (const char c : digits) {
    if (!is_digit(c)) return std::nullopt;
    number = number * 10 + (c - '0');
  }
  return number;
}

// The length of `number` when padded to `width`.
std::size_t padded_length(std::uint64_t number, std::size_t width) {
  std::size_t length = 1;
  for (; number >= 10; number /= 10) ++length;
  return std::max(length, width);
}

void write_padded(std::string& out, std::uint64_t number, std::size_t width) {
  const std::string digits = std::to_string(number);
  if (digits.size() < width) out.append(width - digits.size(), '0');
  out += digits;
}

// A name split before its final digits.
struct NumberedName {
  std::string_view stem;
  std::uint64_t number;
  std::size_t width;
};

std::optional<NumberedName> split_name(std::string_view name) {
  std::size_t stem_length = name.size();
  while (stem_length > 0 && is_digit(name[stem_length - 1])) --stem_length;
  const auto number = to_number(name.substr(stem_length));
  if (!number) return std::nullopt;
  return NumberedName{name.substr(0, stem_length), *number, name.size() - stem_length};
}

// Writes two or more neighbours that share a stem, as "stem[1-3,7]".
void write_group(std::string& out, std::span<const NumberedName> group) {
  out += group.front().stem;
  for (std::size_t i = 0; i < group.size();) {
    out += i == 0 ? '[' : ',';
    const NumberedName& start = group[i++];
    std::uint64_t last = start.number;
    for (; i < group.size() && group[i].number == last + 1; ++i, ++last) {
      if (group[i].width != padded_length(last + 1, start.width)) break;
    }
    write_padded(out, start.number, start.width);
    if (last == start.number) continue;
    out += '-';
    write_padded(out, last, start.width);
  }
  out += ']';
}

}  // namespace

class Hostlist::Parser {
 public:
  explicit Parser(std::string_view text) : scanner_("hostlist", text) {}

  Hostlist read_list() {
    Hostlist list;
    do {
      Term term = read_term();
      if (!term.prefix.empty() || !term.numbers.empty()) list.terms_.push_back(std::move(term));
    } while (scanner_.take(','));
    if (!scanner_.at_end()) scanner_.fail_expecting("',' or the end");
    return list;
  }

 private:
  Term read_term() {
    Term term;
    term.prefix = scanner_.take_while(is_name_character);
    if (!scanner_.take('[')) return term;
    do {
      term.numbers.push_back(read_numbers());
    } while (scanner_.take(','));
    if (!scanner_.take(']')) scanner_.fail_expecting("',' or ']'");
    term.suffix = scanner_.take_while(is_name_character);
    return term;
  }

  Numbers read_numbers() {
    Numbers numbers = read_number();
    if (!scanner_.take('-')) return numbers;
    numbers.last = read_number().last;
    const auto refuse = [&](const std::string& problem) {
      scanner_.fail(std::to_string(numbers.first) + "-" + std::to_string(numbers.last) + problem);
    };
    if (numbers.last < numbers.first) refuse(" falls");
    if (numbers.last - numbers.first >= kMaxNames) {
      refuse(" is more than " + std::to_string(kMaxNames) + " names");
    }
    return numbers;
  }

  Numbers read_number() {
    const std::string_view digits = scanner_.take_while(is_digit);
    if (digits.empty()) scanner_.fail_expecting("a digit");
    const auto number = to_number(digits);
    if (!number) {
      scanner_.fail(quote(digits) + " has more than " + std::to_string(kMaxDigits) + " digits");
    }
    return {*number, *number, digits.size()};
  }

  Scanner scanner_;
};

Hostlist Hostlist::parse(std::string_view text) { return Parser(text).read_list(); }

std::string Hostlist::encode(std::span<const std::string_view> names) {
  std::ranges::for_each(names, check_host_name);
  std::string text;
  std::vector<NumberedName> group;
  while (!names.empty()) {
    group.clear();
    for (const std::string_view name : names) {
      const auto split = split_name(name);
      if (!split || (!group.empty() && split->stem != group.front().stem)) break;
      group.push_back(*split);
    }
    if (!text.empty()) text += ',';
    if (group.size() > 1) {
      write_group(text, group);
      names = names.subspan(group.size());
    } else {
      text += names.front();
      names = names.subspan(1);
    }
  }
  return text;
}

std::uint64_t Hostlist::size() const {
  std::uint64_t total = 0;
  for (const Term& term : terms_) {
    if (term.numbers.empty()) ++total;
    for (const Numbers& numbers : term.numbers) total += numbers.last - numbers.first + 1;
  }
  return total;
}

bool Hostlist::Term::contains(std::string_view name) const {
  if (numbers.empty()) return name == prefix;
  if (!name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  if (!name.ends_with(suffix)) return false;
  name.remove_suffix(suffix.size());
  const auto number = to_number(name);
  return number && std::ranges::any_of(numbers, [&](const Numbers& range) {
           return range.first <= *number && *number <= range.last &&
                  name.size() == padded_length(*number, range.width);
         });
}

bool Hostlist::contains(std::string_view name) const {
  return std::ranges::any_of(terms_, [&](const Term& term) { return term.contains(name); });
}

std::vector<std::string> Hostlist::expand() const {
  if (size() > kMaxNames) {
    throw Error("the hostlist has " + std::to_string(size()) + " names, above the limit of " +
                std::to_string(kMaxNames));
  }
  std::uint64_t bytes = 0;
  for (const Term& term : terms_) {
    if (term.numbers.empty()) bytes += term.prefix.size();
    for (const auto [first, last, width] : term.numbers) {
      const auto longest = term.prefix.size() + padded_length(last, width) + term.suffix.size();
      bytes += (last - first + 1) * longest;
    }
  }
  if (bytes > kMaxExpandedBytes) {
    throw Error("the hostlist's names take more than the limit of " +
                std::to_string(kMaxExpandedBytes) + " bytes");
  }

  std::vector<std::string> names;
  names.reserve(size());
  for (const Term& term : terms_) {
    if (term.numbers.empty()) names.push_back(term.prefix);
    for (const auto [first, last, width] : term.numbers) {
      for (std::uint64_t number = first; number <= last; ++number) {
        std::string& name = names.emplace_back(term.prefix);
        write_padded(name, number, width);
        name += term.suffix;
      }
    }
  }
  return names;
}

void Hostlist::append(Hostlist other) {
  std::ranges::move(other.terms_, std::back_inserter(terms_));
}

void check_host_name(std::string_view name) {
  Scanner scanner("host name", name);
  if (scanner.take_while(is_name_character).empty() || !scanner.at_end()) {
    scanner.fail_expecting("a visible ASCII character other than '[', ']' and ','");
  }
}

}  // namespace rv1
