#include "core/capacity/inventory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "core/capacity/gpu_features.hpp"
#include "core/model/index.hpp"
#include "core/model/wording.hpp"

namespace taskworker {
namespace {

constexpr std::size_t kMostDevicesRemembered = 256;

rv1::IdSet first_ids(std::int64_t count) {
  if (count <= 0) return {};
  return rv1::IdSet::range(0, static_cast<rv1::Id>(std::min<std::int64_t>(count - 1, rv1::kMaxId)));
}

template <class Range, class Value, class Member>
bool has(const Range& range, const Value& value, Member member) {
  return std::ranges::find(range, value, member) != range.end();
}

Binding choose_binding(const InventorySources& sources) {
  if (sources.spec.binding) return *sources.spec.binding;
  if (!sources.spec.gpu_devices.empty()) return Binding::Visibility;
  const bool only_dra = sources.node.allocatable.gpus == 0 && !sources.published.empty();
  return only_dra ? Binding::Dra : Binding::DevicePlugin;
}

std::optional<std::string> check_gpu_devices(const Override& spec, Binding binding) {
  const auto& names = spec.gpu_devices;
  if (binding == Binding::DevicePlugin) {
    return "the DevicePlugin binding lets the kubelet pick, so it cannot keep to this list; set "
           "spec.binding to Visibility or DRA, or remove the list";
  }
  const bool indices = gpu_index(names.front()).has_value();
  rv1::IdSet listed;
  for (const std::string& name : names) {
    const auto index = gpu_index(name);
    if (std::ranges::count(names, name) > 1)
      return fmt::format("{} is there twice; remove one", name);
    if (index.has_value() != indices)
      return "one GPU could be there by index and by UUID; use one kind";
    if (index) listed.insert(*index);
    if (!index && !name.starts_with("GPU-") && !name.starts_with("MIG-")) {
      return fmt::format(
          "{} is neither an index nor a UUID that starts with GPU- or MIG-; take "
          "it from nvidia-smi -L",
          name);
    }
  }
  if (indices && binding == Binding::Dra) return "DRA devices have no index; list their UUIDs";
  if (!spec.resources) return std::nullopt;
  const rv1::IdSet& gpus = spec.resources->gpus;
  if (indices ? listed == gpus : names.size() == gpus.size()) return std::nullopt;
  return fmt::format("spec.R has the GPUs \"{}\"; list exactly those", excerpt(gpus.str()));
}

std::optional<std::string> check_override(const Override& spec, Binding binding) {
  if (spec.problem) return spec.problem;
  if (!spec.gpu_devices.empty()) {
    const auto problem = check_gpu_devices(spec, binding);
    return problem ? std::optional("spec.gpu_devices: " + *problem + ".") : std::nullopt;
  }
  if (binding != Binding::Visibility) return std::nullopt;
  return "spec.gpu_devices: the Visibility binding needs it; list the GPUs' indices or UUIDs.";
}

// The devices that are here now, in the order in which to grant them.
std::vector<std::string> device_names(const InventorySources& sources, Binding binding) {
  std::vector<std::string> names = sources.spec.gpu_devices;
  if (binding != Binding::Dra) return names;
  if (names.empty()) {
    for (const PublishedGpu& gpu : sources.published) names.push_back(gpu.uuid);
  }
  std::erase_if(
      names, [&](const auto& name) { return !has(sources.published, name, &PublishedGpu::uuid); });
  return names;
}

// An index is its own ID. A UUID keeps the ID that it had, or takes one that none has had.
void number_devices(const InventorySources& sources, Inventory& inventory) {
  const auto names = device_names(sources, inventory.binding);
  const auto& fixed = sources.spec.resources;
  const rv1::IdSet allowed = fixed ? fixed->gpus : rv1::IdSet::range(0, rv1::kMaxId);

  std::vector<Device> known;
  rv1::IdSet spoken_for;
  for (const Device& device : sources.known) {
    // With a fixed set of IDs, a device that has left must give its own up.
    const bool kept = !fixed || std::ranges::count(names, device.name) > 0;
    if (!kept || gpu_index(device.name) || !allowed.contains(device.id) ||
        spoken_for.contains(device.id) || has(known, device.name, &Device::name)) {
      continue;
    }
    known.push_back(device);
    spoken_for.insert(device.id);
  }

  for (const std::string& name : names) {
    auto id = gpu_index(name);
    if (const auto before = std::ranges::find(known, name, &Device::name); before != known.end()) {
      id = before->id;
    } else if (const rv1::IdSet unused = allowed - spoken_for; !id && !unused.empty()) {
      id = *unused.begin();
    }
    if (!id) continue;
    spoken_for.insert(*id);
    inventory.ids.gpus.insert(*id);
    inventory.devices.push_back({*id, name});
  }
  for (const Device& device : known) {
    if (inventory.devices.size() >= kMostDevicesRemembered) break;
    if (!inventory.ids.gpus.contains(device.id)) inventory.devices.push_back(device);
  }
}

// What the agent says of each GPU ID. Under the device plugin the slots stand for its GPUs in their
// order, provided that both count the same things.
std::map<rv1::Id, const ReportedGpu*> reported_gpus(const InventorySources& sources,
                                                    const Inventory& inventory) {
  std::map<rv1::Id, const ReportedGpu*> found;
  if (!sources.report) return found;
  const auto& gpus = sources.report->gpus;
  if (inventory.binding != Binding::DevicePlugin) {
    for (const Device& device : inventory.devices) {
      for (const ReportedGpu& gpu : gpus) {
        if (gpu.is_called(device.name) && inventory.ids.gpus.contains(device.id))
          found[device.id] = &gpu;
      }
    }
  } else if (std::ssize(gpus) ==
             std::max(sources.node.gpu_capacity, sources.node.allocatable.gpus)) {
    for (const ReportedGpu& gpu : gpus) found.emplace(found.size(), &gpu);
  }
  return found;
}

void take_out_sick_gpus(const InventorySources& sources, Inventory& inventory) {
  rv1::IdSet sick;
  std::string faults;
  for (const auto& [id, gpu] : reported_gpus(sources, inventory)) {
    if (gpu->fault.empty()) continue;
    sick.insert(id);
    faults += fmt::format("{}GPU {} ({}) {}", faults.empty() ? "" : " ", gpu->index, gpu->uuid,
                          gpu->fault);
  }
  if (sick.empty()) return;
  inventory.caveat = {Reason::GPUsUnhealthy, excerpt(faults)};
  rv1::IdSet& gpus = inventory.ids.gpus;
  const std::size_t before = gpus.size();
  if (inventory.binding == Binding::DevicePlugin) {
    // The device plugin may have dropped the same ones.
    const rv1::IdSet well = first_ids(std::ssize(sources.report->gpus)) - sick;
    gpus = sources.spec.resources ? gpus.lowest(well.size()) : well.lowest(before);
  } else {
    gpus -= sick;
  }
  inventory.unhealthy += static_cast<std::int64_t>(before - gpus.size());
}

struct GpuModel {
  std::string product;
  std::int64_t memory_mib = 0;

  bool operator==(const GpuModel&) const = default;
};

// From the agent, or else from the DRA driver.
std::map<rv1::Id, GpuModel> models_of(const InventorySources& sources, Inventory& inventory) {
  std::map<rv1::Id, GpuModel> models;
  for (const auto& [id, gpu] : reported_gpus(sources, inventory))
    models[id] = {gpu->model, gpu->memory_mib};
  for (const PublishedGpu& gpu : sources.published) {
    if (inventory.binding == Binding::DevicePlugin) break;
    const auto device = std::ranges::find(inventory.devices, gpu.uuid, &Device::name);
    if (device == inventory.devices.end() || !inventory.ids.gpus.contains(device->id)) continue;
    if (gpu.taken) inventory.taken.insert(device->id);
    models.try_emplace(device->id, GpuModel{gpu.product, gpu.memory_mib});
  }
  return models;
}

// A feature is the node's only if every GPU has it, since any of them may be granted.
void describe_gpus(const InventorySources& sources, Inventory& inventory) {
  auto at_least = static_cast<std::int64_t>(
      std::max(sources.spec.gpu_devices.size(), sources.published.size()));
  for (const std::string& name : sources.spec.gpu_devices) {
    if (const auto index = gpu_index(name)) at_least = std::max<std::int64_t>(at_least, *index + 1);
  }
  inventory.mixed = has_undescribed_gpus(sources.node, at_least);

  const std::map<rv1::Id, GpuModel> models = models_of(sources, inventory);
  std::optional<rv1::PropertyNames> common;
  std::int64_t least_mib = std::numeric_limits<std::int64_t>::max();
  for (const auto& [id, model] : models) {
    least_mib = std::min(least_mib, model.memory_mib);
    if (common && model == models.begin()->second) continue;
    const rv1::PropertyNames own = product_features(model.product);
    if (!common) common = own;
    inventory.mixed = inventory.mixed || own != *common;
    std::erase_if(*common, [&](const std::string& name) { return !own.contains(name); });
  }
  if (common) inventory.features.merge(*common);

  // Only the agent can refuse a GPU that the kubelet has picked and that is too small.
  const bool any_may_come = inventory.binding == Binding::DevicePlugin && !models.empty() &&
                            (inventory.agent.empty() || sources.spec.resources);
  rv1::IdSet undescribed;
  for (const rv1::Id id : inventory.ids.gpus) {
    const GpuModel* model = lookup(models, id);
    const std::int64_t memory = any_may_come ? least_mib : model ? model->memory_mib : 0;
    (memory > 0 ? inventory.by_memory[memory] : undescribed).insert(id);
  }
  if (inventory.mixed) return;
  auto [memory, features] = describe_labelled_gpus(sources.node);
  inventory.features.merge(features);
  if (memory > 0 && !undescribed.empty()) inventory.by_memory[memory] |= undescribed;
}

}  // namespace

rv1::IdSet Inventory::gpus_with(std::int64_t memory_mib) const {
  if (memory_mib <= 0) return ids.gpus;
  rv1::IdSet gpus;
  for (auto size = by_memory.lower_bound(memory_mib); size != by_memory.end(); ++size) {
    gpus |= size->second;
  }
  return gpus;
}

Inventory derive_inventory(const InventorySources& sources, rv1::Id rank) {
  const auto& [node, spec, published, known, report] = sources;
  Inventory inventory{
      .rank = rank, .binding = choose_binding(sources), .features = spec.properties};
  if (report && report->state != NodeReport::State::Off && node.has_permits) {
    inventory.agent = report->agent;
    inventory.unclean = report->state == NodeReport::State::NotClean;
  }
  inventory.invalid = check_override(spec, inventory.binding);
  if (inventory.invalid) {
    inventory.devices = known;
    return inventory;
  }

  inventory.ids.cores =
      spec.resources ? spec.resources->cores : first_ids(node.allocatable.milli_cpus / 1000);
  // Slots name no devices, but those of an earlier binding keep their IDs for its return.
  number_devices(sources, inventory);
  if (inventory.binding == Binding::DevicePlugin) {
    const auto slots = static_cast<std::size_t>(node.allocatable.gpus);
    inventory.ids.gpus =
        spec.resources ? spec.resources->gpus.lowest(slots) : first_ids(node.allocatable.gpus);
    inventory.unhealthy = std::max<std::int64_t>(node.gpu_capacity - node.allocatable.gpus, 0);
  }

  if (const auto sign = sign_of_sharing(node)) {
    inventory.ids.gpus = {};
    inventory.caveat = {Reason::SharedGPUs,
                        fmt::format("Its GPUs are shared ({}), so none is granted. Turn off "
                                    "time-slicing and MPS here to use them.",
                                    *sign)};
  } else if (const std::size_t wanted =
                 spec.resources ? spec.resources->gpus.size() : spec.gpu_devices.size();
             inventory.ids.gpus.size() < wanted) {
    inventory.caveat = {Reason::GPUsMissing,
                        fmt::format("The spec names {} GPUs, but the node offers only {} of them.",
                                    wanted, inventory.ids.gpus.size())};
  } else if (inventory.unhealthy > 0) {
    inventory.caveat = {
        Reason::GPUsMissing,
        fmt::format("The device plugin offers {} of {}. Look in its log for an Xid.",
                    node.allocatable.gpus, counted(node.gpu_capacity, "GPU"))};
  }
  take_out_sick_gpus(sources, inventory);
  describe_gpus(sources, inventory);
  return inventory;
}

rv1::PropertyNames properties_of(const Node& node, const Inventory& inventory) {
  rv1::PropertyNames properties = inventory.features;
  for (const auto& [key, value] : node.labels) {
    if (inventory.mixed && describes_a_model(key)) continue;
    if (!value.empty()) properties.insert(key + "=" + value);
    if (value.empty() || value == "true") properties.insert(key);
  }
  return properties;
}

}  // namespace taskworker
