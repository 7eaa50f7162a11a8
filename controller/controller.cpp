#include "controller/controller.hpp"

#include <fmt/core.h>

#include "controller/leader.hpp"
#include "controller/log.hpp"
#include "controller/surroundings.hpp"

namespace taskworker {

Controller::Controller(kube::Loop& loop, Cluster& cluster, kube::LeaseStore& leases, Meter& meter,
                       Options options, std::function<void()> deposed)
    : loop_(loop),
      cluster_(cluster),
      leases_(leases),
      meter_(meter),
      options_(std::move(options)),
      deposed_(std::move(deposed)),
      surroundings_(
          std::make_unique<Surroundings>(loop, cluster, options_.policy, [this] { campaign(); })) {}

Controller::~Controller() = default;

// A replica stands only once its caches are warm, so that one that cannot work never leads.
void Controller::campaign() {
  log(Level::Info, "standing for election as " + options_.election.identity);
  const auto elected = [this](std::int64_t term) {
    log(Level::Info, fmt::format("leading in term {}", term));
    leader_ = std::make_unique<Leader>(loop_, cluster_, *election_, options_.policy, meter_,
                                       *surroundings_);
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
  surroundings_.reset();
  if (election_) return election_->resign(std::move(done));
  loop_.post(std::move(done));
}

bool Controller::active() const { return leader_ && leader_->active(); }

bool Controller::ready() const {
  return surroundings_ && election_ && (!leader_ || leader_->active());
}

std::optional<Census> Controller::census() const {
  return active() ? std::optional(leader_->census()) : std::nullopt;
}

std::size_t Controller::holds() const {
  return surroundings_ ? surroundings_->fleet().ledger().size() : 0;
}

}  // namespace taskworker
