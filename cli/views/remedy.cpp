#include "cli/views/remedy.hpp"

#include <fmt/core.h>

#include "core/names.hpp"

namespace taskworker::cli {

std::string describe_outcome(const Task& task) {
  const auto& [reason, message] = task.status.why;
  const std::string_view phase = name_of(task.status.phase);
  return fmt::format("taskworker/{} {}{}. {}", task.ref.name, phase,
                     reason == phase ? "" : " (" + reason + ")", message);
}

Remedy attest_remedy(const Holder& holder, const Shell& shell) {
  const std::string& node = holder.grant.node;
  const std::string fact = node.empty()
                               ? fmt::format("the processes of pod {} are gone", holder.pod.name)
                           : holder.reason == "NodeReplaced"
                               ? fmt::format("the machine that was node {} is powered off", node)
                               : fmt::format("node {} is powered off", node);
  Shell::Words flags{"--reason", fact};
  if (holder.member) flags.insert(flags.begin(), {"--member", std::to_string(*holder.member)});
  // A damaged pod may not say which task it worked for.
  const std::string command =
      is_object_name(holder.task.name)
          ? shell.on_task("attest", holder.task, flags)
          : shell.kubectl({"taskworker", "attest", "--node", node, "--reason", fact});
  return {fmt::format("Once {}, an administrator can end the fence", fact), command};
}

}  // namespace taskworker::cli
