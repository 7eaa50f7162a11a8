// Stands in for libnvidia-ml.so.1, with the calls that our agent and NVIDIA's programs make. It
// reads these files in $NVML_FOLDER:
//
//   gpus        a line for each: its UUID, its memory in MiB, its compute capability and its name
//   xids        a line "INDEX CODE" that is added raises an Xid
//   conditions/ any files with lines "INDEX KIND NUMBER". KIND is process (its ID), busy (percent),
//               used (MiB), remap (1), lost (1) or hang (1)
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace {

enum Status : int {
  kSuccess = 0,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNotFound = 6,
  kTimeout = 10,
  kGpuIsLost = 15
};
constexpr std::uint64_t kXidEvent = 8;

struct Gpu {
  unsigned index = 0;
  std::string uuid;
  std::uint64_t memory_mib = 0;
  int major = 0;
  int minor = 0;
  std::string name;
};

struct Memory {
  std::uint64_t total;
  std::uint64_t free;
  std::uint64_t used;
};

struct PciInfo {
  std::array<char, 16> legacy_bus_id;
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  std::array<char, 32> bus_id;
};

struct Process {
  unsigned pid;
  std::uint64_t used_bytes;
  std::array<unsigned, 2> instances;
};

struct Event {
  const Gpu* gpu;
  std::uint64_t type;
  std::uint64_t xid;
  unsigned gpu_instance = ~0U;
  unsigned compute_instance = ~0U;
};

struct EventSet {
  std::size_t seen = 0;  // As with the driver, an Xid from before the set was made is not reported.
};

std::filesystem::path path_of(const char* name) {
  const char* folder = std::getenv("NVML_FOLDER");
  return std::filesystem::path(folder ? folder : ".") / name;
}

const std::vector<Gpu>& gpus() {
  static const std::vector<Gpu> all = [] {
    std::vector<Gpu> read;
    std::ifstream file(path_of("gpus"));
    char dot = 0;
    for (Gpu gpu; std::getline(
             file >> gpu.uuid >> gpu.memory_mib >> gpu.major >> dot >> gpu.minor >> std::ws,
             gpu.name);
         ++gpu.index) {
      read.push_back(gpu);
    }
    return read;
  }();
  return all;
}

std::vector<Event> xids() {
  std::vector<Event> events;
  std::ifstream file(path_of("xids"));
  std::uint64_t code = 0;
  for (std::size_t index = 0; file >> index >> code;) {
    if (index < gpus().size()) events.push_back({&gpus()[index], kXidEvent, code});
  }
  return events;
}

std::vector<unsigned> conditions(const Gpu& gpu, const std::string& wanted) {
  std::vector<unsigned> numbers;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(path_of("conditions"), missing)) {
    std::ifstream file(entry.path());
    std::string kind;
    for (unsigned index = 0, number = 0; file >> index >> kind >> number;) {
      if (index == gpu.index && kind == wanted) numbers.push_back(number);
    }
  }
  return numbers;
}

unsigned condition(const Gpu& gpu, const std::string& kind) {
  const std::vector<unsigned> numbers = conditions(gpu, kind);
  return numbers.empty() ? 0 : numbers.back();
}

template <class T, class Value>
Status answer(T* place, Value value) {
  *place = static_cast<T>(value);
  return kSuccess;
}

Status answer_text(char* buffer, unsigned size, const std::string& text) {
  std::snprintf(buffer, size, "%s", text.c_str());
  return kSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVML's
extern "C" {

int nvmlInit_v2() { return kSuccess; }
int nvmlInitWithFlags() { return kSuccess; }
int nvmlShutdown() { return kSuccess; }
const char* nvmlErrorString(int /*status*/) { return "an error of the stand-in NVML"; }
int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  return answer_text(text, size, "570.0.0");
}
int nvmlSystemGetCudaDriverVersion(int* version) { return answer(version, 12080); }

int nvmlDeviceGetCount_v2(unsigned* count) { return answer(count, gpus().size()); }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const void** gpu) {
  return index < gpus().size() ? answer(gpu, &gpus()[index]) : kInvalidArgument;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, const void** gpu) {
  const auto found = std::ranges::find(gpus(), uuid, &Gpu::uuid);
  return found == gpus().end() ? kNotFound : answer(gpu, &*found);
}

int nvmlDeviceGetUUID(const Gpu* gpu, char* text, unsigned size) {
  return answer_text(text, size, gpu->uuid);
}
int nvmlDeviceGetName(const Gpu* gpu, char* text, unsigned size) {
  return answer_text(text, size, gpu->name);
}
int nvmlDeviceGetIndex(const Gpu* gpu, unsigned* index) { return answer(index, gpu->index); }
int nvmlDeviceGetMinorNumber(const Gpu* gpu, unsigned* minor) { return answer(minor, gpu->index); }

int nvmlDeviceGetMemoryInfo(const Gpu* gpu, Memory* memory) {
  const std::uint64_t total = gpu->memory_mib << 20U;
  const std::uint64_t used = std::uint64_t{condition(*gpu, "used")} << 20U;
  return answer(memory, Memory{total, total - used, used});
}

int nvmlDeviceGetUtilizationRates(const Gpu* gpu, unsigned* percent) {
  return answer(percent, condition(*gpu, "busy"));
}

int nvmlDeviceGetRemappedRows(const Gpu* gpu, unsigned* /*corrected*/, unsigned* /*uncorrected*/,
                              unsigned* pending, unsigned* /*failed*/) {
  return answer(pending, condition(*gpu, "remap"));
}

int nvmlDeviceGetComputeRunningProcesses_v3(const Gpu* gpu, unsigned* count, Process* processes) {
  while (condition(*gpu, "hang") != 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  if (condition(*gpu, "lost") != 0) return kGpuIsLost;
  const std::vector<unsigned> ids = conditions(*gpu, "process");
  *count = std::min(*count, static_cast<unsigned>(ids.size()));
  for (unsigned index = 0; index < *count; ++index) processes[index] = {.pid = ids[index]};
  return kSuccess;
}

int nvmlDeviceGetCudaComputeCapability(const Gpu* gpu, int* major, int* minor) {
  *major = gpu->major;
  return answer(minor, gpu->minor);
}

int nvmlDeviceGetArchitecture(const Gpu* gpu, unsigned* architecture) {
  constexpr unsigned kTuring = 6;
  constexpr unsigned kAmpere = 7;
  return answer(architecture, gpu->major < 8 ? kTuring : kAmpere);
}

int nvmlDeviceGetBrand(const Gpu* /*gpu*/, int* brand) {
  constexpr int kNvidia = 14;
  return answer(brand, kNvidia);
}

int nvmlDeviceGetPciInfo_v3(const Gpu* gpu, PciInfo* info) {
  *info = {.bus = gpu->index + 0xa0};
  std::snprintf(info->bus_id.data(), info->bus_id.size(), "00000000:%02X:00.0", info->bus);
  return kSuccess;
}

int nvmlDeviceIsMigDeviceHandle(const Gpu* /*gpu*/, unsigned* is_mig) { return answer(is_mig, 0); }
int nvmlDeviceGetNvLinkState() { return kNotSupported; }
int nvmlDeviceGetGpuInstanceProfileInfo() { return kNotSupported; }

int nvmlDeviceGetTopologyCommonAncestor(const Gpu* /*one*/, const Gpu* /*other*/, int* level) {
  constexpr int kHostBridge = 30;
  return answer(level, kHostBridge);
}

int nvmlDeviceGetSupportedEventTypes(const Gpu* /*gpu*/, std::uint64_t* types) {
  return answer(types, kXidEvent);
}
int nvmlDeviceRegisterEvents() { return kSuccess; }
int nvmlEventSetCreate(EventSet** set) { return answer(set, new EventSet{xids().size()}); }

int nvmlEventSetFree(EventSet* set) {
  delete set;
  return kSuccess;
}

int nvmlEventSetWait_v2(EventSet* set, Event* event, unsigned milliseconds) {
  constexpr unsigned kStep = 50;
  for (unsigned waited = 0; waited <= milliseconds; waited += kStep) {
    if (const auto raised = xids(); raised.size() > set->seen)
      return answer(event, raised[set->seen++]);
    std::this_thread::sleep_for(std::chrono::milliseconds(kStep));
  }
  return kTimeout;
}
}
// NOLINTEND(readability-identifier-naming)
