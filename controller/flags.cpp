#include "controller/flags.hpp"

#include <CLI/CLI.hpp>
#include <ostream>

#include "api/dns_name.hpp"
#include "api/text.hpp"
#include "core/model/wording.hpp"

namespace taskworker {
namespace {

constexpr char kProgram[] = "taskworker-controller";

// A validator returns its complaint, or nothing.
std::string check_namespace(const std::string& name) {
  if (api::is_dns_label(name)) return {};
  return "use up to 63 lower-case letters, digits and '-'";
}

std::string check_object_name(const std::string& name) {
  if (api::is_dns_subdomain(name)) return {};
  return "use up to 253 lower-case letters, digits, '-' and '.'";
}

std::string check_resource_name(const std::string& name) {
  const std::size_t slash = name.find('/');
  const std::string own = CLI::detail::to_lower(name.substr(slash + 1));
  if (slash != std::string::npos && api::is_dns_subdomain(name.substr(0, slash)) &&
      api::is_dns_subdomain(own) && own.size() <= api::kMaxDnsLabel) {
    return {};
  }
  return "use the name of an extended resource, such as nvidia.com/gpu";
}

std::string check_address(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  const auto port =
      colon == std::string::npos ? std::nullopt : whole_number(address.substr(colon + 1));
  const bool plain = address.find_first_not_of("0123456789abcdefABCDEF.:[]") == std::string::npos;
  if (address.empty() || (plain && port && *port >= 0 && *port <= 65535)) return {};
  return "use :PORT or IP:PORT, such as :8080 or 127.0.0.1:8080";
}

}  // namespace

std::variant<Flags, ExitCode> parse_flags(int argc, const char* const* argv, std::ostream& out,
                                          std::ostream& err) {
  Flags flags;
  int lease_seconds = static_cast<int>(flags.lease_duration.count());
  auto max_grace = flags.policy.max_grace.count();
  auto max_reservation = flags.policy.max_reservation.count();
  auto min_run = flags.policy.min_run.count();

  CLI::App app("Runs TaskWorkers, and releases their GPUs only on proof that they are gone.",
               kProgram);
  app.option_defaults()->always_capture_default()->take_last();
  app.set_version_flag("--version", std::string(kProgram) + " " + TASKWORKER_VERSION);
  app.add_option("--kubeconfig", flags.config.kubeconfig,
                 "Default: $KUBECONFIG, then ~/.kube/config, then the pod's service account");
  app.add_option("--context", flags.config.context, "The kubeconfig's context to use");
  app.add_option("--site", flags.settings.site,
                 "The entry of resource_spec for tasks that name no site");
  app.add_option("--gpu-resource", flags.settings.gpu_resource, "The resource that counts GPUs")
      ->check(check_resource_name);
  std::string admission = "managed";
  app.add_option("--admission", admission,
                 "passthrough approves every task and leaves placement to Kubernetes")
      ->check(CLI::IsMember({"managed", "passthrough"}));
  app.add_flag("--pause-admission", flags.policy.paused,
               "Grant nothing new, so that the cluster drains; running work settles as usual");
  app.add_option("--runner-image", flags.settings.runner_image,
                 "The image from which tasks with staging copy /usr/bin/taskworker-run");
  constexpr int kTenYears = 315'360'000;
  app.add_option("--max-grace-seconds", max_grace,
                 "The most time that a worker gets to stop in, and that another pod is waited for")
      ->check(CLI::Range(1, kTenYears));
  app.add_option("--max-reservation-seconds", max_reservation,
                 "A longer reservation expires after this long")
      ->check(CLI::Range(1, kTenYears));
  app.add_option("--min-run-seconds", min_run,
                 "An attempt is not preempted before it has run this long")
      ->check(CLI::Range(0, kTenYears));
  app.add_option(
         "--lease-namespace", flags.lease_namespace,
         "Where the leader's Lease is kept. Default: where the chart's is, or else kube-system")
      ->check(check_namespace);
  app.add_option("--lease-name", flags.lease_name,
                 "Must be the same for all of a cluster's replicas")
      ->check(check_object_name);
  app.add_option("--lease-duration", lease_seconds, "Seconds until a silent leader is replaced")
      ->check(CLI::Range(1, 3600));
  app.add_option("--agent-namespace", flags.agent_namespace,
                 "Where the chart leaves the node agent's DaemonSet, for this program to apply")
      ->check(check_namespace);
  app.add_flag("--attest-deleted-nodes", flags.policy.attest_deleted_nodes,
               "End the fences on a deleted Node; safe only if its machine is then gone");
  app.add_flag("--attest-out-of-service", flags.policy.attest_out_of_service,
               "End the fences on a silent node tainted out-of-service; needs power fencing");
  app.add_option("--log-level", flags.log_level, "The least severe messages to log")
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}));
  std::string log_format = "text";
  app.add_option("--log-format", log_format, "How each line of the log is written")
      ->check(CLI::IsMember({"text", "json"}));
  app.add_option("--listen", flags.listen, "Where to serve /metrics, /healthz and /readyz")
      ->check(check_address);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& done) {
    return ExitCode{app.exit(done, out, err)};
  } catch (const CLI::ParseError& error) {
    err << kProgram << ": " << api::escape_controls(error.what()) << " (see --help)\n";
    return ExitCode{2};
  }
  flags.lease_duration = std::chrono::seconds(lease_seconds);
  flags.policy.max_grace = Seconds(max_grace);
  flags.policy.max_reservation = Seconds(max_reservation);
  flags.policy.min_run = Seconds(min_run);
  flags.policy.passthrough = flags.settings.passthrough = admission == "passthrough";
  flags.log_format = log_format == "json" ? LogFormat::Json : LogFormat::Text;
  return flags;
}

}  // namespace taskworker
