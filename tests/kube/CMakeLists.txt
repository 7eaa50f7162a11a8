find_package(OpenSSL 3 REQUIRED)

taskworker_test(kube_test
  SOURCES client_test.cpp config_test.cpp election_test.cpp runtime_test.cpp watcher_test.cpp
  LIBRARIES kube_client fmt::fmt OpenSSL::Crypto)

taskworker_test(kube_threaded_test
  SOURCES event_loop_test.cpp exec_plugin_test.cpp transport_contract_test.cpp
          support/loopback_server.cpp
  LIBRARIES kube_client fmt::fmt OpenSSL::SSL
  LABELS threaded)
set_tests_properties(kube_threaded_test PROPERTIES
  ENVIRONMENT "LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp")
