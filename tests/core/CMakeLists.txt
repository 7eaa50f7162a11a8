taskworker_test(core_tests
  SOURCES inventory_test.cpp lifecycle_test.cpp placement_test.cpp queue_test.cpp
          preemption_test.cpp resource_spec_test.cpp settlement_test.cpp start_test.cpp
  LIBRARIES taskworker_core nlohmann_json::nlohmann_json)
