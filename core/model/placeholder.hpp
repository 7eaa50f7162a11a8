// A placeholder is a pod with a task's shape that runs nothing. Where kube-scheduler binds it, the
// task's pod fits. While it cannot be bound, an autoscaler sees the demand.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/model/basics.hpp"

namespace taskworker {

// Nodes go by their host names here, sorted.
struct PlaceholderOptions {
  bool question = false;             // Otherwise it only shows demand.
  std::vector<std::string> avoided;  // kube-scheduler would bind it there, and no grant follow.
  // If any, it keeps to these and asks for no GPU: kube-scheduler does not count theirs.
  std::vector<std::string> only;
};

// One snapshot of its pod.
struct Placeholder {
  Ref ref;
  Uid task;
  bool deleting = false;
  std::string node;
  std::optional<std::string> unschedulable;  // The scheduler's message.
};

// What a leader remembers of one task's placeholders.
struct PlaceholderState {
  struct Made {
    Ref pod;
    PlaceholderOptions options;
    Time at;
  };
  struct Answer {
    std::string node;
    int attempt = 0;  // That it is good for.
    Time at;
  };

  std::optional<PlaceholderOptions> wanted;
  std::optional<Made> made;
  std::optional<std::string> refusal;  // The scheduler's, of the latest.
  std::optional<Answer> answer;
  std::set<std::string> misleading;  // Nodes that took a placeholder, and then not the real pod.
  Time unusable_until;               // None could be made, or one got no verdict.
  Time demand_paused_until;
  int wrong_nodes = 0;  // That it was bound to, though the task could never run there.
};

}  // namespace taskworker
