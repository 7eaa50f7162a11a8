#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "core/model/rare.hpp"
#include "core/model/reason.hpp"

namespace taskworker {

using Seconds = std::chrono::seconds;

// Kubernetes stores whole seconds, so a time survives a round trip through the API server.
using Time = std::chrono::sys_seconds;

// A resourceVersion. Versions of one resource type rise with every write; 0 means none.
using Version = std::uint64_t;

// Names are reused and UIDs never are, so everything is matched by UID. Every index has a copy, so
// the copies share their text.
class Uid {
 public:
  Uid() = default;
  explicit Uid(std::string text) : text_(std::make_shared<const std::string>(std::move(text))) {}

  [[nodiscard]] const std::string& str() const {
    static const std::string none;
    return text_ ? *text_ : none;
  }
  bool operator==(const Uid& other) const { return text_ == other.text_ || str() == other.str(); }
  std::strong_ordering operator<=>(const Uid& other) const {
    return text_ == other.text_ ? std::strong_ordering::equal : str() <=> other.str();
  }

 private:
  std::shared_ptr<const std::string> text_;
};

// One namespaced object.
struct Ref {
  std::string ns;
  std::string name;
  Uid uid;

  [[nodiscard]] std::string path() const { return ns + "/" + name; }
  bool operator==(const Ref&) const = default;
};

// The earliest of the times at which a decision would come out differently.
class RequeueAt {
 public:
  explicit RequeueAt(Time now) : now_(now) {}

  // Whether `deadline` has come. If not, the object is reconciled again by then.
  bool reached(Time deadline) {
    if (now_ >= deadline) return true;
    if (!next_ || deadline < *next_) next_ = deadline;
    return false;
  }

  // Whether all of `limit` has passed. `start` was rounded down, hence the extra second.
  bool elapsed(Time start, Seconds limit) { return reached(start + limit + Seconds(1)); }

  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] std::optional<Time> next() const { return next_; }

 private:
  Time now_;
  std::optional<Time> next_;
};

}  // namespace taskworker
