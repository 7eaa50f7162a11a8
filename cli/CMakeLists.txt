find_package(CLI11 REQUIRED)

add_executable(kubectl-taskworker input.cpp main.cpp rv1_command.cpp)
target_link_libraries(kubectl-taskworker PRIVATE rv1::rv1 CLI11::CLI11 fmt::fmt)
target_compile_definitions(kubectl-taskworker PRIVATE TASKWORKER_VERSION="${PROJECT_VERSION}")
# One unit, because CLI11 costs more to compile than the commands do.
set_target_properties(kubectl-taskworker PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
