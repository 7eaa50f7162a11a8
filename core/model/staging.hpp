#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/model/basics.hpp"

namespace taskworker {

// A file that taskworker-run has synced, hashed and committed.
struct StagedResult {
  std::string path;  // From the root of the staging volume.
  std::int64_t size = 0;
  std::string sha256;

  bool operator==(const StagedResult&) const = default;
};

// What taskworker-run says as it exits. Both parts are empty if it said nothing.
struct RunnerReport {
  Rare<StagedResult> result;
  std::string error;  // One word.

  bool operator==(const RunnerReport&) const = default;
};

// The coordinator's word on what became of a task's result.
struct Receipt {
  enum class State { Received, TaskClosed, Abandoned };

  State state = State::Received;
  std::optional<bool> accepted;
};

// Whether the runner has this word for a failure.
bool is_staging_error(std::string_view word);

// Why a report has no result, and what to do about it.
Explanation explain_unstaged(const RunnerReport& report, const std::string& pod_name);

}  // namespace taskworker
