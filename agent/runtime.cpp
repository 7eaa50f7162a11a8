#include "agent/runtime.hpp"

#include <fcntl.h>

#include "agent/rpc.hpp"
#include "api/staging.hpp"
#include "runner/files.hpp"

namespace taskworker::agent {
namespace {

namespace cri = runtime::v1;
using RuntimeStub = cri::RuntimeService::Stub;

constexpr Seconds kRuntimePatience{10};

template <class Query>
Query for_pod(const Uid& pod) {
  Query query;
  query.mutable_filter()->mutable_label()->set_key("io.kubernetes.pod.uid");
  query.mutable_filter()->mutable_label()->set_value(pod.str());
  return query;
}

cri::Target target(const std::string& id) {
  cri::Target message;
  message.set_id(id);
  return message;
}

std::optional<Time> from_nanoseconds(std::int64_t count) {
  if (count <= 0) return std::nullopt;
  return Time(std::chrono::floor<Seconds>(std::chrono::nanoseconds(count)));
}

// The kubelet mounts that file after all of the pod's own.
std::string termination_message(const cri::StatusResponse::Status& status) {
  std::string inside;
  std::string outside;
  for (const cri::Label& annotation : status.annotations()) {
    if (annotation.key() == "io.kubernetes.container.terminationMessagePath")
      inside = annotation.value();
  }
  for (const auto& mount : status.mounts()) {
    if (mount.container_path() == inside) outside = mount.host_path();
  }
  std::string text(4096, '\0');
  try {
    text.resize(runner::File(outside, O_RDONLY | O_NONBLOCK).read(text.data(), text.size()));
  } catch (const std::system_error&) {
    return "";
  }
  return text;
}

}  // namespace

Runtime::Runtime(const std::filesystem::path& socket, Cgroups cgroups)
    : stub_(cri::RuntimeService::NewStub(connect_to(socket))), cgroups_(std::move(cgroups)) {}

Inspection Runtime::inspect(const Uid& pod, const std::string& worker) const {
  Inspection found;
  Sighting& seen = found.sighting;
  const auto sandboxes =
      call(*stub_, &RuntimeStub::ListPodSandbox, for_pod<cri::SandboxQuery>(pod), kRuntimePatience);
  for (const auto& sandbox : sandboxes.sandboxes()) {
    if (!sandbox.not_ready()) found.sandboxes.push_back(sandbox.id());
  }
  const auto containers = call(*stub_, &RuntimeStub::ListContainers,
                               for_pod<cri::ContainerQuery>(pod), kRuntimePatience);
  std::string running_worker;
  for (const auto& container : containers.containers()) {
    const bool runs = container.state() != cri::CREATED && container.state() != cri::EXITED;
    if (runs) found.containers.push_back(container.id());
    if (container.metadata().name() != worker || !running_worker.empty()) continue;
    if (runs) {
      running_worker = container.id();
      seen.worker = {.state = Container::State::Running};
    } else if (container.state() == cri::EXITED) {
      seen.worker = read_exit(container.id());
    } else if (!seen.worker) {
      seen.worker = Container{};
    }
  }
  const std::set<pid_t> processes = cgroups_.processes(pod, running_worker);
  seen.sandbox_runs = !found.sandboxes.empty();
  seen.containers_run = !found.containers.empty();
  seen.has_processes = seen.containers_run || !processes.empty();
  seen.only_pause = !seen.containers_run && found.sandboxes.size() == 1 &&
                    processes == cgroups_.processes(pod, found.sandboxes.front());
  if (!processes.empty() && *processes.begin() > 0) found.process = *processes.begin();
  return found;
}

Container Runtime::read_exit(const std::string& id) const {
  const auto response = call(*stub_, &RuntimeStub::ContainerStatus, target(id), kRuntimePatience);
  const auto& status = response.status();
  return {.state = Container::State::Terminated,
          .reason = status.reason(),
          .exit_code = status.exit_code(),
          .started_at = from_nanoseconds(status.started_at()),
          .finished_at = from_nanoseconds(status.finished_at()),
          .report = api::parse_report(termination_message(status))};
}

void Runtime::stop_container(const std::string& id, Seconds grace) const {
  cri::StopRequest request;
  request.set_id(id);
  request.set_timeout(grace.count());
  call(*stub_, &RuntimeStub::StopContainer, request, grace + kRuntimePatience);
}

void Runtime::stop_sandbox(const std::string& id) const {
  call(*stub_, &RuntimeStub::StopPodSandbox, target(id), 6 * kRuntimePatience);
}

}  // namespace taskworker::agent
