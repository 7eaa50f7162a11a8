#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <random>

#include "api/text.hpp"
#include "controller/api_cluster.hpp"
#include "controller/controller.hpp"
#include "controller/flags.hpp"
#include "kube/api_lease_store.hpp"
#include "kube/event_loop.hpp"

namespace taskworker {
namespace {

// Messages quote users' text, which must not forge a line or drive a terminal.
class EscapedMessage final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    line.append(api::escape_controls({message.payload.data(), message.payload.size()}));
  }

  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<EscapedMessage>();
  }
};

void log_to_stderr(const std::string& level) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<EscapedMessage>('*').set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %*");
  spdlog::set_default_logger(spdlog::stderr_logger_mt("controller"));
  spdlog::set_formatter(std::move(formatter));
  spdlog::set_level(spdlog::level::from_str(level));
}

// A restarted process must not pass for the one that held the Lease before it.
std::string unique_identity() {
  std::array<char, 256> host{};
  if (gethostname(host.data(), host.size() - 1) != 0) host = {"unknown"};
  std::random_device random;
  return fmt::format("{}_{:08x}{:08x}", host.data(), random(), random());
}

int run_controller(const Flags& flags) {
  const kube::Config config = kube::load_config(flags.config);
  kube::EventLoop loop;
  kube::Client client(loop, config, {.user_agent = "taskworker-controller/" TASKWORKER_VERSION});
  ApiCluster cluster(client, flags.settings);
  kube::ApiLeaseStore leases(client, flags.lease_namespace, flags.lease_name);

  const std::string identity = unique_identity();
  spdlog::info("taskworker-controller {} starts as {}, for {}", TASKWORKER_VERSION, identity,
               config.endpoint.server);

  int exit_code = EXIT_SUCCESS;
  Controller controller(loop, cluster, leases,
                        {.election = {identity, flags.lease_duration}, .policy = flags.policy},
                        /*deposed=*/[&] {
                          spdlog::error("no longer the leader, so exiting");
                          exit_code = EXIT_FAILURE;
                          loop.stop();
                        });

  bool stopping = false;
  const auto stop = [&] {
    if (std::exchange(stopping, true)) return;
    spdlog::info("shutting down");
    controller.shut_down([&] { loop.stop(); });
  };
  const Handle on_terminate = loop.on_signal(SIGTERM, stop);
  const Handle on_interrupt = loop.on_signal(SIGINT, stop);
  loop.run();
  return exit_code;
}

}  // namespace
}  // namespace taskworker

int main(int argc, char** argv) {
  using namespace taskworker;
  try {
    const auto parsed = parse_flags(argc, argv, std::cout, std::cerr);
    if (const auto* exit_code = std::get_if<ExitCode>(&parsed)) return exit_code->value;
    const auto& flags = std::get<Flags>(parsed);
    std::signal(SIGPIPE, SIG_IGN);  // A closed connection is an error to handle.
    log_to_stderr(flags.log_level);
    return run_controller(flags);
  } catch (const std::exception& error) {
    std::cerr << "taskworker-controller: " << api::escape_controls(error.what()) << '\n';
    return EXIT_FAILURE;
  }
}
