#include "agent/gpu_monitor.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <thread>

#include "agent/background.hpp"

namespace taskworker::agent {
namespace {

constexpr Seconds kNvmlPatience{5};
constexpr Seconds kBusyInterval{1};
constexpr Seconds kIdleInterval{5};
// A process can exit between the sample and the look at its cgroup.
constexpr Seconds kStrayAfter{1};
constexpr std::uint64_t kFellOffTheBus = 79;

// NVIDIA's catalogue asks for a reset or a reboot after these, and no program can cause one.
constexpr std::array<std::uint64_t, 13> kFatalXids{48,  64,  79,  95,  110, 119, 120,
                                                   136, 140, 143, 155, 156, 158};

std::string describe_xid(std::uint64_t code) {
  return code == kFellOffTheBus ? "has fallen off the bus (Xid 79)"
                                : fmt::format("raised Xid {}", code);
}

}  // namespace

GpuMonitor::GpuMonitor(kube::Loop& loop, PermitStore& store,
                       std::function<std::set<pid_t>()> rightful)
    : loop_(loop), store_(store), rightful_(std::move(rightful)) {
  begin_sample();
}

void GpuMonitor::refresh(std::function<void(bool)> then) {
  for_next_sample_.push_back(std::move(then));
  if (!sampling_) return begin_sample();
  if (stuck_) loop_.post([this] { answer(for_next_sample_, false); });
}

void GpuMonitor::answer(std::vector<std::function<void(bool)>>& waiting, bool fresh) {
  for (const auto& then : std::exchange(waiting, {})) then(fresh);
}

void GpuMonitor::begin_sample() {
  next_ = {};
  for_this_sample_ = std::exchange(for_next_sample_, {});
  const auto give_up = [this](const std::string& why) {
    if (!std::exchange(stuck_, true)) spdlog::warn("off until NVML answers: {}", why);
    changed();
    answer(for_this_sample_, false);
    answer(for_next_sample_, false);
  };
  patience_ = loop_.after(kNvmlPatience, [give_up] { give_up("it is stuck"); });
  const auto sample = [this] {
    if (!nvml_) nvml_ = Nvml::load();  // The driver may be installed after the agent.
    return nvml_ ? nvml_->sample() : std::vector<GpuSample>();
  };
  sampling_ = in_background<std::vector<GpuSample>>(loop_, sample, [this, give_up](auto result) {
    patience_ = {};
    if (nvml_ && !std::exchange(listening_, true)) listen_for_xids();
    result.ok() ? take(std::move(result.value())) : give_up(result.error().message);
    sampling_ = {};
    if (!for_next_sample_.empty()) return begin_sample();
    const auto runs = [](const auto& entry) { return entry.second.may_use_gpus(); };
    const bool busy = !suspects_.empty() || std::ranges::any_of(store_.permits, runs);
    next_ = loop_.after(busy ? kBusyInterval : kIdleInterval, [this] { begin_sample(); });
  });
}

void GpuMonitor::take(std::vector<GpuSample> samples) {
  const auto before = std::tuple(sampled_, stuck_, gpus());
  samples_ = std::move(samples);
  sampled_ = true;
  stuck_ = false;
  for (const GpuSample& sample : samples_) {
    if (sample.lost) fail(sample.gpu.uuid, kFellOffTheBus);
  }
  find_strays();
  measure();
  if (before != std::tuple(sampled_, stuck_, gpus())) changed();
  answer(for_this_sample_, true);
}

void GpuMonitor::listen_for_xids() {
  std::thread([this] {
    while (true) {
      const auto xid = nvml_->next_xid();
      if (!xid || std::ranges::count(kFatalXids, xid->code) == 0) continue;
      loop_.post([this, xid] { fail(xid->uuid, xid->code); });
    }
  }).detach();
}

void GpuMonitor::fail(const std::string& uuid, std::uint64_t xid) {
  if (!store_.xids.emplace(uuid, xid).second) return;
  spdlog::warn("{} {}", uuid, describe_xid(xid));
  for (auto& [pod, permit] : store_.permits) {
    WorkerReport& report = permit.report;
    if (report.proven || std::ranges::count(report.gpus, uuid) == 0) continue;
    report.gpu_fault =
        fmt::format("Its GPU {} {}, through no fault of the worker.", uuid, describe_xid(xid));
  }
  changed();
}

void GpuMonitor::forget_xid(const std::string& uuid) {
  if (store_.xids.erase(uuid) > 0) changed();
}

void GpuMonitor::find_strays() {
  const auto former = std::exchange(suspects_, {});
  strays_.clear();
  if (occupied().empty()) return;
  const std::set<pid_t> rightful = rightful_();
  for (const GpuSample& sample : samples_) {
    for (const pid_t process : sample.processes) {
      if (rightful.contains(process)) continue;
      const kube::Instant since = former.contains(process) ? former.at(process) : loop_.now();
      suspects_[process] = since;
      if (loop_.now() - since >= kStrayAfter) strays_.insert(process);
    }
  }
}

void GpuMonitor::measure() {
  std::erase_if(meters_, [this](const auto& each) { return !store_.permits.contains(each.first); });
  for (auto& [pod, permit] : store_.permits) {
    if (!permit.may_use_gpus() || !permit.sealed) continue;
    for (const GpuSample& sample : samples_) {
      if (!sample.utilisation_percent ||
          std::ranges::count(permit.report.gpus, sample.gpu.uuid) == 0)
        continue;
      Meter& meter = meters_[pod];
      meter.sum += *sample.utilisation_percent;
      ++meter.samples;
      meter.use = {static_cast<int>(meter.sum / meter.samples),
                   std::max(meter.use.peak_memory_mib, sample.used_mib)};
    }
  }
}

std::optional<GpuUse> GpuMonitor::use_of(const Uid& pod) const {
  return meters_.contains(pod) ? std::optional(meters_.at(pod).use) : std::nullopt;
}

std::string GpuMonitor::fault_of(const GpuSample& sample) const {
  if (const auto xid = store_.xids.find(sample.gpu.uuid); xid != store_.xids.end()) {
    return describe_xid(xid->second) + (xid->second == kFellOffTheBus
                                            ? ". Reboot the node."
                                            : ". Reset it, or reboot the node.");
  }
  if (sample.rows_to_remap) return "has memory rows to remap. Reset it, or reboot the node.";
  for (const pid_t process : sample.processes) {
    if (!strays_.contains(process)) continue;
    return fmt::format("is used by process {}, which has no right to it. End that.", process);
  }
  return "";
}

std::vector<ReportedGpu> GpuMonitor::gpus() const {
  std::vector<ReportedGpu> gpus;
  for (const GpuSample& sample : samples_) gpus.emplace_back(sample.gpu).fault = fault_of(sample);
  return gpus;
}

std::set<std::string> GpuMonitor::occupied() const {
  std::set<std::string> uuids;
  for (const GpuSample& sample : samples_) {
    if (!sample.processes.empty()) uuids.insert(sample.gpu.uuid);
  }
  return uuids;
}

std::string GpuMonitor::uuid_of(const std::string& name) const {
  for (const GpuSample& sample : samples_) {
    if (sample.gpu.is_called(name) || name == fmt::format("nvidia{}", sample.minor))
      return sample.gpu.uuid;
  }
  return name;
}

}  // namespace taskworker::agent
