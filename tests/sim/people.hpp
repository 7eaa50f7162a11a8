// What users, administrators and other programs do through the API server.
#pragma once

#include <optional>
#include <string>

#include "tests/sim/stage.hpp"

namespace taskworker::sim {

struct Submission {
  std::string name;
  std::string ns = "default";
  std::string owner;
  int gpus = 1;
  int retries = 0;
  int priority = 0;
  Timeouts timeouts;
  std::optional<Seconds> ttl;
  std::vector<std::string> volume_claims;
  Program program;
};

// The name must be free.
Ref submit(Stage& stage, const Submission& submission);
void cancel(Stage& stage, const Ref& task);

void strip_task_finalizer(Stage& stage, const Ref& task);
void strip_pod_finalizer(Stage& stage, const Ref& pod);
void strip_label(Stage& stage, const Ref& pod);
void bypass_gate(Stage& stage, const Ref& pod);

// Strip the finalizer and delete at once.
void erase_task(Stage& stage, const Ref& task);
void erase_pod(Stage& stage, const Ref& pod);

void set_cordon(Stage& stage, const std::string& node, bool cordoned);
void set_taint(Stage& stage, const std::string& node, const std::string& key, bool present);

// Returns the attestation's name.
std::string attest(Stage& stage, const Uid& pod, const std::string& reason = "I have checked.");

}  // namespace taskworker::sim
