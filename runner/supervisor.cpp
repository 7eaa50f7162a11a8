#include "runner/supervisor.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "runner/files.hpp"

namespace runner {
namespace {

// The child dies with this process.
pid_t spawn(const std::function<void()>& work) {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // An exception must not reach the parent's destructors.
  if (getppid() == parent) [&]() noexcept { work(); }();
  _exit(126);
}

// Does nothing if it has been reaped, as its ID may then be another's.
void end_child(pid_t child) {
  if (waitpid(child, nullptr, WNOHANG) != 0) return;
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

[[noreturn]] void become(char** command, const sigset_t& mask) {
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  execvp(command[0], command);
  const int error = errno;
  std::fprintf(stderr, "taskworker-run: cannot run %s: %s\n", command[0], std::strerror(error));
  _exit(error == ENOENT ? 127 : 126);
}

// Reaps every child that has ended. Returns the exit code of `command` if it is among them.
std::optional<int> reap(pid_t command) {
  std::optional<int> code;
  int status = 0;
  for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (ended == command) code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return code;
}

pid_t parent_of(const fs::path& process) {
  std::array<char, 512> line{};
  try {
    File(process / "stat", O_RDONLY).read(line.data(), line.size() - 1);
  } catch (const std::system_error&) {
    return 0;  // It has gone.
  }
  // The line is "pid (name) state parent ...", and the name may hold anything.
  const char* name_end = std::strrchr(line.data(), ')');
  return name_end ? static_cast<pid_t>(std::strtol(name_end + 4, nullptr, 10)) : 0;
}

void kill_children() {
  // In a container of our own, this reaches all at once, however fast they fork.
  if (getpid() == 1) {
    kill(-1, SIGKILL);
    return;
  }
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const auto pid = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (pid > 0 && parent_of(entry.path()) == getpid()) kill(pid, SIGKILL);
  }
}

// Orphans become our children, so each round ends one generation.
void end_descendants() {
  while (waitpid(-1, nullptr, WNOHANG) >= 0) {
    kill_children();
    waitpid(-1, nullptr, 0);
    reap(0);
  }
}

}  // namespace

Supervisor::Supervisor() {
  sigfillset(&handled_);
  for (const int fault : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP}) {
    sigdelset(&handled_, fault);
  }
  sigprocmask(SIG_BLOCK, &handled_, &original_);
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, there would be no exit code to collect.
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
    throw std::system_error(errno, std::generic_category(), "become a subreaper");
  }
}

Ending Supervisor::run(char** command, const std::function<void()>& meanwhile) const {
  const pid_t helper = spawn(meanwhile);
  const pid_t child = spawn([&] { become(command, original_); });

  bool interrupted = false;
  std::optional<int> code;
  while (!code) {
    const int signal = sigwaitinfo(&handled_, nullptr);
    if (signal == SIGCHLD) {
      code = reap(child);
    } else if (signal > 0) {
      interrupted = interrupted || signal == SIGTERM || signal == SIGINT || signal == SIGQUIT;
      kill(child, signal);
    }
  }
  end_child(helper);
  end_descendants();
  return {*code, interrupted};
}

}  // namespace runner
