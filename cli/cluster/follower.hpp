#pragma once

#include <optional>
#include <string>

#include "cli/cluster/attempt_log.hpp"
#include "cli/cluster/task_watch.hpp"
#include "cli/output/shell.hpp"

namespace taskworker::cli {

// Says on standard error why a task is not simply running, each time that changes.
class Narrator {
 public:
  Narrator(Session& session, const TaskWatch& watch, Shell shell);

  // Call it after every wake.
  void update();

 private:
  void say(const std::string& text) const;

  Session& session_;
  const TaskWatch& watch_;
  Shell shell_;
  Timer unclaimed_;
  Explanation told_;
  bool told_of_outage_ = false;
};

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
