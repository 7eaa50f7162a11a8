#pragma once

#include <memory>
#include <optional>
#include <string>

#include "controller/meter.hpp"
#include "core/census.hpp"
#include "core/policy.hpp"
#include "kube/client.hpp"

namespace taskworker {

// The controller's Prometheus metrics. Every label takes its values from our own code or from an
// administrator's GPUShares, so their number is bounded and none holds a tenant's text.
class Metrics final : public Meter {
 public:
  explicit Metrics(const Policy& policy);
  ~Metrics() override;

  void granted(Seconds waited) override;
  void handed_over(kube::Duration took) override;
  void settled(const Attempt& attempt) override;
  void finished(Phase phase) override;
  void exchanged(const kube::Exchange& exchange);

  // In the text format. Only a leader has a census, so sums over the replicas are right.
  [[nodiscard]] std::string scrape(const std::optional<Census>& census) const;

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace taskworker
