#pragma once

#include <map>
#include <string>
#include <tuple>

#include "core/lifecycle/gang.hpp"

namespace taskworker {

// A container runtime that ignores NVIDIA_VISIBLE_DEVICES would start a Visibility worker with no
// GPU. An init container finds that out. It costs half a second, so it runs only until a worker
// has got past it, on each boot of a node.
class CheckedRuntimes {
 public:
  [[nodiscard]] bool needs_check(const Task& task, const Assignment& offer) const {
    if (offer.grant.binding != Binding::Visibility) return false;
    const auto boot = boots_.find(key_of(task, offer.grant));
    return boot == boots_.end() || boot->second != offer.machine.boot_id;
  }

  // Only for an attempt that this leader has launched.
  void note_starts(const Task& task) {
    for (const Attempt& member : latest_gang(task.status)) {
      if (member.grant.binding != Binding::Visibility || !member.started_at) continue;
      boots_[key_of(task, member.grant)] = member.machine.boot_id;
    }
  }

 private:
  using Key = std::tuple<std::string, std::string, std::string>;

  // A webhook may choose the runtime by namespace.
  static Key key_of(const Task& task, const Grant& grant) {
    return {grant.node, task.ref.ns, task.spec->runtime_class};
  }

  std::map<Key, std::string> boots_;
};

}  // namespace taskworker
