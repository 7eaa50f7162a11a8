#pragma once

#include <string>
#include <vector>

#include "controller/clients/cluster.hpp"
#include "controller/telemetry/metrics_recorder.hpp"

namespace taskworker {

// The part of a status whose change is news.
struct Headline {
  Phase phase = Phase::Queued;
  std::string reason;
  int attempt = 0;             // The latest.
  std::vector<Uid> unsettled;  // Its pods.
  int preemptions = 0;

  static Headline of(const TaskStatus& status);
};

// Logs a status that has just been written, and records an Event if a person would want one.
void record_event(EventRecorder& events, const Headline& before, const Task& task);

// Tells the metrics what that status has achieved.
void measure(MetricsRecorder& metrics, const Headline& before, const Task& task);

void record_sick_gpu(EventRecorder& events, const std::string& node, const ReportedGpu& gpu);
void record_gpu_loss(EventRecorder& events, const Ref& task, const Grant& grant);

}  // namespace taskworker
