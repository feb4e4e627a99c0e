#include "reports/render/sections/repro.h"

#include <fmt/format.h>

#include "reports/cases/reproduction.h"
#include "reports/cases/units.h"
#include "reports/render/html/charts.h"
#include "reports/render/html/page.h"
#include "reports/render/sections/section.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace repro_sections {
namespace {

using cases::CaseResult;
using cases::Reproduction;

Grid chart_grid(const cases::Chart& chart) {
  Grid grid{{{chart.axis}}};
  for (const cases::Series& series : chart.series) {
    grid.columns.push_back({series.name, kNumberColumn});
    for (size_t row = 0; row < series.points.size(); ++row) {
      const cases::Point& point = series.points[row];
      if (row == grid.rows.size()) grid.rows.push_back({point.label});
      grid.rows[row].push_back(point.y ? cases::spread_text(*point.y, series.unit) : "-");
    }
  }
  return grid;
}

std::string claim_text(const cases::Claim& claim) {
  return fmt::format("[{}] {} {}", name_of(claim.verdict), claim.statement, claim.evidence);
}

void question(const CaseResult& result, Draft& out) {
  const std::string title = fmt::format("{}: {}", result.name, name_of(result.verdict));
  out.add(Heading{out.is_page() ? title : "== " + title + " =="});
  out.add(Paragraph{result.question, true});
  out.add(Paragraph{"Documented on " + result.documented});
}

void figures(const CaseResult& result, Draft& out) {
  for (const cases::Chart& chart : result.evidence.charts) {
    if (out.is_page()) {
      out.add(html::draw(chart));
      out.add(html::folded_away("The figures", html::table(chart_grid(chart))));
    } else {
      out.add(chart_grid(chart));
    }
  }
}

void claims(const CaseResult& result, Draft& out) {
  Bullets list;
  for (const cases::Claim& claim : result.evidence.claims) list.items.push_back(claim_text(claim));
  if (out.is_page()) return out.add(std::move(list));
  for (const std::string& item : list.items) out.add(Paragraph{item, &item != &list.items.back()});
}

constexpr auto kCaseSections = std::to_array<Section<CaseResult>>({
    {question, kEverywhere},
    {figures, kEverywhere},
    {claims, kEverywhere},
});

void opening(const Reproduction& reproduction, Draft& out) {
  out.add(Paragraph{fmt::format("{}   driver {}", reproduction.gpu.value_or("unknown GPU"),
                                reproduction.driver_version.value_or("unknown")),
                    true});
  out.add(Paragraph{"A figure is the median over processes, with the lowest and highest in brackets."});
}

void each_case(const Reproduction& reproduction, Draft& out) {
  for (const CaseResult& result : reproduction.cases) write_sections(kCaseSections, result, out);
}

void verdicts(const Reproduction& reproduction, Draft& out) {
  if (reproduction.cases.size() < 2) return;
  Grid grid{{{"case"}, {"processes", kNumberColumn}, {"verdict"}}};
  for (const CaseResult& result : reproduction.cases)
    grid.rows.push_back({result.name, grouped(result.processes), std::string{name_of(result.verdict)}});
  out.add(std::move(grid));
}

constexpr auto kSections = std::to_array<Section<Reproduction>>({
    {opening, kEverywhere},
    {each_case, kEverywhere},
    {verdicts, kInText},
});

}  // namespace
}  // namespace repro_sections

Printable printable_reproduction(const cases::Reproduction& reproduction) {
  return {"The documented cases on this GPU",
          [&](Detail detail) { return document_of(repro_sections::kSections, reproduction, detail); }};
}

}  // namespace gmt::reports
