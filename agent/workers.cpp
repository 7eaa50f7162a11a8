#include "agent/workers.hpp"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "agent/background.hpp"
#include "core/model/index.hpp"

namespace taskworker::agent {
namespace {

constexpr Seconds kKubeletsTurn{3};  // To stop a pod after its grace, or to report an exit.
constexpr Seconds kLeastGrace{2};
// For the controller to read the proof of a pod that is gone. After that it writes a tombstone.
constexpr Seconds kKeepProof{60};

}  // namespace

Workers::Workers(const Host& host) : host_(host) {
  host.pods.changed.listen(std::bind_front(&Workers::see, this));
  host.pods.left.listen(std::bind_front(&Workers::see_gone, this));
  host.pods.tombstone_changed.listen(std::bind_front(&Workers::see_tombstone, this));
  host.pods.listed.listen([this] {
    if (!host_.pods.synced()) return;
    for (const auto& [pod, permit] : host_.store.permits) {
      if (!host_.pods.all().contains(pod)) see_gone(pod);
    }
  });
}

void Workers::see(const Pod& pod) {
  const Uid& uid = pod.ref.uid;
  if (pod.assignment->grant.agent != host_.store.id) return;
  Permit& permit = host_.store.permits[uid];
  permit.report.pod = uid;
  permit.see_pod(pod);
  host_.store.places[uid].pod = pod.ref.path();
  follow(uid);
}

void Workers::see_gone(const Uid& pod) {
  Permit* permit = lookup(host_.store.permits, pod);
  if (!permit) return;
  permit->see_pod_gone();
  follow(pod);
}

void Workers::see_tombstone(const Uid& pod) {
  const Tombstone* tombstone = lookup(host_.pods.tombstones(), pod);
  if (tombstone && tombstone->assignment.grant.agent == host_.store.id) {
    // Of a pod that was never seen, nothing says which containers it had.
    host_.store.permits.try_emplace(pod, Permit{.report = {.pod = pod}, .has_companions = true});
    host_.store.places[pod].pod = tombstone->pod.path();
  }
  Permit* permit = lookup(host_.store.permits, pod);
  if (!permit) return;
  permit->tombstoned = tombstone != nullptr;
  permit->released = tombstone == nullptr;
  see_gone(pod);
}

void Workers::follow(const Uid& pod) {
  Watch& watch = watches_[pod];
  const Permit& permit = host_.store.permits.at(pod);
  if (permit.doomed && !watch.doomed_at) watch.doomed_at = host_.loop.now();
  if (permit.report.proven) return tidy(pod);
  if (!permit.sealed && !permit.report.permitted) return;
  watch.look_again = static_cast<bool>(watch.looking);
  if (watch.looking) return;
  watch.wake = {};
  watch.looking = in_background<Inspection>(
      host_.loop,
      [this, pod, worker = host_.store.places[pod].container] {
        return host_.runtime.inspect(pod, worker);
      },
      [this, pod](const kube::Result<Inspection>& result) {
        Watch& same = watches_.at(pod);
        same.looking = {};
        // A sighting from before the permit was given or sealed says nothing of what followed.
        if (same.look_again) return follow(pod);
        if (result.ok()) return act(pod, result.value());
        spdlog::warn("cannot inspect pod {}: {}", pod.str(), result.error().message);
        look_in(pod, Seconds(1));
      });
}

void Workers::look_in(const Uid& pod, kube::Duration delay) {
  watches_.at(pod).wake = host_.loop.after(delay, [this, pod] { follow(pod); });
}

void Workers::act(const Uid& pod, const Inspection& found) {
  Permit& permit = host_.store.permits.at(pod);
  Watch& watch = watches_.at(pod);
  const PermitStep step = permit.follow(found.sighting);
  if (std::exchange(watch.step, step) != step) watch.pace.reset();
  if (!permit.may_use_gpus() && !permit.report.use) permit.report.use = host_.gpus.use_of(pod);
  switch (step) {
    case PermitStep::None:
      if (permit.gone && !permit.released) ask_kubelet(pod, Seconds(1));
      break;
    case PermitStep::AwaitStart: look_in(pod, watch.pace.next(host_.loop)); break;
    case PermitStep::StopContainers: stop_containers(pod, found); break;
    case PermitStep::StopSandbox:
      for (const std::string& id : found.sandboxes)
        stop(pod, id, [this, id] { host_.runtime.stop_sandbox(id); });
      [[fallthrough]];
    case PermitStep::AwaitExit: await_exit(pod, found.process); break;
    case PermitStep::CheckGpus: return check_gpus(pod);
  }
  tidy(pod);
}

void Workers::await_exit(const Uid& pod, std::optional<pid_t> process) {
  Watch& watch = watches_.at(pod);
  const int descriptor = process ? static_cast<int>(syscall(SYS_pidfd_open, *process, 0)) : -1;
  if (descriptor < 0) return look_in(pod, watch.pace.next(host_.loop));
  // The runtime learns of the exit a moment later.
  auto waits = std::make_shared<std::array<kube::Handle, 2>>(
      std::array{host_.loop.on_ready(descriptor, POLLIN,
                                     [this, pod](short) { look_in(pod, kube::Duration(2)); }),
                 host_.loop.after(Seconds(30), [this, pod] { follow(pod); })});
  watch.pace.reset();
  watch.wake = kube::Handle([waits, descriptor] {
    *waits = {};
    close(descriptor);
  });
}

// A kubelet that answers runs the hooks and sends SIGTERM itself, and a second would cut a worker's
// last words short.
void Workers::stop_containers(const Uid& pod, const Inspection& found) {
  Watch& watch = watches_.at(pod);
  const Seconds grace = host_.store.permits.at(pod).grace;
  const auto waited = std::chrono::floor<Seconds>(host_.loop.now() - *watch.doomed_at);
  if (watch.kubelet_silent || waited >= grace + kKubeletsTurn) {
    const Seconds left = watch.kubelet_silent ? std::max(grace, kLeastGrace) : kLeastGrace;
    for (const std::string& id : found.containers)
      stop(pod, id, [this, id, left] { host_.runtime.stop_container(id, left); });
  } else {
    ask_kubelet(pod, Seconds(1));
  }
  await_exit(pod, found.process);
}

void Workers::stop(const Uid& pod, const std::string& id, std::function<void()> call) {
  kube::Handle& stopping = watches_.at(pod).stopping[id];
  if (stopping) return;
  const auto run = [call = std::move(call)] {
    call();
    return kube::Done{};
  };
  stopping = in_background<kube::Done>(host_.loop, run, [this, pod, id](const auto& result) {
    watches_.at(pod).stopping.erase(id);
    if (result.ok()) return follow(pod);
    spdlog::warn("cannot stop pod {}: {}", pod.str(), result.error().message);
    if (!host_.store.permits.at(pod).report.proven) look_in(pod, Seconds(1));
  });
}

void Workers::check_gpus(const Uid& pod) {
  host_.gpus.refresh([this, pod](bool fresh) {
    Permit* permit = lookup(host_.store.permits, pod);
    if (!permit || permit->report.proven) return;
    const std::set<std::string> occupied = host_.gpus.occupied();
    const auto is_occupied = [&](const std::string& uuid) { return occupied.contains(uuid); };
    const std::vector<std::string>& gpus = permit->report.gpus;
    if (gpus.empty() || (fresh && std::ranges::none_of(gpus, is_occupied))) {
      spdlog::debug("pod {} is proven gone", host_.store.places[pod].pod);
      permit->report.proven = true;
    } else if (!permit->released) {
      look_in(pod, watches_.at(pod).pace.next(host_.loop));
    }
    tidy(pod);
  });
}

void Workers::ask_kubelet(const Uid& pod, kube::Duration delay) {
  kube::Handle& asking = watches_.at(pod).asking_kubelet;
  if (asking) return;
  const auto answered = [this, pod](const kube::Result<std::vector<Allotment>>& result) {
    Permit& permit = host_.store.permits.at(pod);
    const std::string& path = host_.store.places[pod].pod;
    watches_.at(pod).asking_kubelet = {};
    watches_.at(pod).kubelet_silent = !result.ok();
    permit.dropped_by_kubelet =
        result.ok() && std::ranges::count(result.value(), path, &Allotment::pod) == 0;
    if (!result.ok() && permit.report.proven && !permit.ended &&
        permit.boot_id == host_.store.boot_id) {
      permit.report.kubelet_silent = true;
    }
    follow(pod);
  };
  const auto ask = [this, pod, proven = host_.store.permits.at(pod).report.proven] {
    try {
      return host_.kubelet.allotments();
    } catch (const std::runtime_error&) {
      // The sandbox was left to the kubelet.
      for (const std::string& id : host_.runtime.inspect(pod, "").sandboxes) {
        if (proven) host_.runtime.stop_sandbox(id);
      }
      throw;
    }
  };
  asking = host_.loop.after(delay, [this, &asking, ask, answered] {
    asking = in_background<std::vector<Allotment>>(host_.loop, ask, answered);
  });
}

void Workers::tidy(const Uid& pod) {
  const Permit& permit = host_.store.permits.at(pod);
  const WorkerReport& report = permit.report;
  if (report.proven && report.exit && !report.kubelet_silent && !permit.ended && !permit.gone &&
      !permit.released) {
    ask_kubelet(pod, kKubeletsTurn);
  }
  // The agent permits no pod that it does not know, so the seal needs no record any more.
  Watch& watch = watches_.at(pod);
  watch.forgetting = {};
  if (permit.gone && !permit.tombstoned && !permit.may_run) {
    watch.forgetting = host_.loop.after(permit.released ? Seconds(1) : kKeepProof, [this, pod] {
      host_.store.permits.erase(pod);
      host_.store.places.erase(pod);
      watches_.erase(pod);
    });
  }
  changed();
}

}  // namespace taskworker::agent
