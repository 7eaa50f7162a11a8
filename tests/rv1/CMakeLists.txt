find_package(rapidcheck REQUIRED)

taskworker_test(rv1_test
  SOURCES constraint_test.cpp hostlist_test.cpp idset_test.cpp model_test.cpp resource_set_test.cpp
          vectors_test.cpp
  LIBRARIES rv1::rv1 rapidcheck)

add_test(NAME rv1_package_test
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh" "${CMAKE_CURRENT_BINARY_DIR}/package"
          "-G${CMAKE_GENERATOR}" "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
          "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}")
set_tests_properties(rv1_package_test PROPERTIES LABELS unsanitized TIMEOUT 600)
