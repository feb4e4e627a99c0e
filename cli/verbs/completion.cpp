#include "cli/verbs/completion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "cli/choices.h"
#include "cli/exit_status.h"
#include "cli/output.h"

namespace gmt::cli {
namespace {

std::string words(const std::vector<std::string>& items, std::string_view between = " ") {
  return fmt::format("{}", fmt::join(items, between));
}

bool takes_path(const OptionUsage& option) {
  return option.value == "FILE" || option.value == "DIR" || option.value == "PATH";
}

// For single quotes, whose escapes differ between the shells. zsh also reads brackets and colons.
std::string help_text(std::string text) {
  text.resize(std::min(text.size(), text.find("; default")));
  std::erase_if(text, [](char c) { return std::string_view{"'`\\[]:"}.find(c) != std::string_view::npos; });
  return text;
}

std::string bash_offer(const OptionUsage& option) {
  if (!option.choices.empty()) return fmt::format("words='{}'", words(option.choices));
  return takes_path(option) ? "return" : "compopt +o default 2>/dev/null; return";
}

std::string bash_verb(const VerbUsage& verb) {
  std::vector<std::string> flags{"--help"};
  std::string text = fmt::format("    {})\n      case $previous in\n", verb.name);
  for (const OptionUsage& option : verb.options) {
    flags.insert(flags.end(), option.flags.begin(), option.flags.end());
    if (option.takes_value())
      text += fmt::format("        {}) {} ;;\n", words(option.flags, "|"), bash_offer(option));
  }
  return text +
         fmt::format(
             "        *) if [[ $current == -* ]]; then words='{}'; else words='{}'; fi ;;\n      esac ;;\n",
             words(flags), verb.arguments.empty() ? "" : words(verb.arguments.front().choices));
}

// With no words to offer, bash falls back on file names.
std::string bash(const Usage& usage) {
  std::vector<std::string> verbs{"--help", "--version"};
  std::string cases;
  for (const VerbUsage& verb : usage) {
    verbs.push_back(verb.name);
    cases += bash_verb(verb);
  }
  return fmt::format(R"bash(_gpumemtrace() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words='' i
  COMPREPLY=()
  for ((i = 2; i < COMP_CWORD; i++)); do
    [[ ${{COMP_WORDS[i]}} == -- ]] || continue
    if [[ ${{COMP_WORDS[1]}} == run ]] && ((i + 1 == COMP_CWORD)); then
      mapfile -t COMPREPLY < <(compgen -c -- "$current")
    fi
    return
  done
  if ((COMP_CWORD == 1)); then
    words='{}'
  else
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _gpumemtrace gpumemtrace
)bash",
                     words(verbs), cases);
}

std::string zsh_action(const OptionUsage& option) {
  if (!option.choices.empty()) return "(" + words(option.choices) + ")";
  return takes_path(option) ? "_files" : " ";
}

std::string zsh(const Usage& usage) {
  std::string verbs;
  std::string cases;
  for (const VerbUsage& verb : usage) {
    verbs += fmt::format("    '{}:{}'\n", verb.name, help_text(verb.summary));
    cases += fmt::format("  {}) _arguments -S '--help[Print the options]'", verb.name);
    for (const OptionUsage& option : verb.options) {
      for (const std::string& flag : option.flags) {
        cases += fmt::format(" \\\n    '*{}[{}]{}'", flag, help_text(option.help),
                             option.takes_value() ? ": :" + zsh_action(option) : "");
      }
    }
    if (!verb.arguments.empty())
      cases += verb.name == "run" ? " '*::command:_normal'"
                                  : fmt::format(" '*: :{}'", zsh_action(verb.arguments.front()));
    cases += " ;;\n";
  }
  return fmt::format(R"zsh(#compdef gpumemtrace
if ((CURRENT == 2)); then
  local -a verbs=(
{}  )
  _describe verb verbs
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)zsh",
                     verbs, cases);
}

std::string fish_values(const OptionUsage& option) {
  if (!option.choices.empty()) return fmt::format(" -x -a '{}'", words(option.choices));
  return takes_path(option) ? " -r" : option.takes_value() ? " -x" : "";
}

std::string fish(const Usage& usage) {
  std::string text;
  for (const VerbUsage& verb : usage) {
    text += fmt::format("complete -c gpumemtrace -n __fish_use_subcommand -f -a {} -d '{}'\n", verb.name,
                        help_text(verb.summary));
    const std::string start =
        fmt::format("complete -c gpumemtrace -n '__fish_seen_subcommand_from {}'", verb.name);
    for (const OptionUsage& option : verb.options) {
      text += start;
      for (const std::string& flag : option.flags)
        text += flag.starts_with("--") ? " -l " + flag.substr(2) : " -s " + flag.substr(1);
      text += fmt::format("{} -d '{}'\n", fish_values(option), help_text(option.help));
    }
    for (const OptionUsage& argument : verb.arguments) {
      if (!argument.choices.empty()) text += start + fish_values(argument) + "\n";
    }
  }
  return text;
}

struct Shell {
  std::string_view name;
  std::string (*script)(const Usage&);
};

constexpr auto kShells = std::to_array<Shell>({{"bash", bash}, {"zsh", zsh}, {"fish", fish}});

}  // namespace

std::vector<std::string> shells() { return choices_in(kShells); }

int completion(const Usage& usage, const std::string& shell) {
  write_output({}, row_named(shell, kShells).script(usage));
  return kFine;
}

}  // namespace gmt::cli
