#include "api/volume.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/names.hpp"
#include "api/scheduling.hpp"

namespace taskworker::api {
namespace {

// An entry matters only until its owner's next task has started.
constexpr std::size_t kMostDiscardedStates = 256;

}  // namespace

VolumeClaim decode_volume_claim(const Json& object) {
  const Ref ref = ref_of(object);
  VolumeClaim claim{.ns = ref.ns,
                    .name = ref.name,
                    .volume = as_text(member(object, "spec", "volumeName")),
                    .version = version_of(object)};
  const Json& annotations = member(object, "metadata", "annotations");
  if (claim.volume.empty()) {
    claim.selected_node = as_text(member(annotations, "volume.kubernetes.io/selected-node"));
    claim.provisioning =
        !claim.selected_node.empty() ||
        member(annotations, "volume.kubernetes.io/storage-provisioner").is_string();
  }
  const Json discarded = annotation_of(object, kDiscardedAnnotation);
  for (const Json& entry : elements(discarded)) {
    claim.discarded.push_back(
        {as_text(member(entry, "owner")), Uid(as_text(member(entry, "uid")))});
  }
  return claim;
}

Volume decode_volume(const Json& object) {
  const Field spec(member(object, "spec"), "spec");
  const auto modes = elements(spec["accessModes"].json());
  const auto is_shared = [](const Json& mode) { return as_text(mode).ends_with("Many"); };
  // These two are never attached, so any number of nodes can mount them.
  const bool attached = !spec["hostPath"].present() && !spec["nfs"].present();
  return {
      .name = as_text(member(object, "metadata", "name")),
      .reachable_from = read_selector_terms(spec["nodeAffinity"]["required"]),
      .one_node_at_a_time = attached && !modes.empty() && std::ranges::none_of(modes, is_shared)};
}

Json discard_patch(const VolumeClaim& claim, const DiscardedState& state) {
  std::vector<DiscardedState> states = claim.discarded;
  states.push_back(state);
  Json listed = Json::array();
  for (const auto& [owner, task] :
       std::span(states).last(std::min(states.size(), kMostDiscardedStates))) {
    listed.push_back({{"owner", owner}, {"uid", task.str()}});
  }
  Json metadata = conditional_metadata(Uid(), claim.version);
  metadata["annotations"][kDiscardedAnnotation] = compact(listed);
  return {{"metadata", std::move(metadata)}};
}

}  // namespace taskworker::api
