#include "cli/views/timeline_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "api/text.hpp"
#include "cli/output/table.hpp"
#include "cli/views/timeline_figures.hpp"

namespace taskworker::cli {
namespace {

constexpr std::size_t kLetteredOwners = 26;
constexpr std::size_t kWidestLabel = 32;
constexpr std::size_t kFewestCells = 20;
constexpr std::size_t kCellsPerTick = 8;
constexpr std::array kOwnerStyles{Style::Busy, Style::Good, Style::Magenta, Style::Blue};
constexpr char kMarks[] =
    "A-Z running   a-z under half used   - held   . idle   / preempted   ! fenced";

using Mark = std::pair<char, Style>;

Mark letter_of(std::size_t owner, bool busy = true) {
  return {static_cast<char>((busy ? 'A' : 'a') + owner), kOwnerStyles[owner % kOwnerStyles.size()]};
}

// One row of characters across the window. Each shows what filled the most of its time.
class Strip {
 public:
  Strip(Period window, std::size_t cells) : window_(window), weights_(cells), events_(cells) {}

  void fill(Period period, Mark mark) {
    const double from = position(period.begin);
    const double to = position(period.end);
    for (std::size_t cell = cell_at(from); cell <= cell_at(to); ++cell) {
      const auto left = static_cast<double>(cell);
      weights_[cell][mark] += std::min(to, left + 1) - std::max(from, left);
    }
  }

  // Shown however short it was.
  void insist(Period period, Mark mark) {
    const std::size_t last = cell_at(position(period.end) - 1e-6);
    for (std::size_t cell = std::min(cell_at(position(period.begin)), last); cell <= last; ++cell)
      events_[cell] = mark;
  }

  [[nodiscard]] Table::Cell draw(Mark empty) const {
    Table::Cell row;
    for (std::size_t cell = 0; cell < weights_.size(); ++cell) {
      double filled = 0;
      std::pair<double, Mark> heaviest{0, empty};
      for (const auto& [mark, weight] : weights_[cell]) {
        filled += weight;
        heaviest = std::max(heaviest, {weight, mark});
      }
      const auto [character, style] =
          events_[cell].value_or(filled >= 0.5 ? heaviest.second : empty);
      if (row.spans.back().style != style) row.spans.push_back({"", style});
      row.spans.back().text += character;
    }
    return row;
  }

 private:
  [[nodiscard]] double position(Time time) const {
    return static_cast<double>((time - window_.begin).count() * std::ssize(weights_)) /
           static_cast<double>(window_.length().count());
  }
  [[nodiscard]] std::size_t cell_at(double position) const {
    return std::min(static_cast<std::size_t>(std::max(position, 0.0)), weights_.size() - 1);
  }

  Period window_;
  std::vector<std::map<Mark, double>> weights_;
  std::vector<std::optional<Mark>> events_;
};

Table::Cell draw_lane(const Timeline::Lane& lane, Strip strip) {
  for (const Timeline::Hold& hold : lane.holds) {
    const Mark letter = letter_of(hold.owner, hold.busy() >= 0.5);
    strip.fill({hold.held.begin, hold.running.begin}, {'-', letter.second});
    strip.fill(hold.running, letter);
    strip.fill({hold.running.end, hold.held.end}, {'-', letter.second});
    if (hold.preempted) strip.insist({hold.held.end, hold.held.end}, {'/', Style::Waiting});
  }
  for (const Timeline::Hold& hold : lane.holds) {
    if (hold.fenced) strip.insist(*hold.fenced, {'!', Style::Bad});
  }
  return strip.draw({'.', Style::Faint});
}

std::string draw_axis(const Timeline& timeline, std::size_t cells) {
  std::string axis;
  for (const Seconds tick : axis_ticks(timeline, cells / kCellsPerTick)) {
    const std::size_t at = tick * cells / timeline.window.length();
    const std::string label = "|" + format_age(tick);
    if (at + label.size() > cells) break;
    axis.resize(at, ' ');
    axis += label;
  }
  return axis;
}

Table::Cell owner_label(const Timeline& timeline, std::size_t index) {
  const auto [letter, style] = letter_of(index);
  Table::Cell cell(std::string(1, letter), style);
  cell.spans.push_back({" " + api::clip(timeline.owners[index].name, kWidestLabel)});
  return cell;
}

std::vector<std::string> draw_strips(const Timeline& timeline, const Palette& palette,
                                     std::size_t columns) {
  std::vector<std::string> labels;
  std::size_t widest = std::string_view("A waits").size();
  for (const Timeline::Lane& lane : timeline.lanes) {
    labels.push_back(fmt::format("{} {}", api::clip(lane.node, kWidestLabel),
                                 lane.gpu ? std::to_string(*lane.gpu) : "?"));
    widest = std::max(widest, labels.back().size());
  }
  const std::size_t margin = widest + Table::kColumnGap;
  const std::size_t cells = std::max(columns, margin + kFewestCells) - margin;

  Table table;
  table.add({"", {draw_axis(timeline, cells), Style::Faint}});
  for (std::size_t index = 0; index < labels.size(); ++index) {
    table.add({labels[index], draw_lane(timeline.lanes[index], {timeline.window, cells})});
  }
  for (std::size_t index = 0; index < timeline.owners.size(); ++index) {
    const auto [letter, style] = letter_of(index);
    Strip strip(timeline.window, cells);
    for (const Period wait : timeline.owners[index].waits)
      strip.fill(wait.within(timeline.window), {'~', style});
    const Table::Cell waits = strip.draw({' ', Style::Plain});
    if (waits.spans.size() > 1) table.add({fmt::format("{} waits", letter), waits});
  }
  return table.lines(palette);
}

std::vector<std::string> draw_owners(const Timeline& timeline, const Palette& palette) {
  Table table;
  std::vector<Table::Cell> row{{"OWNER", Style::Bold}};
  for (const char* heading : kOwnerColumns) row.emplace_back(heading, Style::Bold);
  table.add(row);
  for (std::size_t index = 0; index < timeline.owners.size(); ++index) {
    row = {owner_label(timeline, index)};
    for (const std::string& cell : owner_cells(timeline, timeline.owners[index]))
      row.emplace_back(cell);
    table.add(row);
  }
  return table.lines(palette);
}

}  // namespace

std::vector<std::string> draw_text(const Timeline& whole, const Palette& palette,
                                   std::size_t columns) {
  const Timeline timeline = with_fewer_owners(whole, kLetteredOwners);
  std::vector<std::string> lines = draw_strips(timeline, palette, columns);
  lines.insert(lines.begin(), describe_window(timeline));
  lines.insert(lines.end(), {palette.paint(kMarks, Style::Faint), "",
                             palette.paint(describe_use(timeline), Style::Bold)});
  if (timeline.owners.empty()) return lines;
  lines.emplace_back();
  for (std::string& line : draw_owners(timeline, palette)) lines.push_back(std::move(line));
  return lines;
}

}  // namespace taskworker::cli
