#include <fmt/core.h>

#include <algorithm>

#include "api/text.hpp"
#include "cli/output/table.hpp"
#include "cli/views/gpu_map.hpp"
#include "core/model/names.hpp"
#include "core/model/wording.hpp"

namespace taskworker::cli {
namespace {

constexpr std::size_t kWidestMap = 32;
constexpr std::size_t kWidestOwner = 32;
constexpr std::size_t kLetters = 26;
constexpr char kLegend[] =
    ". free   A-Z held   # held, holder not shown   ! fenced   - unavailable";
constexpr char kTurnsNote[] =
    "Listed by namespace within a priority. With GPUShares, namespaces take turns by recent use.";

Table::Span mark_of(const NodeUse& node, std::size_t index) {
  if (node.holders[index].phase == Phase::Fenced) return {"!", Style::Bad};
  return {std::string(1, static_cast<char>('A' + index % kLetters)), Style::Busy};
}

Table::Span mark_of_gpu(const NodeUse& node, rv1::Id id) {
  if (node.fenced.contains(id)) return {"!", Style::Bad};
  if (node.free.contains(id)) return {".", Style::Good};
  if (!node.held.contains(id)) return {"-", Style::Faint};
  for (std::size_t index = 0; index < node.holders.size(); ++index) {
    if (node.holders[index].grant.gpus.contains(id)) return mark_of(node, index);
  }
  return {"#", Style::Busy};
}

Table::Cell map_cell(const NodeUse& node) {
  const rv1::IdSet all = node.free | node.held | node.fenced | node.unavailable;
  const rv1::IdSet shown = all.lowest(kWidestMap);
  Table::Cell cell("[");
  for (const rv1::Id id : shown) cell.spans.push_back(mark_of_gpu(node, id));
  cell.spans.push_back({all == shown ? "]" : fmt::format("+{}]", all.size() - shown.size())});
  return cell;
}

void add_holder_cells(std::vector<Table::Cell>& row, const NodeUse& node, std::size_t index,
                      Time now) {
  const Holder& holder = node.holders[index];
  Table::Cell who;
  who.spans = {mark_of(node, index), {" " + holder.task.path()}};
  if (holder.member) who.spans.push_back({fmt::format("[{}]", *holder.member), Style::Faint});
  const Grant& grant = holder.grant;
  const std::string ids = grant.gpus.empty() && grant.load.gpus > 0
                              ? fmt::format("any {}", grant.load.gpus)
                              : api::clip(grant.gpus.str(), kWidestMap);
  row.insert(row.end(), {who,
                         or_none(ids),
                         or_none(api::clip(holder.owner, kWidestOwner)),
                         {std::string(name_of(holder.phase)), style_of(holder.phase)},
                         holder.since ? format_age(now - *holder.since) : ""});
}

std::vector<std::string> draw_nodes(const GpuMap& map, const Screen& screen) {
  Table table{"NODE", "STATE", "GPUS", "HELD BY", "IDS", "OWNER", "PHASE", "FOR"};
  for (const NodeUse& node : map.nodes) {
    const Style style = node.state == Reason::Ready    ? Style::Plain
                        : node.state == Reason::Fenced ? Style::Bad
                                                       : Style::Waiting;
    std::vector<Table::Cell> row{or_none(node.name), {or_none(node.state), style}, map_cell(node)};
    if (node.holders.empty()) table.add(row);
    for (std::size_t index = 0; index < node.holders.size(); ++index) {
      add_holder_cells(row, node, index, screen.now);
      table.add(std::exchange(row, std::vector<Table::Cell>(3)));
    }
  }
  return table.lines(screen.palette);
}

std::vector<std::string> draw_faults(const GpuMap& map, const Screen& screen) {
  std::vector<std::string> lines;
  for (const NodeUse& node : map.nodes) {
    if (node.state == Reason::GPUsUnhealthy || node.state == Reason::GPUsMissing ||
        node.state == Reason::NodeNotClean) {
      lines.push_back(screen.palette.paint(node.name + ": " + node.message, Style::Waiting));
    }
  }
  return lines;
}

std::vector<std::string> draw_tenants(const GpuMap& map, const Screen& screen) {
  Table table{"NAMESPACE", "HELD", "LIMIT", "WEIGHT", "RECENT USE"};
  for (const Tenant& tenant : map.tenants) {
    const auto& [ns, limit, weight, max_priority] = tenant.share;
    const bool full = limit && tenant.gpus_held >= *limit;
    table.add({ns,
               {std::to_string(tenant.gpus_held), full ? Style::Waiting : Style::Plain},
               or_none(limit ? std::to_string(*limit) : ""),
               std::to_string(weight),
               tenant.part_of_use ? format_percent(*tenant.part_of_use) : "-"});
  }
  return table.lines(screen.palette);
}

// "8", or "4x8" for four nodes.
std::string gpus_asked_by(const Task& task) {
  const int nodes = task.spec->needs.nodes;
  return (nodes > 1 ? fmt::format("{}x", nodes) : "") + std::to_string(task.status.requested_gpus);
}

std::vector<std::string> draw_queue(const GpuMap& map, const Screen& screen) {
  Table table{"QUEUED", "GPUS", "PRIORITY", "OWNER", "WAITS BECAUSE", "AGE"};
  for (const Task& task : map.queue) {
    const std::string& reason = task.status.why.reason;
    table.add({task.ref.path(),
               reason.empty() ? "?" : gpus_asked_by(task),
               std::to_string(task.priority),
               or_none(api::clip(task.spec->owner, kWidestOwner)),
               {reason.empty() ? "NotSeenYet" : reason, Style::Waiting},
               format_age(screen.now - task.created_at)});
  }
  return table.lines(screen.palette);
}

std::string summarise(const GpuMap& map) {
  const auto total = [&](rv1::IdSet NodeUse::* set) {
    std::int64_t sum = 0;
    for (const NodeUse& node : map.nodes) sum += std::ssize(node.*set);
    return sum;
  };
  const std::int64_t free = total(&NodeUse::free);
  const std::int64_t held = total(&NodeUse::held);
  const std::int64_t fenced = total(&NodeUse::fenced);
  const std::int64_t unavailable = total(&NodeUse::unavailable);
  const bool whole = std::ranges::any_of(map.nodes, [](auto& node) { return !node.state.empty(); });
  std::string text =
      whole ? fmt::format("{}: {} free, ", counted(free + held + fenced + unavailable, "GPU"), free)
            : "GPUs: ";
  text += fmt::format("{} held, {} fenced", held, fenced);
  if (unavailable > 0) text += fmt::format(", {} unavailable", unavailable);
  text += fmt::format(". {} queued", counted(std::ssize(map.queue), "task"));
  if (map.workers_without_gpus > 0) {
    text += fmt::format(", {} without GPUs", counted(map.workers_without_gpus, "worker"));
  }
  return text + ".";
}

void cut_short(std::vector<std::string>& lines, std::size_t most) {
  if (lines.size() <= most) return;
  const std::size_t hidden = lines.size() - (most - 1);
  lines.resize(most - 1);
  lines.push_back(fmt::format("... and {} more", hidden));
}

}  // namespace

std::vector<std::string> draw(const GpuMap& map, const Screen& screen) {
  using Lines = std::vector<std::string>;
  Lines nodes = map.nodes.empty() ? Lines() : draw_nodes(map, screen);
  Lines faults = draw_faults(map, screen);
  Lines tenants = map.tenants.empty() ? Lines() : draw_tenants(map, screen);
  Lines queue = map.queue.empty() ? Lines() : draw_queue(map, screen);
  if (screen.rows) {
    constexpr std::size_t kAlwaysThere = 4;  // The summary, the legend and two gaps.
    constexpr std::size_t kLeastRoom = 8;
    const std::size_t fixed =
        kAlwaysThere + (tenants.empty() ? 0 : 1) + (map.queue_in_order ? 0 : 1);
    std::size_t room = std::max(*screen.rows, fixed + kLeastRoom) - fixed;
    cut_short(faults, room / 4);
    cut_short(tenants, room / 4);
    room -= faults.size() + tenants.size();
    cut_short(nodes, room - std::min(queue.size(), room / 3));
    cut_short(queue, room - nodes.size());
  }
  if (!nodes.empty()) nodes.push_back(screen.palette.paint(kLegend, Style::Faint));
  nodes.insert(nodes.end(), faults.begin(), faults.end());
  if (!map.queue_in_order) queue.push_back(screen.palette.paint(kTurnsNote, Style::Faint));

  Lines lines{screen.palette.paint(summarise(map))};
  for (const Lines* section : {&nodes, &tenants, &queue}) {
    if (!section->empty()) lines.emplace_back();
    lines.insert(lines.end(), section->begin(), section->end());
  }
  return lines;
}

}  // namespace taskworker::cli
