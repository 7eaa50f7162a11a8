#include "api/dra.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/names.hpp"
#include "api/quantity.hpp"

namespace taskworker::api {
namespace {

// A driver may or may not put its own domain before a name.
const Json& qualified(const Json& object, std::string_view name) {
  const Json& plain = member(object, name);
  return plain.is_null() ? member(object, fmt::format("{}/{}", kDraDriver, name)) : plain;
}

bool is_exclusive_gpu(const Json& device) {
  const std::string& type =
      as_text(member(qualified(member(device, "attributes"), "type"), "string"));
  const auto repels = [](const Json& taint) { return as_text(member(taint, "effect")) != "None"; };
  return (type.empty() || type == "gpu") && !is_true(member(device, "allowMultipleAllocations")) &&
         std::ranges::none_of(elements(member(device, "taints")), repels);
}

DeviceRequests decode_requests(const Json& object, const Json& spec) {
  Ref ref = ref_of(object);
  DeviceRequests requests{std::move(ref.ns), std::move(ref.name)};
  const auto add = [&](const Json& request) {
    const Json& name = member(request, "deviceClassName");
    if (name.is_string()) requests.classes.push_back(as_text(name));
  };
  for (const Json& request : elements(member(spec, "devices", "requests"))) {
    add(member(request, "exactly"));
    std::ranges::for_each(elements(member(request, "firstAvailable")), add);
  }
  return requests;
}

}  // namespace

DeviceRequests decode_claim_template(const Json& object) {
  return decode_requests(object, member(object, "spec", "spec"));
}

DeviceClass decode_device_class(const Json& object) {
  DeviceClass decoded{ref_of(object).name};
  for (const Json& selector : elements(member(object, "spec", "selectors"))) {
    decoded.selectors += as_text(member(selector, "cel", "expression"));
  }
  return decoded;
}

DeviceSlice decode_device_slice(const Json& object) {
  const Json& spec = member(object, "spec");
  DeviceSlice slice{.name = as_text(member(object, "metadata", "name")),
                    .node = as_text(member(spec, "nodeName")),
                    .pool = as_text(member(spec, "pool", "name")),
                    .generation = as_integer(member(spec, "pool", "generation"))};
  for (const Json& device : elements(member(spec, "devices"))) {
    const Json& attributes = member(device, "attributes");
    const Json& memory = member(qualified(member(device, "capacity"), "memory"), "value");
    PublishedGpu gpu{.name = as_text(member(device, "name")),
                     .uuid = as_text(member(qualified(attributes, "uuid"), "string")),
                     .product = as_text(member(qualified(attributes, "productName"), "string")),
                     .memory_mib = as_quantity(memory, Unit::Whole).value_or(0) >> 20};
    if (!gpu.uuid.empty() && is_exclusive_gpu(device)) slice.gpus.push_back(std::move(gpu));
  }
  return slice;
}

DeviceClaim decode_device_claim(const Json& object) {
  DeviceClaim claim{.uid = ref_of(object).uid,
                    .requests = decode_requests(object, member(object, "spec"))};
  for (const Json& result :
       elements(member(object, "status", "allocation", "devices", "results"))) {
    // Administrative access, as for monitoring, keeps nobody out.
    if (as_text(member(result, "driver")) != kDraDriver || is_true(member(result, "adminAccess"))) {
      continue;
    }
    claim.gpus.emplace_back(as_text(member(result, "pool")), as_text(member(result, "device")));
  }
  const Json uuids = annotation_of(object, kUuidsAnnotation);
  for (const Json& uuid : elements(uuids)) claim.granted.push_back(as_text(uuid));
  for (const Json& user : elements(member(object, "status", "reservedFor"))) {
    claim.pods.emplace_back(as_text(member(user, "uid")));
  }
  return claim;
}

Json build_device_claim(const Ref& pod, const Assignment& assignment) {
  Json uuids = Json::array();
  for (const Device& device : assignment.grant.devices) uuids.push_back(device.name);
  const std::string listed = compact(uuids);
  // A JSON list of strings is a CEL literal too, so no UUID can end the expression early. A device
  // with no such attribute must not match, and must not be an error either.
  const std::string expression =
      fmt::format(R"("uuid" in device.attributes["{0}"] && device.attributes["{0}"].uuid in {1})",
                  kDraDriver, listed);

  Json claim{{"apiVersion", kDraApiVersion}, {"kind", "ResourceClaim"}};
  Json& metadata = claim["metadata"];
  metadata = {{"name", pod.name}, {"namespace", pod.ns}};
  metadata["labels"][kTaskUidLabel] = assignment.task.uid.str();
  metadata["annotations"][kUuidsAnnotation] = listed;
  metadata["ownerReferences"].push_back(
      {{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", pod.name}, {"uid", pod.uid.str()}});

  Json& request = claim["spec"]["devices"]["requests"][0];
  request["name"] = kGpuClaim;
  request["exactly"] = {{"deviceClassName", kDraDriver}, {"count", uuids.size()}};
  request["exactly"]["selectors"][0]["cel"]["expression"] = expression;
  return claim;
}

}  // namespace taskworker::api
