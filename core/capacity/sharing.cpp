#include "core/capacity/sharing.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/model/index.hpp"

namespace taskworker {
namespace {

using Span = std::chrono::duration<double>;

constexpr double kMeanLife = Span(RecentUse::kHalfLife).count() / std::numbers::ln2;
constexpr double kSecondsAhead = 10;
constexpr double kNegligibleGpuSeconds = 0.1;

// How much of a GPU-second is left after this long. A clock that was set back fades nothing.
double faded(Span age) { return std::exp(-std::max(age.count(), 0.0) / kMeanLife); }

}  // namespace

double RecentUse::Account::as_of(Moment now) const {
  const double left = faded(now - at);
  return gpu_seconds * left + static_cast<double>(held) * kMeanLife * (1 - left);
}

RecentUse::Account& RecentUse::brought_to(const std::string& ns, Moment now) {
  if (accounts_.size() > sweep_at_) {
    std::erase_if(accounts_, [now](const auto& entry) {
      return entry.second.held == 0 && entry.second.as_of(now) < kNegligibleGpuSeconds;
    });
    sweep_at_ = 2 * accounts_.size();
  }
  Account& account = accounts_[ns];
  account.gpu_seconds = account.as_of(now);
  account.at = now;
  return account;
}

void RecentUse::set_held(const std::string& ns, std::int64_t gpus, Moment now) {
  brought_to(ns, now).held = gpus;
}

void RecentUse::add_past(const std::string& ns, std::int64_t gpus, Moment from, Moment until,
                         Moment now) {
  const double part = std::max(faded(now - until) - faded(now - from), 0.0);
  brought_to(ns, now).gpu_seconds += static_cast<double>(gpus) * kMeanLife * part;
}

double RecentUse::gpu_seconds(const std::string& ns, Moment now) const {
  const Account* account = lookup(accounts_, ns);
  return account ? account->as_of(now) : 0;
}

double RecentUse::weighted(const std::string& ns, int weight, Moment now) const {
  const Account* account = lookup(accounts_, ns);
  if (!account) return 0;
  return (account->as_of(now) + static_cast<double>(account->held) * kSecondsAhead) / weight;
}

}  // namespace taskworker
