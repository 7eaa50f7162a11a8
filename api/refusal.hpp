#pragma once

#include <string>
#include <string_view>

#include "core/model/refusal.hpp"

namespace taskworker::api {

// Restates why the API server found a built pod invalid, with the paths of the TaskWorker that the
// user wrote: "spec.containers[0].image" becomes "spec.template.spec.containers[0].image".
std::string explain_refusal(std::string_view message);

// Tells the API server's own verdict on a pod from those that may pass.
RefusalKind classify_refusal(int code, std::string_view message);

}  // namespace taskworker::api
