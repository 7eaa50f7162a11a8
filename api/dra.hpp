// Dynamic Resource Allocation, as NVIDIA's driver uses it.
#pragma once

#include "api/json.hpp"
#include "core/capacity/device_classes.hpp"
#include "core/capacity/devices.hpp"
#include "core/model/grant.hpp"

namespace taskworker::api {

inline constexpr char kDraApiVersion[] = "resource.k8s.io/v1";
inline constexpr char kDraDriver[] = "gpu.nvidia.com";  // Also the name of its DeviceClass.

// Keeps only whole GPUs that are healthy and that one claim has to itself.
DeviceSlice decode_device_slice(const Json& object);
DeviceClaim decode_device_claim(const Json& object);
DeviceRequests decode_claim_template(const Json& object);
DeviceClass decode_device_class(const Json& object);

// The claim for exactly the granted UUIDs. It has the pod's name, and the pod owns it.
Json build_device_claim(const Ref& pod, const Assignment& assignment);

}  // namespace taskworker::api
