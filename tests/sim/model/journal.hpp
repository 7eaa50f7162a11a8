#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "tests/sim/model/clock.hpp"

namespace taskworker::sim {

// How often each kind of thing happened. The keys are string literals.
using Tally = std::map<std::string_view, std::int64_t>;

// What happened in one history: always as a tally, and on request as a trace.
class Journal {
 public:
  Journal(const Clock& clock, bool tracing) : clock_(clock), tracing_(tracing) {}

  template <class... Args>
  void note(std::string_view who, fmt::format_string<const Args&...> format, const Args&... args) {
    if (tracing_) write(who, fmt::vformat(format, fmt::make_format_args(args...)));
  }

  void count(std::string_view kind) { ++tally_[kind]; }

  // Sends the controller's log to the trace while `action` runs, under the name `who`.
  void capture_log(std::string_view who, const Action& action);

  [[nodiscard]] bool tracing() const { return tracing_; }
  [[nodiscard]] const std::string& trace() const { return trace_; }
  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  void write(std::string_view who, const std::string& text);

  const Clock& clock_;
  bool tracing_;
  std::string trace_;
  Tally tally_;
};

}  // namespace taskworker::sim
