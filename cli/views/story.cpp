#include "cli/views/story.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/lifecycle/gang.hpp"
#include "core/model/names.hpp"
#include "core/model/wording.hpp"

namespace taskworker::cli {
namespace {

std::string describe_exit(const Exit& exit) {
  const bool ordinary = exit.reason.empty() || exit.reason == "Completed" || exit.reason == "Error";
  return fmt::format("exited with code {}{}", exit.code, ordinary ? "" : " (" + exit.reason + ")");
}

void add_to_story(std::vector<Moment>& story, const Attempt& attempt, const std::string& who) {
  const auto add = [&](Time at, const std::string& what) {
    // A node's clock may differ from the controller's, but nothing happens outside a grant.
    at = std::max(at, attempt.granted_at);
    if (attempt.evidence) at = std::min(at, attempt.evidence->at);
    story.insert(std::ranges::upper_bound(story, at, {}, &Moment::at), {at, who + " " + what});
  };
  add(attempt.granted_at,
      fmt::format("got {}, in pod {}.", describe(attempt.grant), attempt.pod_name));
  if (attempt.started_at) {
    add(*attempt.started_at,
        attempt.gpu_uuids.empty()
            ? "started."
            : fmt::format("started on {}.", fmt::join(attempt.gpu_uuids, ", ")));
  }
  if (const auto& stop = attempt.stop; stop && stop->reason != Reason::WorkerExited) {
    add(stop->at, fmt::format("is to stop ({}). {}", name_of(stop->reason), stop->message));
  }
  if (attempt.exit && attempt.finished_at) {
    add(*attempt.finished_at, describe_exit(*attempt.exit) + ".");
  }
  if (const auto& use = attempt.use; use && attempt.finished_at) {
    add(*attempt.finished_at,
        fmt::format("kept its GPUs {}% busy, with at most {}Mi of memory on one.",
                    use->utilisation_percent, use->peak_memory_mib));
  }
  if (attempt.freed_at)
    add(*attempt.freed_at, "was proven gone by the node agent, which freed its GPUs.");
  if (const auto& evidence = attempt.evidence) {
    add(evidence->at, fmt::format("settled ({}{}{}). {}", name_of(evidence->kind),
                                  evidence->attestation.empty() ? "" : " ", evidence->attestation,
                                  evidence->detail));
  }
}

std::vector<Moment> story_of_gang(Gang gang) {
  std::vector<Moment> story;
  for (const Attempt& attempt : gang) {
    add_to_story(story, attempt,
                 gang.size() == 1
                     ? fmt::format("Attempt {}", attempt.number)
                     : fmt::format("Member {} of attempt {}", attempt.member, attempt.number));
  }
  return story;
}

}  // namespace

std::vector<Moment> story_of(const Task& task) {
  const TaskStatus& status = task.status;
  std::vector<Moment> moments{{task.created_at, "Created."}};
  if (status.reservation && status.allocation) {
    moments.push_back(
        {status.allocation->granted_at, "Reserved " + describe(status.reservation->grant) + "."});
  }
  // The status does not say when it asked, so this stands with its creation.
  if (!status.preempted.empty()) {
    moments.front().what += fmt::format(" It has since had {} stopped to make room.",
                                        fmt::join(status.preempted, ", "));
  }
  for (const Gang gang : gangs(status)) {
    const std::vector<Moment> story = story_of_gang(gang);
    moments.insert(moments.end(), story.begin(), story.end());
  }
  if (const auto& latest = status.preemption) {
    const auto later = [&](const Moment& each) { return each.at > latest->at; };
    moments.insert(std::find_if(moments.begin() + 1, moments.end(), later),
                   {latest->at, fmt::format("Preempted {} in all, this time by {}.",
                                            counted(latest->count, "time"), latest->by.path())});
  }
  if (status.finished_at) {
    moments.push_back({*status.finished_at, fmt::format("{}.", name_of(status.phase))});
  }
  if (status.receipt_at && task.receipt) {
    moments.push_back(
        {*status.receipt_at, fmt::format("Got the receipt {}.", name_of(task.receipt->state))});
  }
  return moments;
}

}  // namespace taskworker::cli
