// Sizes that the codecs keep to. Those of text count characters, and match the schemas in crds/.
#pragma once

#include <cstddef>
#include <cstdint>

namespace taskworker::api {

inline constexpr std::size_t kMaxName = 253;
inline constexpr std::size_t kMaxNamespace = 63;
inline constexpr std::size_t kMaxReference = kMaxNamespace + 1 + kMaxName;
inline constexpr std::size_t kMaxId = 128;  // A UID, a system UUID or a boot ID.
inline constexpr std::size_t kMaxIdSet = 65536;
inline constexpr std::size_t kMaxGpusOnNode = 4096;
inline constexpr std::size_t kMaxOtherResources = 32;  // Kinds of them, in one pod.
inline constexpr int kMaxNodes = 64;                   // Of one task.
inline constexpr int kMaxPriority = 1'000'000'000;
inline constexpr std::size_t kMaxPath = 512;
inline constexpr std::size_t kMaxHash = 64;
inline constexpr std::size_t kMaxReason = 256;
inline constexpr std::size_t kMaxMessage = 4096;

// Of a message from elsewhere, which leaves room to quote it in one of ours.
inline constexpr std::size_t kMaxQuote = 1024;

// Amounts saturate here, at 256 TiB, so that those of 30,000 pods add up safely.
inline constexpr std::int64_t kMaxAmount = std::int64_t{1} << 48;

inline constexpr std::size_t kMaxTemplateBytes = 256 << 10;
inline constexpr int kMaxDepth = 64;  // Of objects and lists within one another.

}  // namespace taskworker::api
