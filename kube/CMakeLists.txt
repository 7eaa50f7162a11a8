# No JSON, HTTP or threads, so that a deterministic simulator can link it.
add_library(kube_runtime STATIC backoff.cpp rfc3339.cpp work_queue.cpp)
target_link_libraries(kube_runtime PRIVATE fmt::fmt)
