#include "agent/publisher.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/names.hpp"
#include "api/node_report.hpp"
#include "kube/watcher.hpp"

namespace taskworker::agent {

Publisher::Publisher(kube::Client& client, const std::string& node) : client_(client) {
  const auto lose = [this] {
    stored_.reset();
    write();
  };
  watch_ = kube::subscribe<Stored>(
      client,
      {.path = {api::kApiVersion, "nodereports"}, .field_selector = "metadata.name=" + node},
      decode,
      {.listed =
           [this, lose](std::vector<Stored> all, Version) {
             listed_ = true;
             all.empty() ? lose() : see(std::move(all.front()));
           },
       .changed = std::bind_front(&Publisher::see, this),
       .removed = [lose](const Stored&) { lose(); }});
}

Publisher::Stored Publisher::decode(const kube::Json& object) {
  const kube::Json& metadata = api::member(object, "metadata");
  const kube::Json& owner =
      api::find_element(api::member(metadata, "ownerReferences"), "kind", "Node");
  return {api::decode_node_report(object), api::version_of(object),
          Uid(api::as_text(api::member(owner, "uid"))),
          api::as_text(api::member(metadata, "annotations", api::kRepairedAnnotation))};
}

void Publisher::see(Stored stored) {
  if (stored_ && stored.version < stored_->version) return write();
  stored_ = std::move(stored);
  if (const std::string uuid = stored_->repaired; !uuid.empty()) repaired(uuid);
  write();
}

void Publisher::publish(const NodeReport& report) {
  wanted_ = api::decode_node_report(api::encode_node_report(report));  // As it will read back.
  write();
}

void Publisher::set_owner(Uid node) {
  owner_ = std::move(node);
  write();
}

bool Publisher::has_news() const {
  if (!wanted_) return false;
  // Nothing would ever remove the report of a Node that is gone for good.
  if (!stored_) return owner_ != Uid() || !wanted_->workers.empty();
  NodeReport shown = stored_->report;
  std::erase_if(shown.workers, [this](const WorkerReport& each) {
    return std::ranges::count(wanted_->workers, each.pod, &WorkerReport::pod) == 0;
  });
  return shown != *wanted_ || !stored_->repaired.empty() ||
         (owner_ != Uid() && owner_ != stored_->owner);
}

void Publisher::write() {
  if (!listed_ || writing_ || !has_news()) return;
  kube::Json object = api::encode_node_report(*wanted_);
  if (owner_ != Uid()) {
    object["metadata"]["ownerReferences"].push_back(
        {{"apiVersion", "v1"}, {"kind", "Node"}, {"name", wanted_->name}, {"uid", owner_.str()}});
  }
  const auto answered = [this](const kube::Result<kube::Json>& result) {
    if (!result.ok()) {
      if (result.error().not_found()) stored_.reset();
      spdlog::warn("cannot write its report, and will try again: {}", result.error().message);
      writing_ = client_.loop().after(backoff_.next(client_.loop()), [this] {
        writing_ = {};
        write();
      });
      return;
    }
    backoff_.reset();
    writing_ = {};
    see(decode(result.value()));
    written();
  };
  if (!stored_) {
    writing_ = client_.create({api::kApiVersion, "nodereports"}, object, answered);
    return;
  }
  if (!stored_->repaired.empty())
    object["metadata"]["annotations"][api::kRepairedAnnotation] = nullptr;
  api::forget_field_managers(object);
  writing_ =
      client_.merge_patch({api::kApiVersion, "nodereports", "", wanted_->name}, object, answered);
}

}  // namespace taskworker::agent
