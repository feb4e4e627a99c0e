#include "reports/render/sections/fit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "reports/json/json.h"
#include "reports/model/fit.h"
#include "reports/render/html/charts.h"
#include "reports/render/sections/cells.h"
#include "reports/render/sections/remedies.h"
#include "reports/render/sections/section.h"

namespace gmt::reports {
namespace fit_sections {
namespace {

std::string where(const Fit& fit) {
  if (fit.cap_bytes)
    return fmt::format("Under the program's cap of {} on PyTorch's cache", size_text(*fit.cap_bytes));
  return fit.gpu ? fmt::format("On the {} ({} usable)", *fit.gpu, size_text(fit.limit_bytes))
                 : "In " + size_text(fit.limit_bytes);
}

std::string at_answer(const Fit& fit) { return fit.answer.value ? " at " + grouped(*fit.answer.value) : ""; }

void answer(const Fit& fit, Draft& out) {
  const Prediction& answer = fit.answer;
  const std::string needs =
      fmt::format("{}, with {} in use", size_text(answer.peak_bytes), size_text(answer.peak_live_bytes));
  if (!fit.varied) {
    out.add(Paragraph{fmt::format("{}, the run {}. Its predicted peak is {}.", where(fit),
                                  fit.fits ? "fits" : "does not fit", needs)});
    return;
  }
  const std::string from =
      fmt::format("Predicted from {} and {}.", fmt::join(fit.recorded.begin(), fit.recorded.end() - 1, ", "),
                  fit.recorded.back());
  out.add(Paragraph{fit.largest ? fmt::format("{}, {} can be up to {}. {}", where(fit), *fit.varied,
                                              grouped(*fit.largest), from)
                                : fmt::format("{}, no value of {} fits. {}", where(fit), *fit.varied, from),
                    true});
  out.add(
      Paragraph{fmt::format("At {} it {}. Its predicted peak there is {}.", grouped(answer.value.value_or(0)),
                            fit.fits ? "fits" : "does not fit", needs)});
}

void remedies(const Fit& fit, Draft& out) {
  out.add_table(remedy_grid(fit.remedies, "saves" + at_answer(fit), fit.fits ? "" : "fits"));
}

void chart(const Fit& fit, Draft& out) {
  if (!fit.varied) return;
  cases::Chart drawn{*fit.varied,
                     {{"predicted peak", cases::Unit::kBytes},
                      {"predicted in use", cases::Unit::kBytes},
                      {"limit", cases::Unit::kBytes}}};
  for (const Prediction& each : fit.predictions) {
    const uint64_t value = each.value.value_or(0);
    for (size_t series = 0; const uint64_t bytes : {each.peak_bytes, each.peak_live_bytes, fit.limit_bytes})
      drawn.series[series++].points.push_back(
          {grouped(value), static_cast<double>(value), html::exactly(bytes)});
  }
  out.add(html::draw(drawn));
}

void sizes(const Fit& fit, Draft& out) {
  constexpr double kBarCells = 24;
  if (!fit.varied) return;
  const uint64_t most_bytes = std::ranges::max(fit.predictions, {}, &Prediction::peak_bytes).peak_bytes;
  Grid grid;
  for (const Prediction& each : fit.predictions) {
    std::string bar;
    for (auto cells = static_cast<int>(kBarCells * share_of(each.peak_bytes, most_bytes)); cells > 0; --cells)
      bar += "█";
    add_row(grid, {count_cell(*fit.varied, each.value), size_cell("in use", each.peak_live_bytes),
                   size_cell("predicted peak", each.peak_bytes), text_cell("fits", each.fits ? "yes" : "no"),
                   only_if(!out.is_page(), text_cell("", bar))});
  }
  out.add_table(std::move(grid));
}

void ledger(const Fit& fit, Draft& out) {
  constexpr size_t kSummaryLines = 8;
  const std::string title = "predicted" + at_answer(fit);
  Grid grid;
  for (const PredictedLine& line : shown(fit.ledger, kSummaryLines, out.detail)) {
    const std::string kind = line.kind == "outside"        ? "context, code, libraries"
                             : line.kind == "local_memory" ? "local memory"
                                                           : line.kind;
    add_row(grid, {size_cell(title, line.bytes), text_cell("as", kind), site_cell("line", line.site)});
  }
  out.add_table(std::move(grid));
}

void notes(const Fit& fit, Draft& out) {
  for (const std::string& note : fit.notes) out.add(Paragraph{note});
}

constexpr auto kSections = std::to_array<Section<Fit>>({
    {answer, kEverywhere},
    {remedies, kEverywhere},
    {chart, kPageOnly},
    {sizes, kEverywhere},
    {ledger, kEverywhere},
    {notes, kEverywhere},
});

}  // namespace
}  // namespace fit_sections

Printable printable_fit(const Fit& fit) {
  return {"What is predicted to fit",
          [&](Detail detail) { return document_of(fit_sections::kSections, fit, detail); },
          [&](const Sink& sink) { write_json(fit, sink); }};
}

}  // namespace gmt::reports
