#include "api/fence.hpp"

#include <nlohmann/json.hpp>

#include "api/assignment.hpp"
#include "api/limits.hpp"
#include "api/names.hpp"
#include "core/model/names.hpp"

namespace taskworker::api {
namespace {

Json cluster_object(const char* kind, const std::string& name, Json metadata) {
  put_text(metadata, "name", name, kMaxName);
  return {{"apiVersion", kApiVersion}, {"kind", kind}, {"metadata", std::move(metadata)}};
}

}  // namespace

Json encode_tombstone(const Tombstone& tombstone) {
  Json object = cluster_object("Tombstone", tombstone.pod.uid.str(),
                               conditional_metadata(Uid(), tombstone.version));
  Json& spec = object["spec"];
  put_text(spec["pod"], "namespace", tombstone.pod.ns, kMaxNamespace);
  put_text(spec["pod"], "name", tombstone.pod.name, kMaxName);
  put_text(spec["pod"], "uid", tombstone.pod.uid.str(), kMaxId);
  spec["assignment"] = encode_assignment(tombstone.assignment);
  if (tombstone.last_boot) put_machine(spec["lastBoot"] = Json::object(), *tombstone.last_boot);
  return object;
}

Tombstone decode_tombstone(const Json& object) {
  const Json& spec = member(object, "spec");
  Tombstone tombstone{.version = version_of(object),
                      .pod = {.ns = as_text(member(spec, "pod", "namespace")),
                              .name = as_text(member(spec, "pod", "name")),
                              .uid = Uid(as_text(member(spec, "pod", "uid")))}};
  tombstone.assignment = decode_assignment(member(spec, "assignment"), tombstone.pod.ns);
  if (const Json& boot = member(spec, "lastBoot"); boot.is_object()) {
    tombstone.last_boot = as_machine(boot);
  }
  return tombstone;
}

Json encode_attestation(const Attestation& attestation) {
  Json object = cluster_object("Attestation", attestation.name, Json::object());
  put_text(object["spec"], "attemptUID", attestation.attempt.str(), kMaxId);
  put_text(object["spec"], "reason", attestation.reason, kMaxQuote);
  return object;
}

Attestation decode_attestation(const Json& object) {
  using State = Attestation::State;
  const Json& status = member(object, "status");
  return {.name = as_text(member(object, "metadata", "name")),
          .uid = Uid(as_text(member(object, "metadata", "uid"))),
          .version = version_of(object),
          .attempt = Uid(as_text(member(object, "spec", "attemptUID"))),
          .reason = as_text(member(object, "spec", "reason")),
          .status = {.state = as_enum<State>(member(status, "state"))  //
                                  .value_or(State::Pending),
                     .why = as_explanation(status, kMaxMessage),
                     .task = as_text(member(status, "task")),
                     .node = as_text(member(status, "node"))}};
}

Json status_update(const Attestation& attestation, const Attestation::Status& status) {
  Json object = cluster_object("Attestation", attestation.name,
                               conditional_metadata(attestation.uid, attestation.version));
  Json& written = object["status"];
  written["state"] = name_of(status.state);
  put_explanation(written, status.why);
  put_text(written, "task", status.task, kMaxReference);
  put_text(written, "node", status.node, kMaxName);
  return object;
}

}  // namespace taskworker::api
