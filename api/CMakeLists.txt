find_package(OpenSSL REQUIRED)

# The resources as JSON. One unit, because the JSON library costs more to compile than they do.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(taskworker_api STATIC ${sources})
target_link_libraries(taskworker_api PUBLIC taskworker_core nlohmann_json::nlohmann_json
                      PRIVATE kube_runtime OpenSSL::Crypto)
set_target_properties(taskworker_api PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
