#include "api/event.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/limits.hpp"
#include "api/names.hpp"
#include "api/text.hpp"

namespace taskworker::api {

Json encode_event(const EventRecord& event) {
  constexpr std::size_t kLongestEventReason = 128;
  const std::string suffix = fmt::format(".{:016x}", event.serial);
  const bool of_task = event.subject == EventSubject::Task;
  const bool of_node = event.subject == EventSubject::Node;

  Json object{{"apiVersion", "v1"},
              {"kind", "Event"},
              {"type", event.warning ? "Warning" : "Normal"},
              {"count", 1}};
  object["metadata"] = {{"namespace", event.ref.ns},
                        {"name", name_prefix(event.ref.name, kMaxName - suffix.size()) + suffix}};
  object["involvedObject"] = {{"apiVersion", of_task ? kApiVersion : "v1"},
                              {"kind", of_task   ? "TaskWorker"
                                       : of_node ? "Node"
                                                 : "Pod"},
                              {"namespace", of_node ? "" : event.ref.ns},
                              {"name", event.ref.name},
                              {"uid", event.ref.uid.str()}};
  object["source"]["component"] = "taskworker-controller";
  put_text(object, "reason", event.what.reason, kLongestEventReason);
  put_text(object, "message", event.what.message, kMaxQuote);
  put_time(object, "firstTimestamp", event.at);
  put_time(object, "lastTimestamp", event.at);
  return object;
}

PodEvent decode_last_event(const Json& list) {
  PodEvent last;
  Version latest = 0;
  for (const Json& event : elements(member(list, "items"))) {
    const auto [reason, message] = as_explanation(event, kMaxQuote);
    // Other warnings, as of a missing pull secret or DNS server, keep nothing from starting.
    const bool harmless =
        reason == "FailedScheduling" || reason == "FailedToRetrieveImagePullSecret";
    const bool complaint = (reason.find("Failed") != std::string::npos && !harmless) ||
                           reason == "BackOff" || reason == "NetworkNotReady";
    if (version_of(event) < latest) continue;
    if (!complaint && as_text(member(event, "type")) == "Warning") continue;
    latest = version_of(event);
    using enum PodEvent::Kind;
    last = {complaint ? Complaint : reason == "Pulling" ? Pulling : Other, message};
  }
  return last;
}

}  // namespace taskworker::api
