#include "runner/result.hpp"

#include <fcntl.h>
// OpenSSL's newer interface loads providers, which would add megabytes to a static program.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <array>
#include <vector>

#include "runner/failure.hpp"

namespace runner {
namespace {

void check_kind(const fs::path& output) {
  const fs::file_status status = fs::symlink_status(output);
  if (!fs::exists(status) || (fs::is_regular_file(status) && fs::file_size(output) == 0)) {
    throw Failure("NoOutput", "the command wrote nothing to $TASKWORKER_OUTPUT");
  }
  // Through a second hard link, the bytes could change after they were hashed.
  if (!fs::is_regular_file(status) || fs::hard_link_count(output) != 1) {
    throw Failure("InvalidOutput", "$TASKWORKER_OUTPUT must be a plain file, not a link or folder");
  }
}

}  // namespace

Digest seal(const fs::path& output) {
  // A program that ignores a failed write exits with 0 and leaves half a file.
  if (is_full(output.parent_path())) {
    throw Failure("VolumeFull", "the volume is full, so the output may have been cut short");
  }
  check_kind(output);
  const File file(output, O_RDONLY | O_NONBLOCK);
  file.share();
  file.sync();

  Digest digest;
  SHA256_CTX context;
  SHA256_Init(&context);
  std::vector<char> buffer(1 << 20);
  while (const std::size_t size = file.read(buffer.data(), buffer.size())) {
    SHA256_Update(&context, buffer.data(), size);
    // Cached pages count against the container's memory.
    posix_fadvise(file.descriptor(), static_cast<off_t>(digest.size), static_cast<off_t>(size),
                  POSIX_FADV_DONTNEED);
    digest.size += size;
  }
  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
  SHA256_Final(bytes.data(), &context);
  for (const unsigned char byte : bytes) {
    digest.sha256 += "0123456789abcdef"[byte >> 4U];
    digest.sha256 += "0123456789abcdef"[byte & 15U];
  }
  return digest;
}

}  // namespace runner
