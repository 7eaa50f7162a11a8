#include "core/model/staging.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace taskworker {
namespace {

// The worker can write the report too, so only these words and sentences reach a status.
constexpr std::array<std::pair<Reason, std::string_view>, 10> kStagingErrors{{
    {Reason::NoOutput,
     "The command exited with 0 but wrote nothing. Make it write the file $TASKWORKER_OUTPUT."},
    {Reason::InvalidOutput,
     "$TASKWORKER_OUTPUT must be a plain file or a folder of them, with no links."},
    {Reason::InvalidState,
     "$TASKWORKER_STATE_OUT holds a special file, or a link that leads out of it."},
    {Reason::Interrupted, "The command was asked to stop, so its output may be partial."},
    {Reason::AlreadyRan,
     "The kubelet started the container again, and the command was not run twice."},
    {Reason::VolumeFull, "The staging volume is full. Remove published results, or enlarge it."},
    {Reason::VolumeNotWritable,
     "The worker may not write to the staging volume. Set securityContext.fsGroup in the "
     "template."},
    {Reason::NotAFolder, "A link or a file is in place of one of the staging volume's folders."},
    {Reason::VolumeUnsupported,
     "The staging volume has no atomic mkdir or rename, as with an object store. Use a file "
     "system."},
    {Reason::VolumeError, "The staging volume failed."},
}};

const auto* find_staging_error(std::string_view word) {
  return std::ranges::find_if(kStagingErrors,
                              [word](const auto& error) { return word == error.first; });
}

}  // namespace

bool is_staging_error(std::string_view word) {
  return find_staging_error(word) != kStagingErrors.end();
}

Explanation explain_unstaged(const RunnerReport& report, const std::string& pod_name) {
  const std::string logs = fmt::format(" See kubectl logs {}.", pod_name);
  if (!is_staging_error(report.error))
    return {Reason::NotStaged, "taskworker-run reported no result." + logs};
  return {report.error, std::string(find_staging_error(report.error)->second) + logs};
}

}  // namespace taskworker
