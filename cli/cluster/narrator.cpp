#include "cli/cluster/narrator.hpp"

#include <fmt/core.h>

#include <utility>

#include "cli/output/terminal.hpp"
#include "cli/views/remedy.hpp"
#include "core/model/names.hpp"

namespace taskworker::cli {
namespace {

constexpr kube::Duration kControllerPatience{5'000};

bool is_worth_telling(const TaskStatus& status) {
  if (status.phase == Phase::Starting) return status.why.reason != Reason::Granted;
  if (status.phase == Phase::Settling) return status.why.reason != Reason::WorkerExited;
  return status.phase != Phase::Running && !is_final(status.phase);
}

}  // namespace

Narrator::Narrator(Session& session, const TaskWatch& watch, Shell shell)
    : session_(session),
      watch_(watch),
      shell_(std::move(shell)),
      unclaimed_(session, kControllerPatience) {}

void Narrator::update() {
  const auto outage = watch_.outage();
  if (!std::exchange(told_of_outage_, outage.has_value()) && outage) {
    say("is out of sight, and this will keep trying: " + session_.explain(*outage));
  }
  const TaskStatus& status = watch_.task().status;
  if (status.why.reason.empty() && unclaimed_.expired()) {
    unclaimed_.reset(std::nullopt);
    say("has not been picked up yet. Check that the controller is running.");
  }
  const Explanation before = std::exchange(told_, status.why);
  if (before != status.why && is_worth_telling(status)) {
    say(fmt::format("is {} ({}). {}", name_of(status.phase), status.why.reason,
                    status.why.message));
    fences_told_.clear();
  }
  // The status names one fence, and does not change when another member is fenced.
  for (const Holder& holder : holders_of(watch_.task())) {
    if (in_doubt(holder) && fences_told_.insert(holder.pod.uid).second) {
      note(attest_remedy(holder, shell_).line());
    }
  }
}

void Narrator::say(const std::string& text) const {
  note(fmt::format("taskworker/{} {}", watch_.task().ref.name, text));
}

}  // namespace taskworker::cli
