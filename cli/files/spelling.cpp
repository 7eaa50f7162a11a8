#include "cli/files/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace taskworker::cli {
namespace {

constexpr std::size_t kLongestTypo = 64;

std::size_t edits_between(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (lower(c) == lower(b[j - 1]) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> likely_meant(std::string_view written,
                                        const std::vector<std::string>& words) {
  const auto edits = [&](const std::string& word) {
    return edits_between(written.substr(0, kLongestTypo), word);
  };
  const auto closest = std::ranges::min_element(words, {}, edits);
  if (closest == words.end() || edits(*closest) > (closest->size() + 1) / 3) return std::nullopt;
  return *closest;
}

}  // namespace taskworker::cli
