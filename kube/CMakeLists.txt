# No JSON, HTTP or threads, so that a deterministic simulator can link it.
add_library(kube_runtime STATIC backoff.cpp election.cpp rfc3339.cpp
                                detail/fence.cpp detail/resignation.cpp)
target_link_libraries(kube_runtime PRIVATE fmt::fmt)
set_target_properties(kube_runtime PROPERTIES UNITY_BUILD ON)

find_package(cpprestsdk REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
# The target got its namespace in yaml-cpp 0.8.
set(yaml_cpp $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

add_library(kube_client STATIC
  api_lease_store.cpp client.cpp config.cpp cpprest_transport.cpp credentials.cpp event_loop.cpp
  kubeconfig.cpp path.cpp watcher.cpp
  detail/dispatcher.cpp detail/exec_credentials.cpp detail/json.cpp detail/process.cpp
  detail/relay.cpp detail/text.cpp detail/tls.cpp detail/url.cpp detail/yaml_field.cpp)
target_link_libraries(kube_client
  PUBLIC kube_runtime nlohmann_json::nlohmann_json
  PRIVATE cpprestsdk::cpprest fmt::fmt OpenSSL::SSL spdlog::spdlog Threads::Threads ${yaml_cpp})

# The JSON library is compiled once this way. cpprestsdk stays apart, and loses its macro U.
set_target_properties(kube_client PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(cpprest_transport.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS _TURN_OFF_PLATFORM_STRING)
