find_package(OpenSSL 3 REQUIRED)

taskworker_test(kube_test
  SOURCES client_test.cpp config_test.cpp documents_test.cpp election_test.cpp informer_test.cpp
          runtime_test.cpp watcher_test.cpp
  LIBRARIES kube_client fmt::fmt OpenSSL::Crypto)

taskworker_test(kube_threaded_test
  SOURCES event_loop_test.cpp exec_plugin_test.cpp
  LIBRARIES kube_client fmt::fmt OpenSSL::SSL
  LABELS threaded)

# One contract, compiled once and linked with each transport.
find_library(NGHTTP2 nghttp2 REQUIRED)
add_library(transport_contract OBJECT transport_contract_test.cpp support/http2_session.cpp
                                      support/loopback_server.cpp)
target_link_libraries(transport_contract PUBLIC fmt::fmt GTest::gmock OpenSSL::SSL "${NGHTTP2}")
target_compile_options(transport_contract PRIVATE -O0)
set_target_properties(transport_contract PROPERTIES UNITY_BUILD ON)

foreach(transport IN LISTS KUBE_TRANSPORTS)
  taskworker_test(${transport}_transport_test
    LIBRARIES transport_contract kube_transport_${transport} kube_io
    LABELS threaded)
endforeach()
if(TEST cpprest_transport_test)
  set_tests_properties(cpprest_transport_test PROPERTIES
    ENVIRONMENT "LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp")
endif()
