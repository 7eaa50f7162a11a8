#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "pod_resources.grpc.pb.h"

namespace taskworker::agent {

// One container of a pod that the kubelet is running or about to run.
struct Allotment {
  std::string pod;  // As namespace/name.
  std::string container;
  std::map<std::string, std::vector<std::string>> devices;  // By resource.
};

class Kubelet {
 public:
  explicit Kubelet(const std::filesystem::path& folder);

  // Blocks, and throws if the kubelet does not answer.
  [[nodiscard]] std::vector<Allotment> allotments() const;

 private:
  std::unique_ptr<v1::PodResourcesLister::Stub> stub_;
};

}  // namespace taskworker::agent
