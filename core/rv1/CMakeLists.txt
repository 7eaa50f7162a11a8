# Flux's resource sets. This folder also builds and installs on its own:
#   cmake -S core/rv1 -B build/rv1 && cmake --build build/rv1 && cmake --install build/rv1
# Then find_package(rv1), link rv1::rv1 and include <rv1/resource_set.hpp>.
cmake_minimum_required(VERSION 3.22)
project(rv1 LANGUAGES CXX)

include(GNUInstallDirs)
find_package(nlohmann_json 3.11 REQUIRED)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

add_library(rv1 STATIC constraint.cpp decode.cpp encode.cpp error.cpp hostlist.cpp idset.cpp
                       json_text.cpp operations.cpp property_name.cpp resource_set.cpp)
add_library(rv1::rv1 ALIAS rv1)
target_compile_features(rv1 PUBLIC cxx_std_20)
target_include_directories(rv1 INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(rv1 PUBLIC nlohmann_json::nlohmann_json)
# As one unit, nlohmann/json.hpp is compiled once.
set_target_properties(rv1 PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                                     POSITION_INDEPENDENT_CODE ON)
target_compile_options(rv1 PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)

install(TARGETS rv1 EXPORT rv1-targets COMPONENT rv1)
install(FILES constraint.hpp error.hpp hostlist.hpp idset.hpp json_text.hpp operations.hpp
              property_name.hpp resource_set.hpp
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rv1 COMPONENT rv1)
install(EXPORT rv1-targets NAMESPACE rv1:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/rv1
        COMPONENT rv1)
install(FILES rv1-config.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/rv1 COMPONENT rv1)
