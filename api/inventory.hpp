#pragma once

#include <string>

#include "api/json.hpp"
#include "core/model/node_inventory.hpp"

namespace taskworker::api {

// Never throws on a bad spec: that becomes `Override::problem`.
NodeInventory decode_inventory(const Json& object);

Json new_inventory(const std::string& node);
Json status_update(const NodeInventory& inventory, const InventoryStatus& status);

}  // namespace taskworker::api
