#pragma once

#include <string>

#include "cli/views/timeline.hpp"

namespace taskworker::cli {

// A picture with no script or link, on a background of its own that follows a dark page.
std::string draw_svg(const Timeline& whole);

}  // namespace taskworker::cli
