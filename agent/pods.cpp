#include "agent/pods.hpp"

#include <nlohmann/json.hpp>

#include "api/fence.hpp"
#include "api/pod.hpp"
#include "kube/informer.hpp"
#include "kube/watcher.hpp"

namespace taskworker::agent {

Pods::Pods(kube::Client& client, std::string node, std::string gpu_resource)
    : client_(client), node_(std::move(node)), gpu_resource_(std::move(gpu_resource)) {
  relist();
  tombstone_watch_ =
      kube::subscribe(client, {.path = {api::kApiVersion, "tombstones"}}, api::decode_tombstone,
                      kube::keep_in_sync<Tombstone>(
                          tombstones_, [](const Tombstone& each) { return each.pod.uid; },
                          [this](const Tombstone& each) {
                            if (each.assignment.grant.node != node_) return;
                            tombstones_[each.pod.uid] = each;
                            tombstone_changed(each.pod.uid);
                          },
                          [this](const Uid& pod) {
                            if (const auto removed = tombstones_.extract(pod))
                              tombstone_changed(removed.key());
                          },
                          [this] {
                            tombstones_listed_ = true;
                            listed();
                          }));
}

void Pods::relist() {
  if (std::exchange(listing_, true)) return;
  const auto decode = [this](const api::Json& object) {
    Entry entry{api::decode_pod(object, gpu_resource_)};
    entry.uses_gpus = entry.pod.load->gpus > 0 || entry.pod.assignment->grant.load.gpus > 0 ||
                      api::member(object, "spec", "resourceClaims").is_array();
    return entry;
  };
  pod_watch_ = kube::subscribe(
      client_,
      {.path = {"v1", "pods"}, .field_selector = "spec.nodeName=" + node_, .page_size = 50}, decode,
      kube::keep_in_sync<Entry>(
          pods_, [](const Entry& each) { return each.pod.ref.uid; },
          std::bind_front(&Pods::put, this), std::bind_front(&Pods::remove, this),
          [this] {
            listing_ = false;
            listed();
          }));
}

// Finished pods can be thousands.
void Pods::put(Entry entry) {
  const Uid uid = entry.pod.ref.uid;
  const Pod& pod = entry.pod;
  const bool over = pod.terminal && !pod.has_finalizer &&
                    (pod.released || (pod.assignment->attempt == 0 &&
                                      !pod.any_container_is(Container::State::Running)));
  if (over && !pods_.contains(uid)) return;
  changed(pods_.insert_or_assign(uid, std::move(entry)).first->second.pod);
  if (over) remove(uid);
}

void Pods::remove(const Uid& pod) {
  if (const auto removed = pods_.extract(pod)) left(removed.key());
}

const Pod* Pods::find(const std::string& path) const {
  for (const auto& [uid, entry] : pods_) {
    if (entry.pod.ref.path() == path) return &entry.pod;
  }
  return nullptr;
}

}  // namespace taskworker::agent
