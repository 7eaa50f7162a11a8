#include "tests/sim/checkers/referee.hpp"

#include <algorithm>

#include "core/lifecycle/gang.hpp"
#include "core/model/names.hpp"

namespace taskworker::sim {
namespace {

// Longer than the controller's longest pause between two tries.
constexpr Duration kTimeForTombstone = 12s;

const Attempt* attempt_in(const TaskStatus& status, const Uid& pod) {
  const auto attempt = std::ranges::find(status.attempts, pod, &Attempt::pod_uid);
  return attempt == status.attempts.end() ? nullptr : &*attempt;
}

bool is_true(const TaskStatus& status, Condition::Type type) {
  return std::ranges::any_of(status.conditions, [&](const Condition& condition) {
    return condition.type == type && condition.status == Condition::Status::True;
  });
}

}  // namespace

std::string title_of(Promise promise) {
  if (promise == Promise::Placement) return "a rule of placement";
  return fmt::format("promise {}", static_cast<int>(promise));
}

bool share_a_gpu(const Grant& one, const Grant& other) {
  const auto in_other = [&](const Device& device) {
    return std::ranges::count(other.devices, device.name, &Device::name) > 0;
  };
  return one.node == other.node &&
         (!(one.gpus & other.gpus).empty() || std::ranges::any_of(one.devices, in_other));
}

Referee::Referee(Stage& stage) : stage_(stage), truth_(stage.truth) {
  ApiServer& api = stage.api;
  api.pods.listen([this](const auto& change) { pod_changed(change); });
  api.nodes.listen([this](const auto& change) { node_changed(change); });
  api.attestations.listen([this](const auto& change) {
    if (change.after) attestation_changed(*change.after);
  });
  api.tombstones.listen([this](const auto& change) {
    if (change.before) return;
    stage_.journal.count("fence: tombstone");
    const Tombstone& tombstone = *change.after;
    if (tombstone.assignment.grant.node.empty())
      truth_.pods.at(tombstone.pod.uid).fenced_nowhere = true;
  });
  api.tasks.listen([this](const auto& change) {
    changed_ = true;
    if (change.before && change.after) status_changed(change.before->status, *change.after);
  });
}

void Referee::fail(Promise promise, std::string what) {
  if (violation_) return;
  stage_.journal.note("referee", "BROKEN: {}: {}", title_of(promise), what);
  violation_ = {promise, std::move(what)};
}

void Referee::excuse(PodFacts& pod, std::string_view window) {
  if (!pod.window.empty()) return;
  stage_.journal.note("referee", "{} is in a {}", pod.ref.uid.str(), window);
  stage_.journal.count(window);
  pod.window = window;
}

bool Referee::may_run(const PodFacts& pod) const {
  if (pod.sealed) return truth_.lives(pod.ref.uid);
  if (pod.starting > 0 || truth_.lives(pod.ref.uid)) return true;
  const Pod* object = stage_.api.find_pod(pod.ref);
  return object && !object->deletion && !object->terminal;
}

void Referee::check(const Leadership& leadership) {
  const bool handover = leadership.rebuilding != was_rebuilding_;
  was_rebuilding_ = leadership.rebuilding;
  const Instant now = stage_.clock.now();
  if (!std::exchange(changed_, false) && !handover && now < checked_at_ + 3s) return;
  checked_at_ = now;

  std::vector<const PodFacts*> at_large;
  for (auto& [uid, pod] : truth_.pods) {
    follow_records(pod, leadership);
    if (!pod.window.empty() || !may_run(pod)) continue;
    if (!pod.released_by.empty()) {
      fail(Promise::NoGuess, fmt::format("pod {} may run, yet {}", uid.str(), pod.released_by));
    }
    if (!pod.ungated) continue;
    if (truth_.tasks.at(pod.assignment.task.uid).ended) {
      fail(Promise::NoGuess, fmt::format("pod {} may run, yet its task has ended", uid.str()));
    }
    for (const PodFacts* other : at_large) check_pair(*other, pod);
    at_large.push_back(&pod);
  }
}

void Referee::check_pair(const PodFacts& first, const PodFacts& second) {
  const Assignment& one = first.assignment;
  const Assignment& other = second.assignment;
  const auto both = [&](Promise promise, std::string_view shared) {
    fail(promise, fmt::format("pods {} and {} may both run, with the same {}", first.ref.uid.str(),
                              second.ref.uid.str(), shared));
  };
  const bool peers =
      one.task == other.task && one.attempt == other.attempt && one.member != other.member;
  if (one.task == other.task && !peers) both(Promise::OnePod, "task");
  if (share_a_gpu(one.grant, other.grant)) both(Promise::OneHolder, "GPU");
  if (!peers && !one.owner.empty() && one.owner == other.owner && one.task.ns == other.task.ns) {
    both(Promise::NoGuess, "owner");
  }
}

// A new leader can only know of a pod that some object in the API server leads it to.
void Referee::follow_records(PodFacts& pod, const Leadership& leadership) {
  if (!pod.hidden_at || !pod.window.empty()) return;
  const Instant now = stage_.clock.now();
  if (leadership.calm_since &&
      now >= std::max(*leadership.calm_since, *pod.hidden_at) + kTimeForTombstone) {
    pod.tombstone_due = true;
  }
  if (!leadership.rebuilding || pod.tombstone_due) return;

  const ApiServer& api = stage_.api;
  const Task* task = api.find_task(pod.assignment.task);
  const bool in_status = task && attempt_in(task->status, pod.ref.uid) &&
                         (task->has_finalizer || !is_final(task->status.phase));
  if (in_status || api.tombstones.find(pod.ref.uid.str())) return;
  const Pod* object = api.find_pod(pod.ref);
  if ((may_run(pod) && pod.released_by.empty()) || (object && object->has_finalizer)) {
    excuse(pod, "window: both records destroyed");
  }
}

void Referee::pod_changed(const Table<Pod>::Change& change) {
  changed_ = true;
  const Pod& pod = change.after ? *change.after : *change.before;
  PodFacts& facts = truth_.pods[pod.ref.uid];
  if (!change.before) {
    facts = {.ref = pod.ref, .assignment = *pod.assignment};
    ++truth_.tasks.at(pod.assignment->task.uid).pods_created;
  }
  if (change.after && pod.labelled) {
    facts.hidden_at.reset();
  } else if (!facts.hidden_at || !change.after) {
    facts.hidden_at = stage_.clock.now();
  }
  facts.tombstone_due = false;
  facts.disturbed = facts.disturbed || pod.terminal || pod.deletion;
  if (!change.after && facts.released_by.empty()) facts.vanished = true;
  if (pod.gated || std::exchange(facts.ungated, true)) return;
  if (!facts.let_go && facts.abandoned) excuse(facts, "window: abandoned pod ungated");
}

void Referee::node_changed(const Table<Node>::Change& change) {
  if (change.before && (!change.after || !change.after->ready)) {
    truth_.troubled_nodes.insert(change.before->name);
  }
  if (change.after) return;
  for (auto& [uid, pod] : truth_.pods) {
    if (!pod.taken_over || pod.assignment.grant.node != change.before->name) continue;
    const Task* task = stage_.api.find_task(pod.assignment.task);
    const Attempt* attempt = task ? attempt_in(task->status, uid) : nullptr;
    if (may_run(pod) && !(attempt && attempt->node_replaced)) {
      excuse(pod, "window: a second machine came and went");
    }
  }
}

void Referee::gate_lifted(const Pod& pod, const std::string& rendezvous) {
  PodFacts& facts = truth_.pods.at(pod.ref.uid);
  if (std::exchange(facts.let_go, true)) return;
  const std::string& name = pod.ref.uid.str();
  if (!facts.recorded) fail(Promise::OnlyStore, "pod " + name + " was ungated, but not on record");
  for (const auto& [uid, other] : truth_.pods) {
    if (uid != pod.ref.uid && other.let_go && other.ref.name == pod.ref.name) {
      fail(Promise::OnePod, "pod " + name + " is the second of its attempt");
    }
  }
  const Task* task = stage_.api.find_task(pod.assignment->task);
  if (!task || pod.deletion) return;
  check_order(*task);
  if (task->spec->needs.nodes > 1) check_gang(*task, pod, rendezvous);
  std::set<int> started{pod.assignment->attempt};
  for (const auto& [uid, other] : truth_.pods) {
    if (other.assignment.task == task->ref && other.starts > 0 && other.let_go &&
        !other.preempted) {
      started.insert(other.assignment.attempt);
    }
  }
  if (std::ssize(started) > task->spec->retries + 1) {
    fail(Promise::OnePod, "pod " + name + " is a retry too many");
  }
}

void Referee::check_gang(const Task& task, const Pod& pod, const std::string& rendezvous) {
  const auto wrong = [&](std::string_view what) {
    fail(Promise::Placement, fmt::format("pod {} was ungated {}", pod.ref.uid.str(), what));
  };
  const Gang gang = latest_gang(task.status);
  std::set<std::string> nodes;
  for (const Attempt& member : gang) nodes.insert(member.grant.node);
  if (std::ssize(nodes) != task.spec->needs.nodes) return wrong("with only part of its gang");
  if (pod.assignment->member == 0) return;
  stage_.journal.count("gang: member follows");
  const bool needless = rendezvous.empty() && gang.front().exit;
  if (rendezvous != gang.front().pod_uid.str() && !needless) wrong("without member 0's address");
}

void Referee::check_order(const Task& task) {
  if (task.spec->owner.empty()) return;
  for (const Task* other : stage_.api.tasks.all()) {
    const bool waits = !is_final(other->status.phase) && !other->cancel && !other->deleting;
    if (waits && other->spec->owner == task.spec->owner && other->ref.ns == task.ref.ns &&
        truth_.tasks.at(other->ref.uid).birth < truth_.tasks.at(task.ref.uid).birth) {
      fail(Promise::NoGuess, fmt::format("task {} overtook {}, its owner's older task",
                                         task.ref.uid.str(), other->ref.uid.str()));
    }
  }
}

void Referee::pod_released(const Uid& pod, std::string_view how) {
  changed_ = true;
  std::string_view& released_by = truth_.pods.at(pod).released_by;
  if (released_by.empty()) released_by = how;
}

void Referee::task_ended(const Uid& task) {
  changed_ = true;
  truth_.tasks.at(task).ended = true;
}

void Referee::process_starts(const Process& process) {
  changed_ = true;
  PodFacts& pod = truth_.pods.at(process.pod);
  const std::string& agent = pod.assignment.grant.agent;
  if (++pod.starts > 1 && !agent.empty())
    fail(Promise::OnePod, "pod " + process.pod.str() + " started twice under an agent");
  if (pod.sealed) fail(Promise::NoGuess, "pod " + process.pod.str() + " started after its proof");
  const Binding binding = pod.assignment.grant.binding;
  if (!process.devices.empty()) stage_.journal.count(name_of(binding));
  for (const Process& other : truth_.processes) {
    if (other.machine != process.machine || (other.devices & process.devices).empty()) continue;
    const PodFacts& holder = truth_.pods.at(other.pod);
    const bool vetoed = !agent.empty() && holder.assignment.grant.agent == agent;
    if (!vetoed && (!pod.window.empty() || !holder.window.empty())) continue;
    if (vetoed || binding != Binding::DevicePlugin || holder.assignment.grant.binding != binding) {
      return fail(Promise::OneHolder, fmt::format("pods {} and {} run on one device",
                                                  process.pod.str(), other.pod.str()));
    }
    if (holder.fenced_nowhere) {
      stage_.journal.count("window: vanished before its node was seen");
      continue;
    }
    if (!pod.known_tombstones.contains(other.pod)) {
      stage_.journal.count("window: kubelet reused a device");
      continue;
    }
    fail(Promise::OneHolder,
         fmt::format("pod {} was granted behind the fence of {}, and has its GPU",
                     process.pod.str(), other.pod.str()));
  }
}

void Referee::status_changed(const TaskStatus& before, const Task& task) {
  const TaskStatus& status = task.status;
  const std::string& name = task.ref.uid.str();
  Journal& journal = stage_.journal;
  if (is_final(before.phase)) {
    if (before != status) fail(Promise::SeparateFacts, "task " + name + " changed after its end");
    return;
  }
  if (status.phase != before.phase) journal.count(name_of(status.phase));
  if (is_final(status.phase)) task_ended(task.ref.uid);

  for (const Attempt& attempt : status.attempts) {
    PodFacts& pod = truth_.pods.at(attempt.pod_uid);
    pod.recorded = true;
    pod.disturbed = pod.disturbed || attempt.stop;
    if (attempt.machine != Machine{} && std::exchange(pod.machine_unknown, false)) {
      pod.assignment.machine = attempt.machine;
    }
    if (!attempt.evidence && attempt.number != status.attempts.back().number) {
      fail(Promise::OnePod, "task " + name + " has an attempt after an unsettled one");
    }
    const Attempt* earlier = attempt_in(before, attempt.pod_uid);
    if (!attempt.evidence || (earlier && earlier->evidence)) continue;
    pod_released(attempt.pod_uid, "its evidence is on record");
    journal.count(name_of(attempt.evidence->kind));
    if (attempt.stop) journal.count(name_of(attempt.stop->reason));
  }
  for (const Attempt& earlier : before.attempts) {
    const Attempt* attempt = attempt_in(status, earlier.pod_uid);
    if (earlier.evidence ? attempt && *attempt != earlier : !attempt) {
      fail(Promise::OnlyStore, "task " + name + " lost the record of " + earlier.pod_uid.str());
    }
  }
  check_facts(task);
}

void Referee::check_facts(const Task& task) {
  const TaskStatus& status = task.status;
  const std::string& name = task.ref.uid.str();
  if (is_true(status, Condition::Type::Settled) != is_final(status.phase)) {
    fail(Promise::SeparateFacts, "Settled and the phase of task " + name + " disagree");
  }
  const int nodes = task.spec->needs.nodes;
  const auto by_all = [nodes](const auto& attempt) { return std::ssize(attempt.second) == nodes; };
  if ((status.phase == Phase::Succeeded || is_true(status, Condition::Type::Completed)) &&
      std::ranges::none_of(truth_.tasks.at(task.ref.uid).ran_to_the_end, by_all)) {
    fail(Promise::SeparateFacts,
         "task " + name + " is Completed, but a worker did not run to its own end");
  }
  // Every template here is sound, whatever a webhook or a replica's flags say for a while.
  if (status.why.reason == "InvalidSpec") {
    fail(Promise::SeparateFacts, "task " + name + " failed for a refusal that would have passed");
  }
  if (status.why.reason == "ConfigurationMissing") stage_.journal.count("ConfigurationMissing");
  if (nodes > 1 && status.phase == Phase::Succeeded) stage_.journal.count("gang: succeeded");
  if (const Gang last = latest_gang(status); !last.empty() && std::ssize(last) < nodes) {
    stage_.journal.count("gang: recorded in part");
  }
}

void Referee::attestation_changed(const Attestation& attestation) {
  const Attestation::State state = attestation.status.state;
  if (state == Attestation::State::Refused) stage_.journal.count("attestation: refused");
  if (state != Attestation::State::Accepted) return;
  stage_.journal.count("attestation: accepted");
  PodFacts& pod = truth_.pods.at(attestation.attempt);
  if (!pod.disturbed && !truth_.troubled_nodes.contains(pod.assignment.grant.node)) {
    fail(Promise::NoGuess, "healthy pod " + pod.ref.uid.str() + " was attested");
  }
  if (attestation.reason == kFalseReason && may_run(pod)) excuse(pod, "window: false attestation");
}

}  // namespace taskworker::sim
