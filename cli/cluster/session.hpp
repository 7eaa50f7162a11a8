// One command's connection to a cluster. Commands read from top to bottom: they start watches,
// timers and streams, and the event loop runs only while they wait.
#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include "api/json.hpp"
#include "cli/arguments.hpp"
#include "kube/client.hpp"
#include "kube/event_loop.hpp"

namespace taskworker::cli {

using api::Json;

class Session {
 public:
  // Takes the connection flags, -n and -A. Throws UsageError or kube::ConfigError.
  explicit Session(const Arguments& arguments);

  [[nodiscard]] const std::string& ns() const { return ns_; }
  [[nodiscard]] std::string scope() const { return all_namespaces_ ? "" : ns_; }  // For a Path.
  [[nodiscard]] Time now() const { return std::chrono::floor<Seconds>(loop_.wall_time()); }
  [[nodiscard]] kube::Duration request_timeout() const { return request_timeout_; }
  kube::EventLoop& loop() { return loop_; }
  kube::Client& client() { return client_; }

  // Asks `done` at once, and again after every `wake`. Not for use inside a callback.
  void wait_until(const std::function<bool()>& done);
  void wake() { loop_.stop(); }

  // These wait for the answer, and throw as `fail` does. What `remove` does not find is removed.
  std::optional<Json> find(const kube::Path& path);
  Json create(const kube::Path& path, const Json& object);
  Json patch(const kube::Path& path, const Json& merge_patch);
  void remove(const kube::Path& path, const Uid& uid);

  [[nodiscard]] std::string explain(const kube::Error& error) const;
  [[noreturn]] void fail(const kube::Error& error) const {
    throw std::runtime_error(explain(error));
  }

 private:
  Session(const Arguments& arguments, const kube::Config& config);
  kube::Result<Json> await(const std::function<kube::Handle(kube::Reply<Json>)>& start);
  [[nodiscard]] Json value_of(kube::Result<Json> answer) const;

  std::string server_;
  std::string ns_;
  bool all_namespaces_;
  kube::Duration request_timeout_;
  kube::EventLoop loop_;
  kube::Client client_;
};

// Wakes the session once, after a delay. With no delay it never does.
class Timer {
 public:
  Timer(Session& session, std::optional<kube::Duration> delay) : session_(session) { reset(delay); }
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  void reset(std::optional<kube::Duration> delay);
  [[nodiscard]] bool expired() const { return expired_; }

 private:
  Session& session_;
  bool expired_ = false;
  kube::Handle pending_;
};

}  // namespace taskworker::cli
