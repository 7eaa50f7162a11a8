// The layouts that kubelets make. The end-to-end tests see only that of their own machine.
#include "agent/cgroups.hpp"

#include <gmock/gmock.h>

#include "tests/kube/support/scratch.hpp"

namespace taskworker::agent {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Layout {
  const char* name;
  bool v2;
  std::string pod;  // The cgroup of the pod "a-b".
  std::string container;
};

class Layouts : public testing::TestWithParam<Layout> {};

TEST_P(Layouts, APodsProcessesAreFoundAtAnyDepthAndNoOthers) {
  const auto& [name, v2, pod, container] = GetParam();
  const kube::test::Scratch mount;
  if (v2) mount.write("cgroup.controllers", "cpu pids\n");
  mount.write(pod + "/cgroup.procs", "");
  mount.write(pod + "/" + container + "/cgroup.procs", "7\n8\n");
  mount.write(pod + "/" + container + "/nested/deeper/cgroup.procs", "9\n");
  mount.write(pod + "/crio-conmon-c1.scope/cgroup.procs", "5\n");
  mount.write(pod + "/../podother/c2/cgroup.procs", "6\n");

  const Cgroups cgroups(mount.path());

  EXPECT_THAT(cgroups.processes(Uid("a-b")), ElementsAre(5, 7, 8, 9));
  EXPECT_THAT(cgroups.processes(Uid("a-b"), "c1"), ElementsAre(7, 8, 9));
  EXPECT_THAT(cgroups.processes(Uid("gone")), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(
    Kubelet, Layouts,
    testing::Values(Layout{"V1", false, "pids/kubepods/burstable/poda-b", "c1"},
                    Layout{"V1Guaranteed", false, "pids/kubepods/poda-b", "c1"},
                    Layout{"V2", true, "kubepods/besteffort/poda-b", "c1"},
                    Layout{
                        "V2Systemd", true,
                        "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-poda_b.slice",
                        "cri-containerd-c1.scope"},
                    Layout{"V2UnderARoot", true,
                           "kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-poda_b.slice",
                           "crio-c1.scope"}),
    [](const auto& each) { return each.param.name; });

TEST(Cgroups, WithNoneForPodsNothingLooksEmpty) {
  const kube::test::Scratch mount;
  mount.write("cgroup.controllers", "");
  mount.write("system.slice/cgroup.procs", "1\n");

  EXPECT_THROW(Cgroups{mount.path()}, std::runtime_error);
}

}  // namespace
}  // namespace taskworker::agent
