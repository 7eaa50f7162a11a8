#include "controller/telemetry/events.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "controller/telemetry/log.hpp"
#include "core/lifecycle/gang.hpp"
#include "core/lifecycle/retries.hpp"
#include "core/model/names.hpp"

namespace taskworker {
namespace {

enum class Interest { None, Normal, Warning };

// An Event is a write, so the ordinary course of a task gets two: its grant and its end.
Interest interest_in(const Headline& before, const Headline& after) {
  const Interest unfenced = before.phase == Phase::Fenced ? Interest::Normal : Interest::None;
  switch (after.phase) {
    case Phase::Queued:
      if (after.reason == Reason::Preempting) return Interest::Normal;
      return after.reason == Reason::Busy || after.reason == Reason::BehindOwner ||
                     after.reason == Reason::Reserving || after.reason == Reason::Paused ||
                     after.reason == Reason::NamespaceLimit
                 ? Interest::None
                 : Interest::Warning;
    case Phase::Starting:
      return after.reason == Reason::Granted ? Interest::Normal : Interest::Warning;
    case Phase::Running: return unfenced;
    case Phase::Settling: return after.reason == Reason::Preempted ? Interest::Warning : unfenced;
    case Phase::Reserved:
    case Phase::Succeeded:
    case Phase::Cancelled: return Interest::Normal;
    case Phase::Fenced:
    case Phase::Failed: break;
  }
  return Interest::Warning;
}

}  // namespace

Headline Headline::of(const TaskStatus& status) {
  Headline headline{status.phase, status.why.reason};
  if (status.preemption) headline.preemptions = status.preemption->count;
  for (const Attempt& member : latest_gang(status)) {
    headline.attempt = member.number;
    if (!member.evidence) headline.unsettled.push_back(member.pod_uid);
  }
  return headline;
}

void measure(MetricsRecorder& metrics, const Headline& before, const Task& task) {
  const TaskStatus& status = task.status;
  const Headline after = Headline::of(status);
  const Gang gang = latest_gang(status);
  const bool opened = after.attempt != before.attempt;
  if (opened && !gang.front().stop)
    metrics.granted(gang.front().granted_at - queued_since(task, status));
  for (const Attempt& member : gang) {
    const bool was_open = opened || std::ranges::count(before.unsettled, member.pod_uid) > 0;
    if (was_open && member.evidence) metrics.settled(member);
  }
  if (status.preemption && status.preemption->count > before.preemptions) metrics.preempted();
  if (is_final(after.phase) && !is_final(before.phase)) metrics.finished(after.phase);
}

void record_event(EventRecorder& events, const Headline& before, const Task& task) {
  const TaskStatus& status = task.status;
  const Headline after = Headline::of(status);
  if (after.phase == before.phase && after.reason == before.reason) return;
  log(status.phase == Phase::Fenced ? Level::Warning : Level::Info,
      fmt::format("task {}: {} ({}): {}", task.ref.path(), name_of(status.phase), after.reason,
                  status.why.message));

  if (before.reason.empty()) {
    for (const std::string& warning : task.spec->warnings) {
      events.record({Event::Subject::Task, task.ref, true, {Reason::SpecWarning, warning}});
    }
  }
  if (const Interest interest = interest_in(before, after); interest != Interest::None) {
    events.record({Event::Subject::Task, task.ref, interest == Interest::Warning, status.why});
  }
}

void record_sick_gpu(EventRecorder& events, const std::string& node, const ReportedGpu& gpu) {
  const std::string message = fmt::format("GPU {} ({}) {}", gpu.index, gpu.uuid, gpu.fault);
  log(Level::Warning, fmt::format("node {}: {}", node, message));
  // As the kubelet files a node's Events.
  events.record(
      {Event::Subject::Node, {"default", node, Uid(node)}, true, {Reason::GPUsUnhealthy, message}});
}

void record_gpu_loss(EventRecorder& events, const Ref& task, const Grant& grant) {
  const std::string message = fmt::format(
      "Node {} no longer offers {}. It may have failed: see the log of NVIDIA's software there.",
      grant.node, grant.devices.empty() ? "a GPU that may be this task's" : "a GPU of this task's");
  log(Level::Warning, fmt::format("task {}: {}", task.path(), message));
  events.record({Event::Subject::Task, task, true, {Reason::GPULost, message}});
}

}  // namespace taskworker
