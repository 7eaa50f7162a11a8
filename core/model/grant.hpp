#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/basics.hpp"
#include "core/model/node.hpp"
#include "core/model/resources.hpp"
#include "core/rv1/idset.hpp"

namespace taskworker {

// How a pod gets its GPUs.
enum class Binding {
  DevicePlugin,  // By count: the kubelet picks, so GPU IDs are slots.
  Visibility,    // By NVIDIA_VISIBLE_DEVICES.
  Dra,           // By a ResourceClaim.
};

// The GPU behind an ID.
struct Device {
  rv1::Id id = 0;
  std::string name;  // Its UUID, or its index on the host.

  bool operator==(const Device&) const = default;
};

// The index that a device's name spells, if it is not a UUID.
std::optional<rv1::Id> gpu_index(std::string_view name);

// What one worker may use. Under passthrough it has no IDs, and no node until its pod is bound.
struct Grant {
  std::string node;
  rv1::Id rank = 0;
  rv1::IdSet gpus;
  rv1::IdSet cores;
  Resources load;
  Binding binding = Binding::DevicePlugin;
  std::vector<Device> devices;  // For exact bindings, in the order in which the worker sees them.
  std::string agent;            // The ID of the node agent that must permit its start, if any.

  bool operator==(const Grant&) const = default;
};

// Who a pod works for and what it holds. The pod carries this in its metadata, so its hold can be
// rebuilt when its TaskWorker is gone.
struct Assignment {
  Ref task;
  int attempt = 0;  // From 1.
  std::string owner;
  Grant grant;
  Machine machine;
  int member = 0;  // Of its gang, from 0.

  bool operator==(const Assignment&) const = default;
};

// What a pod must keep clear of, as things stand when it is created.
struct PodOptions {
  std::vector<std::string> fenced_nodes;  // For a pod that is not pinned.
  std::vector<Uid> failed_tasks;          // Its owner's latest, whose state it must not start from.
  std::optional<Seconds> max_grace;
  std::vector<std::string> mixed_nodes;  // Their label does not give each GPU's memory.
  bool check_runtime = false;            // Nothing has shown yet that it honours Visibility.
};

}  // namespace taskworker
