#pragma once

#include <cstdint>
#include <string>

#include "runner/files.hpp"

namespace runner {

struct Digest {
  std::uint64_t size = 0;
  std::string sha256;
};

// Syncs and hashes the worker's output, in constant memory. Throws Failure unless it is a plain
// file with something in it, on a volume that had room for it.
Digest seal(const fs::path& output);

}  // namespace runner
