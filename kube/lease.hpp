#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "kube/feed.hpp"
#include "kube/loop.hpp"

namespace kube {

struct Lease {
  Version version = 0;
  std::string holder;  // Empty once released.
  std::int64_t term = 0;
  std::chrono::seconds duration{};
  WallTime acquired_at;
  WallTime renewed_at;
};

// Where one Lease is kept. Destroying a returned handle drops the reply, not the request.
class LeaseStore {
 public:
  virtual ~LeaseStore() = default;

  virtual Handle watch(Feed<Lease> feed) = 0;

  // A linearizable read.
  virtual Handle read(Reply<Lease> reply) = 0;

  // Creates the Lease if `lease.version` is 0, and otherwise replaces exactly that version.
  virtual Handle write(const Lease& lease, Reply<Lease> reply) = 0;
};

}  // namespace kube
