#include "controller/apiserver/api_object.hpp"

#include <fmt/core.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "api/json.hpp"
#include "api/limits.hpp"
#include "api/text.hpp"

namespace taskworker {
namespace {

// Without it, an outdated CRD would silently drop part of what we record.
const kube::Query::value_type kStrictValidation{"fieldValidation", "Strict"};
// Our patches name only built-in fields, and the search for others costs the server a second parse.
const kube::Query::value_type kNoValidation{"fieldValidation", "Ignore"};

// The API server's own words for a missing object.
std::string not_found_message(const kube::Path& path) {
  const std::size_t slash = path.api_version.find('/');
  const std::string group =
      slash == std::string::npos ? "" : "." + path.api_version.substr(0, slash);
  return fmt::format("{}{} \"{}\" not found", path.resource, group, path.name);
}

// Safe to act on, and to quote in a status.
kube::Error inconclusive(kube::Error error) {
  error.message = api::clip(error.message, api::kMaxQuote);
  if (error.not_found()) return {503, "ServiceUnavailable", std::move(error.message)};
  return error;
}

}  // namespace

ApiObject::ApiObject(kube::Client& client, kube::Path path, Uid uid)
    : client_(&client), path_(std::move(path)), uid_(std::move(uid)) {}

ApiObject ApiObject::tersely() const {
  ApiObject copy = *this;
  copy.terse_ = true;
  return copy;
}

kube::Handle ApiObject::read(Reply reply) const {
  return client_->get(
      path_, [self = *this, reply = std::move(reply)](kube::Result<kube::Json> result) {
        if (!result.ok()) return reply(self.verified(result.error()));
        const Uid found = api::ref_of(result.value()).uid;
        if (found == Uid())
          return reply(kube::Error{502, "BadGateway", "the answer is not an object"});
        if (self.uid_ != Uid() && found != self.uid_) {
          return reply(kube::Error{404, "NotFound", not_found_message(self.path_)});
        }
        reply(std::move(result));
      });
}

kube::Handle ApiObject::replace(const kube::Json& object, Reply reply) const {
  return write({"PUT", path_, {kStrictValidation}, kube::serialize(object)}, std::move(reply));
}

kube::Handle ApiObject::replace_status(const kube::Json& object, Reply reply) const {
  kube::Path status = path_;
  status.subresource = "status";
  return write({"PUT", status, {kStrictValidation}, kube::serialize(object)}, std::move(reply));
}

kube::Handle ApiObject::merge_patch(const kube::Json& patch, Reply reply) const {
  return write(
      {"PATCH", path_, {kNoValidation}, kube::serialize(patch), "application/merge-patch+json"},
      std::move(reply));
}

kube::Handle ApiObject::strategic_patch(const kube::Json& patch, Reply reply) const {
  return write({"PATCH",
                path_,
                {kNoValidation},
                kube::serialize(patch),
                "application/strategic-merge-patch+json"},
               std::move(reply));
}

kube::Handle ApiObject::remove(const kube::Json& options, Reply reply) const {
  return write([&](Reply got) { return client_->remove(path_, options, std::move(got)); },
               std::move(reply));
}

kube::Handle ApiObject::write(kube::Request request, Reply reply) const {
  request.metadata_only = terse_;
  return write([&](Reply got) { return client_->send(std::move(request), std::move(got)); },
               std::move(reply));
}

kube::Handle ApiObject::write(const std::function<kube::Handle(Reply)>& send, Reply reply) const {
  struct Steps {
    kube::Handle write;
    kube::Handle read;
  };
  auto steps = std::make_shared<Steps>();
  steps->write = send([self = *this, reply = std::move(reply),
                       &read = steps->read](kube::Result<kube::Json> result) {
    if (result.ok()) return reply(std::move(result));
    // A wrong UID shows as a conflict or an invalid field, in words that vary with the verb and the
    // server's version, and a write into a deleted namespace as that namespace's 404. A read tells.
    const kube::Error error = self.verified(result.error());
    const bool may_be_gone = result.error().not_found() || error.conflict() || error.code == 422;
    if (error.not_found() || !may_be_gone) return reply(error);
    read = self.read([reply, error](const kube::Result<kube::Json>& now) {
      // If the read fails too, an invalid UID must not pass for an invalid request.
      reply(now.ok() ? error : now.error());
    });
  });
  return kube::Handle([steps] { *steps = {}; });
}

kube::Error ApiObject::verified(kube::Error error) const {
  const bool gone = error.reason == "NotFound" && error.message == not_found_message(path_);
  return gone ? error : inconclusive(std::move(error));
}

kube::Handle create_object(kube::Client& client, const kube::Path& collection,
                           const kube::Json& object, ApiObject::Reply reply, kube::Query query) {
  query.push_back(kStrictValidation);
  auto answered = [reply = std::move(reply)](kube::Result<kube::Json> result) {
    if (!result.ok()) return reply(inconclusive(result.error()));
    reply(std::move(result));
  };
  return client.create(collection, object, std::move(answered), query);
}

}  // namespace taskworker
