# No JSON, HTTP or threads, so that a deterministic simulator can link it.
add_library(kube_runtime STATIC backoff.cpp election.cpp rfc3339.cpp
                                detail/lease_check.cpp detail/resignation.cpp)
target_link_libraries(kube_runtime PRIVATE fmt::fmt)
set_target_properties(kube_runtime PROPERTIES UNITY_BUILD ON)

find_package(OpenSSL 3 REQUIRED)
find_package(Threads REQUIRED)
find_package(uriparser CONFIG REQUIRED)
find_package(yaml-cpp REQUIRED)
find_path(ASIO_INCLUDE_DIR asio/io_context.hpp REQUIRED)
# The target got its namespace in yaml-cpp 0.8.
set(yaml_cpp $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

# ThreadSanitizer cannot see Asio's fences, but does see the lock that orders a post.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)

# What the client and its transports share.
add_library(kube_io STATIC event_loop.cpp detail/relay.cpp detail/text.cpp detail/tls.cpp
                           detail/url.cpp)
target_link_libraries(kube_io PRIVATE fmt::fmt OpenSSL::SSL Threads::Threads uriparser::uriparser)
target_include_directories(kube_io SYSTEM PRIVATE "${ASIO_INCLUDE_DIR}")
set_target_properties(kube_io PROPERTIES UNITY_BUILD ON)

# Each transport whose library is installed, the preferred one first.
set(transports "")

find_package(cpprestsdk QUIET)
if(cpprestsdk_FOUND)
  list(APPEND transports cpprest)
  add_library(kube_transport_cpprest STATIC EXCLUDE_FROM_ALL cpprest_transport.cpp)
  target_link_libraries(kube_transport_cpprest
                        PRIVATE kube_io cpprestsdk::cpprest fmt::fmt OpenSSL::SSL)
  # Its macro U would break fmt.
  target_compile_definitions(kube_transport_cpprest PRIVATE _TURN_OFF_PLATFORM_STRING)
endif()

# Before 7.87 it raises SIGPIPE, and blocks the caller who abandons a name's lookup.
find_package(CURL 7.87 QUIET)
if(CURL_FOUND)
  list(APPEND transports curl)
  add_library(kube_transport_curl STATIC EXCLUDE_FROM_ALL
              curl/pool.cpp curl/transfer.cpp curl/transport.cpp)
  target_link_libraries(kube_transport_curl PRIVATE kube_io CURL::libcurl fmt::fmt OpenSSL::SSL)
  set_target_properties(kube_transport_curl PROPERTIES UNITY_BUILD ON)
endif()

set(TASKWORKER_TRANSPORT "" CACHE STRING "cpprest or curl; empty takes the first that is installed")
set_property(CACHE TASKWORKER_TRANSPORT PROPERTY STRINGS "" cpprest curl)
set(transport "${TASKWORKER_TRANSPORT}")
if(transports AND NOT transport)
  list(GET transports 0 transport)
endif()
if(NOT transport IN_LIST transports)
  message(FATAL_ERROR "TASKWORKER_TRANSPORT is '${transport}', and those installed are "
                      "'${transports}'. cpprest needs cpprestsdk; curl needs libcurl 7.87 or later.")
endif()
message(STATUS "HTTP transport: ${transport}")
set(KUBE_TRANSPORTS "${transports}" PARENT_SCOPE)
set(KUBE_DEFAULT_TRANSPORT "${transport}" PARENT_SCOPE)

add_library(kube_client STATIC
  api_lease_store.cpp client.cpp config.cpp credentials.cpp kubeconfig.cpp path.cpp proxy.cpp
  watcher.cpp
  detail/dispatcher.cpp detail/exec_credentials.cpp detail/json.cpp detail/process.cpp
  detail/yaml_field.cpp documents/documents.cpp documents/json_reader.cpp
  documents/tree_builder.cpp documents/yaml_reader.cpp)
# The JSON library is compiled once this way.
set_target_properties(kube_client PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# A program links one transport: that of its own property KUBE_TRANSPORT, or else the build's.
set(asked "$<TARGET_PROPERTY:KUBE_TRANSPORT>")
target_link_libraries(kube_client
  INTERFACE "kube_transport_$<IF:$<BOOL:${asked}>,${asked},${transport}>"
  PUBLIC kube_io kube_runtime nlohmann_json::nlohmann_json
  PRIVATE fmt::fmt OpenSSL::SSL spdlog::spdlog Threads::Threads ${yaml_cpp})
