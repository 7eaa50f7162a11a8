#include <fcntl.h>

#include <cstdio>
#include <string_view>
#include <system_error>

#include "runner/attempt.hpp"
#include "runner/files.hpp"

namespace runner {
namespace {

// An init container does this, so the worker's image needs nothing of ours.
void install(const fs::path& destination) {
  fs::copy_file("/proc/self/exe", destination, fs::copy_options::overwrite_existing);
  fs::permissions(destination, static_cast<fs::perms>(0755));
}

int run_program(std::span<char*> arguments) {
  const std::string_view first = arguments.empty() ? "" : arguments[0];
  if (first == "--help" || first == "--version") {
    std::fputs(first == "--help" ? kUsage : "taskworker-run " TASKWORKER_VERSION "\n", stdout);
    return 0;
  }
  if (first == "--install" && arguments.size() == 2) {
    install(arguments[1]);
    return 0;
  }
  if (first == "--require-gpu") {
    // NVIDIA's container runtime adds one of these, the second under WSL.
    if (present("/dev/nvidiactl") || present("/dev/dxg")) return 0;
    std::fputs("taskworker-run: the container runtime has added no GPU\n", stderr);
    return kNotRun;
  }
  const Options options = parse_options(arguments);
  const Outcome outcome = run_attempt(options);
  if (outcome.report.empty() || options.report.empty()) return outcome.exit_code;
  try {
    File(options.report, O_WRONLY | O_CREAT | O_TRUNC, 0666).write(outcome.report);
  } catch (const std::system_error& error) {
    std::fprintf(stderr, "taskworker-run: cannot report: %s\n", error.what());
  }
  return outcome.exit_code;
}

}  // namespace
}  // namespace runner

int main(int argc, char** argv) {
  try {
    return runner::run_program(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "taskworker-run: %s (see --help)\n", error.what());
    return runner::kNotRun;
  }
}
