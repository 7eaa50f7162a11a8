# The controller without its JSON edge, so that the simulator can run it.
add_library(taskworker_controller STATIC
  admission.cpp
  agenda.cpp
  announce.cpp
  controller.cpp
  leader.cpp
  log.cpp
  records.cpp
  surroundings.cpp
  task_reconciler.cpp
  worker_reconciler.cpp)
target_link_libraries(taskworker_controller PUBLIC taskworker_core kube_runtime
                      PRIVATE spdlog::spdlog)
