// The command line as data, so that the man page and the completions cannot differ from --help.
#pragma once

#include <string>
#include <vector>

namespace gmt::cli {

struct OptionUsage {
  std::vector<std::string> flags;  // Such as -o and --output; none for a positional argument.
  std::string value;               // Such as DIR; empty for a switch or a choice.
  std::vector<std::string> choices;
  std::string help;

  [[nodiscard]] bool takes_value() const { return !value.empty() || !choices.empty(); }
};

struct VerbUsage {
  std::string name;
  std::string summary;
  std::vector<OptionUsage> options;
  std::vector<OptionUsage> arguments;
  std::vector<std::string> examples;
};

using Usage = std::vector<VerbUsage>;

}  // namespace gmt::cli
