find_package(OpenSSL REQUIRED)

# The resources as JSON. One unit, because the JSON library costs more to compile than they do.
add_library(taskworker_api STATIC
  assignment.cpp dra.cpp env_guard.cpp event.cpp fence.cpp field.cpp inventory.cpp json.cpp node.cpp pod.cpp
  pod_builder.cpp pod_load.cpp quantity.cpp quota.cpp refusal.cpp scheduling.cpp share.cpp spec.cpp staging.cpp status.cpp
  task.cpp task_decoder.cpp template_checks.cpp text.cpp torchrun.cpp volume.cpp)
target_link_libraries(taskworker_api PUBLIC taskworker_core nlohmann_json::nlohmann_json
                      PRIVATE kube_runtime OpenSSL::Crypto)
set_target_properties(taskworker_api PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
