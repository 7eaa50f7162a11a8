// What users, administrators and other programs do through the API server.
#pragma once

#include <optional>
#include <string>

#include "tests/sim/model/stage.hpp"

namespace taskworker::sim {

enum class Role { Task, Resident, Coordinator };

struct Submission {
  std::string name;
  std::string ns = "default";
  std::string owner;
  Role role = Role::Task;
  int gpus = 1;
  int nodes = 1;
  std::string topology_key;
  std::string property;                // As in `constraints: {properties: [...]}`.
  std::optional<Seconds> reservation;  // In place of a template.
  int retries = 0;
  int priority = 0;
  bool preemptible = false;
  bool keep_pod = true;
  Timeouts timeouts;
  std::optional<Seconds> ttl;
  std::vector<std::string> volume_claims;
  bool needs_flag = false;
  Program program;
};

// The name must be free.
Ref submit(Stage& stage, const Submission& submission);
void cancel(Stage& stage, const Ref& task);
// Gives a reservation a template with these container resources. Returns whether it was taken.
bool set_template(Stage& stage, const Ref& task, int cpus = 1, int memory_gib = 0);

void set_share(Stage& stage, const GpuShare& share);
void set_override(Stage& stage, const std::string& node, const Override& spec);
// Someone else's ResourceClaim, allocated. Returns its key.
std::string claim_device(Stage& stage, const std::string& node, const std::string& device);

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
