#pragma once

#include <memory>
#include <optional>
#include <string>

#include "controller/telemetry/gauges.hpp"
#include "controller/telemetry/metrics_recorder.hpp"
#include "core/model/policy.hpp"
#include "kube/client.hpp"

namespace taskworker {

// The controller's Prometheus metrics. Every label takes its values from our own code or from an
// administrator's GPUShares, so their number is bounded and none holds a tenant's text.
class Metrics final : public MetricsRecorder {
 public:
  explicit Metrics(const Policy& policy);
  ~Metrics() override;

  void granted(Seconds waited) override;
  void handed_over(kube::Duration took) override;
  void settled(const Attempt& attempt) override;
  void preempted() override;
  void finished(Phase phase) override;
  void exchanged(const kube::Exchange& exchange);

  // In the text format. Only a leader has gauges, so sums over the replicas are right.
  [[nodiscard]] std::string scrape(const std::optional<Gauges>& gauges) const;

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace taskworker
