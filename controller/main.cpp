#include <malloc.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <random>

#include "api/text.hpp"
#include "controller/apiserver/agent_rollout.hpp"
#include "controller/apiserver/api_cluster.hpp"
#include "controller/apiserver/lease_namespace.hpp"
#include "controller/controller.hpp"
#include "controller/flags.hpp"
#include "controller/telemetry/metrics.hpp"
#include "controller/telemetry/status_server.hpp"
#include "kube/api_lease_store.hpp"
#include "kube/event_loop.hpp"

namespace taskworker {
namespace {

// Nearly all allocations are the small nodes of JSON trees, made and freed by one thread.
void tune_allocator() {
#ifdef __GLIBC__
  mallopt(M_MXFAST, 0);  // Every large allocation would sweep the fast bins.
  mallopt(M_ARENA_MAX, 1);
#endif
}

// A restarted process must not pass for the one that held the Lease before it.
std::string unique_identity() {
  std::array<char, 256> host{};
  if (gethostname(host.data(), host.size() - 1) != 0) host = {"unknown"};
  std::random_device random;
  return fmt::format("{}_{:08x}{:08x}", host.data(), random(), random());
}

StatusServer::Routes pages_of(const std::optional<Controller>& controller, const Metrics& metrics) {
  using Page = StatusServer::Page;
  return {
      {"/healthz", [] { return Page{200, "ok\n"}; }},
      {"/readyz",
       [&] {
         return controller && controller->ready()
                    ? Page{200, "ok\n"}
                    : Page{503, "its caches are not filled; see its log\n"};
       }},
      {"/metrics",
       [&] { return Page{200, metrics.scrape(controller ? controller->gauges() : std::nullopt)}; }},
  };
}

int run_controller(const Flags& flags) {
  const kube::Config config = kube::load_config(flags.config);
  kube::EventLoop loop;
  Metrics metrics(flags.policy);
  kube::Client client(
      loop, config,
      {.user_agent = "taskworker-controller/" TASKWORKER_VERSION,
       // The work queues bound the prompt ones. This leaves room for those that hang.
       .max_in_flight = 512,
       .observe = std::bind_front(&Metrics::exchanged, &metrics)});
  ApiCluster cluster(client, flags.settings);

  const std::string identity = unique_identity();
  spdlog::info("taskworker-controller {} starts as {}, for {}", TASKWORKER_VERSION, identity,
               config.endpoint.server);

  int exit_code = EXIT_SUCCESS;
  const auto give_up = [&](const std::string& why) {
    spdlog::error("{}, so exiting", why);
    exit_code = EXIT_FAILURE;
    loop.stop();
  };
  std::optional<kube::ApiLeaseStore> leases;
  std::optional<Controller> controller;
  std::string lease_namespace;
  const auto run_with_lease_in = [&](const std::string& ns) {
    if (controller) {
      if (ns != lease_namespace) give_up("the chart keeps its Lease in namespace " + ns);
      return;
    }
    lease_namespace = ns;
    spdlog::info("its Lease is {}/{}", ns, flags.lease_name);
    controller.emplace(loop, cluster, leases.emplace(client, ns, flags.lease_name), metrics,
                       Controller::Options{{identity, flags.lease_duration}, flags.policy},
                       /*deposed=*/[&] { give_up("no longer the leader"); });
  };
  Handle on_lease_moved;
  if (flags.lease_namespace.empty()) {
    on_lease_moved = watch_lease_namespace(client, run_with_lease_in);
  } else {
    run_with_lease_in(flags.lease_namespace);
  }

  std::optional<AgentRollout> agent;
  if (!flags.agent_namespace.empty()) agent.emplace(client, flags.agent_namespace);

  std::optional<StatusServer> server;
  if (!flags.listen.empty()) {
    server.emplace(loop, flags.listen, pages_of(controller, metrics));
    spdlog::info("serving metrics and probes on port {}", server->port());
  }

  bool stopping = false;
  const auto stop = [&] {
    if (std::exchange(stopping, true)) return;
    spdlog::info("shutting down");
    on_lease_moved = {};
    if (!controller) return loop.stop();
    controller->shut_down([&] { loop.stop(); });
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
    tune_allocator();
    std::signal(SIGPIPE, SIG_IGN);  // A closed connection is an error to handle.
    log_to_stderr(flags.log_format, flags.log_level);
    return run_controller(flags);
  } catch (const std::exception& error) {
    std::cerr << "taskworker-controller: " << api::escape_controls(error.what()) << '\n';
    return EXIT_FAILURE;
  }
}
