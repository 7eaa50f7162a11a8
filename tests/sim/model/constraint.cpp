#include "tests/sim/model/constraint.hpp"

#include <nlohmann/json.hpp>

namespace taskworker::sim {

Constraints constraint_on(const std::string& property) {
  nlohmann::json json;
  json["properties"].push_back(property);
  return {property, std::make_shared<rv1::Constraint>(rv1::Constraint::parse(json))};
}

}  // namespace taskworker::sim
