find_package(CLI11 REQUIRED)
# gRPC's CMake package insists on every language's code generator.
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++_unsecure protobuf-lite)

# Made while configuring, since the linter's tree is never built.
file(GLOB protos CONFIGURE_DEPENDS proto/*.proto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${protos})
set(draft "${CMAKE_CURRENT_BINARY_DIR}/draft")
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${draft}")
execute_process(COMMAND "${PROTOC}" "-I${CMAKE_CURRENT_SOURCE_DIR}/proto" "--cpp_out=${draft}"
                        "--grpc_out=${draft}" "--plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN}" ${protos}
                COMMAND_ERROR_IS_FATAL ANY)
file(GLOB drafts RELATIVE "${draft}" "${draft}/*")
foreach(name IN LISTS drafts)
  configure_file("${draft}/${name}" "${generated}/${name}" COPYONLY)  # Only if it has changed.
endforeach()

file(GLOB stubs "${generated}/*.cc")
add_library(agent_stubs STATIC ${stubs})
target_link_libraries(agent_stubs PUBLIC PkgConfig::GRPC)
target_compile_definitions(agent_stubs PUBLIC GRPC_USE_PROTO_LITE)
target_include_directories(agent_stubs SYSTEM PUBLIC "${generated}")
target_compile_options(agent_stubs PRIVATE -w -O0)
set_target_properties(agent_stubs PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# What reads the kernel and the driver.
add_library(agent_host STATIC cgroups.cpp nvml.cpp)
target_link_libraries(agent_host PUBLIC taskworker_core PRIVATE ${CMAKE_DL_LIBS})

add_executable(taskworker-agent
  agent.cpp device_plugin.cpp gate.cpp gpu_monitor.cpp kubelet.cpp main.cpp permit_store.cpp
  pods.cpp publisher.cpp runtime.cpp workers.cpp ../runner/files.cpp)
target_link_libraries(taskworker-agent PRIVATE agent_host agent_stubs taskworker_api kube_client
                      CLI11::CLI11 spdlog::spdlog)
target_compile_definitions(taskworker-agent PRIVATE TASKWORKER_VERSION="${PROJECT_VERSION}")

# It waits for other programs, not the processor, and compiles much faster this way.
foreach(target agent_stubs agent_host taskworker-agent)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endforeach()
target_compile_options(taskworker-agent PRIVATE -O0)
