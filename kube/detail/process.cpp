#include "kube/detail/process.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <optional>

#include "kube/detail/pipe.hpp"

namespace kube::detail {
namespace {

constexpr std::size_t kLongestOutput = 1 << 20;
constexpr int kCheckEveryMilliseconds = 10;

std::vector<std::string> environment_with(const std::map<std::string, std::string>& extra) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!extra.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : extra) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// A process that is killed and reaped at the end of its scope.
class Child {
 public:
  Child(const Command& command, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
    // An HTTP library's sockets are not always marked close-on-exec.
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#endif
    const auto env = environment_with(command.env);
    const int error = posix_spawnp(&id_, command.argv.front().c_str(), &actions, nullptr,
                                   pointers_to(command.argv).data(), pointers_to(env).data());
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error(error, std::generic_category());
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (status()) return;
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  // As from waitpid, once it has ended.
  std::optional<int> status() {
    if (int value = 0; !status_ && waitpid(id_, &value, WNOHANG) != 0) status_ = value;
    return status_;
  }

 private:
  pid_t id_ = 0;
  std::optional<int> status_;
};

// Returns whether more may be waiting.
bool read_some(Descriptor& reader, std::string& output, int wait_milliseconds) {
  pollfd watched{.fd = reader.get(), .events = POLLIN};
  if (poll(&watched, 1, wait_milliseconds) <= 0) return false;
  std::array<char, 4096> block{};
  const auto size = read(reader.get(), block.data(), block.size());
  if (size == 0) reader.reset();
  if (size > 0) output.append(block.data(), size);
  return size > 0;
}

// The end of the process counts and not that of the pipe, which a daemon it started may keep open.
Result<std::string> collect_output(const Command& command, const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + command.timeout;
  Pipe pipe;
  Child child(command, pipe.writer.get());
  pipe.writer.reset();
  std::string output;
  while (true) {
    const bool ended = child.status().has_value();
    if (!read_some(pipe.reader, output, ended ? 0 : kCheckEveryMilliseconds) && ended) break;
    if (output.size() > kLongestOutput) return Error{0, "Failed", "printed more than a megabyte"};
    if (stop.stop_requested() || std::chrono::steady_clock::now() > deadline) {
      const std::chrono::duration<double> limit = command.timeout;
      return Error{0, "Timeout", fmt::format("did not finish within {:g} s", limit.count())};
    }
  }
  const int status = *child.status();
  if (status == 0) return output;
  return Error{0, "Failed",
               WIFEXITED(status) ? fmt::format("exited with code {}", WEXITSTATUS(status))
                                 : fmt::format("was killed by signal {}", WTERMSIG(status))};
}

}  // namespace

Result<std::string> run_command(const Command& command, const std::stop_token& stop) {
  try {
    return collect_output(command, stop);
  } catch (const std::system_error& error) {
    const bool missing = error.code() == std::errc::no_such_file_or_directory;
    return Error{0, missing ? "NotInstalled" : "Failed",
                 fmt::format("cannot be started: {}", error.code().message())};
  }
}

}  // namespace kube::detail
