#include "cli/views/remedy.hpp"

#include <fmt/core.h>

#include "api/dns_name.hpp"

namespace taskworker::cli {

Remedy attest_remedy(const Holder& holder, const Shell& shell) {
  const std::string& node = holder.grant.node;
  const std::string fact = node.empty()
                               ? fmt::format("the processes of pod {} are gone", holder.pod.name)
                           : holder.reason == Reason::NodeReplaced
                               ? fmt::format("the machine that was node {} is powered off", node)
                               : fmt::format("node {} is powered off", node);
  Shell::Words flags{"--reason", fact};
  if (holder.orphaned) {  // Another task may have the name by now.
    flags.insert(flags.begin(), {"--pod-uid", holder.pod.uid.str()});
  } else if (holder.member) {
    flags.insert(flags.begin(), {"--member", std::to_string(*holder.member)});
  }
  // A damaged pod may not say which task it worked for.
  const bool named = api::is_dns_subdomain(holder.task.name);
  if (!named) flags.insert(flags.begin(), {"taskworker", "attest", "--node", node});
  const std::string command =
      named ? shell.on_task("attest", holder.task, flags) : shell.kubectl(flags);
  return {fmt::format("Once {}, an administrator can end the fence", fact), command};
}

}  // namespace taskworker::cli
