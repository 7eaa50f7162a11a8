#include "cli/views/loose_ends.hpp"

#include <fmt/core.h>

#include <map>

#include "core/model/names.hpp"

namespace taskworker::cli {
namespace {

Remedy how_to_end(const Task& task, const Shell& shell) {
  const Phase phase = task.status.phase;
  if (is_final(phase)) return {"Keep the controller running until it removes its finalizer."};
  std::vector<Holder> fenced = holders_of(task);
  std::erase_if(fenced, [](const Holder& holder) { return !in_doubt(holder); });
  if (fenced.size() == 1) return attest_remedy(fenced.front(), shell);
  if (!fenced.empty()) {
    return {fmt::format("{} members are fenced. To see what ends each fence", fenced.size()),
            shell.on_task("why", task.ref)};
  }
  if (phase == Phase::Settling || task.cancel || task.deleting) {
    return {"It is stopping. Keep the controller running", shell.on_task("wait", task.ref)};
  }
  return {"Let it finish, or stop it", shell.on_task("cancel", task.ref, {"--wait"})};
}

}  // namespace

std::vector<LooseEnd> find_loose_ends(const Survey& survey, const Shell& shell) {
  std::vector<LooseEnd> ends;
  std::map<Uid, std::string> listed;
  for (const Task& task : survey.tasks) {
    listed[task.ref.uid] = task.ref.name;
    ends.push_back({"taskworker", task.ref.ns, task.ref.name,
                    std::string(name_of(task.status.phase)), how_to_end(task, shell)});
  }
  const auto remedy_for = [&](const Holder& holder, bool stopping) -> Remedy {
    if (const auto task = listed.find(holder.task.uid); task != listed.end()) {
      return {fmt::format("It settles with taskworker/{}.", task->second)};
    }
    if (stopping) return attest_remedy(holder, shell);
    return {"Keep the controller running until it has settled this pod."};
  };
  for (const Pod& pod : survey.pods) {
    ends.push_back({"pod", pod.ref.ns, pod.ref.name, pod.deletion ? "Terminating" : "Held",
                    remedy_for(holder_of(pod), pod.deletion && !pod.node.empty())});
  }
  for (const Tombstone& tombstone : survey.tombstones) {
    ends.push_back({"tombstone", tombstone.pod.ns, tombstone.pod.uid.str(), "Fenced",
                    remedy_for(holder_of(tombstone), true)});
  }
  return ends;
}

}  // namespace taskworker::cli
