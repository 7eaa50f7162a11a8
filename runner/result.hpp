#pragma once

#include <cstdint>
#include <string>

#include "runner/files.hpp"

namespace runner {

struct Digest {
  std::uint64_t size = 0;
  std::string sha256;
};

// Syncs and hashes the worker's output, in bounded memory. Throws Failure unless it is a plain
// file, or a folder of them, with something in it, on a volume that had room for it. A folder has
// its files' total size, and the hash of the listing that docs/staging.md defines.
Digest seal(const fs::path& output);

}  // namespace runner
