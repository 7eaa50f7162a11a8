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

  Json object{{"apiVersion", "v1"},
              {"kind", "Event"},
              {"type", event.warning ? "Warning" : "Normal"},
              {"count", 1}};
  object["metadata"] = {{"namespace", event.ref.ns},
                        {"name", name_prefix(event.ref.name, kMaxName - suffix.size()) + suffix}};
  object["involvedObject"] = {{"apiVersion", of_task ? kApiVersion : "v1"},
                              {"kind", of_task ? "TaskWorker" : "Pod"},
                              {"namespace", event.ref.ns},
                              {"name", event.ref.name},
                              {"uid", event.ref.uid.str()}};
  object["source"]["component"] = "taskworker-controller";
  put_text(object, "reason", event.what.reason, kLongestEventReason);
  put_text(object, "message", event.what.message, kMaxQuote);
  put_time(object, "firstTimestamp", event.at);
  put_time(object, "lastTimestamp", event.at);
  return object;
}

}  // namespace taskworker::api
