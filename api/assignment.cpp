#include "api/assignment.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "api/limits.hpp"
#include "core/model/names.hpp"

namespace taskworker::api {
namespace {

constexpr std::array<std::pair<const char*, std::int64_t Resources::*>, 4> kLoadKeys{{
    {"gpus", &Resources::gpus},
    {"milliCPU", &Resources::milli_cpus},
    {"memoryBytes", &Resources::memory_bytes},
    {"pods", &Resources::pods},
}};

bool is_node_name(std::string_view name) {
  return name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string_view::npos;
}

// Whether each value that we would write is there, as we would write it. Other keys may be those
// of a later version.
bool holds_all_of(const Json& object, const Json& expected) {
  if (expected.is_array())
    return std::ranges::equal(elements(object), elements(expected), holds_all_of);
  if (!expected.is_object()) return object.is_primitive() && object == expected;
  return std::ranges::all_of(expected.get_ref<const Json::object_t&>(), [&](const auto& entry) {
    return holds_all_of(member(object, entry.first), entry.second);
  });
}

}  // namespace

rv1::IdSet as_idset(const Json& value) {
  try {
    return rv1::IdSet::parse(as_text(value));
  } catch (const rv1::Error&) {
    return {};
  }
}

void put_devices(Json& object, const std::vector<Device>& devices) {
  for (const Device& device : devices) {
    put_text(object["devices"].emplace_back(Json{{"id", device.id}}), "name", device.name, kMaxId);
  }
}

std::vector<Device> as_devices(const Json& list) {
  std::vector<Device> devices;
  for (const Json& device : elements(list)) {
    if (devices.size() == kMaxGpusOnNode) break;
    devices.push_back({static_cast<rv1::Id>(std::max(as_int(member(device, "id")), 0)),
                       as_text(member(device, "name"))});
  }
  return devices;
}

void put_grant(Json& object, const Grant& grant) {
  put_text(object, "node", grant.node, kMaxName);
  object["rank"] = grant.rank;
  put_text(object, "gpus", grant.gpus.str(), kMaxIdSet);
  put_text(object, "cores", grant.cores.str(), kMaxIdSet);
  if (grant.binding != Binding::DevicePlugin) object["binding"] = name_of(grant.binding);
  put_devices(object, grant.devices);
  put_text(object, "agent", grant.agent, kMaxId);
  for (const auto& [key, amount] : kLoadKeys) {
    if (grant.load.*amount != 0) object["requests"][key] = grant.load.*amount;
  }
  if (!grant.load.other.empty()) object["requests"]["other"] = grant.load.other;
}

Grant as_grant(const Json& object) {
  Grant grant{.node = as_text(member(object, "node")),
              .rank = static_cast<rv1::Id>(std::max(as_int(member(object, "rank")), 0)),
              .gpus = as_idset(member(object, "gpus")),
              .cores = as_idset(member(object, "cores")),
              .binding = as_enum<Binding>(member(object, "binding")).value_or(Binding{}),
              .devices = as_devices(member(object, "devices")),
              .agent = as_text(member(object, "agent"))};
  for (const auto& [key, amount] : kLoadKeys) {
    grant.load.*amount =
        std::clamp<std::int64_t>(as_integer(member(object, "requests", key)), 0, kMaxAmount);
  }
  if (const auto* other = member(object, "requests", "other").get_ptr<const Json::object_t*>()) {
    for (const auto& [name, amount] : *other) {
      if (as_integer(amount) <= 0 || grant.load.other.size() == kMaxOtherResources) continue;
      grant.load.other[name] = std::min(as_integer(amount), kMaxAmount);
    }
  }
  return grant;
}

void put_machine(Json& object, const Machine& machine) {
  put_text(object, "systemUUID", machine.system_uuid, kMaxId);
  put_text(object, "bootID", machine.boot_id, kMaxId);
  if (machine.seen_at != 0) object["nodeResourceVersion"] = std::to_string(machine.seen_at);
}

Machine as_machine(const Json& object) {
  return {.system_uuid = as_text(member(object, "systemUUID")),
          .boot_id = as_text(member(object, "bootID")),
          .seen_at = as_version(as_text(member(object, "nodeResourceVersion")))};
}

Json encode_assignment(const Assignment& assignment) {
  Json object{{"attempt", assignment.attempt}, {"task", Json::object()}};
  put_text(object["task"], "name", assignment.task.name, kMaxName);
  put_text(object["task"], "uid", assignment.task.uid.str(), kMaxId);
  if (assignment.member != 0) object["member"] = assignment.member;
  put_text(object, "owner", assignment.owner, kMaxName);
  put_grant(object, assignment.grant);
  put_machine(object, assignment.machine);
  return object;
}

Assignment decode_assignment(const Json& object, const std::string& ns) {
  return {.task = {.ns = ns,
                   .name = as_text(member(object, "task", "name")),
                   .uid = Uid(as_text(member(object, "task", "uid")))},
          .attempt = as_int(member(object, "attempt")),
          .owner = as_text(member(object, "owner")),
          .grant = as_grant(object),
          .machine = as_machine(object),
          .member = std::clamp(as_int(member(object, "member")), 0, kMaxNodes - 1)};
}

std::optional<Assignment> parse_assignment(const std::string& text, const std::string& ns) {
  const Json object = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  Assignment assignment = decode_assignment(object, ns);
  const Grant& grant = assignment.grant;
  const bool lost_ids = grant.gpus.empty() != member(object, "gpus").is_null() ||
                        grant.cores.empty() != member(object, "cores").is_null();
  // Writing it again shows that it fits a status or a Tombstone, where it may have to go.
  if (assignment.attempt < 1 || assignment.task.name.empty() || assignment.task.uid.str().empty() ||
      !is_node_name(grant.node) || lost_ids ||
      !holds_all_of(object, encode_assignment(assignment))) {
    return std::nullopt;
  }
  return assignment;
}

}  // namespace taskworker::api
