#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cli/output/terminal.hpp"
#include "cli/views/timeline.hpp"

namespace taskworker::cli {

// For a terminal of that many columns. It needs no colour.
std::vector<std::string> draw_text(const Timeline& whole, const Palette& palette,
                                   std::size_t columns);

}  // namespace taskworker::cli
