#include <fcntl.h>
#include <malloc.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "agent/agent.hpp"
#include "api/dns_name.hpp"
#include "api/json.hpp"
#include "api/text.hpp"
#include "kube/watcher.hpp"
#include "runner/files.hpp"

namespace taskworker::agent {
namespace {

struct Identity {
  Uid uid;
  std::string boot_id;
};

Identity identity_of(const api::Json& node) {
  return {api::ref_of(node).uid, api::as_text(api::member(node, "status", "nodeInfo", "bootID"))};
}

// No destructor runs, since other threads do.
[[noreturn]] void leave(int status) { std::quick_exit(status); }

[[noreturn]] void run(const Options& options, const kube::ConfigFlags& flags) {
  kube::EventLoop loop;
  kube::Client client(loop, kube::load_config(flags),
                      {.user_agent = "taskworker-agent/" TASKWORKER_VERSION});
  std::optional<Agent> agent;
  std::string boot_id;

  // The kubelet has posted this boot's ID before it started the agent's pod.
  const auto see = [&](const Identity& node) {
    if (node.boot_id.empty()) return;
    if (!agent) {
      boot_id = node.boot_id;
      agent.emplace(loop, client, options, boot_id);
    } else if (node.boot_id != boot_id) {
      spdlog::error("another machine has taken the name {}, so exiting", options.node);
      leave(EXIT_FAILURE);
    }
    agent->set_node(node.uid);
  };
  const auto lose = [&] {
    if (agent) agent->set_node({});
  };
  const kube::Handle watch = kube::subscribe<Identity>(
      client, {.path = {"v1", "nodes"}, .field_selector = "metadata.name=" + options.node},
      identity_of,
      {.listed = [&](const auto& nodes, Version) { nodes.empty() ? lose() : see(nodes.front()); },
       .changed = see,
       .removed = [&](const Identity&) { lose(); }});

  const auto stop = [&] {
    if (!agent) leave(EXIT_SUCCESS);
    agent->shut_down([] { leave(EXIT_SUCCESS); });
  };
  const kube::Handle on_terminate = loop.on_signal(SIGTERM, stop);
  const kube::Handle on_interrupt = loop.on_signal(SIGINT, stop);
  try {
    loop.run();
  } catch (const std::exception& error) {
    spdlog::error("{}", api::escape_controls(error.what()));
  }
  leave(EXIT_FAILURE);
}

// A pod that was force-deleted can outlive its successor's start, and the two would overwrite each
// other's record of permits.
void await_predecessor(const runner::File& lock) {
  if (flock(lock.descriptor(), LOCK_EX | LOCK_NB) == 0) return;
  spdlog::info("waiting for this node's other agent to end");
  if (flock(lock.descriptor(), LOCK_EX) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot lock its folder");
  }
}

// Without the runtime it could permit no start, and so must not offer to.
void await_runtime(const Options& options) {
  for (bool warned = false;; std::this_thread::sleep_for(Seconds(5))) {
    try {
      std::ignore = Runtime(options.runtime_socket, Cgroups(options.cgroups)).inspect(Uid("-"), "");
      return;
    } catch (const std::runtime_error& error) {
      if (std::exchange(warned, true)) continue;
      spdlog::error("off until it can read --cgroups {} and reach --runtime-socket {}: {}",
                    options.cgroups.string(), options.runtime_socket.string(), error.what());
    }
  }
}

}  // namespace
}  // namespace taskworker::agent

int main(int argc, char** argv) {
  using namespace taskworker;
  agent::Options options;
  kube::ConfigFlags config;
  std::string log_level = "info";
  CLI::App app("Proves on its node that workers are gone, and watches the GPUs.",
               "taskworker-agent");
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "taskworker-agent " TASKWORKER_VERSION);
  app.add_option("--node", options.node, "The name of this node")
      ->required()
      ->check([](const std::string& name) {
        return api::is_dns_subdomain(name) ? "" : "no node has that name";
      });
  app.add_option("--kubeconfig", config.kubeconfig, "Default: as for the controller");
  app.add_option("--gpu-resource", options.gpu_resource, "The resource that counts GPUs");
  app.add_option("--kubelet-dir", options.kubelet_folder, "The kubelet's --root-dir");
  app.add_option("--runtime-socket", options.runtime_socket, "The container runtime's socket");
  app.add_option("--cgroups", options.cgroups, "Where the node's cgroups are mounted");
  app.add_option("--log-level", log_level, "The least severe messages to log")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}));
  CLI11_PARSE(app, argc, argv);

#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, 1);  // Its threads are many, and nearly always asleep.
#endif
  std::signal(SIGPIPE, SIG_IGN);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("agent"));
  spdlog::set_level(spdlog::level::from_str(log_level));
  try {
    agent::await_runtime(options);
    std::filesystem::create_directories(options.own_folder());
    const runner::File lock(options.own_folder() / "lock", O_CREAT | O_RDWR, 0600);
    agent::await_predecessor(lock);
    agent::run(options, config);
  } catch (const std::exception& error) {
    spdlog::error("{}", api::escape_controls(error.what()));
    return EXIT_FAILURE;
  }
}
