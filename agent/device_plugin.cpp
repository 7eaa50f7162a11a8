#include "agent/device_plugin.hpp"

#include <spdlog/spdlog.h>

#include <future>
#include <thread>

#include "agent/rpc.hpp"
#include "api/names.hpp"

namespace taskworker::agent {
namespace {

constexpr char kEndpoint[] = "taskworker.sock";
constexpr int kPermits = 256;  // More than a node has pods.
constexpr std::chrono::milliseconds kLookForRestart{500};

}  // namespace

DevicePlugin::DevicePlugin(kube::Loop& loop, std::filesystem::path folder,
                           std::filesystem::path runner, Callbacks callbacks)
    : loop_(loop),
      folder_(std::move(folder)),
      runner_(std::move(runner)),
      callbacks_(std::move(callbacks)) {
  std::thread([this] { serve(); }).detach();
}

void DevicePlugin::set_available(bool available) {
  const std::scoped_lock lock(mutex_);
  available_ = available;
  changed_.notify_all();
}

// A kubelet that starts removes every plugin's socket.
void DevicePlugin::serve() {
  for (bool warned = false;; std::this_thread::sleep_for(kLookForRestart)) {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("unix://" + (folder_ / kEndpoint).string(),
                             grpc::InsecureServerCredentials());
    builder.RegisterService(this);
    const auto server = builder.BuildAndStart();
    try {
      if (!server) throw std::runtime_error("cannot listen in " + folder_.string());
      register_with_kubelet();
      warned = false;
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, std::chrono::seconds(10), [this] { return watchers_ > 0; });
      changed_.wait(lock, [this] { return watchers_ == 0; });
    } catch (const std::runtime_error& error) {
      if (!std::exchange(warned, true)) spdlog::warn("cannot reach the kubelet: {}", error.what());
    }
    if (server) server->Shutdown(std::chrono::system_clock::now());
  }
}

void DevicePlugin::register_with_kubelet() const {
  v1beta1::RegisterRequest request;
  request.set_version("v1beta1");
  request.set_endpoint(kEndpoint);
  request.set_resource_name(api::kPermitResource);
  request.mutable_options()->set_pre_start_required(true);
  call(*v1beta1::Registration::NewStub(connect_to(folder_ / "kubelet.sock")),
       &v1beta1::Registration::Stub::Register, request, std::chrono::seconds(2));
}

grpc::Status DevicePlugin::GetDevicePluginOptions(grpc::ServerContext*, const v1beta1::Empty*,
                                                  v1beta1::Options* options) {
  options->set_pre_start_required(true);
  return grpc::Status::OK;
}

grpc::Status DevicePlugin::ListAndWatch(grpc::ServerContext* context, const v1beta1::Empty*,
                                        grpc::ServerWriter<v1beta1::DeviceList>* writer) {
  std::unique_lock lock(mutex_);
  const auto count_watcher = [this](int step) {
    watchers_ += step;
    changed_.notify_all();
    loop_.post([this, connected = watchers_ > 0] { callbacks_.connected(connected); });
  };
  count_watcher(1);
  for (std::optional<bool> sent; !context->IsCancelled();
       changed_.wait_for(lock, kLookForRestart)) {
    if (std::exchange(sent, available_) == available_) continue;
    v1beta1::DeviceList list;
    for (int number = 0; number < kPermits; ++number) {
      auto& device = *list.add_devices();
      device.set_id(std::to_string(number));
      device.set_health(available_ ? "Healthy" : "Unhealthy");
    }
    lock.unlock();
    writer->Write(list);
    lock.lock();
  }
  count_watcher(-1);
  return grpc::Status::OK;
}

grpc::Status DevicePlugin::Allocate(grpc::ServerContext*, const v1beta1::AllocateRequest* request,
                                    v1beta1::AllocateResponse* response) {
  while (response->containers_size() < request->containers_size()) {
    auto& mount = *response->add_containers()->add_mounts();
    mount.set_container_path(api::kAgentsRunner);
    mount.set_host_path(runner_);
    mount.set_read_only(true);
  }
  return grpc::Status::OK;
}

grpc::Status DevicePlugin::PreStartContainer(grpc::ServerContext*,
                                             const v1beta1::DeviceIds* request, v1beta1::Empty*) {
  if (request->ids_size() != 1) return {grpc::INVALID_ARGUMENT, "a container takes one permit"};
  const auto promise = std::make_shared<std::promise<std::string>>();
  auto answer = promise->get_future();
  loop_.post([this, promise, permit = request->ids(0)] {
    callbacks_.ask(permit, [promise](const std::string& why) { promise->set_value(why); });
  });
  const std::string why = answer.get();
  return why.empty() ? grpc::Status::OK : grpc::Status(grpc::FAILED_PRECONDITION, why);
}

}  // namespace taskworker::agent
