#include "agent/nvml.hpp"

#include <dlfcn.h>

#include <array>
#include <chrono>
#include <stdexcept>
#include <thread>

namespace taskworker::agent {
namespace {

// The values and layouts of nvml.h.
enum Status : int {
  kSuccess = 0,
  kNotSupported = 3,
  kTimeout = 10,
  kNoSuchFunction = 13,
  kGpuIsLost = 15,
  kResetRequired = 16,
};
constexpr std::uint64_t kXidEvent = 8;

struct Memory {
  std::uint64_t total = 0;
  std::uint64_t free = 0;
  std::uint64_t used = 0;
};

struct Process {
  unsigned pid = 0;
  std::uint64_t used_bytes = 0;
  std::array<unsigned, 2> instances{};
};

struct Utilisation {
  unsigned gpu = 0;
  unsigned memory = 0;
};

struct Event {
  void* device = nullptr;
  std::uint64_t type = 0;
  std::uint64_t data = 0;
  std::array<unsigned, 2> instances{};
};

}  // namespace

template <class... Arguments>
int Nvml::call(const char* name, Arguments... arguments) const {
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
  return function ? function(arguments...) : kNoSuchFunction;
}

std::unique_ptr<Nvml> Nvml::load(const char* library) {
  void* handle = dlopen(library, RTLD_LAZY);
  if (!handle) return nullptr;
  auto nvml = std::make_unique<Nvml>(Nvml(handle));
  if (nvml->call("nvmlInit_v2") != kSuccess) return nullptr;
  nvml->discover();
  return nvml;
}

void Nvml::discover() {
  unsigned count = 0;
  call("nvmlDeviceGetCount_v2", &count);
  call("nvmlEventSetCreate", &events_);
  for (unsigned index = 0; index < count; ++index) {
    void* device = nullptr;
    if (call("nvmlDeviceGetHandleByIndex_v2", index, &device) != kSuccess) continue;
    unsigned split = 0;
    unsigned pending = 0;
    if (call("nvmlDeviceGetMigMode", device, &split, &pending) == kSuccess && split != 0) continue;
    const auto text = [&](const char* name) {
      std::array<char, 97> buffer{};
      call(name, device, buffer.data(), unsigned{buffer.size() - 1});
      return std::string(buffer.data());
    };
    Memory memory;
    call("nvmlDeviceGetMemoryInfo", device, &memory);
    GpuSample known{.gpu = {text("nvmlDeviceGetUUID"), index, text("nvmlDeviceGetName"),
                            static_cast<std::int64_t>(memory.total >> 20U)}};
    call("nvmlDeviceGetMinorNumber", device, &known.minor);
    call("nvmlDeviceRegisterEvents", device, kXidEvent, events_);
    devices_.emplace_back(device, std::move(known));
  }
}

std::vector<GpuSample> Nvml::sample() const {
  std::vector<GpuSample> samples;
  for (const auto& [device, known] : devices_) {
    GpuSample& sample = samples.emplace_back(known);
    std::array<Process, 256> processes;
    unsigned count = processes.size();
    const int listed =
        call("nvmlDeviceGetComputeRunningProcesses_v3", device, &count, processes.data());
    sample.lost = listed == kGpuIsLost || listed == kResetRequired;
    if (sample.lost) continue;
    if (listed != kSuccess && listed != kNotSupported) {
      throw std::runtime_error("listing a GPU's processes gave error " + std::to_string(listed));
    }
    for (unsigned index = 0; listed == kSuccess && index < count; ++index) {
      sample.processes.push_back(static_cast<pid_t>(processes.at(index).pid));
    }
    if (Utilisation busy; call("nvmlDeviceGetUtilizationRates", device, &busy) == kSuccess) {
      sample.utilisation_percent = busy.gpu;
    }
    Memory memory;
    call("nvmlDeviceGetMemoryInfo", device, &memory);
    sample.used_mib = static_cast<std::int64_t>(memory.used >> 20U);
    std::array<unsigned, 2> remapped{};
    unsigned pending = 0;
    unsigned failed = 0;
    call("nvmlDeviceGetRemappedRows", device, &remapped[0], &remapped[1], &pending, &failed);
    sample.rows_to_remap = pending != 0 || failed != 0;
  }
  return samples;
}

std::optional<Xid> Nvml::next_xid() const {
  constexpr std::chrono::milliseconds kWait{5000};
  Event event;
  const int status = call("nvmlEventSetWait_v2", events_, &event, unsigned{kWait.count()});
  if (status != kSuccess && status != kTimeout) std::this_thread::sleep_for(kWait);
  if (status != kSuccess || event.type != kXidEvent) return std::nullopt;
  for (const auto& [device, known] : devices_) {
    if (device == event.device) return Xid{known.gpu.uuid, event.data};
  }
  return std::nullopt;
}

}  // namespace taskworker::agent
