#include "runner/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runner/failure.hpp"

namespace runner {
namespace {

template <class Result>
Result checked(Result result, const char* action, const fs::path& path) {
  if (result >= 0) return result;
  throw std::system_error(errno, std::generic_category(), action + (" " + path.string()));
}

unsigned mode_of(const fs::path& folder) {
  return static_cast<unsigned>(fs::status(folder).permissions() & ~fs::perms::sticky_bit);
}

void sync_folder(const fs::path& folder) { File(folder / ".", O_RDONLY | O_DIRECTORY).sync(); }

}  // namespace

File::File(fs::path path, int flags, unsigned mode)
    : path_(std::move(path)),
      descriptor_(
          checked(open(path_.c_str(), flags | O_NOFOLLOW | O_CLOEXEC, mode), "open", path_)) {}

File::~File() { close(descriptor_); }

std::size_t File::read(char* buffer, std::size_t size) const {
  return static_cast<std::size_t>(checked(::read(descriptor_, buffer, size), "read", path_));
}

void File::write(std::string_view text) const {
  while (!text.empty()) {
    text.remove_prefix(static_cast<std::size_t>(
        checked(::write(descriptor_, text.data(), text.size()), "write", path_)));
  }
}

void File::sync() const { checked(fsync(descriptor_), "sync", path_); }

void File::share() const {
  struct stat status{};
  checked(fstat(descriptor_, &status), "inspect", path_);
  const bool folder = S_ISDIR(status.st_mode);
  if (!folder && status.st_nlink > 1) return;  // Its other name may be in a private place.
  const unsigned wanted = mode_of(path_.parent_path()) & (folder ? 07777U : 0644U);
  // Some file systems have fixed modes, and refuse.
  if ((status.st_mode & wanted) != wanted) fchmod(descriptor_, status.st_mode | wanted);
}

bool make_folder(const fs::path& path) {
  // Not by chmod afterwards: another user's task could come in between, and Linux would drop an
  // inherited set-group-ID bit.
  const unsigned mode = mode_of(path.parent_path());
  const mode_t usual = umask(0);
  const int result = mkdir(path.c_str(), mode);
  umask(usual);
  if (result < 0 && errno == EEXIST) return false;
  checked(result, "create", path);
  sync_folder(path.parent_path());
  return true;
}

void require_file_system(const fs::path& folder) {
  if (make_folder(folder))
    throw Failure("VolumeUnsupported", "the volume let one folder be made twice");
  const fs::path probe = folder / "probe";
  File(probe, O_WRONLY | O_CREAT, 0600).sync();
  std::error_code error;
  fs::rename(probe, folder / "probed", error);
  fs::remove(error ? probe : folder / "probed");
  if (!error) return;
  for (const int refusal : {ENOSYS, EOPNOTSUPP, EXDEV, EPERM}) {
    if (error.value() == refusal)
      throw Failure("VolumeUnsupported", "the volume cannot rename a file");
  }
  throw std::system_error(error, "rename " + probe.string());
}

fs::path enter(const fs::path& root, const fs::path& relative) {
  fs::path path = root;
  for (const fs::path& part : relative) {
    path /= part;
    if (!present(path)) make_folder(path);
    if (!fs::is_directory(fs::symlink_status(path))) {
      throw Failure("NotAFolder", path.string() + " must be a folder, and not a link to one");
    }
  }
  return path;
}

void write_atomically(const fs::path& path, std::string_view text) {
  const fs::path draft = path.string() + ".draft";
  fs::remove_all(draft);
  {
    const File file(draft, O_WRONLY | O_CREAT | O_EXCL, 0666);
    file.write(text);
    file.share();
    file.sync();
  }
  fs::rename(draft, path);
  sync_folder(path.parent_path());
}

void sync_tree(const fs::path& path) {
  const fs::file_status status = fs::symlink_status(path);
  if (!fs::is_directory(status) && !fs::is_regular_file(status)) return;
  const File file(path, O_RDONLY);
  file.share();
  if (fs::is_directory(status)) {
    for (const auto& entry : fs::directory_iterator(path)) sync_tree(entry.path());
  }
  file.sync();
}

bool is_full(const fs::path& folder) {
  constexpr std::uintmax_t kEnough = 1 << 20;
  const fs::space_info space = fs::space(folder);
  return space.capacity != 0 && space.available < std::min(kEnough, space.capacity / 100);
}

bool present(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

bool leads_to_folder(const fs::path& root, const fs::path& relative) {
  fs::path path = root;
  std::error_code ignored;
  for (const fs::path& part : relative) {
    path /= part;
    if (!fs::is_directory(fs::symlink_status(path, ignored))) return false;
  }
  return true;
}

}  // namespace runner
