#pragma once

#include <csignal>
#include <functional>

namespace runner {

struct Ending {
  int exit_code = 0;  // 128 plus the signal if one killed it; 126 or 127 if it did not start.
  bool interrupted = false;  // It had been asked to stop.
};

// Runs one command as an init process would. From construction on, signals wait for the command
// and no longer end this program.
class Supervisor {
 public:
  Supervisor();

  // Forwards signals to the command. When it exits, kills and reaps all of its descendants, those
  // that changed their session or lost their parent too, so that nothing writes after this returns.
  // `meanwhile` runs until then in a process of its own, so that it can hold up no signal.
  Ending run(char** command, const std::function<void()>& meanwhile) const;

 private:
  sigset_t handled_{};
  sigset_t original_{};
};

}  // namespace runner
