// The names that we put into a cluster. Stored objects carry them, so they never change.
#pragma once

namespace taskworker::api {

inline constexpr char kApiVersion[] = "taskworker.dev/v1alpha1";
inline constexpr char kReservedPrefix[] = "taskworker.dev/";

inline constexpr char kFinalizer[] = "taskworker.dev/settlement";
inline constexpr char kSchedulingGate[] = "taskworker.dev/settlement";

inline constexpr char kTaskUidLabel[] = "taskworker.dev/task-uid";
inline constexpr char kTaskLabel[] = "taskworker.dev/task";  // For people; it may be cut short.
inline constexpr char kPlaceholderLabel[] = "taskworker.dev/placeholder";  // Its task's UID.
inline constexpr char kPlaceholderClass[] = "taskworker-placeholder";      // A PriorityClass.

inline constexpr char kAssignmentAnnotation[] = "taskworker.dev/assignment";
inline constexpr char kUuidsAnnotation[] = "taskworker.dev/uuids";  // On a claim, as a JSON list.
inline constexpr char kAvoidedNodesAnnotation[] = "taskworker.dev/avoided-nodes";  // A JSON list.
inline constexpr char kRendezvousAnnotation[] = "taskworker.dev/rendezvous";
inline constexpr char kDiscardedAnnotation[] =
    "taskworker.dev/discarded-state";                                        // On a volume's claim.
inline constexpr char kGpuMemoryAnnotation[] = "taskworker.dev/gpu-memory";  // In MiB.
inline constexpr char kRepairedAnnotation[] = "taskworker.dev/repaired";     // On a NodeReport.
// These hold their object's UID, which tells it from a copy.
inline constexpr char kFirstSeenAnnotation[] = "taskworker.dev/first-seen";
inline constexpr char kSequenceAnnotation[] = "taskworker.dev/sequence";
inline constexpr char kSettledAnnotation[] = "taskworker.dev/settled";

inline constexpr char kGpuClaim[] = "taskworker-gpus";  // Within a pod, and within its claim.
inline constexpr char kRuntimeCheck[] = "taskworker-gpu-check";  // An init container.
inline constexpr char kPermitResource[] = "taskworker.dev/permit";
inline constexpr char kAgentsRunner[] = "/taskworker-agent/taskworker-run";  // With each permit.
inline constexpr char kDefaultGpuResource[] = "nvidia.com/gpu";

inline constexpr char kNvidiaDevicesVariable[] = "NVIDIA_VISIBLE_DEVICES";
inline constexpr char kCudaDevicesVariable[] = "CUDA_VISIBLE_DEVICES";
inline constexpr char kNameVariable[] = "TASKWORKER_NAME";
inline constexpr char kAttemptVariable[] = "TASKWORKER_ATTEMPT";

}  // namespace taskworker::api
