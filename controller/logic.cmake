# The controller without its JSON edge, so that the simulator can run it.
add_library(taskworker_controller STATIC
  admission.cpp
  agenda.cpp
  announce.cpp
  controller.cpp
  inventory_reconciler.cpp
  leader.cpp
  log.cpp
  records.cpp
  surroundings.cpp
  task_reconciler.cpp
  worker_reconciler.cpp)
target_link_libraries(taskworker_controller PUBLIC taskworker_core kube_runtime
                      PRIVATE spdlog::spdlog)
set_target_properties(taskworker_controller PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# The simulator links its own in place of this one.
set_source_files_properties(log.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
