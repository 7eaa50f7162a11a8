cmake_minimum_required(VERSION 3.22)
project(taskworker VERSION 0.1.0 LANGUAGES CXX)

include(cmake/Settings.cmake)

add_subdirectory(core)
add_subdirectory(kube)
add_subdirectory(api)
add_subdirectory(controller)
add_subdirectory(runner)
add_subdirectory(agent)
add_subdirectory(cli)

include(cmake/Packaging.cmake)

if(BUILD_TESTING)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
