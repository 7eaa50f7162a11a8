#pragma once

#include <set>
#include <string>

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
  std::set<Uid> fences_told_;
  bool told_of_outage_ = false;
};

}  // namespace taskworker::cli
