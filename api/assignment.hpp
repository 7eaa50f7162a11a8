// Grants and machines, whose keys lie flat in an attempt, an allocation and an assignment alike.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/json.hpp"
#include "core/model/grant.hpp"

namespace taskworker::api {

rv1::IdSet as_idset(const Json& value);  // Empty if it is malformed.

void put_devices(Json& object, const std::vector<Device>& devices);
std::vector<Device> as_devices(const Json& list);

void put_grant(Json& object, const Grant& grant);
Grant as_grant(const Json& object);

void put_machine(Json& object, const Machine& machine);
Machine as_machine(const Json& object);

// The task's namespace is not written: it is that of the pod, so no pod can speak for another's.
Json encode_assignment(const Assignment& assignment);
Assignment decode_assignment(const Json& object, const std::string& ns);

// From a pod's annotation, which its namespace's users can edit. Empty if it is damaged.
std::optional<Assignment> parse_assignment(const std::string& text, const std::string& ns);

}  // namespace taskworker::api
