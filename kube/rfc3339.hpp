#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kube/loop.hpp"

namespace kube {

// Whole seconds, as in a Kubernetes Time: "2024-05-06T07:08:09Z".
std::string format_time(WallTime time);

// Six decimals, as in a Kubernetes MicroTime: "2024-05-06T07:08:09.123000Z".
std::string format_micro_time(WallTime time);

// Reads any RFC 3339 timestamp, cut to milliseconds. Empty if `text` is not one.
std::optional<WallTime> parse_time(std::string_view text);

}  // namespace kube
