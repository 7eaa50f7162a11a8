// Kubernetes quantities, such as "500m", "1.5Gi" and "12e6".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "api/json.hpp"

namespace taskworker::api {

enum class Unit { Whole, Milli };

// The amount in `unit`, rounded up and at most kMaxAmount. Empty if it is malformed or negative.
std::optional<std::int64_t> parse_quantity(std::string_view text, Unit unit);

// The same for a string or a number, since YAML writes `cpu: 2` as a number.
std::optional<std::int64_t> as_quantity(const Json& value, Unit unit);

// Exact, and short: "8Gi", "250m", "4".
std::string format_bytes(std::int64_t bytes);
std::string format_milli(std::int64_t thousandths);

}  // namespace taskworker::api
