#include "agent/agent.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "core/model/names.hpp"

namespace taskworker::agent {
namespace {

constexpr char kRunnerName[] = "taskworker-run";

void install_runner(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  // By a rename, so that running workers keep theirs.
  fs::copy_file(fs::read_symlink("/proc/self/exe").replace_filename(kRunnerName), folder / "draft",
                fs::copy_options::overwrite_existing);
  fs::rename(folder / "draft", folder / kRunnerName);
}

// A grant already names the devices of an exact binding, so that start costs no write.
bool is_news(const Permit& permit, const Pods& pods) {
  const WorkerReport& report = permit.report;
  if (permit.released) return false;
  if (report.proven || !report.refusal.empty() || !report.gpu_fault.empty()) return true;
  if (report.use && (permit.has_companions || permit.has_init_containers)) return true;
  const auto entry = pods.all().find(report.pod);
  return !report.gpus.empty() &&
         (entry == pods.all().end() || entry->second.pod.assignment->grant.devices.empty());
}

}  // namespace

Agent::Agent(kube::EventLoop& loop, kube::Client& client, const Options& options,
             const std::string& boot_id)
    : loop_(loop),
      options_(options),
      folder_(options.own_folder()),
      runtime_(options.runtime_socket, Cgroups(options.cgroups)),
      kubelet_(options.kubelet_folder),
      store_(folder_, boot_id),
      pods_(client, options.node, options.gpu_resource),
      gpus_(loop, store_, [this] { return rightful_processes(); }),
      gate_(host_, workers_, options.gpu_resource),
      publisher_(client, options.node) {
  install_runner(folder_);
  const auto publish_soon = [this] {
    if (!publishing_) publishing_ = loop_.after({}, [this] { publish(); });
  };
  const auto set_in_touch = [this, publish_soon](bool in_touch) {
    in_touch_ = in_touch;
    if (plugin_) plugin_->set_available(in_touch);
    publish_soon();
  };
  workers_.changed.listen(publish_soon);
  gpus_.changed.listen(publish_soon);
  gate_.out_of_touch.listen([set_in_touch] { set_in_touch(false); });
  pods_.listed.listen([this, set_in_touch] { set_in_touch(in_touch_ || pods_.synced()); });
  publisher_.repaired.listen(std::bind_front(&GpuMonitor::forget_xid, &gpus_));
}

void Agent::publish() {
  publishing_ = {};
  if (!plugin_ && !(pods_.synced() && (gpus_.sampled() || gpus_.stuck()))) return;
  if (!plugin_) {
    plugin_.emplace(
        loop_, options_.kubelet_folder / "device-plugins", folder_ / kRunnerName,
        DevicePlugin::Callbacks{std::bind_front(&Gate::ask, &gate_), [this](bool connected) {
                                  connected_ = connected;
                                  publish();
                                }});
  }
  NodeReport report{options_.node, store_.id, store_.boot_id, NodeReport::State::Off, gpus_.gpus()};
  if (store_.save()) {
    report.state = state();
    for (const auto& [pod, permit] : store_.permits) {
      if (!is_news(permit, pods_)) continue;
      WorkerReport& entry = report.workers.emplace_back(permit.report);
      // The proof follows in a moment, and has these too.
      if (!entry.proven) entry.exit.reset();
      if (!entry.proven && !permit.has_companions && !permit.has_init_containers) entry.use.reset();
    }
  } else {
    publishing_ = loop_.after(Seconds(10), [this] { publish(); });
  }
  if (std::exchange(logged_, report.state) != report.state) spdlog::info("{}", name_of(logged_));
  publisher_.publish(report);
}

NodeReport::State Agent::state() const {
  using enum NodeReport::State;
  if (!connected_ || !in_touch_ || stopping_ || gpus_.stuck()) return Off;
  const auto is_at_large = [](const auto& entry) { return entry.second.is_at_large(); };
  return std::ranges::any_of(store_.permits, is_at_large) ? NotClean : Serving;
}

std::set<pid_t> Agent::rightful_processes() const {
  std::set<pid_t> processes;
  for (const auto& [uid, entry] : pods_.all()) {
    if (entry.uses_gpus) processes.merge(runtime_.cgroups().processes(uid));
  }
  for (const auto& [uid, permit] : store_.permits) {
    if (permit.gone && permit.may_use_gpus()) processes.merge(runtime_.cgroups().processes(uid));
  }
  return processes;
}

void Agent::shut_down(const std::function<void()>& done) {
  stopping_ = true;
  publish();
  const auto finish = [this, done] {
    if (!publisher_.has_news()) done();
  };
  publisher_.written.listen(finish);
  last_wait_ = loop_.after(Seconds(2), done);
  finish();
}

}  // namespace taskworker::agent
