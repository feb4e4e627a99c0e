#include "cli/destination.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cli/choices.h"
#include "cli/exit_status.h"
#include "cli/output.h"
#include "reports/model/rule_result.h"
#include "reports/render/formats.h"
#include "reports/render/terminal.h"
#include "reports/rules/rules.h"

namespace gmt::cli {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): nothing here sets a variable.
bool shows_colour(int fd) {
  const char* refusal = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(fd) != 0 && (refusal == nullptr || *refusal == '\0') && terminal != nullptr &&
         std::string_view{terminal} != "dumb";
}
// NOLINTEND(concurrency-mt-unsafe)

const reports::OutputFormat& chosen_format(const Destination& destination) {
  if (destination.format.empty() && destination.file.has_extension()) {
    for (const reports::OutputFormat& format : reports::output_formats()) {
      if (std::ranges::count(format.extensions, destination.file.extension().string()) > 0) return format;
    }
  }
  return row_named(destination.format, reports::output_formats());
}

}  // namespace

bool Destination::is_read_at_once() const {
  return file.empty() && &chosen_format(*this) == &reports::output_formats().front();
}

void deliver(const reports::Printable& result, const Destination& destination) {
  const reports::PrintStyle style{destination.detail(),
                                  destination.file.empty() && shows_colour(STDOUT_FILENO)};
  stream_output(destination.file,
                [&](const reports::Sink& sink) { chosen_format(destination).write(result, style, sink); });
}

void print_to_stderr(const reports::Document& document) {
  write_to_stderr("\n" + reports::to_terminal_text(document, shows_colour(STDERR_FILENO)));
}

int status_of_rules(std::span<const reports::RuleResult> results, const Destination& destination) {
  for (const reports::RuleResult& result : results) {
    if (destination.is_read_at_once()) break;
    if (result.broken) warn(fmt::format("rule {} is broken: {}", result.rule, result.breaches.front()));
    if (!result.broken && result.doubt)
      warn(fmt::format("rule {} holds, but {}", result.rule, *result.doubt));
  }
  return reports::any_broken(results) ? kRuleBroken : kFine;
}

}  // namespace gmt::cli
