#pragma once

#include <optional>
#include <thread>

#include "kube/credentials.hpp"
#include "kube/detail/waiters.hpp"

namespace kube::detail {

// Runs a plugin on a thread of its own whenever there is no credential, or it has expired or been
// rejected. Requests that come meanwhile share that run.
class ExecCredentials final : public Credentials {
 public:
  ExecCredentials(Loop& loop, ExecPlugin plugin);

  Handle get(Reply<Credential> reply) override;
  void rejected(const Credential& credential) override;

 private:
  void run_plugin();
  Result<Credential> accept(const Result<std::string>& output);
  [[nodiscard]] Error failure(std::string_view what, std::string_view fix) const;

  Loop& loop_;
  ExecPlugin plugin_;
  std::optional<Credential> cached_;
  WallTime refresh_at_;
  Waiters<Result<Credential>> waiters_;
  Lifetime lifetime_;
  std::jthread run_;  // Last, so that it is stopped first.
};

}  // namespace kube::detail
