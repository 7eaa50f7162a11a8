# The controller without its JSON edge, so that the simulator can run it.
file(GLOB sources CONFIGURE_DEPENDS cache/*.cpp reconcile/*.cpp)
add_library(taskworker_controller STATIC ${sources} controller.cpp leader.cpp
            telemetry/events.cpp telemetry/gauges.cpp telemetry/log.cpp)
target_link_libraries(taskworker_controller PUBLIC taskworker_core kube_runtime
                      PRIVATE spdlog::spdlog)
set_target_properties(taskworker_controller PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# The simulator links its own in place of this one.
set_source_files_properties(telemetry/log.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

find_package(CLI11 REQUIRED)
# Their CMake packages insist on a web server and an HTTP client that we do not use.
find_library(PROMETHEUS_CPP_CORE prometheus-cpp-core REQUIRED)
find_library(CIVETWEB civetweb REQUIRED)

# What ties the controller to a real cluster and a command line.
add_library(taskworker_edge STATIC apiserver/agent_rollout.cpp apiserver/api_cluster.cpp
            apiserver/api_events.cpp apiserver/api_object.cpp apiserver/lease_namespace.cpp flags.cpp
            telemetry/log_format.cpp)
target_link_libraries(taskworker_edge PUBLIC taskworker_api kube_client
                      PRIVATE CLI11::CLI11 spdlog::spdlog)
target_compile_definitions(taskworker_edge PUBLIC TASKWORKER_VERSION="${PROJECT_VERSION}")
set_target_properties(taskworker_edge PROPERTIES UNITY_BUILD ON)
set_source_files_properties(flags.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(taskworker-controller main.cpp telemetry/metrics.cpp telemetry/status_server.cpp)
set_target_properties(taskworker-controller PROPERTIES UNITY_BUILD ON)
target_link_libraries(taskworker-controller PRIVATE taskworker_controller taskworker_edge
                      spdlog::spdlog "${PROMETHEUS_CPP_CORE}" "${CIVETWEB}")

# The same objects with the other transport, for tests and benchmarks.
add_custom_target(other-transports)
get_target_property(libraries taskworker-controller LINK_LIBRARIES)
list(REMOVE_ITEM KUBE_TRANSPORTS ${KUBE_DEFAULT_TRANSPORT})
foreach(transport IN LISTS KUBE_TRANSPORTS)
  set(program taskworker-controller-${transport})
  add_executable(${program} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:taskworker-controller>)
  target_link_libraries(${program} PRIVATE ${libraries})
  set_target_properties(${program} PROPERTIES KUBE_TRANSPORT ${transport})
  add_dependencies(other-transports ${program})
endforeach()
