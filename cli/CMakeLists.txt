find_package(CLI11 REQUIRED)
find_package(yaml-cpp REQUIRED)

# Two units, because CLI11 and the JSON library cost more to compile than the commands do.
add_library(taskworker_cli STATIC
  arguments.cpp command.cpp input.cpp
  cluster/mirror.cpp cluster/session.cpp cluster/sources.cpp
  commands/unsettled.cpp
  output/shell.cpp output/structured.cpp output/table.cpp output/terminal.cpp
  views/holders.cpp views/loose_ends.cpp views/remedy.cpp)
target_link_libraries(taskworker_cli
  PUBLIC taskworker_api kube_client
  PRIVATE spdlog::spdlog $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
target_compile_definitions(taskworker_cli PUBLIC TASKWORKER_VERSION="${PROJECT_VERSION}")

add_executable(kubectl-taskworker commands/rv1.cpp main.cpp parser.cpp)
target_link_libraries(kubectl-taskworker PRIVATE taskworker_cli CLI11::CLI11)

# It waits for the network, not the processor, and compiles much faster at -O1.
foreach(target taskworker_cli kubectl-taskworker)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
