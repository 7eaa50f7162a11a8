find_package(GTest REQUIRED)

# taskworker_test(NAME SOURCES file... LIBRARIES target... [LABELS label...])
# A suite's files compile as one unit, because parsing GoogleTest costs more than the tests do.
function(taskworker_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;LABELS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name} PRIVATE SOURCE_DIR=".")
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}" TIMEOUT 600)
endfunction()

add_subdirectory(rv1)
add_subdirectory(fuzz)
add_subdirectory(core)
add_subdirectory(kube)
add_subdirectory(api)
add_subdirectory(cli)
add_subdirectory(sim)
add_subdirectory(nvml)
