#pragma once

#include <string>

#include "runner/files.hpp"

namespace runner {

// The folder that passes from one attempt of a task to the next. It has the attempt's number in its
// path, so passing it on copies nothing, and takes it from a worker that was wrongly attested dead.
class Checkpoint {
 public:
  // Takes it over from the newest earlier attempt, without the drafts, or makes an empty one. The
  // members of a gang may all do so at once. `task_folder` is relative to the volume.
  Checkpoint(fs::path volume, const fs::path& task_folder, const std::string& uid,
             const std::string& attempt);

  [[nodiscard]] fs::path path() const { return volume_ / folder_; }

  // Makes what is committed durable. A failure is only logged, since the result may yet be staged.
  void sync() const { sync_and_watch(-1); }

  // Syncs after each commit. Returns only if it cannot watch for them.
  void keep_synced() const;

 private:
  void sync_and_watch(int inotify) const;

  fs::path volume_;
  fs::path folder_;  // Relative to the volume.
};

}  // namespace runner
