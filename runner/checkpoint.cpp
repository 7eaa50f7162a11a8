#include "runner/checkpoint.hpp"

#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace runner {
namespace {

// The worker's folder is inside the one that is renamed, so that drafts beside it go along.
constexpr char kOuterSuffix[] = ".checkpoint";
constexpr char kInner[] = "files";

// The worker and a gang's other members rename and remove things meanwhile.
void allow_vanishing(const auto& action) {
  try {
    action();
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory && error.code().value() != ESTALE)
      throw;
  }
}

bool is_folder(const fs::path& path) { return fs::is_directory(fs::symlink_status(path)); }

std::vector<fs::path> entries_of(const fs::path& path) {
  std::vector<fs::path> entries;
  allow_vanishing([&] {
    if (is_folder(path)) entries.assign(fs::directory_iterator(path), {});
  });
  return entries;
}

// Python's tempfile and mktemp start their names with "tmp".
bool is_draft(const fs::path& path, const fs::path& checkpoint) {
  const std::string name = path.filename().string();
  return name.ends_with(".tmp") || (name.starts_with("tmp") && path.parent_path() == checkpoint);
}

// Unlike remove_all, it goes on if another member is removing the same.
void remove_tree(const fs::path& path) {
  std::error_code ignored;
  if (is_folder(path)) fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, ignored);
  for (const fs::path& entry : entries_of(path)) remove_tree(entry);
  allow_vanishing([&] { fs::remove(path); });
}

void remove_drafts(const fs::path& folder, const fs::path& checkpoint) {
  for (const fs::path& entry : entries_of(folder)) {
    if (is_draft(entry, checkpoint)) {
      remove_tree(entry);
    } else {
      remove_drafts(entry, checkpoint);
    }
  }
}

// The outer folder of the newest attempt up to `attempt`, or an empty path.
fs::path newest_outer(const fs::path& task_folder, const std::string& uid, std::uint64_t attempt) {
  fs::path newest;
  std::uint64_t highest = 0;
  for (const fs::path& entry : entries_of(task_folder)) {
    const std::string name = entry.filename().string();
    if (!name.starts_with(uid + "-")) continue;
    char* rest = nullptr;
    const std::uint64_t number = std::strtoull(name.c_str() + uid.size() + 1, &rest, 10);
    if (std::string_view(rest) != kOuterSuffix || number <= highest || number > attempt) continue;
    newest = entry;
    highest = number;
  }
  return newest;
}

// The drafts go under the old name, where a slow member cannot reach those of a faster one.
void take_over(const fs::path& earlier, const fs::path& own) {
  if (!is_folder(earlier)) return remove_tree(earlier);
  for (const fs::path& entry : entries_of(earlier)) {
    if (entry.filename() == kInner && is_folder(entry)) {
      remove_drafts(entry, entry);
    } else {
      remove_tree(entry);
    }
  }
  allow_vanishing([&] {
    fs::rename(earlier, own);
    File(own.parent_path(), O_RDONLY | O_DIRECTORY).sync();
  });
}

void watch(int inotify, const fs::path& folder) {
  // A new folder must be watched too.
  if (inotify >= 0) inotify_add_watch(inotify, folder.c_str(), IN_MOVED_TO | IN_CREATE);
}

void sync_commits(const fs::path& path, const fs::path& checkpoint, int inotify) {
  allow_vanishing([&] {
    const fs::file_status status = fs::symlink_status(path);
    if (!fs::is_directory(status) && !fs::is_regular_file(status)) return;
    if (fs::is_directory(status)) watch(inotify, path);
    const File file(path, O_RDONLY | O_NONBLOCK);
    file.share();
    for (const fs::path& entry : entries_of(path)) {
      if (!is_draft(entry, checkpoint)) sync_commits(entry, checkpoint, inotify);
    }
    file.sync();
  });
}

}  // namespace

Checkpoint::Checkpoint(fs::path volume, const fs::path& task_folder, const std::string& uid,
                       const std::string& attempt)
    : volume_(std::move(volume)),
      folder_(task_folder / (uid + "-" + attempt + kOuterSuffix) / kInner) {
  const fs::path own = path().parent_path();
  while (!present(own)) {
    const fs::path newest = newest_outer(own.parent_path(), uid, std::stoull(attempt));
    if (newest.empty() || newest == own) break;
    take_over(newest, own);
  }
  enter(volume_, folder_);
}

void Checkpoint::keep_synced() const {
  const int inotify = inotify_init1(IN_CLOEXEC);
  if (inotify < 0) return std::perror("taskworker-run: checkpoints are synced only at the end");
  std::array<char, 1 << 16> events{};
  do {
    sync_and_watch(inotify);
  } while (read(inotify, events.data(), events.size()) > 0);
}

void Checkpoint::sync_and_watch(int inotify) const {
  if (!leads_to_folder(volume_, folder_.parent_path())) return;
  try {
    watch(inotify, path().parent_path());  // The worker may rename a whole folder into its place.
    sync_commits(path(), path(), inotify);
    allow_vanishing([&] { File(path().parent_path(), O_RDONLY | O_DIRECTORY).sync(); });
  } catch (const std::system_error& error) {
    std::fprintf(stderr, "taskworker-run: the checkpoint is not synced: %s\n", error.what());
  }
}

}  // namespace runner
