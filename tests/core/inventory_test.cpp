#include "core/capacity/inventory.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "core/scheduler/diagnosis.hpp"
#include "core/scheduler/placement.hpp"
#include "core/scheduler/reservation.hpp"
#include "tests/core/builders.hpp"

namespace taskworker::test {
namespace {

using ::testing::HasSubstr;
using ::testing::IsSupersetOf;

class Inventories : public ::testing::Test {
 protected:
  Inventories() { fleet.put(node_with("n1", 4)); }

  void override_with(Override spec) {
    fleet.put(NodeInventory{.name = "n1", .spec = std::move(spec)});
  }

  void label(Labels labels) {
    Node node = node_with("n1", 4);
    node.labels = std::move(labels);
    fleet.put(node);
  }

  void publish(const std::vector<std::string>& uuids, std::int64_t generation = 1) {
    DeviceSlice slice{"slice-" + std::to_string(generation), "n1", "pool", generation};
    for (const std::string& uuid : uuids) {
      slice.gpus.push_back({"gpu-" + std::to_string(slice.gpus.size()), uuid, "Tesla T4", 15'360});
    }
    fleet.put(slice);
  }

  // Grants and holds. Returns "id=device ..." in the worker's order, or "" if nothing fits.
  std::string take(const std::string& task, int gpus, bool fenced = false) {
    const auto grant = place_one(fleet, needs_of(gpus));
    if (!grant) return "";
    fleet.hold(Uid(task), hold_of(task, *grant, fenced));
    std::string text = grant->devices.empty() ? "slots " + grant->gpus.str() : "";
    for (const auto& [id, name] : grant->devices) {
      text += (text.empty() ? "" : " ") + std::to_string(id) + "=" + name;
    }
    return text;
  }

  InventoryStatus status() { return fleet.inventory_status("n1").value(); }

  Fleet fleet;
};

TEST_F(Inventories, VisibilityGrantsTheFirstFreeInTheConfiguredOrder) {
  override_with({.gpu_devices = {"3", "1", "6"}});
  EXPECT_EQ(status().binding, Binding::Visibility);
  EXPECT_EQ(take("a", 1), "3=3");
  EXPECT_EQ(take("b", 2), "1=1 6=6");
  EXPECT_EQ(take("c", 1), "");
}

TEST_F(Inventories, AnExactFenceCoversOnlyItsOwnGpus) {
  override_with({.gpu_devices = {"0", "1"}});
  take("a", 1, true);
  EXPECT_EQ(status().fenced.gpus.str(), "0");
  EXPECT_EQ(take("b", 1), "1=1");
}

TEST_F(Inventories, ADevicePluginFenceCoversAllThatIsNotHeld) {
  take("healthy", 1);
  take("uncertain", 1, true);
  EXPECT_EQ(status().held.gpus.str(), "0");
  EXPECT_EQ(status().fenced.gpus.str(), "1-3");
  EXPECT_EQ(status().free.gpus.str(), "");
  EXPECT_EQ(status().state.reason, "Fenced");
}

TEST_F(Inventories, OwnershipFollowsUuidsWhenIndicesChange) {
  fleet.put(node_with("n1", 0));
  publish({"GPU-a", "GPU-b"});
  EXPECT_EQ(status().binding, Binding::Dra);
  EXPECT_EQ(take("a", 1), "0=GPU-a");
  publish({"GPU-c", "GPU-b", "GPU-a"}, 2);
  EXPECT_EQ(take("b", 3), "");
  EXPECT_EQ(take("b", 2), "2=GPU-c 1=GPU-b");
}

TEST_F(Inventories, ADeviceThatWasAwayReturnsUnderItsId) {
  override_with({.binding = Binding::Dra});
  publish({"GPU-a", "GPU-b"});
  publish({"GPU-b", "GPU-c"}, 2);
  EXPECT_EQ(status().total.gpus.str(), "1-2");
  publish({"GPU-a"}, 3);
  EXPECT_EQ(take("a", 1), "0=GPU-a");
}

TEST_F(Inventories, ANewLeaderKeepsStoredRanksAndIds) {
  fleet.put(node_with("a-newcomer", 0));
  override_with({.gpu_devices = {"GPU-a", "GPU-b"}});
  fleet.put(NodeInventory{.name = "n1",
                          .spec = {.gpu_devices = {"GPU-a", "GPU-b"}},
                          .status = {{.rank = 7, .devices = {{0, "GPU-b"}, {1, "GPU-a"}}}}});
  fleet.adopt_stored_ids();
  EXPECT_EQ(status().rank, 7U);
  EXPECT_EQ(fleet.inventory_status("a-newcomer").value().rank, 8U);
  EXPECT_EQ(take("a", 1), "1=GPU-a");
}

TEST_F(Inventories, OtherClaimsAreCounted) {
  override_with({.binding = Binding::Dra});
  publish({"GPU-a", "GPU-b"});
  fleet.put(DeviceClaim{Uid("theirs"), {{"pool", "gpu-0"}}});
  EXPECT_EQ(take("a", 1), "1=GPU-b");
  EXPECT_EQ(take("b", 1), "");
  fleet.remove_claim(Uid("theirs"));
  EXPECT_EQ(take("b", 1), "0=GPU-a");
}

TEST_F(Inventories, OurClaimBlocksOnlyAGpuThatHasTakenItsDevicesName) {
  override_with({.binding = Binding::Dra});
  publish({"GPU-a", "GPU-b"});
  fleet.put(DeviceClaim{Uid("ours"), {{"pool", "gpu-0"}}, {"GPU-a"}});
  EXPECT_EQ(status().free.gpus.str(), "0-1") << "the ledger alone says whether GPU-a is held";
  publish({"GPU-b", "GPU-a"});
  EXPECT_EQ(status().free.gpus.str(), "0");
}

TEST_F(Inventories, AChangeOfBindingOrOfNamingWaitsForHeldGpus) {
  EXPECT_EQ(take("a", 1), "slots 0");
  override_with({.gpu_devices = {"0", "1"}});
  EXPECT_EQ(take("b", 1), "");
  EXPECT_EQ(status().binding, Binding::DevicePlugin);
  EXPECT_EQ(status().state.reason, "ChangePending");
  fleet.release(Uid("a"));
  EXPECT_EQ(take("b", 1), "0=0");

  override_with({.gpu_devices = {"GPU-x", "GPU-y"}});
  EXPECT_EQ(take("c", 1), "") << "either UUID could be index 0";
}

TEST_F(Inventories, AHeldDeviceLeavesOnlyOnceFree) {
  override_with({.gpu_devices = {"GPU-a", "GPU-b"}});
  take("a", 1);
  override_with({.gpu_devices = {"GPU-b", "GPU-c"}});
  EXPECT_EQ(status().total.gpus.str(), "0-2");
  EXPECT_EQ(status().state.reason, "ChangePending");
  EXPECT_EQ(take("b", 2), "1=GPU-b 2=GPU-c");
  fleet.release(Uid("a"));
  EXPECT_EQ(status().total.gpus.str(), "1-2");
}

TEST_F(Inventories, AnInvalidOverrideStopsGrantsOnThatNodeAlone) {
  const Ids two{rv1::IdSet::parse("0-1"), rv1::IdSet::parse("0-7")};
  fleet.put(node_with("n2", 8));
  for (const auto& [spec, hint] : std::initializer_list<std::pair<Override, const char*>>{
           {{.problem = "spec.R: broken."}, "spec.R: broken."},
           {{.binding = Binding::Visibility}, "needs it"},
           {{.gpu_devices = {"0"}, .binding = Binding::DevicePlugin}, "lets the kubelet pick"},
           {{.gpu_devices = {"0"}, .binding = Binding::Dra}, "no index"},
           {{.gpu_devices = {"0", "0"}}, "twice"},
           {{.gpu_devices = {"0", "GPU-a"}}, "one kind"},
           {{.gpu_devices = {"all"}}, "neither an index nor a UUID"},
           {{.gpu_devices = {"01"}}, "neither an index nor a UUID"},
           {{.resources = two, .gpu_devices = {"0", "2"}}, "list exactly those"},
           {{.resources = two, .gpu_devices = {"GPU-a"}}, "list exactly those"},
       }) {
    override_with(spec);
    EXPECT_EQ(status().state.reason, "InvalidSpec");
    EXPECT_THAT(status().state.message, HasSubstr(hint));
    EXPECT_EQ(place_one(fleet, needs_of(0)).value().node, "n2") << hint;
  }
}

TEST_F(Inventories, SharedGpusAreNeverCounted) {
  for (const Labels& labels :
       {Labels{{"nvidia.com/gpu.replicas", "2"}},
        Labels{{"nvidia.com/gpu.sharing-strategy", "mps"}},
        Labels{{"nvidia.com/gpu.product", "Tesla-T4-SHARED"}},
        Labels{{"cloud.google.com/gke-gpu-sharing-strategy", "time-sharing"}},
        Labels{{"cloud.google.com/gke-max-shared-clients-per-gpu", "2"}},
        Labels{{"nvidia.com/gpu.count", "1"}}}) {
    label(labels);
    EXPECT_EQ(take("a", 1), "");
    EXPECT_EQ(status().state.reason, "SharedGPUs");
  }
  label({{"nvidia.com/gpu.replicas", "1"}, {"nvidia.com/gpu.sharing-strategy", "none"}});
  EXPECT_EQ(take("a", 1), "slots 0");
}

TEST_F(Inventories, LabelsAndFeaturesAreProperties) {
  SchedulingSpec needs = needs_of(1);
  const auto wanted = nlohmann::json::parse(R"({"properties": ["a100", "zone=a", "ssd"]})");
  needs.constraints = {"text", std::make_shared<rv1::Constraint>(rv1::Constraint::parse(wanted))};
  EXPECT_FALSE(place_one(fleet, needs));
  EXPECT_THAT(explain_no_room(fleet, needs).message, HasSubstr("spec.constraints"));

  label({{"nvidia.com/gpu.product", "NVIDIA-A100-SXM4-80GB"},
         {"nvidia.com/gpu.family", "ampere"},
         {"zone", "a"},
         {"ssd", "true"}});
  EXPECT_TRUE(place_one(fleet, needs));
  EXPECT_THAT(status().properties, IsSupersetOf({"ampere", "nvidia-a100-sxm4-80gb"}));
}

TEST_F(Inventories, AMigSliceHasItsOwnSizeAndNotTheCards) {
  for (const Labels& labels :
       {Labels{{"nvidia.com/gpu.product", "NVIDIA-A100-SXM4-80GB-MIG-3g.40gb"}},
        Labels{{"cloud.google.com/gke-accelerator", "nvidia-a100-80gb"},
               {"cloud.google.com/gke-gpu-partition-size", "3g.40gb"}}}) {
    label(labels);
    EXPECT_THAT(status().properties, IsSupersetOf({"a100", "40gb"}));
    EXPECT_FALSE(status().properties.contains("80gb"));
  }
}

TEST_F(Inventories, ACloudsLabelsGiveGpuMemoryWhereFeatureDiscoveryDoesNot) {
  const auto fits = [&](std::int64_t gib) {
    SchedulingSpec needs = needs_of(1);
    needs.demand.gpu_memory_mib = gib * 1024;
    return place_one(fleet, needs).has_value();
  };
  for (const char* type : {"g4dn.12xlarge", "Standard_NC64as_T4_v3"}) {
    label({{"node.kubernetes.io/instance-type", type}});
    EXPECT_TRUE(fits(15));
    EXPECT_FALSE(fits(16));
  }
  label({{"node.kubernetes.io/instance-type", "unheard-of"}});
  EXPECT_FALSE(fits(1));
}

TEST_F(Inventories, GpuMemoryMustBeKnownAndEnough) {
  SchedulingSpec needs = needs_of(1);
  needs.demand.gpu_memory_mib = 16'384;
  EXPECT_FALSE(place_one(fleet, needs));
  EXPECT_THAT(explain_no_room(fleet, needs).message, HasSubstr("unknown GPU memory"));
  label({{"nvidia.com/gpu.memory", "15360"}});
  EXPECT_FALSE(place_one(fleet, needs));
  EXPECT_THAT(explain_no_room(fleet, needs).message,
              AllOf(HasSubstr("16384 MiB"), HasSubstr("15360 MiB")));
  needs.demand.gpu_memory_mib = 15'360;
  EXPECT_TRUE(place_one(fleet, needs));
}

TEST_F(Inventories, OutliveTheirNodeWhileHeldOrOverridden) {
  override_with({});
  take("a", 1, true);
  fleet.remove_node("n1");
  EXPECT_EQ(status().state.reason, "NodeMissing");
  EXPECT_EQ(status().fenced.gpus.str(), "0");
  fleet.release(Uid("a"));
  EXPECT_FALSE(fleet.inventory_status("n1"));
  override_with({.binding = Binding::Dra});
  EXPECT_TRUE(fleet.inventory_status("n1"));
}

TEST_F(Inventories, NobodyWaitsOnANodeForAResident) {
  Hold resident = hold_of("resident", grant_of("n1", "0"));
  resident.lasting = true;
  fleet.hold(Uid("resident"), resident);
  Nominations nominations;
  EXPECT_FALSE(await_room(fleet, needs_of(4), nominations));
  EXPECT_TRUE(nominations.empty());
}

TEST_F(Inventories, AReservationGrowsInPlaceOrIsLost) {
  const Grant reserved = place_one(fleet, needs_of(2)).value();
  fleet.put(node_with("a-smaller", 0));
  fleet.hold(Uid("task"), hold_of("task", reserved));
  SchedulingSpec needs = needs_of(2);
  needs.load.memory_bytes = 8 * kGi;
  const Grant more = place_one(fleet, needs_beyond(reserved, needs, fleet).value()).value();
  EXPECT_EQ(more.node, "n1");
  EXPECT_EQ(extended(reserved, more).gpus, reserved.gpus);
  EXPECT_EQ(extended(reserved, more).load, needs.load);

  take("uncertain", 1, true);
  EXPECT_FALSE(needs_beyond(reserved, needs, fleet));
}

}  // namespace
}  // namespace taskworker::test
