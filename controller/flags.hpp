#pragma once

#include <chrono>
#include <iosfwd>
#include <string>
#include <variant>

#include "api/settings.hpp"
#include "controller/telemetry/log_format.hpp"
#include "core/model/policy.hpp"
#include "kube/config.hpp"

namespace taskworker {

// The command line of taskworker-controller.
struct Flags {
  kube::ConfigFlags config;
  api::Settings settings;
  Policy policy;
  std::string lease_namespace;  // Empty to follow the chart.
  std::string lease_name = "taskworker-controller";
  std::chrono::seconds lease_duration{15};
  std::string agent_namespace;  // Empty if the chart leaves it no DaemonSet to apply.
  std::string log_level = "info";
  LogFormat log_format = LogFormat::Text;
  std::string listen;  // Empty for no HTTP server.
};

// The program has nothing more to do.
struct ExitCode {
  int value = 0;
};

// Prints --help and --version to `out` (code 0), and a mistake as one line to `err` (code 2).
std::variant<Flags, ExitCode> parse_flags(int argc, const char* const* argv, std::ostream& out,
                                          std::ostream& err);

}  // namespace taskworker
