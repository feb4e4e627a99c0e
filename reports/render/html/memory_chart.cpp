#include "reports/render/html/memory_chart.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "reports/model/report.h"
#include "reports/render/html/axis.h"
#include "reports/render/html/page.h"
#include "reports/summary/category_totals.h"
#include "reports/summary/process_facts.h"
#include "reports/text/names.h"
#include "reports/text/quantities.h"

namespace gmt::reports::html {
namespace {

constexpr double kLeft = 84;
constexpr double kRightMargin = 24;
constexpr double kPlotTop = 40;
constexpr double kPlotBottom = 270;
constexpr double kFirstLane = 296;
constexpr double kLaneHeight = 20;
constexpr double kLabelCharacterWidth = 6.8;
constexpr double kMarkRadius = 6;
constexpr size_t kMaxLanes = 5;
constexpr size_t kMaxMarks = 100;

double real(uint64_t number) { return static_cast<double>(number); }

// An edited JSON report can have series of any length.
uint64_t bytes_at(const TimelineSeries& series, size_t moment) {
  return moment < series.bytes.size() ? series.bytes[moment] : 0;
}

std::string area(const Timeline& timeline, const std::vector<uint64_t>& tops, const Axis& x, const Axis& y,
                 double end_x) {
  std::string path = fmt::format("M{:.0f} {:.0f}", x.from, y.from);
  uint64_t last = 0;
  for (size_t i = 0; i < tops.size(); last = tops[i++]) {
    if (tops[i] != last)
      path += fmt::format("H{:.3f}V{:.1f}", x.at(real(timeline.time_ns[i])), y.at(real(tops[i])));
  }
  return fmt::format("{}H{:.1f}V{:.0f}Z", path, end_x, y.from);
}

// What changes least lies lowest, where it is not lifted by the rest. Each area is drawn down to zero, over
// the one that is stacked on it.
std::string areas(const Timeline& timeline, const Axis& x, const Axis& y, double end_x) {
  std::vector<uint64_t> tops(timeline.time_ns.size());
  std::string drawn;
  for (const TimelineSeries& series : timeline.series | std::views::reverse) {
    for (size_t i = 0; i < tops.size(); ++i) tops[i] += bytes_at(series, i);
    drawn.insert(0, fmt::format(R"(<path class="area {}" d="{}"/>)", name_of(series.category),
                                area(timeline, tops, x, y, end_x)));
  }
  return drawn;
}

std::string mark(const char* kind, double x, const char* shape, const std::string& what,
                 const Origin& origin) {
  return fmt::format(R"(<g class={0} data-x={2:.3f}><title>{1}</title>)"
                     R"(<path class=drop d="M{2:.1f} 18V{3:.0f}"/><path d="M{2:.1f} 18{4}"/></g>)",
                     kind, escaped(clipped(what + at_site(origin), 300)), x, kPlotBottom, shape);
}

std::string marks(const ProcessReport& process, const DeviceReport& device, const Axis& x) {
  std::string drawn;
  for (const Resize& resize : device.local_memory | std::views::take(kMaxMarks)) {
    const std::string cause = resize.kernel ? short_name(*resize.kernel) : resize.origin.name_as_written();
    drawn += mark("resize", x.at(real(resize.start_ns)), "l-6-11h12z",
                  fmt::format("local memory {} for {}", size_change_text(resize.change_bytes), cause),
                  resize.origin);
  }
  for (const FailedCall& failure : real_failures(process, device.ordinal, kMaxMarks)) {
    drawn += mark("failure", x.at(real(failure.first_ns)), "l-6-6 6-6 6 6z",
                  fmt::format("{} in {}", failure.error, failure.origin.name_as_written()), failure.origin);
  }
  const double peak_x = x.at(real(device.peak_ns));
  const bool is_on_right = peak_x > (x.from + x.to) / 2;
  return drawn + fmt::format(R"(<g data-x={0:.3f}><path class=peak d="M{0:.1f} 24V{1:.0f}"/>)"
                             R"(<text class="strong {2}" x={3:.1f} y=34>peak {4}</text></g>)",
                             peak_x, kPlotBottom, is_on_right ? "end" : "", peak_x + (is_on_right ? -5 : 5),
                             size_text(device.peak_bytes));
}

struct Lanes {
  std::string drawn;
  size_t count = 0;
};

// One lane for each thread and depth, the shallowest first.
Lanes range_lanes(const std::vector<Range>& ranges, const Axis& x) {
  std::map<std::pair<uint32_t, uint32_t>, std::vector<const Range*>> by_lane;
  for (const Range& range : ranges) by_lane[{range.depth, range.thread}].push_back(&range);
  Lanes lanes;
  for (const auto& [place, members] : by_lane | std::views::take(kMaxLanes)) {
    const double y = kFirstLane + kLaneHeight * real(lanes.count++);
    for (const Range* range : members) {
      const double left = x.at(real(range->start_ns));
      const double right = x.at(real(range->start_ns) + real(range->duration_ns));
      const double width = std::clamp(right - left, 1.0, x.to);
      const auto room = static_cast<size_t>(width / kLabelCharacterWidth);
      const std::string own_name = range->depth == 0 ? range->name : file_name(range->name);
      const std::string label = room < 6 && own_name.size() >= room ? "" : clipped(own_name, room - 1);
      lanes.drawn += fmt::format(
          R"(<g class=range data-name="{}" data-from={:.3f} data-to={:.3f}><title>{}: {}</title>)"
          "<rect x={:.1f} y={:.0f} width={:.1f} height=18></rect><text x={:.1f} y={:.0f}>{}</text></g>",
          escaped(own_name), left, right, escaped(range->name), time_text(range->duration_ns), left, y, width,
          left + 4, y + 13, escaped(label));
    }
  }
  return lanes;
}

// Its figures are those at the peak, until the script shows those under the pointer.
std::string legend(const Timeline& timeline, const DeviceReport& device) {
  std::string items = "<li class=when>At the peak";
  for (const TimelineSeries& series : timeline.series) {
    items += fmt::format(R"(<li data-bytes="{}"><i class={}></i>{} <b>{}</b>)", fmt::join(series.bytes, " "),
                         name_of(series.category), label_of(series.category),
                         size_text(bytes_in(series.category, device.ledger)));
  }
  return "<ul class=legend>" + items +
         "<li><span class=resize>▼</span> pool resized<li><span class=failure>◆</span> call failed"
         "<li class=hint></ul>";
}

std::string footnote(const ProcessReport& process, const Timeline& timeline) {
  std::string text =
      timeline.thinned ? "Each stretch of time shows its highest, lowest and last moment. " : "";
  if (const uint64_t omitted = process.omitted_ranges.value_or(0); omitted > 0)
    text += counted(omitted, "shorter range is", "shorter ranges are") + " not drawn.";
  return text.empty() ? "" : "<p class=note>" + text + "</p>";
}

}  // namespace

Markup memory_chart(const ProcessReport& process, const DeviceReport& device, const ChartFrame& frame) {
  if (!device.timeline) return {"<p class=note>This JSON report has no timeline; give its recording.</p>"};
  const Timeline& timeline = *device.timeline;
  const Axis x{0, real(frame.end_ns), kLeft, frame.width - kRightMargin};
  const Axis y{0, real(frame.top_bytes), kPlotBottom, kPlotTop};
  std::string drawn;
  for (const double bytes : y.ticks(5, kMiB))
    drawn += horizontal_rule(x, y.at(bytes), size_text(static_cast<uint64_t>(std::min(bytes, 1e19))));
  for (const double ns : x.ticks(frame.width / 110.0))
    drawn += label_below(x.at(ns), kPlotBottom, ns == 0 ? "0" : time_text(ns));
  const Lanes lanes = process.ranges ? range_lanes(*process.ranges, x) : Lanes{};
  if (lanes.count > 0)
    drawn += fmt::format("<text class=end x={:.0f} y={:.0f}>NVTX</text>", kLeft - 6, kFirstLane + 13);
  const double height = kFirstLane + kLaneHeight * real(lanes.count);
  // An inner drawing, which cuts off what a zoom moves out of it.
  drawn += fmt::format(R"(<svg x={0:.0f} width={1:.0f} viewBox="{0:.0f} 0 {1:.0f} {2:.0f}">)"
                       "<g class=areas>{3}</g>{4}{5}</svg>",
                       x.from, x.to - x.from + kMarkRadius, height,
                       areas(timeline, x, y, x.at(real(process.duration_ns))), marks(process, device, x),
                       lanes.drawn);
  return {
      fmt::format(R"(<div class=timeline data-times="{}" data-end={} data-left={:.0f} data-right={:.0f}>{})"
                  R"(<svg role=img aria-label="Memory over time" viewBox="0 0 {} {:.0f}">{}</svg>{}</div>)",
                  fmt::join(timeline.time_ns, " "), frame.end_ns, x.from, x.to, legend(timeline, device),
                  frame.width, height, drawn, footnote(process, timeline))};
}

}  // namespace gmt::reports::html
