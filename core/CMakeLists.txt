add_subdirectory(rv1)

# Decisions alone: no I/O, no clock, no threads.
add_library(taskworker_core STATIC
  attempt_status.cpp
  census.cpp
  conditions.cpp
  custody.cpp
  devices.cpp
  diagnosis.cpp
  fleet.cpp
  gang.cpp
  gpu_features.cpp
  grant.cpp
  host.cpp
  interruption.cpp
  inventory.cpp
  ledger.cpp
  lifecycle.cpp
  needs.cpp
  outcome.cpp
  placement.cpp
  precautions.cpp
  progress.cpp
  queue.cpp
  quota.cpp
  refusal.cpp
  reservation.cpp
  resource_spec.cpp
  retries.cpp
  review.cpp
  settlement.cpp
  sharing.cpp
  staging.cpp
  turns.cpp
  volumes.cpp
  wording.cpp
  worker.cpp)
target_link_libraries(taskworker_core PUBLIC rv1 fmt::fmt PRIVATE nlohmann_json::nlohmann_json)
# In a few units, since the standard library costs more to parse than these files do.
set_target_properties(taskworker_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(resource_spec.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
