#include "agent/gate.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "agent/background.hpp"
#include "api/names.hpp"
#include "core/model/index.hpp"

namespace taskworker::agent {
namespace {

// The kubelet waits for 30 s. After a refusal it takes about 10 s to ask again.
constexpr Seconds kWatchPatience{1};
constexpr Seconds kListPatience{10};
constexpr Seconds kVetoPatience{3};
constexpr kube::Duration kAskAgain{50};

constexpr char kSealed[] = "this attempt has begun before or has been given up, and is not started";

}  // namespace

void Gate::ask(const std::string& permit, DevicePlugin::Answer answer) {
  const auto question = open_.insert(open_.end(), {std::move(answer), host_.loop.now()});
  question->step = in_background<std::vector<Allotment>>(
      host_.loop, [this] { return host_.kubelet.allotments(); },
      [this, question, permit](kube::Result<std::vector<Allotment>> result) {
        if (!result.ok()) return conclude(question, result.error().message);
        for (Allotment& allotment : result.value()) {
          if (allotment.devices[api::kPermitResource] != std::vector{permit}) continue;
          question->allotment = std::move(allotment);
          return find_pod(question);
        }
        conclude(question, "the kubelet names no container for this permit");
      });
}

// Once the watch has brought the pod, it has also brought every deletion before it.
void Gate::find_pod(Open question) {
  if (const Pod* pod = host_.pods.find(question->allotment.pod)) {
    if (host_.store.permits.contains(pod->ref.uid))
      return look_for_container(question, pod->ref.uid);
    return conclude(question, "this pod was granted under another agent, and is not started");
  }
  const auto waited = host_.loop.now() - question->asked_at;
  if (question->relisted && host_.pods.synced()) return conclude(question, kSealed);
  if (waited >= kListPatience) {
    out_of_touch();
    return conclude(question, "the node's agent cannot reach the API server");
  }
  if (waited >= kWatchPatience && !std::exchange(question->relisted, true)) host_.pods.relist();
  question->step = host_.loop.after(kAskAgain, [this, question] { find_pod(question); });
}

// The kubelet also asks again when it did not get as far as the container, as with a missing
// Secret.
void Gate::look_for_container(Open question, const Uid& pod) {
  const std::string& container = question->allotment.container;
  host_.store.places[pod].container = container;
  question->step = in_background<Inspection>(
      host_.loop, [this, pod, container] { return host_.runtime.inspect(pod, container); },
      [this, question, pod](const kube::Result<Inspection>& result) {
        if (!result.ok()) return conclude(question, result.error().message);
        if (Permit* permit = lookup(host_.store.permits, pod)) {
          const Sighting& seen = result.value().sighting;
          permit->follow(seen);
          // The sandbox runs by now, so its cgroups are somewhere that the agent does not see.
          if (!seen.has_processes) permit->has_companions = true;
        }
        judge(question, pod);
      });
}

void Gate::judge(Open question, const Uid& pod) {
  host_.gpus.refresh([this, question, pod](bool fresh) {
    Permit* permit = lookup(host_.store.permits, pod);
    const Pods::Entry* entry = lookup(host_.pods.all(), pod);
    if (!permit || !entry || permit->sealed) return conclude(question, kSealed);

    Start start{pod, question->allotment.devices[gpu_resource_], entry->pod.gpu_memory_mib};
    for (const Device& device : entry->pod.assignment->grant.devices)
      start.gpus.push_back(device.name);
    for (std::string& name : start.gpus) name = host_.gpus.uuid_of(name);
    const auto veto = find_veto(start, host_.store.permits, host_.gpus.gpus(),
                                fresh ? host_.gpus.occupied() : std::set<std::string>());
    if (veto && veto->may_pass && host_.loop.now() - question->asked_at < kVetoPatience) {
      question->step = host_.loop.after(kAskAgain, [=, this] { judge(question, pod); });
      return;
    }
    veto ? permit->refuse(veto->why) : permit->give(std::move(start.gpus), host_.store.boot_id);
    const bool saved = host_.store.save();
    conclude(question, veto ? veto->why : saved ? "" : "the node's agent cannot write to its disk");
    workers_.follow(pod);
  });
}

void Gate::conclude(Open question, const std::string& refusal) {
  if (!refusal.empty()) spdlog::info("pod {}: {}", question->allotment.pod, refusal);
  question->answer(refusal);
  open_.erase(question);
}

}  // namespace taskworker::agent
