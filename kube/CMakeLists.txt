# No JSON, HTTP or threads, so that a deterministic simulator can link it.
add_library(kube_runtime STATIC backoff.cpp election.cpp rfc3339.cpp work_queue.cpp
                                detail/fence.cpp detail/resignation.cpp)
target_link_libraries(kube_runtime PRIVATE fmt::fmt)
set_target_properties(kube_runtime PROPERTIES UNITY_BUILD ON)
