# Objects and not an archive, so that the model's `log` is linked in place of the controller's.
file(GLOB sources CONFIGURE_DEPENDS model/*.cpp faults/*.cpp checkers/*.cpp)
add_library(sim_model OBJECT ${sources} history.cpp world.cpp)
target_link_libraries(sim_model PUBLIC taskworker_controller)
set_target_properties(sim_model PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(model/constraint.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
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

file(GLOB scenarios CONFIGURE_DEPENDS scenarios/*.cpp)
taskworker_test(sim_test SOURCES ${scenarios} LIBRARIES sim_model)

include(mutants.cmake)
