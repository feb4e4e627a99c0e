#include "reports/render/html/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reports/cases/units.h"
#include "reports/render/html/axis.h"
#include "reports/render/html/page.h"
#include "reports/text/names.h"
#include "reports/text/quantities.h"

namespace gmt::reports::html {
namespace {

using cases::Point;
using cases::Series;
using Panel = std::vector<const Series*>;

constexpr double kWidth = 550;
constexpr double kTop = 12;
constexpr double kBottom = 200;
constexpr size_t kColours = 4;
// Values that span more need a logarithmic scale, or a panel each.
constexpr double kWideRatio = 30;
constexpr double kCharacterWidth = 7;

double highest(const Panel& panel) {
  double high = 0;
  for (const Series* series : panel) {
    for (const Point& point : series->points) high = std::max(high, point.y ? point.y->high : 0);
  }
  return high;
}

// Beside a far larger series it would not be seen.
bool fits(const Series& series, const Panel& panel) {
  const auto [low, high] = std::minmax({highest({&series}), highest(panel)});
  return series.unit == panel.front()->unit && high <= kWideRatio * low;
}

std::string title_of(const Series& series, const Point& point, const cases::Spread& y) {
  return "<title>" +
         escaped(fmt::format("{}, {}: {}", series.name, point.label, spread_text(y, series.unit))) +
         "</title>";
}

std::vector<double> places_of(const std::vector<Point>& points, double from, double to) {
  std::vector<double> places;
  places.reserve(points.size());
  for (const Point& point : points) places.push_back(point.x.value_or(0));
  const auto [low, high] = std::ranges::minmax(places);
  const auto scaled = [is_wide = low > 0 && high > kWideRatio * low](double x) {
    return is_wide ? std::log(x) : x;
  };
  const Axis x{scaled(low), scaled(high), from, to};
  for (double& place : places) place = x.at(scaled(place));
  return places;
}

std::string curves(const std::string& axis, const Panel& panel) {
  const cases::Unit unit = panel.front()->unit;
  const Axis across{0, 1, 90, kWidth - 10};
  const Axis y{0, highest(panel), kBottom, kTop};
  std::string drawn;
  for (const double value : y.ticks(5, unit == cases::Unit::kBytes ? kMiB : 1))
    drawn += horizontal_rule(across, y.at(value), value == 0 ? "0" : figure_text(value, unit));
  const std::vector<Point>& labelled = panel.front()->points;
  const std::vector<double> places = places_of(labelled, across.from + 16, across.to - 28);
  double free_from = 0;
  for (size_t i = 0; i < labelled.size(); ++i) {
    const double half_width = kCharacterWidth * static_cast<double>(labelled[i].label.size() + 1) / 2;
    if (places[i] - half_width < free_from) continue;
    drawn += label_below(places[i], kBottom, labelled[i].label);
    free_from = places[i] + half_width;
  }
  for (size_t s = 0; s < panel.size(); ++s) {
    std::string line;
    std::string dots;
    for (size_t i = 0; i < std::min(places.size(), panel[s]->points.size()); ++i) {
      const Point& point = panel[s]->points[i];
      if (!point.y) continue;
      line += fmt::format("{}{:.1f} {:.1f}", line.empty() ? 'M' : 'L', places[i], y.at(point.y->median));
      dots += fmt::format(
          R"(<path class=line d="M{0:.1f} {1:.1f}V{2:.1f}"/><circle cx={0:.1f} cy={3:.1f} r=3.5>{4}</circle>)",
          places[i], y.at(point.y->low), y.at(point.y->high), y.at(point.y->median),
          title_of(*panel[s], point, *point.y));
    }
    drawn += fmt::format(R"(<g class=series{}><path class=line d="{}"/>{}</g>)", s % kColours, line, dots);
  }
  return fmt::format(R"(<svg viewBox="0 0 {:.0f} {:.0f}">{}{}</svg>)", kWidth, kBottom + 44, drawn,
                     label_below((across.from + across.to) / 2, kBottom + 20, axis));
}

std::string bars(const Panel& panel) {
  constexpr double kRowHeight = 19;
  constexpr size_t kLabelWidth = 32;
  const Axis x{0, highest(panel), kLabelWidth * kCharacterWidth, kWidth - 80};
  std::string drawn;
  double y = 4;
  for (size_t i = 0; i < panel.front()->points.size(); ++i) {
    const std::string& label = panel.front()->points[i].label;
    drawn += fmt::format("<text class=end x={:.0f} y={:.0f}>{}</text>", x.from - 6, y + 12,
                         escaped(clipped(label, kLabelWidth)));
    for (size_t s = 0; s < panel.size(); ++s, y += kRowHeight) {
      if (i >= panel[s]->points.size()) continue;
      const Point& point = panel[s]->points[i];
      if (!point.y) continue;
      const auto at = [&](double value) { return value > 0 ? x.at(value) : x.from; };
      drawn += fmt::format(
          R"(<rect class=series{} x={:.0f} y={:.0f} width={:.1f} height=16>{}</rect><path class=whisker d="M{:.1f} {:.0f}H{:.1f}"/>)"
          "<text x={:.1f} y={:.0f}>{}</text>",
          s % kColours, x.from, y, at(point.y->median) - x.from, title_of(*panel[s], point, *point.y),
          at(point.y->low), y + 8, at(point.y->high), at(point.y->high) + 5, y + 12,
          figure_text(point.y->median, panel[s]->unit));
    }
    y += 4;
  }
  return fmt::format(R"(<svg viewBox="0 0 {:.0f} {:.0f}">{}</svg>)", kWidth, y, drawn);
}

std::string legend(const std::string& title, const Panel& panel) {
  std::string items = title.empty() ? "" : "<li><b>" + escaped(title) + "</b>";
  for (size_t s = 0; s < panel.size(); ++s)
    items += fmt::format("<li><i class=series{}></i>{}", s % kColours, escaped(panel[s]->name));
  return "<ul class=legend>" + items + "</ul>";
}

}  // namespace

Markup draw(const cases::Chart& chart) {
  std::vector<Panel> panels;
  for (const Series& series : chart.series) {
    if (std::ranges::none_of(series.points, [](const Point& point) { return point.y.has_value(); })) continue;
    const auto panel = std::ranges::find_if(panels, [&](const Panel& each) { return fits(series, each); });
    (panel == panels.end() ? panels.emplace_back() : *panel).push_back(&series);
  }
  std::string drawn;
  for (const Panel& panel : panels) {
    const bool is_sweep =
        std::ranges::all_of(panel.front()->points, [](const Point& point) { return point.x.has_value(); });
    drawn += "<div class=chart>" + legend(is_sweep ? "" : chart.axis, panel) +
             (is_sweep ? curves(chart.axis, panel) : bars(panel)) + "</div>";
  }
  return {"<div class=sides>" + drawn + "</div>"};
}

}  // namespace gmt::reports::html
