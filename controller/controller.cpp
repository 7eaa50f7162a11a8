#include "controller/controller.hpp"

#include <fmt/core.h>

#include "controller/cache/cluster_cache.hpp"
#include "controller/leader.hpp"
#include "controller/telemetry/log.hpp"

namespace taskworker {

Controller::Controller(kube::Loop& loop, Cluster& cluster, kube::LeaseStore& leases,
                       MetricsRecorder& metrics, Options options, std::function<void()> deposed)
    : loop_(loop),
      cluster_(cluster),
      leases_(leases),
      metrics_(metrics),
      options_(std::move(options)),
      deposed_(std::move(deposed)),
      cluster_cache_(std::make_unique<ClusterCache>(loop, cluster.sources(), options_.policy,
                                                    [this] { campaign(); })) {}

Controller::~Controller() = default;

// A replica stands only once its caches are warm, so that one that cannot work never leads.
void Controller::campaign() {
  log(Level::Info, "standing for election as " + options_.election.identity);
  const auto elected = [this](std::int64_t term) {
    log(Level::Info, fmt::format("leading in term {}", term));
    leader_ = std::make_unique<Leader>(loop_, cluster_, *election_, options_.policy, metrics_,
                                       *cluster_cache_);
  };
  const auto deposed = [this](const std::string& holder) {
    log(Level::Warning, "lost the lease" + (holder.empty() ? "" : " to " + holder));
    leader_.reset();
    deposed_();
  };
  election_ = std::make_unique<kube::Election>(loop_, leases_, options_.election,
                                               kube::Election::Callbacks{elected, deposed});
}

void Controller::shut_down(std::function<void()> done) {
  leader_.reset();
  cluster_cache_.reset();
  if (election_) return election_->resign(std::move(done));
  loop_.post(std::move(done));
}

bool Controller::active() const { return leader_ && leader_->active(); }

bool Controller::ready() const {
  return cluster_cache_ && election_ && (!leader_ || leader_->active());
}

std::optional<Gauges> Controller::gauges() const {
  return active() ? std::optional(leader_->gauges()) : std::nullopt;
}

std::size_t Controller::holds() const {
  return cluster_cache_ ? cluster_cache_->fleet.ledger().size() : 0;
}

}  // namespace taskworker
