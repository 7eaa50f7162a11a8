add_subdirectory(rv1)

# Decisions alone: no I/O, no clock, no threads. hack/layers.py says what may include what.
file(GLOB sources CONFIGURE_DEPENDS model/*.cpp capacity/*.cpp scheduler/*.cpp settlement/*.cpp
     lifecycle/*.cpp admission/*.cpp)
add_library(taskworker_core STATIC ${sources})
target_link_libraries(taskworker_core PUBLIC rv1 fmt::fmt PRIVATE nlohmann_json::nlohmann_json)
# In a few units, since the standard library costs more to parse than these files do.
set_target_properties(taskworker_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(model/resource_spec.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
