add_subdirectory(rv1)

# Decisions alone: no I/O, no clock, no threads.
add_library(taskworker_core STATIC
  conditions.cpp
  custody.cpp
  diagnosis.cpp
  fleet.cpp
  inventory.cpp
  ledger.cpp
  lifecycle.cpp
  needs.cpp
  outcome.cpp
  placement.cpp
  progress.cpp
  queue.cpp
  resource_spec.cpp
  review.cpp
  settlement.cpp
  turns.cpp
  volumes.cpp
  wording.cpp
  worker.cpp)
target_link_libraries(taskworker_core PUBLIC rv1 fmt::fmt PRIVATE nlohmann_json::nlohmann_json)
