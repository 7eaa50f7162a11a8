#include "runner/result.hpp"

#include <fcntl.h>
// OpenSSL's newer interface loads providers, which would add megabytes to a static program.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <vector>

#include "runner/failure.hpp"

namespace runner {
namespace {

// They bound the memory of the runner, and of whoever reads or removes the result.
constexpr std::size_t kMaxEntries = 50'000;
constexpr std::ptrdiff_t kMaxDepth = 32;

class Sha256 {
 public:
  Sha256() { SHA256_Init(&context_); }
  void add(std::string_view bytes) { SHA256_Update(&context_, bytes.data(), bytes.size()); }

  std::string hex() {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
    SHA256_Final(bytes.data(), &context_);
    std::string text;
    for (const unsigned char byte : bytes) {
      text += "0123456789abcdef"[byte >> 4U];
      text += "0123456789abcdef"[byte & 15U];
    }
    return text;
  }

 private:
  SHA256_CTX context_{};
};

class Sealer {
 public:
  Digest seal(const fs::path& output) {
    if (!fs::is_directory(fs::symlink_status(output))) return seal_file(output, "");
    seal_folder(output, "/");
    return {size_, listing_.hex()};
  }

 private:
  // `name` is the path below the output.
  Digest seal_file(const fs::path& path, const std::string& name) {
    // Through a second hard link, the bytes could change after they were hashed.
    if (!fs::is_regular_file(fs::symlink_status(path)) || fs::hard_link_count(path) > 1) {
      throw Failure("InvalidOutput", "$TASKWORKER_OUTPUT" + name + " is a link or a special file");
    }
    const File file(path, O_RDONLY | O_NONBLOCK);
    file.share();
    file.sync();
    Sha256 hash;
    std::uint64_t total = 0;
    while (const std::size_t size = file.read(buffer_.data(), buffer_.size())) {
      hash.add({buffer_.data(), size});
      // Cached pages count against the container's memory.
      posix_fadvise(file.descriptor(), static_cast<off_t>(total), static_cast<off_t>(size),
                    POSIX_FADV_DONTNEED);
      total += size;
    }
    return {total, hash.hex()};
  }

  void seal_folder(const fs::path& path, const std::string& name) {
    const File folder(path, O_RDONLY | O_DIRECTORY);
    folder.share();
    // With a slash after each folder's name, this order is that of the whole paths.
    std::vector<std::string> entries;
    for (const auto& entry : fs::directory_iterator(path)) {
      if (++entries_ > kMaxEntries || std::ranges::count(name, '/') > kMaxDepth) {
        throw Failure("InvalidOutput", "$TASKWORKER_OUTPUT has over " +
                                           std::to_string(kMaxEntries) + " entries or " +
                                           std::to_string(kMaxDepth) +
                                           " levels; pack them in an archive");
      }
      entries.push_back(entry.path().filename().string() +
                        (fs::is_directory(entry.symlink_status()) ? "/" : ""));
    }
    std::ranges::sort(entries);
    for (const std::string& entry : entries) {
      if (entry.ends_with('/')) {
        seal_folder(path / entry.substr(0, entry.size() - 1), name + entry);
        continue;
      }
      const Digest digest = seal_file(path / entry, name + entry);
      size_ += digest.size;
      for (const std::string& part : {digest.sha256, "  ." + name, entry + '\0'})
        listing_.add(part);
    }
    folder.sync();
  }

  std::vector<char> buffer_ = std::vector<char>(1 << 20);
  Sha256 listing_;
  std::uint64_t size_ = 0;
  std::size_t entries_ = 0;
};

}  // namespace

Digest seal(const fs::path& output) {
  // A program that ignores a failed write exits with 0 and leaves half a file.
  if (is_full(output.parent_path())) {
    throw Failure("VolumeFull", "the volume is full, so the output may have been cut short");
  }
  Digest digest = present(output) ? Sealer().seal(output) : Digest();
  if (digest.size == 0)
    throw Failure("NoOutput", "the command wrote nothing to $TASKWORKER_OUTPUT");
  return digest;
}

}  // namespace runner
