// Exact GPUs, and inventories that change under their holders.
#include "tests/sim/scenarios/scenario.hpp"

namespace taskworker::sim {
namespace {

class ExactGpus : public Scenario {
 protected:
  World& begin_with(GpuSetup setup, std::vector<int> gpus) {
    const std::vector<GpuSetup> setups(gpus.size(), setup);
    world_ = &begin(std::move(gpus), {}, setups);
    world_->run_for(1s);
    return *world_;
  }

  // Once the next batch has been written.
  InventoryStatus inventory(const std::string& node = "n0") {
    world_->run_for(4s);
    const NodeInventory* stored = world_->api.inventories.find(node);
    return stored ? stored->status.value() : InventoryStatus{};
  }

  // Where the task's process really is.
  std::string sockets(const Ref& task) {
    for (const Process& process : world_->truth.processes) {
      if (process.pod == status(task).attempts.back().pod_uid) return process.devices.str();
    }
    return "none";
  }

 private:
  World* world_ = nullptr;
};

TEST_F(ExactGpus, VisibilityGrantsTheFirstFreeDevicesInTheListedOrder) {
  World& world = begin_with(GpuSetup::ByIndex, {3});
  set_override(world, "n0", {.gpu_devices = {"2", "0", "1"}});
  world.run_for(1s);
  EXPECT_EQ(sockets(run({.name = "first", .program = kLongRun})), "2");
  EXPECT_EQ(sockets(run({.name = "second", .program = kLongRun})), "0");
  EXPECT_EQ(inventory().held.gpus.str(), "0,2");
  EXPECT_EQ(inventory().free.gpus.str(), "1");
}

TEST_F(ExactGpus, AFenceCoversOnlyItsOwnGpus) {
  World& world = begin_with(GpuSetup::Dra, {2});
  const Ref lost = run({.name = "lost", .program = {.runs_for = 500s, .dies_in = 60s}});
  erase_pod(world, pod_of(lost));
  ASSERT_TRUE(reaches(lost, Phase::Fenced));
  EXPECT_EQ(sockets(run({.name = "next", .program = kLongRun})), "1");
  EXPECT_EQ(inventory().fenced.gpus.str(), "0");
  EXPECT_EQ(inventory().held.gpus.str(), "1");
}

TEST_F(ExactGpus, ADeallocatedClaimDoesNotFreeAGpuThatIsStillInUse) {
  World& world = begin_with(GpuSetup::Dra, {1});
  const Ref first = run({.name = "first", .program = kLongRun});
  world.computer("n0").set_connected(false);
  world.control_plane.write_failed(pod_of(first));
  ASSERT_TRUE(world.control_plane.scheduler.allocated_on("n0").empty());
  const Ref second = submit(world, {.name = "second"});
  world.run_for(5s);
  EXPECT_EQ(standing(second), "Queued/GPUsFenced");

  world.computer("n0").set_connected(true);
  EXPECT_TRUE(reaches(second, Phase::Succeeded, 600s));
}

TEST_F(ExactGpus, ASuccessorDeletesTheClaimOfASettledPod) {
  World& world = begin_with(GpuSetup::Dra, {1});
  leader().link.doom("delete claim", Fate::timed_out(10s, std::nullopt));
  ASSERT_TRUE(reaches(run({.name = "task"}), Phase::Succeeded));
  ASSERT_FALSE(world.api.worker_claims.empty());
  ASSERT_TRUE(fail_over());
  world.run_for(1s);
  EXPECT_TRUE(world.api.worker_claims.empty());
}

TEST_F(ExactGpus, AnotherClaimsDeviceIsPassedOver) {
  World& world = begin_with(GpuSetup::Dra, {2});
  const std::string claim = claim_device(world, "n0", "gpu-0");
  world.run_for(1s);
  const Ref task = run({.name = "task"});
  EXPECT_EQ(sockets(task), "1");
  EXPECT_EQ(pods_created(task), 1);
  world.api.allocations.erase(claim);
}

TEST_F(ExactGpus, AGpuThatLeavesAndReturnsKeepsItsId) {
  World& world = begin_with(GpuSetup::Dra, {3});
  const auto devices = inventory().devices;
  world.computer("n0").set_gpu_working(0, false);
  EXPECT_EQ(inventory().total.gpus.str(), "1-2");
  ASSERT_TRUE(fail_over());
  world.computer("n0").set_gpu_working(0, true);
  EXPECT_EQ(inventory().devices, devices);
}

TEST_F(ExactGpus, AChangeOfBindingWaitsForEveryHolder) {
  World& world = begin_with(GpuSetup::ByUuid, {2});
  const Ref first = run({.name = "first", .program = {.runs_for = 30s}});
  set_override(world, "n0", {.binding = Binding::DevicePlugin});
  EXPECT_EQ(inventory().state.reason, "ChangePending");
  const Ref second = run({.name = "second"});
  EXPECT_EQ(status(first).phase, Phase::Succeeded);
  EXPECT_EQ(attempt(second).grant.binding, Binding::DevicePlugin);
}

TEST_F(ExactGpus, AnInvalidOverrideStopsGrantsOnItsNodeAlone) {
  World& world = begin_with(GpuSetup::ByIndex, {2, 3});
  const Ref running = run({.name = "running", .program = {.runs_for = 30s}});
  ASSERT_EQ(attempt(running).grant.node, "n0");
  set_override(world, "n0", {.gpu_devices = {"0", "0"}});
  EXPECT_EQ(inventory().state.reason, "InvalidSpec");
  EXPECT_EQ(attempt(run({.name = "next"})).grant.node, "n1");
  EXPECT_TRUE(reaches(running, Phase::Succeeded));
}

TEST_F(ExactGpus, DeletingAnInventoryFreesNothing) {
  World& world = begin_with(GpuSetup::Dra, {1});
  run({.name = "first", .program = kLongRun});
  world.api.inventories.erase("n0");
  ASSERT_TRUE(fail_over());
  const Ref second = submit(world, {.name = "second"});
  EXPECT_EQ(inventory().held.gpus.str(), "0");
  EXPECT_EQ(standing(second), "Queued/Busy");
}

TEST_F(ExactGpus, ASuccessorWithAStaleCacheKeepsRanksAndIds) {
  World& world = begin_with(GpuSetup::Dra, {1});
  for (Replica* replica : world.live_replicas()) {
    if (replica == &leader()) continue;
    replica->link.stall(Topic::Inventories, 60s);
    replica->link.stall(Topic::Nodes, 10s);
    replica->link.stall(Topic::Devices, 10s);
    replica->link.relist(Topic::Nodes);
    replica->link.relist(Topic::Devices);
  }
  // The leader meets n2 before n1 and its second GPU before its first. The standby does not.
  world.add_computer(1, GpuSetup::Dra);
  world.computer("n1").set_connected(false);
  world.add_computer(2, GpuSetup::Dra);
  world.computer("n2").set_gpu_working(0, false);
  world.run_for(1s);
  world.computer("n1").set_connected(true);
  world.computer("n2").set_gpu_working(0, true);
  const InventoryStatus before = inventory("n2");
  ASSERT_EQ(before.rank, 1U);
  ASSERT_EQ(before.devices.at(0).id, 1U);

  ASSERT_TRUE(fail_over());
  world.run_for(70s);
  EXPECT_EQ(inventory("n2"), before);
}

}  // namespace
}  // namespace taskworker::sim
