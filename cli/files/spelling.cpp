#include "cli/files/spelling.hpp"

#include <algorithm>

#include "core/model/spelling.hpp"

namespace taskworker::cli {
namespace {

constexpr std::size_t kLongestTypo = 64;

}  // namespace

std::optional<std::string> likely_meant(std::string_view written,
                                        const std::vector<std::string>& words) {
  const auto edits = [&](const std::string& word) {
    return edit_distance(written.substr(0, kLongestTypo), word);
  };
  const auto closest = std::ranges::min_element(words, {}, edits);
  if (closest == words.end() || edits(*closest) > (closest->size() + 1) / 3) return std::nullopt;
  return *closest;
}

}  // namespace taskworker::cli
