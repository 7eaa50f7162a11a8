# Compiler settings and dependencies that every folder shares.

option(BUILD_TESTING "Build the unit tests and the simulator" OFF)
option(TASKWORKER_WERROR "Treat compiler warnings as errors" OFF)
set(TASKWORKER_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE}")
endif()

# Designated initialisers leave fields out on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers)
# GCC reports moves of std::variant and std::optional that are sound.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
if(TASKWORKER_WERROR)
  add_compile_options(-Werror)
endif()
if(TASKWORKER_SANITIZE)
  add_compile_options(-fsanitize=${TASKWORKER_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  # These take a third of GCC's time, and ASan sees most of what they would. The fuzzer has them.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fno-sanitize=null,alignment,pointer-overflow,vptr>)
  add_link_options(-fsanitize=${TASKWORKER_SANITIZE})
endif()

# Includes are written from the root, so they show which layer they reach into.
include_directories("${PROJECT_SOURCE_DIR}")

find_package(nlohmann_json 3.10 REQUIRED)
find_package(spdlog REQUIRED)
find_package(fmt REQUIRED)

if(BUILD_TESTING)
  enable_testing()
endif()
