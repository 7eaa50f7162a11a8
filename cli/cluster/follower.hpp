#pragma once

#include <optional>

#include "cli/cluster/attempt_log.hpp"
#include "cli/cluster/task_watch.hpp"

namespace taskworker::cli {

// Copies one member's log of each attempt to standard output, in turn, as they are written.
class LogFollower {
 public:
  struct Attempts {
    int first = 1;
    std::optional<int> last;
    int member = 0;
  };

  LogFollower(Session& session, const TaskWatch& watch, Attempts attempts)
      : session_(session),
        watch_(watch),
        next_(attempts.first),
        last_(attempts.last),
        member_(attempts.member) {}

  // Call it after every wake. Returns whether there will be no more. Throws as TaskWatch does.
  bool advance();

  [[nodiscard]] bool found_any() const { return found_any_; }
  [[nodiscard]] bool missed_any() const { return missed_any_; }

 private:
  Session& session_;
  const TaskWatch& watch_;
  int next_;
  std::optional<int> last_;
  int member_;
  std::optional<AttemptLog> log_;
  bool found_any_ = false;
  bool missed_any_ = false;
};

}  // namespace taskworker::cli
