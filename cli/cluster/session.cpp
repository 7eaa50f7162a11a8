#include "cli/cluster/session.hpp"

#include <fmt/core.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

namespace taskworker::cli {
namespace {

kube::Config prepare_to_connect(const Arguments& arguments) {
  if (const std::string& ns = arguments.ns; !ns.empty()) {
    checked_namespace(ns, "--namespace");
  }
  std::signal(SIGPIPE, SIG_IGN);  // A closed connection is an error to handle.
  // The client's warnings would otherwise land in our output.
  spdlog::set_default_logger(
      std::make_shared<spdlog::logger>("", std::make_shared<spdlog::sinks::stderr_sink_mt>()));
  spdlog::set_pattern("Warning: %v");
  spdlog::set_level(spdlog::level::warn);
  kube::Config config = kube::load_config({arguments.kubeconfig, arguments.context});
  kube::use_proxy_from_environment(config.endpoint);
  return config;
}

kube::Duration request_timeout_of(const Arguments& arguments) {
  const auto given = arguments.request_timeout.value_or(kube::ClientOptions().timeout);
  return given.count() > 0 ? given : std::chrono::hours(24);  // To kubectl, 0 means no limit.
}

}  // namespace

Session::Session(const Arguments& arguments) : Session(arguments, prepare_to_connect(arguments)) {}

Session::Session(const Arguments& arguments, const kube::Config& config)
    : server_(config.endpoint.server),
      ns_(arguments.ns.empty() ? config.default_namespace : arguments.ns),
      all_namespaces_(arguments.all_namespaces),
      request_timeout_(request_timeout_of(arguments)),
      client_(loop_, config,
              {.user_agent = fmt::format("{}/{}", kProgram, TASKWORKER_VERSION),
               .timeout = request_timeout_}) {}

void Session::wait_until(const std::function<bool()>& done) {
  while (!done()) loop_.run();
}

std::optional<Json> Session::find(const kube::Path& path) {
  auto answer = await([&](auto reply) { return client_.get(path, std::move(reply)); });
  if (!answer.ok() && answer.error().reason == "NotFound") return std::nullopt;
  return value_of(std::move(answer));
}

Json Session::create(const kube::Path& path, const Json& object) {
  return value_of(await([&](auto reply) {
    return client_.create(path, object, std::move(reply), {{"fieldValidation", "Strict"}});
  }));
}

Json Session::patch(const kube::Path& path, const Json& merge_patch) {
  return value_of(
      await([&](auto reply) { return client_.merge_patch(path, merge_patch, std::move(reply)); }));
}

void Session::remove(const kube::Path& path, const Uid& uid) {
  const Json options{{"preconditions", {{"uid", uid.str()}}}};
  const auto answer =
      await([&](auto reply) { return client_.remove(path, options, std::move(reply)); });
  if (!answer.ok() && !answer.error().not_found()) fail(answer.error());
}

std::string Session::explain(const kube::Error& error) const {
  if (error.code == 0) return fmt::format("no answer from {}: {}", server_, error.message);
  if (error.code == 401) return fmt::format("{} refused your credentials; log in again", server_);
  // A missing object comes with a reason, and a missing kind of object with none.
  if (error.not_found() && error.reason.empty()) {
    return fmt::format("{} does not serve TaskWorkers; install the operator, or check --context",
                       server_);
  }
  return error.message;
}

kube::Result<Json> Session::await(const std::function<kube::Handle(kube::Reply<Json>)>& start) {
  std::optional<kube::Result<Json>> answer;
  const kube::Handle request = start([&](kube::Result<Json> result) {
    answer = std::move(result);
    wake();
  });
  wait_until([&] { return answer.has_value(); });
  return *std::move(answer);
}

Json Session::value_of(kube::Result<Json> answer) const {
  if (!answer.ok()) fail(answer.error());
  return std::move(answer.value());
}

void Timer::reset(std::optional<kube::Duration> delay) {
  expired_ = false;
  pending_ = {};
  if (!delay) return;
  pending_ = session_.loop().after(*delay, [this] {
    expired_ = true;
    session_.wake();
  });
}

}  // namespace taskworker::cli
