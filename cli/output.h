// Data goes to standard output or a file, diagnostics to standard error.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "reports/json/json.h"
#include "reports/render/document.h"
#include "reports/rules/rules.h"

namespace gmt::cli {

struct Destination {
  std::string format;          // Empty: what the file's extension says, or else text.
  std::filesystem::path file;  // Empty: standard output.

  bool full = false;

  [[nodiscard]] std::string chosen_format() const;
  [[nodiscard]] reports::Detail detail() const {
    return full ? reports::Detail::kFull : reports::Detail::kSummary;
  }
  // Whether the person who ran the command will see the output as prose.
  [[nodiscard]] bool is_read_at_once() const { return chosen_format() == "text" && file.empty(); }
};

void warn(const std::string& message);
void print_to_stderr(const reports::Document& document);

// Replaces the file only once all is written, and never replaces a recording. Throws reports::InputError.
void write_output(const std::filesystem::path& file, std::string_view content);
void stream_output(const std::filesystem::path& file,
                   const std::function<void(const reports::Sink&)>& produce);

// A trace in JSON is easily given the name of its recording's report. Throws reports::InputError.
void refuse_to_replace_report(const std::filesystem::path& file);

// As text or Markdown.
void deliver(const reports::Document& document, const Destination& destination);

// The exit status. Says on standard error what the output, as JSON or in a file, would leave unseen.
int status_of_rules(std::span<const reports::RuleResult> results, const Destination& destination);

// Makes only what the format needs: `document` is given the detail, and `page` returns HTML.
template <class Result>
void deliver(const Result& result, auto document, auto page, const Destination& destination) {
  const std::string format = destination.chosen_format();
  if (format == "html") return write_output(destination.file, page());
  if (format != "json") return deliver(document(destination.detail()), destination);
  stream_output(destination.file, [&](const reports::Sink& sink) { reports::write_json(result, sink); });
}

}  // namespace gmt::cli
