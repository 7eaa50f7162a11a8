#include "tests/sim/world.hpp"

#include <algorithm>

#include "tests/sim/model/narrator.hpp"
#include "tests/sim/model/people.hpp"

namespace taskworker::sim {

World::World(const Settings& settings)
    : Stage(settings.seed, settings.tracing),
      policy(settings.policy),
      control_plane(*this, referee,
                    [this](const std::string& node) { return computer(node).reporting(); }),
      quirks_(settings.quirks),
      agents_(settings.agents) {
  if (settings.tracing) narrate(*this);
  std::vector<GpuSetup> setups = settings.setups;
  setups.resize(settings.gpus.size(), GpuSetup::DevicePlugin);
  for (std::size_t node = 0; node < setups.size(); ++node)
    add_computer(settings.gpus[node], setups[node]);
  for (const GpuShare& share : settings.shares) set_share(*this, share);
  start_replica();
  start_replica();
}

void World::start_replica() {
  const auto restart = [this] { clock.after(dice.between(1s, 20s), [this] { start_replica(); }); };
  replicas_.emplace_back(*this, referee, fmt::format("replica{}", replicas_.size() + 1), policy,
                         restart);
}

void World::run_for(Duration length) {
  run_until([] { return false; }, length);
}

bool World::run_until(const std::function<bool()>& goal, Duration limit) {
  const Instant end = clock.now() + limit;
  while (!referee.violation()) {
    if (goal()) return true;
    if (!clock.step(end)) break;
    referee.check(leadership());
    check_pace();
  }
  return false;
}

Leadership World::leadership() {
  const Replica* holder = leader();
  if (!holder || !holder->active()) {
    active_since_.reset();
    return {.rebuilding = holder != nullptr};
  }
  if (!active_since_) {
    journal.count("leader: ready");
    active_since_ = clock.now();
  }
  return {.calm_since = std::max(*active_since_, holder->troubled_until())};
}

// A loop of requests makes about 90 a second, and one of timers never lets the clock move.
void World::check_pace() {
  if (++steps_ > 100'000) referee.fail(Promise::EverythingEnds, "a controller is spinning");
  contested_ = contested_ || std::ranges::count_if(replicas_, &Replica::active) > 1;
  if (clock.now() < pace_checked_at_ + 10s) return;
  const int made = requests() - std::exchange(requests_before_, requests());
  // Two replicas that both believe they lead answer each other's writes until one is deposed.
  const bool contested = std::exchange(contested_, false);
  if (made > 500 && !contested)
    referee.fail(Promise::EverythingEnds, fmt::format("{} requests in 10 s", made));
  pace_checked_at_ = clock.now();
  steps_ = 0;
}

void World::add_computer(int gpus, GpuSetup setup) {
  Computer::Options options{.node = fmt::format("n{}", node_names_.size()),
                            .gpus = gpus,
                            .setup = setup,
                            .quirks = quirks_,
                            .agent = dice.chance(agents_)};
  if (node_names_.size() % 2 == 0) options.labels.emplace(kFast, "true");
  node_names_.push_back(options.node);
  computers_.emplace_back(*this, referee, options);
  restore_override(options.node);
}

void World::restore_override(const std::string& node) {
  set_override(*this, node, computer(node).gpus().usual_override());
}

Computer& World::computer(const std::string& node) {
  return *std::find_if(computers_.rbegin(), computers_.rend(),
                       [&](const Computer& each) { return each.options().node == node; });
}

void World::replace_computer(const std::string& node) {
  computer(node).set_connected(false);
  truth.troubled_nodes.insert(node);
  truth.replaced_nodes.insert(node);
  for (auto& [uid, pod] : truth.pods) {
    if (pod.machine_unknown && pod.assignment.grant.node == node && referee.may_run(pod)) {
      referee.excuse(pod, "window: replaced before the machine was on record");
    }
  }
  computers_.emplace_back(*this, referee, computer(node).options());
  restore_override(node);
}

void World::power_off_replaced_computers() {
  for (Computer& each : computers_) {
    if (&each != &computer(each.options().node)) each.power_off();
  }
}

Replica* World::leader() {
  for (auto replica = replicas_.rbegin(); replica != replicas_.rend(); ++replica) {
    if (replica->alive() && replica->holds_lease()) return &*replica;
  }
  return nullptr;
}

std::vector<Replica*> World::live_replicas() {
  std::vector<Replica*> live;
  for (Replica& replica : replicas_) {
    if (replica.alive()) live.push_back(&replica);
  }
  return live;
}

int World::requests() const {
  int total = 0;
  for (const Replica& replica : replicas_) total += replica.link.requests();
  return total;
}

Instant World::troubled_until() const {
  Instant latest;
  for (const Replica& replica : replicas_) latest = std::max(latest, replica.troubled_until());
  return latest;
}

}  // namespace taskworker::sim
