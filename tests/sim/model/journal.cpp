#include "tests/sim/model/journal.hpp"

#include "controller/telemetry/log.hpp"

namespace taskworker {
namespace {

sim::Journal* listening_journal = nullptr;
std::string_view logging_replica;

}  // namespace

// Linked in place of the controller's own.
void log(Level /*level*/, std::string_view message) {
  if (listening_journal) listening_journal->note(logging_replica, "log: {}", message);
}

void sim::Journal::capture_log(std::string_view who, const Action& action) {
  listening_journal = this;
  logging_replica = who;
  const kube::Handle until_return([] { listening_journal = nullptr; });
  action();
}

void sim::Journal::write(std::string_view who, const std::string& text) {
  const auto elapsed = clock_.now().time_since_epoch().count();
  trace_ += fmt::format("{:4}.{:03} {:10} {}\n", elapsed / 1000, elapsed % 1000, who, text);
}

}  // namespace taskworker
