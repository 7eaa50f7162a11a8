#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/cluster/sources.hpp"
#include "cli/commands/all.hpp"
#include "cli/output/structured.hpp"
#include "cli/views/gpu_map.hpp"

namespace taskworker::cli {
namespace {

struct TopFlags {
  bool once = false;
};

constexpr kube::Duration kShortestFrame{200};
constexpr kube::Duration kLongestFrame{1'000};  // Ages go on, even if nothing else does.

// As much of the cluster as the user may see.
class LiveMap {
 public:
  LiveMap(Session& session, const Arguments& arguments)
      : session_(session),
        ns_(arguments.ns.empty() ? "" : session.scope()),
        inventories_(session, all_inventories()),
        shares_(session, all_shares()) {
    tasks_.emplace(session, recent_tasks(ns_, session.now()));
    if (is_forbidden(*tasks_) && ns_.empty() && !arguments.all_namespaces) {
      ns_ = session.ns();
      tasks_.emplace(session, recent_tasks(ns_, session.now()));
      tasks_->await_answer();
    }
    tasks_->throw_if_refused();
    tombstones_.emplace(session, all_tombstones(ns_));
    if (!is_forbidden(inventories_)) inventories_.throw_if_refused();
    if (!is_forbidden(shares_)) shares_.throw_if_refused();
    if (!is_forbidden(*tombstones_)) tombstones_->throw_if_refused();
  }

  [[nodiscard]] GpuMap map() const {
    return map_gpus({.tasks = tasks_->records(),
                     .tombstones = tombstones_->records(),
                     .inventories = inventories_.records(),
                     .shares = shares_.records(),
                     .shares_hidden = shares_.refusal().has_value(),
                     .ns = ns_,
                     .at = session_.now()});
  }

  [[nodiscard]] std::vector<std::string> caveats() const {
    std::vector<std::string> lines;
    if (!ns_.empty()) lines.push_back(fmt::format("Only tasks in namespace {} are shown.", ns_));
    if (inventories_.refusal()) {
      lines.emplace_back("You may not watch NodeInventories, so free GPUs are not shown.");
    }
    if (shares_.refusal()) {
      lines.emplace_back("You may not watch GPUShares, so limits and weights are not shown.");
    }
    if (const auto outage = tasks_->outage()) {
      lines.push_back("This may be out of date: " + session_.explain(*outage));
    }
    return lines;
  }

  [[nodiscard]] std::uint64_t revision() const {
    tasks_->throw_if_refused();
    return tasks_->revision() + inventories_.revision() + shares_.revision() +
           tombstones_->revision();
  }

 private:
  static bool is_forbidden(Subscription& subscription) {
    subscription.await_answer();
    return subscription.refusal() && subscription.refusal()->forbidden();
  }

  Session& session_;
  std::string ns_;
  Watch<NodeInventory> inventories_;
  Watch<GpuShare> shares_;
  std::optional<Watch<Tombstone>> tombstones_;
  std::optional<Watch<Task>> tasks_;
};

// Each frame leaves the terminal as it found it, so any signal may end or suspend the program.
void paint_frame(const std::vector<std::string>& lines, std::size_t rows) {
  std::string frame = "\x1b[H\x1b[?7l";  // Home, and cut long lines instead of wrapping them.
  for (std::size_t row = 0; row < std::min(lines.size(), rows); ++row) {
    frame += "\x1b[K" + lines[row] + "\n";
  }
  std::cout << frame << "\x1b[J\x1b[?7h";
  flush_output();
}

[[noreturn]] void keep_drawing(Session& session, const LiveMap& live) {
  const Palette palette = Palette::for_output();
  std::cout << "\x1b[2J";
  while (true) {
    const std::uint64_t drawn = live.revision();
    const std::vector<std::string> caveats = live.caveats();
    const std::size_t rows = terminal_rows() - 1;  // The cursor rests on the last.
    auto lines = draw(live.map(), {palette, session.now(), rows - std::min(rows, caveats.size())});
    for (const std::string& caveat : caveats)
      lines.push_back(palette.paint(caveat, Style::Waiting));
    paint_frame(lines, rows);

    const Timer soonest(session, kShortestFrame);
    const Timer latest(session, kLongestFrame);
    session.wait_until(
        [&] { return latest.expired() || (soonest.expired() && live.revision() != drawn); });
  }
}

int show_top(const Arguments& arguments, const TopFlags& flags) {
  Session session(arguments);
  const LiveMap live(session, arguments);
  if (!arguments.output.empty()) {
    print_structured(encode_gpu_map(live.map()), arguments.output);
  } else if (output_can_redraw() && !flags.once) {
    keep_drawing(session, live);
  } else {
    for (const std::string& line : draw(live.map(), {Palette::for_output(), session.now()})) {
      std::cout << line << '\n';
    }
  }
  flush_output();
  for (const std::string& caveat : live.caveats()) note(caveat);
  return kSuccess;
}

}  // namespace

Action declare_top(CLI::App& app, Arguments& arguments) {
  app.footer(
      "On a terminal it stays up to date until Ctrl-C. It covers all namespaces, or only\n"
      "yours if that is all that you may read.");
  const auto flags = std::make_shared<TopFlags>();
  app.add_flag("--once", flags->once, "Prints one frame, as it does to a pipe");
  add_scope(app, arguments);
  add_output(app, arguments);
  add_connection(app, arguments);
  return [&arguments, flags] { return show_top(arguments, *flags); };
}

}  // namespace taskworker::cli
