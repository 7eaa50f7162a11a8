#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/model/grant.hpp"
#include "tests/sim/model/clock.hpp"

namespace taskworker::sim {

inline constexpr std::int64_t kGiB = std::int64_t{1} << 30;

// What a task's containers do.
struct Program {
  enum class Flaw { None, ImageMissing, InitFails };

  Duration starts_in = 1s;
  Duration runs_for = 10s;
  Duration dies_in = 1s;  // After its kubelet begins to stop it.
  int exit_code = 0;
  bool polite = false;              // It exits with 0 when it is stopped.
  Seconds grace{10};                // As its template says.
  std::optional<Seconds> deadline;  // The template's activeDeadlineSeconds.
  bool has_init_container = false;
  Flaw flaw = Flaw::None;
  int odd_member = 0;  // Of a gang. Only it has the exit code and the flaw; the rest run longer.

  [[nodiscard]] Program of_member(int member) const {
    Program own = *this;
    if (member == odd_member) return own;
    own.runs_for += 3s;
    own.exit_code = 0;
    own.flaw = Flaw::None;
    return own;
  }
};

struct TaskFacts {
  Program program;
  std::string property;     // That its constraint asks of a node; after a ^, that it rules out.
  bool needs_flag = false;  // A replica that lacks it cannot start this task.
  int birth = 0;            // Its place in the order of creation.
  int first_priority = 0;
  int pods_created = 0;
  std::map<int, std::set<int>>
      ran_to_the_end;  // The members of each attempt that exited with 0 unasked.
  bool ended = false;  // A controller wrote a final phase, or took off its finalizer.
};

struct PodFacts {
  Ref ref;
  Assignment assignment;  // Under passthrough, with the node and machine that it was bound to.
  std::set<Uid> known_tombstones;  // To the leader that asked for it, or that ungated it.
  bool abandoned = true;           // No leader was waiting for it when it was created.

  bool recorded = false;
  bool ungated = false;
  bool let_go = false;           // A controller asked for that.
  bool claimed = false;          // Its ResourceClaim has been created.
  bool machine_unknown = false;  // It was not pinned, and no attempt names its machine yet.
  int starting = 0;              // Kubelets that are about to start it.
  int starts = 0;
  bool sealed = false;  // So says its agent. A start after that breaks a promise.
  bool preempted = false;
  bool taken_over = false;           // By a machine that it was not granted.
  bool disturbed = false;            // It or its node has looked unwell.
  bool vanished = false;             // Before anyone declared it settled.
  std::optional<Instant> hidden_at;  // Since when a list of pods has not shown it.
  bool fenced_nowhere = false;       // Its tombstone names no node.
  bool tombstone_due = false;        // A leader has had ample time to write one.
  std::string_view released_by;      // The first act that declared it settled.
  std::string_view window;           // The stated limit that puts it outside the promises.
};

struct Process {
  Uid pod;
  std::string machine;
  rv1::IdSet devices;        // By socket.
  bool uses_devices = true;  // So that NVML shows it.
};

// What really is the case, which no controller can see.
struct Truth {
  std::map<Uid, TaskFacts> tasks;
  std::map<Uid, PodFacts> pods;
  std::vector<Process> processes;
  std::set<std::string> troubled_nodes;  // Ever not ready, or deleted.
  std::set<std::string> replaced_nodes;
  bool faults_over = false;
  bool flag_missing = false;  // From any replica that starts now.

  [[nodiscard]] bool lives(const Uid& pod) const {
    for (const Process& process : processes) {
      if (process.pod == pod) return true;
    }
    return false;
  }
};

}  // namespace taskworker::sim
