find_package(OpenSSL REQUIRED)

# hack/fuzz.sh builds this, with clang. Other trees only list it, so that clang-tidy checks it.
# It takes single files from core/ and api/, since the whole libraries take minutes to compile.
add_executable(fuzz_parsers EXCLUDE_FROM_ALL
  parsers.cpp ../../api/json.cpp ../../api/quantity.cpp ../../api/text.cpp
  ../../core/model/resource_spec.cpp ../../kube/rfc3339.cpp)
target_link_libraries(fuzz_parsers PRIVATE rv1::rv1 fmt::fmt OpenSSL::Crypto)
target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
set_target_properties(fuzz_parsers PROPERTIES UNITY_BUILD ON
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
