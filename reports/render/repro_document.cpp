#include "reports/render/repro_document.h"

#include <fmt/format.h>

#include "reports/cases/units.h"
#include "reports/text/quantities.h"

namespace gmt::reports {
namespace {

void add_case(const cases::CaseResult& result, Document& document) {
  document.emplace_back(Heading{fmt::format("== {}: {} ==", result.name, name_of(result.verdict))});
  document.emplace_back(Paragraph{result.question, true});
  document.emplace_back(Paragraph{"Documented on " + result.documented});
  for (const cases::Chart& chart : result.evidence.charts) document.emplace_back(chart_grid(chart));
  for (const cases::Claim& claim : result.evidence.claims) {
    document.emplace_back(Paragraph{claim_text(claim), &claim != &result.evidence.claims.back()});
  }
}

}  // namespace

Grid chart_grid(const cases::Chart& chart) {
  Grid grid{{{chart.axis}}};
  for (const cases::Series& series : chart.series) {
    grid.columns.push_back({series.name, Column::Kind::kNumber});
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

Document repro_opening(const cases::Reproduction& reproduction) {
  return {Paragraph{fmt::format("{}   driver {}", reproduction.gpu.value_or("unknown GPU"),
                                reproduction.driver_version.value_or("unknown")),
                    true},
          Paragraph{"A figure is the median over processes, with the lowest and highest in brackets."}};
}

Document repro_document(const cases::Reproduction& reproduction) {
  Document document = repro_opening(reproduction);
  Grid summary{{{"case"}, {"processes", Column::Kind::kNumber}, {"verdict"}}};
  for (const cases::CaseResult& result : reproduction.cases) {
    add_case(result, document);
    summary.rows.push_back({result.name, grouped(result.processes), std::string{name_of(result.verdict)}});
  }
  if (summary.rows.size() > 1) document.emplace_back(summary);
  return document;
}

}  // namespace gmt::reports
