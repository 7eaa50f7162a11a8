find_package(rapidcheck REQUIRED)

taskworker_test(rv1_test
  SOURCES constraint_test.cpp hostlist_test.cpp idset_test.cpp model_test.cpp resource_set_test.cpp
          vectors_test.cpp
  LIBRARIES rv1::rv1 rapidcheck)
