#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "agent/nvml.hpp"
#include "agent/permit_store.hpp"
#include "core/model/signal.hpp"
#include "kube/loop.hpp"

namespace taskworker::agent {

// Samples the GPUs, and judges their health and their use. The loop never waits for NVML. It must
// last until the exit.
class GpuMonitor {
 public:
  // `rightful` gives the processes that may be on a GPU.
  GpuMonitor(kube::Loop& loop, PermitStore& store, std::function<std::set<pid_t>()> rightful);

  // Calls `then` after a sample that begins from now on, or with false if NVML is stuck.
  void refresh(std::function<void(bool)> then);

  [[nodiscard]] bool sampled() const { return sampled_; }
  [[nodiscard]] bool stuck() const { return stuck_; }
  [[nodiscard]] std::vector<ReportedGpu> gpus() const;
  [[nodiscard]] std::set<std::string> occupied() const;
  [[nodiscard]] std::optional<GpuUse> use_of(const Uid& pod) const;
  // From a UUID, an index, or the name of a device file. What NVML does not know stays as it is.
  [[nodiscard]] std::string uuid_of(const std::string& name) const;

  void forget_xid(const std::string& uuid);

  Signal<> changed;

 private:
  struct Meter {
    std::int64_t sum = 0;
    std::int64_t samples = 0;
    GpuUse use;
  };

  void begin_sample();
  void take(std::vector<GpuSample> samples);
  void answer(std::vector<std::function<void(bool)>>& waiting, bool fresh);
  void listen_for_xids();
  void fail(const std::string& uuid, std::uint64_t xid);
  void find_strays();
  void measure();
  [[nodiscard]] std::string fault_of(const GpuSample& sample) const;

  kube::Loop& loop_;
  PermitStore& store_;
  std::function<std::set<pid_t>()> rightful_;
  std::unique_ptr<Nvml> nvml_;  // Only the thread that samples sets it.
  bool listening_ = false;
  std::vector<GpuSample> samples_;
  bool sampled_ = false;
  bool stuck_ = false;
  std::map<pid_t, kube::Instant> suspects_;  // Since when.
  std::set<pid_t> strays_;
  std::map<Uid, Meter> meters_;

  std::vector<std::function<void(bool)>> for_this_sample_;
  std::vector<std::function<void(bool)>> for_next_sample_;
  kube::Handle sampling_;
  kube::Handle patience_;
  kube::Handle next_;
};

}  // namespace taskworker::agent
