#pragma once

#include <functional>

#include "core/model/basics.hpp"
#include "kube/client.hpp"

namespace taskworker {

// Requests for one object, whose errors have code 404 exactly when that object is known to be gone.
// Much rests on "not found", and a bare 404 may as well come from a proxy or a missing CRD.
// Handles may outlive it.
class ApiObject {
 public:
  using Reply = kube::Reply<kube::Json>;

  // With a `uid`, another object of that name is not this one. Writes must carry that UID.
  ApiObject(kube::Client& client, kube::Path path, Uid uid = {});

  // The same object, with writes whose replies hold only its metadata.
  [[nodiscard]] ApiObject tersely() const;

  kube::Handle read(Reply reply) const;
  kube::Handle replace(const kube::Json& object, Reply reply) const;
  kube::Handle replace_status(const kube::Json& object, Reply reply) const;
  kube::Handle merge_patch(const kube::Json& patch, Reply reply) const;
  kube::Handle strategic_patch(const kube::Json& patch, Reply reply) const;
  kube::Handle remove(const kube::Json& options, Reply reply) const;

 private:
  kube::Handle write(kube::Request request, Reply reply) const;
  kube::Handle write(const std::function<kube::Handle(Reply)>& send, Reply reply) const;
  [[nodiscard]] kube::Error verified(kube::Error error) const;

  kube::Client* client_;
  kube::Path path_;
  Uid uid_;
  bool terse_ = false;
};

// A POST to `collection`, which never fails with 404. The server refuses unknown fields.
kube::Handle create_object(kube::Client& client, const kube::Path& collection,
                           const kube::Json& object, ApiObject::Reply reply,
                           kube::Query query = {});

}  // namespace taskworker
