#include "api/node_report.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/limits.hpp"
#include "api/names.hpp"
#include "api/staging.hpp"

namespace taskworker::api {
namespace {

// It rises only when a field changes its meaning.
constexpr int kAgentProtocol = 1;

Json encode_exit(const Container& exit) {
  Json object{{"code", exit.exit_code}};
  put_text(object, "reason", exit.reason, kMaxReason);
  put_time(object, "startedAt", exit.started_at);
  put_time(object, "finishedAt", exit.finished_at);
  if (exit.report.result) object["result"] = encode_result(*exit.report.result);
  put_text(object, "stagingError", exit.report.error, kMaxReason);
  return object;
}

Container decode_exit(const Json& object) {
  return {.state = Container::State::Terminated,
          .reason = as_text(member(object, "reason")),
          .exit_code = as_int(member(object, "code")),
          .started_at = as_time(member(object, "startedAt")),
          .finished_at = as_time(member(object, "finishedAt")),
          .report = {as_result(member(object, "result")), as_text(member(object, "stagingError"))}};
}

}  // namespace

void put_use(Json& object, const std::optional<GpuUse>& use) {
  if (!use) return;
  object["use"] = {{"utilisationPercent", use->utilisation_percent},
                   {"peakMemoryMiB", use->peak_memory_mib}};
}

std::optional<GpuUse> as_use(const Json& object) {
  const Json& use = member(object, "use");
  if (!use.is_object()) return std::nullopt;
  return GpuUse{std::clamp(as_int(member(use, "utilisationPercent")), 0, 100),
                std::max(as_int(member(use, "peakMemoryMiB")), 0)};
}

Json encode_worker_report(const WorkerReport& report) {
  Json object{{"podUID", report.pod.str()}};
  if (report.permitted) object["permitted"] = true;
  put_text(object, "refusal", report.refusal, kMaxQuote);
  put_texts(object, "gpuUUIDs", report.gpus, kMaxId);
  put_text(object, "gpuFault", report.gpu_fault, kMaxQuote);
  if (report.exit) object["exit"] = encode_exit(*report.exit);
  put_use(object, report.use);
  if (report.proven) object["proven"] = true;
  if (report.kubelet_silent) object["kubeletSilent"] = true;
  return object;
}

WorkerReport decode_worker_report(const Json& object) {
  const Json& exit = member(object, "exit");
  return {.pod = Uid(as_text(member(object, "podUID"))),
          .permitted = is_true(member(object, "permitted")),
          .refusal = as_text(member(object, "refusal")),
          .gpus = as_texts(member(object, "gpuUUIDs")),
          .gpu_fault = as_text(member(object, "gpuFault")),
          .exit = exit.is_object() ? std::optional(decode_exit(exit)) : std::nullopt,
          .use = as_use(object),
          .proven = is_true(member(object, "proven")),
          .kubelet_silent = is_true(member(object, "kubeletSilent"))};
}

Json encode_node_report(const NodeReport& report) {
  Json status{{"protocol", kAgentProtocol}, {"agent", report.agent},
              {"bootID", report.boot_id},   {"state", name_of(report.state)},
              {"gpus", Json::array()},      {"workers", Json::array()}};
  for (const ReportedGpu& gpu : report.gpus) {
    Json& entry =
        status["gpus"].emplace_back(Json{{"index", gpu.index}, {"memoryMiB", gpu.memory_mib}});
    put_text(entry, "uuid", gpu.uuid, kMaxId);
    put_text(entry, "model", gpu.model, kMaxId);
    put_text(entry, "fault", gpu.fault, kMaxQuote);
  }
  for (const WorkerReport& worker : report.workers) {
    status["workers"].push_back(encode_worker_report(worker));
  }
  return {{"apiVersion", kApiVersion},
          {"kind", "NodeReport"},
          {"metadata", {{"name", report.name}}},
          {"status", std::move(status)}};
}

NodeReport decode_node_report(const Json& object) {
  const Json& status = member(object, "status");
  NodeReport report{.name = as_text(member(object, "metadata", "name"))};
  if (as_int(member(status, "protocol")) != kAgentProtocol) return report;
  report.agent = as_text(member(status, "agent"));
  report.boot_id = as_text(member(status, "bootID"));
  report.state = as_enum<NodeReport::State>(member(status, "state")).value_or(NodeReport::State{});
  for (const Json& gpu : elements(member(status, "gpus"))) {
    report.gpus.push_back({.uuid = as_text(member(gpu, "uuid")),
                           .index = static_cast<rv1::Id>(std::max(as_int(member(gpu, "index")), 0)),
                           .model = as_text(member(gpu, "model")),
                           .memory_mib = as_int(member(gpu, "memoryMiB")),
                           .fault = as_text(member(gpu, "fault"))});
  }
  for (const Json& worker : elements(member(status, "workers"))) {
    report.workers.push_back(decode_worker_report(worker));
  }
  return report;
}

}  // namespace taskworker::api
