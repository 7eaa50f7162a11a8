#include "api/status.hpp"

#include <nlohmann/json.hpp>

#include "api/assignment.hpp"
#include "api/limits.hpp"
#include "api/node_report.hpp"
#include "api/staging.hpp"
#include "core/model/names.hpp"
#include "core/rv1/resource_set.hpp"

namespace taskworker::api {
namespace {

Json encode_condition(const Condition& condition) {
  // Clients that know metav1.Condition expect all five keys.
  Json object{{"type", name_of(condition.type)},
              {"status", name_of(condition.status)},
              {"reason", ""},
              {"message", ""}};
  put_explanation(object, condition.why);
  put_time(object, "lastTransitionTime", condition.since);
  return object;
}

std::optional<Condition> decode_condition(const Json& object) {
  const auto type = as_enum<Condition::Type>(member(object, "type"));
  const auto status = as_enum<Condition::Status>(member(object, "status"));
  if (!type || !status) return std::nullopt;
  return Condition{.type = *type,
                   .status = *status,
                   .why = as_explanation(object, kMaxMessage),
                   .since = as_time(member(object, "lastTransitionTime")).value_or(Time{})};
}

Json encode_allocation(const Allocation& allocation) {
  const Grant& grant = allocation.grant;
  rv1::ResourceSet resources;
  if (!grant.node.empty()) {
    resources.add_node(
        {.rank = grant.rank, .host = grant.node, .cores = grant.cores, .gpus = grant.gpus});
  }
  for (const Grant& peer : allocation.peers) {
    resources.add_node(
        {.rank = peer.rank, .host = peer.node, .cores = peer.cores, .gpus = peer.gpus});
  }
  resources.set_times(static_cast<double>(allocation.granted_at.time_since_epoch().count()), 0);

  Json object{{"R", resources.to_json()}};
  put_grant(object, grant);
  put_time(object, "grantedAt", allocation.granted_at);
  for (const Grant& peer : allocation.peers) put_grant(object["peers"].emplace_back(), peer);
  return object;
}

Allocation decode_allocation(const Json& object) {
  Allocation allocation{as_grant(object), as_time(member(object, "grantedAt")).value_or(Time{})};
  for (const Json& peer : elements(member(object, "peers"))) {
    allocation.peers.push_back(as_grant(peer));
  }
  return allocation;
}

Json encode_stop(const Stop& stop) {
  Json object{{"reason", name_of(stop.reason)}};
  put_text(object, "message", stop.message, kMaxMessage);
  put_time(object, "at", stop.at);
  return object;
}

// A cause or a kind from a later version reads as a stand-in: that it is there matters more.
Stop decode_stop(const Json& object) {
  return {.reason = as_enum<Reason>(member(object, "reason")).value_or(Reason::Disrupted),
          .message = as_text(member(object, "message")),
          .at = as_time(member(object, "at")).value_or(Time{})};
}

Json encode_evidence(const Evidence& evidence) {
  Json object{{"kind", name_of(evidence.kind)}};
  put_text(object, "detail", evidence.detail, kMaxMessage);
  put_text(object, "attestation", evidence.attestation, kMaxName);
  put_time(object, "at", evidence.at);
  return object;
}

Evidence decode_evidence(const Json& object) {
  using Kind = Evidence::Kind;
  return {.kind = as_enum<Kind>(member(object, "kind")).value_or(Kind::KubeletReport),
          .detail = as_text(member(object, "detail")),
          .attestation = as_text(member(object, "attestation")),
          .at = as_time(member(object, "at")).value_or(Time{})};
}

Json encode_attempt(const Attempt& attempt) {
  Json object{{"number", attempt.number}, {"podUID", ""}};
  if (attempt.member != 0) object["member"] = attempt.member;
  put_text(object, "podName", attempt.pod_name, kMaxName);
  put_text(object, "podUID", attempt.pod_uid.str(), kMaxId);
  put_grant(object, attempt.grant);
  put_machine(object, attempt.machine);
  if (attempt.node_replaced) object["nodeReplaced"] = true;
  put_time(object, "grantedAt", attempt.granted_at);
  put_time(object, "startedAt", attempt.started_at);
  put_time(object, "finishedAt", attempt.finished_at);
  if (attempt.exit) {
    object["exitCode"] = attempt.exit->code;
    if (attempt.exit->signal != 0) object["signal"] = attempt.exit->signal;
    put_text(object, "exitReason", attempt.exit->reason, kMaxReason);
  }
  if (attempt.report.result) object["result"] = encode_result(*attempt.report.result);
  put_text(object, "stagingError", attempt.report.error, kMaxReason);
  put_text(object, "fenceReason", attempt.fence_reason, kMaxReason);
  put_time(object, "fencedAt", attempt.fenced_at);
  put_time(object, "freedAt", attempt.freed_at);
  put_texts(object, "gpuUUIDs", attempt.gpu_uuids, kMaxId);
  put_use(object, attempt.use);
  if (attempt.stop) object["stop"] = encode_stop(*attempt.stop);
  if (attempt.failure) put_explanation(object["failure"] = Json::object(), *attempt.failure);
  if (attempt.evidence) object["evidence"] = encode_evidence(*attempt.evidence);
  return object;
}

Attempt decode_attempt(const Json& object) {
  Attempt attempt{.number = as_int(member(object, "number")),
                  .member = as_int(member(object, "member")),
                  .pod_name = as_text(member(object, "podName")),
                  .pod_uid = Uid(as_text(member(object, "podUID"))),
                  .grant = as_grant(object),
                  .machine = as_machine(object),
                  .node_replaced = is_true(member(object, "nodeReplaced")),
                  .granted_at = as_time(member(object, "grantedAt")).value_or(Time{}),
                  .started_at = as_time(member(object, "startedAt")),
                  .finished_at = as_time(member(object, "finishedAt"))};
  if (const Json& code = member(object, "exitCode"); code.is_number()) {
    attempt.exit = Exit{.code = as_int(code),
                        .signal = as_int(member(object, "signal")),
                        .reason = as_text(member(object, "exitReason"))};
  }
  attempt.report = {as_result(member(object, "result")), as_text(member(object, "stagingError"))};
  attempt.fence_reason = as_text(member(object, "fenceReason"));
  attempt.fenced_at = as_time(member(object, "fencedAt"));
  attempt.freed_at = as_time(member(object, "freedAt"));
  attempt.gpu_uuids = as_texts(member(object, "gpuUUIDs"));
  attempt.use = as_use(object);
  if (const Json& stop = member(object, "stop"); stop.is_object()) attempt.stop = decode_stop(stop);
  if (const Json& failure = member(object, "failure"); failure.is_object()) {
    attempt.failure = as_explanation(failure, kMaxMessage);
  }
  if (const Json& evidence = member(object, "evidence"); evidence.is_object()) {
    attempt.evidence = decode_evidence(evidence);
  }
  return attempt;
}

Json encode_preemption(const Preemption& preemption) {
  Json object{{"count", preemption.count}};
  put_text(object, "namespace", preemption.by.ns, kMaxNamespace);
  put_text(object, "name", preemption.by.name, kMaxName);
  put_text(object, "uid", preemption.by.uid.str(), kMaxId);
  put_texts(object, "nodes", preemption.nodes, kMaxName);
  put_time(object, "at", preemption.at);
  return object;
}

Preemption decode_preemption(const Json& object) {
  return {.by = {as_text(member(object, "namespace")), as_text(member(object, "name")),
                 Uid(as_text(member(object, "uid")))},
          .nodes = as_texts(member(object, "nodes")),
          .at = as_time(member(object, "at")).value_or(Time{}),
          .count = as_int(member(object, "count"))};
}

}  // namespace

Json encode_status(const TaskStatus& status) {
  Json object{{"phase", name_of(status.phase)},
              {"requestedGPUs", status.requested_gpus},
              {"gpuSeconds", status.gpu_seconds}};
  put_explanation(object, status.why);
  put_text(object, "blockedBy", status.blocked_by, kMaxReference);
  if (status.failed_member) object["failedMember"] = *status.failed_member;
  put_text(object, "specHash", status.spec_hash, kMaxHash);
  for (const Condition& condition : status.conditions) {
    object["conditions"].push_back(encode_condition(condition));
  }
  if (status.allocation) object["allocation"] = encode_allocation(*status.allocation);
  if (status.reservation) {
    put_grant(object["reservation"], status.reservation->grant);
    put_time(object["reservation"], "expiresAt", status.reservation->expires_at);
  }
  put_time(object, "reservationEndedAt", status.reservation_ended_at);
  for (const Attempt& attempt : status.attempts) {
    object["attempts"].push_back(encode_attempt(attempt));
  }
  if (status.preemption) object["preemption"] = encode_preemption(*status.preemption);
  put_texts(object, "preempted", status.preempted, kMaxReference);
  if (status.result) object["result"] = encode_result(*status.result);
  put_time(object, "finishedAt", status.finished_at);
  put_time(object, "receiptAt", status.receipt_at);
  return object;
}

TaskStatus decode_status(const Json& object) {
  TaskStatus status{.phase = as_enum<Phase>(member(object, "phase")).value_or(Phase::Queued),
                    .why = as_explanation(object, kMaxMessage),
                    .blocked_by = as_text(member(object, "blockedBy")),
                    .spec_hash = as_text(member(object, "specHash")),
                    .requested_gpus = as_int(member(object, "requestedGPUs")),
                    .reservation_ended_at = as_time(member(object, "reservationEndedAt")),
                    .result = as_result(member(object, "result")),
                    .gpu_seconds = as_integer(member(object, "gpuSeconds")),
                    .finished_at = as_time(member(object, "finishedAt")),
                    .receipt_at = as_time(member(object, "receiptAt"))};
  if (const Json& failed = member(object, "failedMember"); failed.is_number()) {
    status.failed_member = as_int(failed);
  }
  const std::span<const Json> conditions = elements(member(object, "conditions"));
  status.conditions.reserve(conditions.size());
  for (const Json& entry : conditions) {
    if (auto condition = decode_condition(entry))
      status.conditions.push_back(*std::move(condition));
  }
  if (const Json& allocation = member(object, "allocation"); allocation.is_object()) {
    status.allocation = decode_allocation(allocation);
  }
  if (const Json& reservation = member(object, "reservation"); reservation.is_object()) {
    status.reservation = {as_grant(reservation), as_time(member(reservation, "expiresAt"))};
  }
  for (const Json& entry : elements(member(object, "attempts"))) {
    status.attempts.push_back(decode_attempt(entry));
  }
  if (const Json& preemption = member(object, "preemption"); preemption.is_object()) {
    status.preemption = decode_preemption(preemption);
  }
  status.preempted = as_texts(member(object, "preempted"));
  return status;
}

}  // namespace taskworker::api
