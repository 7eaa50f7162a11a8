// Durable writes on the staging volume. Errors are std::system_error, with the path.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace runner {

namespace fs = std::filesystem;

// An open file or folder, never reached through a final symbolic link.
class File {
 public:
  File(fs::path path, int flags, unsigned mode = 0);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  std::size_t read(char* buffer, std::size_t size) const;  // 0 at the end.
  void write(std::string_view text) const;
  void sync() const;
  // Opens it to whoever can use its folder, since the coordinator may be another user.
  void share() const;

 private:
  fs::path path_;
  int descriptor_;
};

// Makes a folder as open as its parent, so that the volume's root decides who shares it. Returns
// false if the name was taken.
bool make_folder(const fs::path& path);

// Returns `root / relative`, making what is missing. Throws Failure if any part is a link.
fs::path enter(const fs::path& root, const fs::path& relative);

// After a crash the file is whole or absent.
void write_atomically(const fs::path& path, std::string_view text);

// Syncs a file, or a folder and all below it. Links are not followed.
void sync_tree(const fs::path& path);

// Whether under 1 MiB and under 1% of the volume is left.
bool is_full(const fs::path& folder);

// Whether anything has this name, a dangling link included.
bool present(const fs::path& path);

// Whether `enter` would find nothing to make or refuse.
bool leads_to_folder(const fs::path& root, const fs::path& relative);

// Throws Failure unless `folder`, which has just been made, shows an exclusive mkdir and a rename.
void require_file_system(const fs::path& folder);

}  // namespace runner
