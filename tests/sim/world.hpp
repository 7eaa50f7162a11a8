#pragma once

#include <list>
#include <vector>

#include "tests/sim/checkers/placement_referee.hpp"
#include "tests/sim/checkers/preemption_referee.hpp"
#include "tests/sim/model/computer.hpp"
#include "tests/sim/model/control_plane.hpp"
#include "tests/sim/model/replica.hpp"

namespace taskworker::sim {

struct Settings {
  std::uint64_t seed = 1;
  bool tracing = false;
  std::vector<int> gpus = {1};   // Of the nodes n0, n1 and so on.
  std::vector<GpuSetup> setups;  // Of the same nodes. Any others have the device plugin.
  Policy policy;
  double quirks = 0;
  std::vector<GpuShare> shares;
  double agents = 0;  // The chance that a node has one.
};

// The label of n0, n2 and so on, and hence a property that constraints can ask for.
inline constexpr const char* kFast = "fast";

// A cluster with two replicas of the controller, each restarted whenever it ends.
class World : public Stage {
 public:
  explicit World(const Settings& settings);

  // Both stop at the first broken promise. `run_until` returns whether `goal` was reached.
  void run_for(Duration length);
  bool run_until(const std::function<bool()>& goal, Duration limit);

  // Under the next free name.
  void add_computer(int gpus, GpuSetup setup);
  [[nodiscard]] const std::vector<std::string>& node_names() const { return node_names_; }
  // Gives the node's inventory the spec that goes with its machine.
  void restore_override(const std::string& node);

  // The newest machine under that name.
  Computer& computer(const std::string& node);
  // Another machine takes the name. The old one never reports again, but its processes go on.
  void replace_computer(const std::string& node);
  void power_off_replaced_computers();

  // The live replica that holds the Lease, or null.
  Replica* leader();
  std::vector<Replica*> live_replicas();
  [[nodiscard]] int requests() const;
  [[nodiscard]] Instant troubled_until() const;

  const Policy policy;
  Referee referee{*this};
  ControlPlane control_plane;

 private:
  void start_replica();
  Leadership leadership();
  void check_pace();

  PlacementReferee placement_referee_{*this, referee};
  PreemptionReferee preemption_referee_{*this, referee, policy};
  double quirks_;
  double agents_;
  std::vector<std::string> node_names_;
  std::list<Computer> computers_;
  std::list<Replica> replicas_;
  std::optional<Instant> active_since_;
  Instant pace_checked_at_;
  bool contested_ = false;
  int steps_ = 0;
  int requests_before_ = 0;
};

}  // namespace taskworker::sim
