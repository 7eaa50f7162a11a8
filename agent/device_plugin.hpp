#pragma once

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <mutex>
#include <string>

#include "device_plugin.grpc.pb.h"
#include "kube/loop.hpp"

namespace taskworker::agent {

// Offers permits to the kubelet as devices, so that it asks before it creates a worker's container.
// It registers again whenever the kubelet restarts, and must last until the exit.
class DevicePlugin final : v1beta1::DevicePlugin::Service {
 public:
  // Gets why the container must not start, or nothing.
  using Answer = std::function<void(const std::string&)>;

  // These run on the loop.
  struct Callbacks {
    std::function<void(const std::string& permit, Answer)> ask;
    std::function<void(bool)> connected;
  };

  // Each permit mounts `runner`.
  DevicePlugin(kube::Loop& loop, std::filesystem::path folder, std::filesystem::path runner,
               Callbacks callbacks);

  // While they are not, the node shows none.
  void set_available(bool available);

 private:
  [[noreturn]] void serve();
  void register_with_kubelet() const;

  grpc::Status GetDevicePluginOptions(grpc::ServerContext*, const v1beta1::Empty*,
                                      v1beta1::Options* options) override;
  grpc::Status ListAndWatch(grpc::ServerContext* context, const v1beta1::Empty*,
                            grpc::ServerWriter<v1beta1::DeviceList>* writer) override;
  grpc::Status Allocate(grpc::ServerContext*, const v1beta1::AllocateRequest* request,
                        v1beta1::AllocateResponse* response) override;
  grpc::Status PreStartContainer(grpc::ServerContext*, const v1beta1::DeviceIds* request,
                                 v1beta1::Empty*) override;

  kube::Loop& loop_;
  std::filesystem::path folder_;
  std::filesystem::path runner_;
  Callbacks callbacks_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool available_ = true;
  int watchers_ = 0;
};

}  // namespace taskworker::agent
