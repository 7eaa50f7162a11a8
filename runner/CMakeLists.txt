find_package(OpenSSL REQUIRED)

add_executable(taskworker-run
  attempt.cpp checkpoint.cpp files.cpp lineage.cpp main.cpp options.cpp result.cpp supervisor.cpp)
target_compile_definitions(taskworker-run PRIVATE TASKWORKER_VERSION="${PROJECT_VERSION}")
target_include_directories(taskworker-run SYSTEM PRIVATE "${OPENSSL_INCLUDE_DIR}")
set_target_properties(taskworker-run PROPERTIES UNITY_BUILD ON)

# It runs in any image, so it brings its own libraries. The sanitizers cannot be linked that way.
if(TASKWORKER_SANITIZE)
  target_link_libraries(taskworker-run PRIVATE OpenSSL::Crypto)
else()
  find_library(STATIC_CRYPTO libcrypto.a REQUIRED)
  target_link_libraries(taskworker-run PRIVATE "${STATIC_CRYPTO}")
  target_link_options(taskworker-run PRIVATE -static -s -Wl,--gc-sections)
endif()
