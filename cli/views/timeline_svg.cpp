#include "cli/views/timeline_svg.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "api/text.hpp"
#include "cli/output/terminal.hpp"
#include "cli/views/timeline_figures.hpp"

namespace taskworker::cli {
namespace {

constexpr double kPageWidth = 880;
constexpr double kPadding = 20;
constexpr double kRight = kPageWidth - kPadding;
constexpr double kLineHeight = 19;
constexpr double kCharacterWidth = 6.8;
constexpr double kFigureWidth = 96;
constexpr std::size_t kLongestLabel = 32;
constexpr std::size_t kLongestWaitsLabel = 18;
constexpr std::size_t kColouredOwners = 9;

// Red is kept for fences, and the last owner, who may stand for many, is grey.
constexpr char kStyleSheet[] = R"svg(<style>
text{font:12px -apple-system,"Segoe UI",Helvetica,Arial,sans-serif;fill:#1f2328}
.big{font-size:16px;font-weight:600}.small{font-size:10px}.end{text-anchor:end}.mid{text-anchor:middle}
.page{fill:#fff;stroke:#d1d9e0}.idle{fill:#f0f2f5}.grid{fill:#d1d9e0}.faint{fill:#59636e}
.cut{fill:#1f2328;stroke:#fff;stroke-width:.6}.pale{opacity:.27}.fence{fill:url(#fence)}
.o0{fill:#3b82d9}.o1{fill:#e8912d}.o2{fill:#2aa876}.o3{fill:#9468d8}.o4{fill:#29b3cc}
.o5{fill:#d970b0}.o6{fill:#a9ad2b}.o7{fill:#a9744f}.o8{fill:#8b949e}
@media (prefers-color-scheme:dark){
text{fill:#e6edf3}.page{fill:#0d1117;stroke:#3d444d}.idle{fill:#1a2029}.grid{fill:#3d444d}
.faint{fill:#9198a1}.cut{fill:#fff;stroke:#0d1117}.pale{opacity:.33}
}
</style>
<pattern id="fence" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
<rect width="5" height="5" fill="#ffc9c9"/><rect width="3" height="5" fill="#d1242f"/></pattern>
)svg";

// XML has no way to write most control characters, U+FFFE or U+FFFF.
std::string xml_text(std::string_view raw) {
  std::string text = api::escape_controls(raw);
  for (const auto& [from, to] : {std::pair<std::string_view, std::string_view>{"&", "&amp;"},
                                 {"<", "&lt;"},
                                 {">", "&gt;"},
                                 {"\xef\xbf\xbe", "\\ufffe"},
                                 {"\xef\xbf\xbf", "\\uffff"}}) {
    for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
      text.replace(at, from.size(), to);
  }
  return text;
}

std::string short_label(std::string_view name) {
  return api::clip(api::escape_controls(name), kLongestLabel);
}

std::string waits_label(const Timeline::Owner& owner) {
  return api::clip(short_label(owner.name), kLongestWaitsLabel) + " waits";
}

std::string tooltip_of(const Timeline::Hold& hold) {
  std::string text = fmt::format("{}: held {}, ran {}", hold.task, format_age(hold.held.length()),
                                 format_age(hold.running.length()));
  if (hold.utilisation_percent) text += " at " + format_percent(hold.busy());
  if (hold.fenced) text += ", fenced " + format_age(hold.fenced->length());
  return hold.preempted ? text + ", preempted" : text;
}

// Draws from the top down.
class Picture {
 public:
  explicit Picture(Timeline timeline) : timeline_(std::move(timeline)) {
    std::size_t widest = 0;
    for (const auto& lane : timeline_.lanes)
      widest = std::max(widest, short_label(lane.node).size() + 7);
    for (const auto& owner : timeline_.owners)
      widest = std::max(widest, api::count_characters(waits_label(owner)));
    left_ = kPadding + 10 + kCharacterWidth * static_cast<double>(widest);
  }

  std::string draw() {
    text(kPadding, y_ + 10, "faint", describe_window(timeline_));
    y_ += 2 * kLineHeight;
    draw_axis();
    draw_lanes();
    draw_waits();
    draw_key();
    y_ += 2 * kLineHeight;
    text(kPadding, y_, "big", describe_use(timeline_));
    draw_owners();
    const double height = y_ + kPadding;
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1:.0f}" viewBox="0 0 {0} {1:.0f}" role="img">
<title>{2}</title>
{3}<rect class="page" x=".5" y=".5" width="{4}" height="{5:.0f}" rx="6"/>
{6}</svg>
)",
        kPageWidth, height, describe_use(timeline_), kStyleSheet, kPageWidth - 1, height - 1,
        body_);
  }

 private:
  void draw_axis() {
    for (const Seconds tick : axis_ticks(timeline_, 12)) {
      const double x = x_of(timeline_.window.begin + tick);
      text(x, y_ - 2, "faint small mid", format_age(tick));
      box(x - 0.5, y_ + 2, 1, 4, "grid");
    }
    y_ += 8;
  }

  void draw_lanes() {
    const double pitch =
        std::clamp(std::floor(320 / (static_cast<double>(timeline_.lanes.size()) + 1)), 10.0, 40.0);
    const bool roomy = pitch >= 16;
    const double height = pitch - (roomy ? 4 : 1);
    const Timeline::Lane* above = nullptr;
    for (const Timeline::Lane& lane : timeline_.lanes) {
      const bool first = !above || above->node != lane.node;
      if (first && above) y_ += 5;
      above = &lane;
      const std::string id = lane.gpu ? std::to_string(*lane.gpu) : "?";
      const double baseline = y_ + height / 2 + 4;
      if (first) text(kPadding, baseline, "", short_label(lane.node));
      text(left_ - 8, baseline, roomy ? "faint end" : "faint small end", roomy ? "GPU " + id : id);
      box(left_, y_, kRight - left_, height, "idle");
      for (const Timeline::Hold& hold : lane.holds) draw_hold(hold, height);
      // Last, so that the next holder does not cover them.
      for (const Timeline::Hold& hold : lane.holds) {
        if (hold.fenced) bar(*hold.fenced, y_, height, "fence", 3);
        if (hold.preempted) notch(x_of(hold.held.end), y_, roomy ? 5 : 3);
      }
      y_ += pitch;
    }
  }

  // The solid area is the GPU time in use.
  void draw_hold(const Timeline::Hold& hold, double height) {
    body_ +=
        fmt::format(R"(<g class="o{}"><title>{}</title>)", hold.owner, xml_text(tooltip_of(hold)));
    bar(hold.held, y_, height, "pale", 0.5);
    const double solid = height * hold.busy();
    if (hold.running.length() > Seconds(0)) bar(hold.running, y_ + height - solid, solid, "", 0.5);
    body_ += "</g>\n";
  }

  void draw_waits() {
    y_ += 4;
    for (std::size_t index = 0; index < timeline_.owners.size(); ++index) {
      const Timeline::Owner& owner = timeline_.owners[index];
      const auto lasted = [](Period wait) { return wait.length() > Seconds(0); };
      if (std::ranges::none_of(owner.waits, lasted)) continue;
      text(left_ - 8, y_ + 10, "faint end", waits_label(owner));
      box(left_, y_ + 5.5, kRight - left_, 1, "idle");
      for (const Period wait : owner.waits) {
        if (!lasted(wait)) continue;
        bar(wait.within(timeline_.window), y_ + 4, 4, fmt::format("o{}", index), 1);
      }
      y_ += 15;
    }
  }

  void draw_key() {
    y_ += 12;
    double x = left_;
    const auto explain = [&](std::string_view meaning) {
      text(x + 22, y_ + 10, "faint", meaning);
      x += 40 + 6 * static_cast<double>(meaning.size());
    };
    for (const auto& [classes, meaning] : {std::pair{"faint", "in use"},
                                           {"faint pale", "held, not in use"},
                                           {"idle", "idle"},
                                           {"fence", "fenced"}}) {
      box(x, y_, 16, 12, classes);
      explain(meaning);
    }
    notch(x + 10, y_ + 2, 5);
    explain("preempted");
    box(x, y_ + 4, 16, 4, "faint");
    explain("waiting");
    y_ += 8;
  }

  void draw_owners() {
    const auto row = [&](const auto& cells, const std::string& classes) {
      double x = kRight - kFigureWidth * static_cast<double>(cells.size());
      for (const auto& cell : cells) text(x += kFigureWidth, y_, classes, cell);
    };
    if (timeline_.owners.empty()) return;
    y_ += kLineHeight + 6;
    text(kPadding, y_, "faint small", "OWNER");
    row(kOwnerColumns, "faint small end");
    for (std::size_t index = 0; index < timeline_.owners.size(); ++index) {
      box(kPadding, y_ + 5, kRight - kPadding, 1, "idle");
      y_ += kLineHeight;
      box(kPadding, y_ - 9, 10, 10, fmt::format("o{}", index));
      text(kPadding + 16, y_, "", short_label(timeline_.owners[index].name));
      row(owner_cells(timeline_, timeline_.owners[index]), "end");
    }
  }

  [[nodiscard]] double x_of(Time time) const {
    const std::chrono::duration<double> passed = time - timeline_.window.begin;
    return left_ + (kRight - left_) * (passed / timeline_.window.length());
  }

  // A wide one stops a little short, to set it off from the next.
  void bar(Period period, double y, double height, std::string_view classes, double least_width) {
    const double width = x_of(period.end) - x_of(period.begin);
    box(x_of(period.begin), y, std::max(width > 8 ? width - 0.7 : width, least_width), height,
        classes);
  }

  void box(double x, double y, double width, double height, std::string_view classes) {
    body_ +=
        fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
                    classes, x, y, width, height);
  }

  void notch(double x, double y, double size) {
    body_ += fmt::format(R"(<path class="cut" d="M{:.1f} {:.1f}h{}l-{} {:.1f}z"/>)", x - size, y,
                         2 * size, size, 1.6 * size);
  }

  void text(double x, double y, std::string_view classes, std::string_view words) {
    body_ += fmt::format("<text class=\"{}\" x=\"{:.1f}\" y=\"{:.1f}\">{}</text>\n", classes, x, y,
                         xml_text(words));
  }

  Timeline timeline_;
  double left_ = 0;  // Where the window starts.
  double y_ = kPadding;
  std::string body_;
};

}  // namespace

std::string draw_svg(const Timeline& whole) {
  return Picture(with_fewer_owners(whole, kColouredOwners)).draw();
}

}  // namespace taskworker::cli
