# Benchmarks are built only when asked for by name, into build/bench/.
find_package(benchmark REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bench")

add_executable(rv1_bench EXCLUDE_FROM_ALL rv1_bench.cpp)
target_link_libraries(rv1_bench PRIVATE rv1::rv1 benchmark::benchmark)

add_executable(placement_bench EXCLUDE_FROM_ALL placement_bench.cpp)
target_link_libraries(placement_bench PRIVATE taskworker_core benchmark::benchmark)
