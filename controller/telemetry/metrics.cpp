#include "controller/telemetry/metrics.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>

namespace taskworker {
namespace {

using prometheus::Registry;
using Buckets = prometheus::Histogram::BucketBoundaries;

const Buckets kRequestBuckets{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10};
const Buckets kWaitBuckets{1, 2, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600};
const Buckets kRatioBuckets{0.01, 0.1, 0.25, 0.5, 0.75, 0.9};
const Buckets kMemoryBuckets{0x1p30, 0x1p32, 0x1p33, 0x1p34, 0x1p35, 0x1p36, 0x1p37};

template <class Builder>
auto& family(Builder builder, Registry& registry, const std::string& name, const char* help) {
  return builder.Name("taskworker_" + name).Help(help).Register(registry);
}

auto& gauge_family(Registry& registry, const std::string& name, const char* help) {
  return family(prometheus::BuildGauge(), registry, name, help);
}

auto& counters(Registry& registry, const std::string& name, const char* help) {
  return family(prometheus::BuildCounter(), registry, name, help);
}

auto& histograms(Registry& registry, const std::string& name, const char* help) {
  return family(prometheus::BuildHistogram(), registry, name, help);
}

double in_seconds(std::chrono::duration<double> duration) {
  return std::max(0.0, duration.count());
}

void publish(const Gauges& gauges, Registry& registry) {
  const auto set = [](prometheus::Gauge& gauge, std::int64_t value) {
    gauge.Set(static_cast<double>(value));
  };
  auto& tasks = gauge_family(registry, "tasks", "TaskWorkers, by phase.");
  for (std::size_t phase = 0; phase < gauges.tasks.size(); ++phase) {
    set(tasks.Add({{"phase", std::string(kNames<Phase>.at(phase))}}), gauges.tasks.at(phase));
  }
  auto& gpus = gauge_family(registry, "gpus", "GPUs, by state.");
  set(gpus.Add({{"state", "free"}}), gauges.free_gpus);
  set(gpus.Add({{"state", "held"}}), gauges.held_gpus);
  set(gpus.Add({{"state", "fenced"}}), gauges.fenced_gpus);
  set(gpus.Add({{"state", "unhealthy"}}), gauges.unhealthy_gpus);
  set(gauge_family(registry, "agents", "Nodes whose agent gives permits.").Add({}), gauges.agents);
  set(gauge_family(registry, "fenced_workers", "Workers that may or may not be running.").Add({}),
      gauges.fenced_workers);
  set(gauge_family(registry, "queue_oldest_seconds", "The longest wait of any queued task.")
          .Add({}),
      gauges.longest_wait.count());

  auto& held = gauge_family(registry, "share_gpus", "GPUs that a namespace with a GPUShare holds.");
  auto& limits = gauge_family(registry, "share_limit", "Its limit, if it has one.");
  auto& weights = gauge_family(registry, "share_weight", "Its weight.");
  auto& use =
      gauge_family(registry, "share_recent_gpu_seconds", "Its recent use, before weighting.");
  for (const auto& [share, gpus_held, recent] : gauges.tenants) {
    const prometheus::Labels labels{{"share", share.ns}};
    set(held.Add(labels), gpus_held);
    if (share.limit) set(limits.Add(labels), *share.limit);
    set(weights.Add(labels), share.weight);
    use.Add(labels).Set(recent);
  }
}

}  // namespace

struct Metrics::Series {
  Registry registry;
  prometheus::Histogram& queue_wait =
      histograms(registry, "queue_wait_seconds", "From joining the queue to a grant.")
          .Add({}, kWaitBuckets);
  prometheus::Histogram& handover =
      histograms(registry, "handover_seconds",
                 "From one worker's proof to the lifted gate of the next on its node.")
          .Add({}, kRequestBuckets);
  prometheus::Histogram& settlement =
      histograms(registry, "settlement_seconds", "From a worker's exit or stop to its proof.")
          .Add({}, kWaitBuckets);
  prometheus::Histogram& utilisation =
      histograms(registry, "attempt_gpu_utilisation_ratio", "An attempt's mean, where measured.")
          .Add({}, kRatioBuckets);
  prometheus::Histogram& peak_memory =
      histograms(registry, "attempt_gpu_peak_memory_bytes", "An attempt's peak on any one GPU.")
          .Add({}, kMemoryBuckets);
  prometheus::Counter& preemptions =
      counters(registry, "preemptions_total", "Attempts that were stopped for another task.")
          .Add({});
  prometheus::Family<prometheus::Counter>& settlements =
      counters(registry, "settlements_total", "Attempts that settled, by kind of evidence.");
  prometheus::Family<prometheus::Counter>& finished =
      counters(registry, "tasks_finished_total", "Tasks that reached a final phase.");
  prometheus::Family<prometheus::Counter>& requests =
      counters(registry, "api_requests_total", "Requests to the API server. Code 0 is no answer.");
  prometheus::Family<prometheus::Histogram>& latency =
      histograms(registry, "api_request_seconds", "From a request to the start of its answer.");
};

Metrics::Metrics(const Policy& policy) : series_(std::make_unique<Series>()) {
  Registry& registry = series_->registry;
  gauge_family(registry, "build_info", "Always 1.").Add({{"version", TASKWORKER_VERSION}}).Set(1);
  gauge_family(registry, "admission_paused", "1 if nothing new is granted.")
      .Add({})
      .Set(policy.paused ? 1 : 0);
  // A counter that first appears at 1 would show no increase.
  for (const std::string_view kind : kNames<Evidence::Kind>) {
    series_->settlements.Add({{"evidence", std::string(kind)}});
  }
  for (const Phase phase : {Phase::Succeeded, Phase::Failed, Phase::Cancelled}) {
    series_->finished.Add({{"phase", std::string(name_of(phase))}});
  }
}

Metrics::~Metrics() = default;

void Metrics::granted(Seconds waited) { series_->queue_wait.Observe(in_seconds(waited)); }

void Metrics::handed_over(kube::Duration took) { series_->handover.Observe(in_seconds(took)); }

void Metrics::settled(const Attempt& attempt) {
  const Evidence& evidence = attempt.evidence.value();
  series_->settlements.Add({{"evidence", std::string(name_of(evidence.kind))}}).Increment();
  if (attempt.use) {
    series_->utilisation.Observe(attempt.use->utilisation_percent / 100.0);
    series_->peak_memory.Observe(static_cast<double>(attempt.use->peak_memory_mib << 20));
  }
  if (!attempt.stop && !attempt.finished_at) return;
  const Time since = std::min(attempt.finished_at.value_or(Time::max()),
                              attempt.stop ? attempt.stop->at : Time::max());
  series_->settlement.Observe(in_seconds(evidence.at - since));
}

void Metrics::preempted() { series_->preemptions.Increment(); }

void Metrics::finished(Phase phase) {
  series_->finished.Add({{"phase", std::string(name_of(phase))}}).Increment();
}

void Metrics::exchanged(const kube::Exchange& exchange) {
  const std::string verb(exchange.verb);
  const std::string code = std::to_string(exchange.status);
  series_->requests.Add({{"verb", verb}, {"resource", exchange.resource}, {"code", code}})
      .Increment();
  series_->latency.Add({{"verb", verb}}, kRequestBuckets).Observe(exchange.took.count());
}

std::string Metrics::scrape(const std::optional<Gauges>& gauges) const {
  Registry now;
  gauge_family(now, "leader", "1 on the replica that leads.").Add({}).Set(gauges ? 1 : 0);
  if (gauges) publish(*gauges, now);
  const prometheus::TextSerializer text;
  return text.Serialize(now.Collect()) + text.Serialize(series_->registry.Collect());
}

}  // namespace taskworker
