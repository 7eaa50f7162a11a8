#pragma once

#include <cstdint>

#include "api/json.hpp"
#include "core/model/pod.hpp"

namespace taskworker::api {

enum class EventSubject { Task, Pod, Node };

struct EventRecord {
  EventSubject subject = EventSubject::Task;
  Ref ref;
  bool warning = false;
  Explanation what;
  Time at;
  // Goes into its name. kubectl sorts by second and then by name, so it should rise.
  std::uint64_t serial = 0;
};

// A core/v1 Event, with a message of at most 1024 characters.
Json encode_event(const EventRecord& event);

// From a list of one pod's Events.
PodEvent decode_last_event(const Json& list);

}  // namespace taskworker::api
