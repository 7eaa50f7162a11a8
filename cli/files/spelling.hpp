#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace taskworker::cli {

// The word that `written` is probably a misspelling of, whatever its case.
std::optional<std::string> likely_meant(std::string_view written,
                                        const std::vector<std::string>& words);

}  // namespace taskworker::cli
