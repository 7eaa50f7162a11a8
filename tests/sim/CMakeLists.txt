# Objects and not an archive, so that the model's `log` is linked in place of the controller's.
add_library(sim_model OBJECT
  api_server.cpp chaos.cpp clock.cpp computer.cpp constraint.cpp containers.cpp control_plane.cpp
  controller_faults.cpp ending.cpp gpus.cpp history.cpp inventory_faults.cpp isolation.cpp journal.cpp link.cpp
  model_cluster.cpp narrator.cpp node_faults.cpp object_faults.cpp people.cpp placement_referee.cpp
  referee.cpp replica.cpp replica_loop.cpp scheduler.cpp stream.cpp world.cpp)
target_link_libraries(sim_model PUBLIC taskworker_controller)
set_target_properties(sim_model PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(constraint.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                      COMPILE_OPTIONS -O0)

add_library(sim_main OBJECT main.cpp)
target_link_libraries(sim_main PUBLIC taskworker_controller)
target_compile_options(sim_main PRIVATE -O0)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
add_executable(taskworker-sim)
target_link_libraries(taskworker-sim PRIVATE sim_main sim_model)
if(TASKWORKER_SANITIZE)
  add_test(NAME taskworker-sim COMMAND taskworker-sim --histories 150)
else()
  add_test(NAME taskworker-sim COMMAND taskworker-sim --histories 2000)
endif()
set_tests_properties(taskworker-sim PROPERTIES TIMEOUT 600)

taskworker_test(sim_test
  SOURCES attestation_test.cpp binding_test.cpp failover_test.cpp fence_test.cpp gang_test.cpp
          history_test.cpp queue_test.cpp race_test.cpp reservation_test.cpp sharing_test.cpp
  LIBRARIES sim_model)

include(mutants.cmake)
