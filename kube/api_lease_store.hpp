#pragma once

#include <string>

#include "kube/client.hpp"
#include "kube/lease.hpp"

namespace kube {

// A coordination.k8s.io/v1 Lease, whose `leaseTransitions` is the term. Needs the verbs get, list,
// watch, create and patch. `client` must outlive the store and its handles.
class ApiLeaseStore final : public LeaseStore {
 public:
  ApiLeaseStore(Client& client, std::string ns, std::string name);

  Handle watch(Feed<Lease> feed) override;
  Handle read(Reply<Lease> reply) override;
  Handle write(const Lease& lease, Reply<Lease> reply) override;

 private:
  [[nodiscard]] Path leases() const;

  Client& client_;
  Path path_;
};

}  // namespace kube
