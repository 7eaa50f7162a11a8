#include "agent/kubelet.hpp"

#include <chrono>
#include <thread>

#include "agent/rpc.hpp"

namespace taskworker::agent {

Kubelet::Kubelet(const std::filesystem::path& folder)
    : stub_(v1::PodResourcesLister::NewStub(connect_to(folder / "pod-resources/kubelet.sock"))) {}

std::vector<Allotment> Kubelet::allotments() const {
  using namespace std::chrono_literals;
  constexpr auto kPatience = 5s;
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  v1::PodList list;
  while (true) {
    try {
      list = call(*stub_, &v1::PodResourcesLister::Stub::List, v1::ListRequest(), kPatience);
      break;
    } catch (const std::runtime_error&) {
      // It refuses more than ten calls at once.
      if (std::chrono::steady_clock::now() >= deadline) throw;
      std::this_thread::sleep_for(100ms);
    }
  }
  std::vector<Allotment> allotments;
  for (const auto& pod : list.pods()) {
    for (const auto& container : pod.containers()) {
      Allotment allotment{pod.ns() + "/" + pod.name(), container.name()};
      for (const auto& devices : container.devices()) {
        auto& ids = allotment.devices[devices.resource_name()];
        ids.insert(ids.end(), devices.ids().begin(), devices.ids().end());
      }
      allotments.push_back(std::move(allotment));
    }
  }
  return allotments;
}

}  // namespace taskworker::agent
