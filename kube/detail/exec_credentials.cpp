#include "kube/detail/exec_credentials.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "kube/detail/json.hpp"
#include "kube/detail/process.hpp"
#include "kube/detail/text.hpp"
#include "kube/detail/tls.hpp"
#include "kube/rfc3339.hpp"

namespace kube::detail {
namespace {

// So that a credential does not expire on its way to the server.
constexpr Duration kExpiryMargin{10'000};

constexpr std::string_view kTryByHand = "run it by hand to see why; you may need to log in again";

Command command_for(const ExecPlugin& plugin) {
  nlohmann::json info{{"apiVersion", plugin.api_version},
                      {"kind", "ExecCredential"},
                      {"spec", {{"interactive", false}}}};
  if (!plugin.cluster_info.empty()) info["spec"]["cluster"] = parse_json(plugin.cluster_info);
  Command command{.argv = plugin.args, .env = plugin.env, .timeout = plugin.timeout};
  command.argv.insert(command.argv.begin(), plugin.command);
  command.env["KUBERNETES_EXEC_INFO"] = info.dump();
  return command;
}

}  // namespace

ExecCredentials::ExecCredentials(Loop& loop, ExecPlugin plugin)
    : loop_(loop), plugin_(std::move(plugin)) {}

Handle ExecCredentials::get(Reply<Credential> reply) {
  if (cached_ && loop_.wall_time() < refresh_at_) {
    return loop_.after({},
                       [reply = std::move(reply), credential = *cached_] { reply(credential); });
  }
  if (!run_.joinable()) run_plugin();
  return waiters_.add(std::move(reply));
}

void ExecCredentials::rejected(const Credential& credential) {
  // Many requests fail with one old credential. Only the first of them discards it.
  if (cached_ == credential) cached_.reset();
}

void ExecCredentials::run_plugin() {
  run_ = std::jthread([this, alive = lifetime_.observe(),
                       command = command_for(plugin_)](const std::stop_token& stop) {
    loop_.post([this, alive, output = run_command(command, stop)] {
      if (alive.expired()) return;
      run_.join();
      waiters_.release(waiters_.mark(), accept(output));
    });
  });
}

// The output is a secret, so no error repeats any of it.
Result<Credential> ExecCredentials::accept(const Result<std::string>& output) {
  if (!output.ok()) {
    if (output.error().reason != "NotInstalled") return failure(output.error().message, kTryByHand);
    const std::string_view hint = trim(plugin_.install_hint);
    return failure("is not installed", hint.empty() ? "install it, or add it to PATH" : hint);
  }
  const auto answer = parse_json(output.value());
  if (text_of(answer, "kind") != "ExecCredential") {
    return failure("did not print an ExecCredential as JSON", kTryByHand);
  }
  if (text_of(answer, "apiVersion") != plugin_.api_version) {
    return failure("does not answer in " + plugin_.api_version,
                   "update it, or change exec.apiVersion in the kubeconfig");
  }
  const auto& status = member(answer, "status");
  Credential credential{.token = text_of(status, "token")};
  const ClientCertificate certificate{text_of(status, "clientCertificateData"),
                                      text_of(status, "clientKeyData")};
  if (certificate != ClientCertificate{}) {
    const std::string problem = certificate_problem(certificate);
    if (!problem.empty()) return failure("gave an unusable answer: " + problem, kTryByHand);
    credential.certificate = certificate;
  }
  if (credential == Credential{}) return failure("gave no token or certificate", kTryByHand);

  refresh_at_ = WallTime::max();
  if (const std::string text = text_of(status, "expirationTimestamp"); !text.empty()) {
    const auto expiry = parse_time(text);
    if (!expiry) return failure("gave an expirationTimestamp that is not RFC 3339", kTryByHand);
    refresh_at_ = *expiry - std::min(kExpiryMargin, (*expiry - loop_.wall_time()) / 2);
  }
  cached_ = credential;
  return credential;
}

Error ExecCredentials::failure(std::string_view what, std::string_view fix) const {
  return {0, "Credentials",
          fmt::format("the kubeconfig's credential plugin {} {}; {}", plugin_.command, what, fix)};
}

}  // namespace kube::detail
