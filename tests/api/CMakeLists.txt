find_package(rapidcheck REQUIRED)
find_package(yaml-cpp REQUIRED)

taskworker_test(api_test
  SOURCES api_cluster_test.cpp binding_test.cpp decode_test.cpp flags_test.cpp pod_builder_test.cpp
          round_trip_test.cpp staging_test.cpp task_test.cpp text_test.cpp
  LIBRARIES taskworker_edge rapidcheck
            $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)

# It needs an API server, so e2e/test_api_live.py runs it, and ctest does not.
add_executable(api_live_test live_test.cpp)
target_link_libraries(api_live_test PRIVATE taskworker_edge rapidcheck GTest::gmock
                      GTest::gtest_main)
target_compile_options(api_live_test PRIVATE -O0)
set_target_properties(api_live_test PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
