#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/capacity/devices.hpp"
#include "core/model/node_inventory.hpp"
#include "core/model/node_report.hpp"
#include "tests/sim/model/clock.hpp"

namespace taskworker::sim {

// How an administrator has set up a node.
enum class GpuSetup {
  DevicePlugin,
  Dra,      // The DRA driver alone.
  ByIndex,  // Visibility, on a node that also has the device plugin.
  ByUuid,   // Visibility, on a node that has both, so that any binding can follow.
};

// One machine's physical GPUs. A socket and its UUID never change, but its index can.
class Gpus {
 public:
  Gpus(std::string machine, int count, GpuSetup setup);

  void renumber(Dice& dice);
  void set_working(rv1::Id socket, bool working);

  // The sockets behind indices, UUIDs or DRA device names. Nullopt unless all are here and work.
  [[nodiscard]] std::optional<rv1::IdSet> sockets(const std::vector<std::string>& names) const;
  // What the device plugin may hand out.
  [[nodiscard]] rv1::IdSet advertised() const;
  // What the DRA driver lists. As NVIDIA's does, it names each device after its index.
  [[nodiscard]] std::vector<PublishedGpu> published() const;

  [[nodiscard]] std::vector<std::string> indices() const;
  [[nodiscard]] std::vector<std::string> uuids() const;
  [[nodiscard]] std::vector<std::string> uuids(const rv1::IdSet& sockets) const;
  // What NVML shows.
  [[nodiscard]] std::vector<ReportedGpu> reported() const;
  // The NodeInventory spec of its setup. Lists run backwards, so that IDs are not sockets.
  [[nodiscard]] Override usual_override() const;

 private:
  [[nodiscard]] std::string uuid(rv1::Id socket) const;

  std::string machine_;
  GpuSetup setup_;
  std::vector<rv1::Id> socket_at_index_;
  rv1::IdSet working_;
};

std::vector<std::string> names_of(const std::vector<Device>& devices);

}  // namespace taskworker::sim
