find_package(CLI11 REQUIRED)
find_package(yaml-cpp REQUIRED)

# `check` works offline, so it carries its schemas.
set(definitions "${PROJECT_SOURCE_DIR}/charts/taskworker/definitions")
set(task_crd "${definitions}/taskworkers.yaml")
set(share_crd "${definitions}/gpushares.yaml")
set(kubernetes_schema "${CMAKE_CURRENT_SOURCE_DIR}/files/kubernetes_schema.yaml")
foreach(schema task_crd share_crd kubernetes_schema)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${${schema}}")
  file(READ "${${schema}}" ${schema}_text)
endforeach()
configure_file(files/schema_text.hpp.in generated/cli/files/schema_text.hpp @ONLY)

# Two units, because CLI11 and the JSON library cost more to compile than the commands do.
add_library(taskworker_cli STATIC
  arguments.cpp input.cpp
  cluster/attempt_log.cpp cluster/follower.cpp cluster/narrator.cpp
  cluster/session.cpp cluster/sources.cpp cluster/task_watch.cpp cluster/waiting.cpp
  cluster/watch.cpp
  files/check.cpp files/schema.cpp files/spelling.cpp
  output/log_text.cpp output/shell.cpp output/structured.cpp output/table.cpp output/terminal.cpp
  views/advice.cpp views/gpu_map.cpp views/gpu_map_drawing.cpp views/holders.cpp
  views/loose_ends.cpp views/outcome.cpp views/queue_order.cpp views/remedy.cpp
  views/story.cpp views/tenants.cpp views/timeline.cpp views/timeline_figures.cpp
  views/timeline_svg.cpp views/timeline_text.cpp views/usage.cpp)
target_link_libraries(taskworker_cli
  PUBLIC taskworker_api kube_client
  PRIVATE spdlog::spdlog $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
target_include_directories(taskworker_cli PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
target_compile_definitions(taskworker_cli PUBLIC TASKWORKER_VERSION="${PROJECT_VERSION}")

add_library(taskworker_commands STATIC
  completer.cpp options.cpp program.cpp
  commands/attest.cpp commands/cancel.cpp commands/check.cpp commands/completion.cpp
  commands/evidence.cpp commands/inventory.cpp commands/logs.cpp commands/receipt.cpp
  commands/run.cpp commands/rv1.cpp commands/task_flags.cpp commands/timeline.cpp
  commands/top.cpp commands/unsettled.cpp commands/usage.cpp commands/wait.cpp commands/why.cpp)
target_link_libraries(taskworker_commands PUBLIC taskworker_cli CLI11::CLI11)

add_executable(kubectl-taskworker main.cpp)
target_link_libraries(kubectl-taskworker PRIVATE taskworker_commands)

# It waits for the network, not the processor, and compiles much faster at -O1.
foreach(target taskworker_cli taskworker_commands)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
