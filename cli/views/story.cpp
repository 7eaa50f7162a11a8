#include "cli/views/story.hpp"

#include <fmt/core.h>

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
  if (attempt.started_at) add(*attempt.started_at, "started.");
  if (const auto& stop = attempt.stop; stop && stop->reason != Reason::WorkerExited) {
    add(stop->at, fmt::format("is to stop ({}). {}", name_of(stop->reason), stop->message));
  }
  if (attempt.exit && attempt.finished_at) {
    add(*attempt.finished_at, describe_exit(*attempt.exit) + ".");
  }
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
  for (const Gang gang : gangs(status)) {
    const std::vector<Moment> story = story_of_gang(gang);
    moments.insert(moments.end(), story.begin(), story.end());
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
