// Where a result is to go, and in which format.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "reports/render/document.h"

namespace gmt::reports {
struct Printable;
struct RuleResult;
}  // namespace gmt::reports

namespace gmt::cli {

struct Destination {
  std::string format;          // Empty: what the file's extension says, or else text.
  std::filesystem::path file;  // Empty: standard output.
  bool full = false;

  [[nodiscard]] reports::Detail detail() const {
    return full ? reports::Detail::kFull : reports::Detail::kSummary;
  }
  // Whether the person who ran the command will see the output as prose.
  [[nodiscard]] bool is_read_at_once() const;
};

// Throws reports::InputError.
void deliver(const reports::Printable& result, const Destination& destination);

void print_to_stderr(const reports::Document& document);

// The exit status. Says on standard error what the output, as JSON or in a file, would leave unseen.
int status_of_rules(std::span<const reports::RuleResult> results, const Destination& destination);

}  // namespace gmt::cli
