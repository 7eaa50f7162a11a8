#include "api/quantity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/limits.hpp"

namespace taskworker::api {
namespace {

__extension__ using Wide = unsigned __int128;

// digits * 10^tens * 2^twos
struct Scaled {
  Wide digits = 0;
  std::int64_t tens = 0;
  int twos = 0;
};

bool is_decimal_digit(char character) { return character >= '0' && character <= '9'; }

// Consumes a sign, and says whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

// Consumes "12", "1.5", "1." or ".5". Beyond 19 significant digits it rounds up.
std::optional<Scaled> take_decimal(std::string_view& text) {
  constexpr Wide kFull = 1'000'000'000'000'000'000;
  Scaled number;
  bool any_digit = false;
  bool fraction = false;
  bool inexact = false;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text.front() == '.' && !fraction) {
      fraction = true;
      continue;
    }
    if (!is_decimal_digit(text.front())) break;
    any_digit = true;
    if (fraction) --number.tens;
    if (number.digits < kFull) {
      number.digits = number.digits * 10 + (text.front() - '0');
    } else {
      ++number.tens;
      inexact |= text.front() != '0';
    }
  }
  if (inexact) ++number.digits;
  return any_digit ? std::optional(number) : std::nullopt;
}

bool apply_exponent(std::string_view text, Scaled& number) {
  constexpr int kSaturating = 100'000'000;
  const bool negative = take_sign(text);
  if (text.empty() || !std::ranges::all_of(text, is_decimal_digit)) return false;
  int exponent = 0;
  for (const char digit : text) exponent = std::min(exponent * 10 + (digit - '0'), kSaturating);
  number.tens += negative ? -exponent : exponent;
  return true;
}

bool apply_suffix(std::string_view suffix, Scaled& number) {
  constexpr auto kNone = std::string_view::npos;
  if (suffix.empty()) return true;
  if (suffix.size() == 1) {
    const std::size_t fraction = std::string_view("mun").find(suffix.front());
    const std::size_t multiple = std::string_view("kMGTPE").find(suffix.front());
    if (fraction != kNone) number.tens -= 3 * static_cast<int>(fraction + 1);
    if (multiple != kNone) number.tens += 3 * static_cast<int>(multiple + 1);
    return fraction != kNone || multiple != kNone;
  }
  if (suffix.substr(1) == "i") {
    const std::size_t multiple = std::string_view("KMGTPE").find(suffix.front());
    if (multiple != kNone) number.twos = 10 * static_cast<int>(multiple + 1);
    return multiple != kNone;
  }
  return (suffix.front() == 'e' || suffix.front() == 'E') &&
         apply_exponent(suffix.substr(1), number);
}

std::int64_t round_up(const Scaled& number) {
  constexpr Wide kLargest = kMaxAmount;
  Wide amount = number.digits << number.twos;
  for (auto tens = number.tens; tens > 0 && amount > 0 && amount < kLargest; --tens) amount *= 10;
  for (auto tens = number.tens; tens < 0 && amount > 1; ++tens) amount = (amount + 9) / 10;
  return static_cast<std::int64_t>(std::min(amount, kLargest));
}

}  // namespace

std::optional<std::int64_t> parse_quantity(std::string_view text, Unit unit) {
  const bool negative = take_sign(text);
  std::optional<Scaled> number = take_decimal(text);
  if (!number || !apply_suffix(text, *number)) return std::nullopt;
  if (negative && number->digits != 0) return std::nullopt;
  if (unit == Unit::Milli) number->tens += 3;
  return round_up(*number);
}

std::optional<std::int64_t> as_quantity(const Json& value, Unit unit) {
  if (value.is_number()) return parse_quantity(value.dump(), unit);
  return parse_quantity(as_text(value), unit);
}

std::string format_bytes(std::int64_t bytes) {
  std::string_view suffix;
  for (const std::string_view larger : {"Ki", "Mi", "Gi", "Ti"}) {
    if (bytes == 0 || bytes % 1024 != 0) break;
    bytes /= 1024;
    suffix = larger;
  }
  return fmt::format("{}{}", bytes, suffix);
}

std::string format_milli(std::int64_t thousandths) {
  if (thousandths % 1000 == 0) return std::to_string(thousandths / 1000);
  return fmt::format("{}m", thousandths);
}

}  // namespace taskworker::api
