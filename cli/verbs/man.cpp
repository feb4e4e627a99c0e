#include "cli/verbs/man.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/exit_status.h"
#include "cli/output.h"

namespace gmt::cli {
namespace {

constexpr std::string_view kOpening = R"(.SH NAME
gpumemtrace \- show where a CUDA program's GPU memory went
.SH SYNOPSIS
.B gpumemtrace
.I VERB
.RI [ OPTION ...]
.RI [ ARGUMENT ...]
.br
.B LD_PRELOAD=libgpumemtrace.so
.I PROGRAM
.SH DESCRIPTION
Gives every byte that
.BR nvidia\-smi (1)
charges to a process a cause, a kernel or call, and a line of code, with no change to the program.
It also times each launch.
.PP
Each process that initialises CUDA writes a recording,
.IR gpumemtrace\-PROGRAM\-HOST\-PID\-TIME.gmt ,
and at its end a JSON report of the same name and a summary on standard error.
Reading them needs no GPU.
.SH VERBS
)";

constexpr std::string_view kClosing = R"(.SH ENVIRONMENT
An option of
.B run
with a variable beside it can be given that way too, also to the bare preload.
.TP
.B GPUMEMTRACE_RUN
A name that groups processes into one run.
.TP
.B NO_COLOR
If set and not empty, output to a terminal has no colour.
.SH EXIT STATUS
.TP
.B 0
Fine.
.TP
.B 1
A rule was broken, a program of
.B repro
failed, or
.B doctor
found the installation at fault.
.TP
.B 2
Bad usage or input.
.PP
.B run
returns the command's status, or 128 plus the number of the signal that ended it.
Its own errors are 125 to 127, as with
.BR env (1).
)";

std::string roff(std::string_view text) {
  std::string out = "\\&";  // So that a leading full stop is no request.
  for (const char c : text) out += c == '-' ? "\\-" : c == '\\' ? "\\e" : c == '`' ? "\\(aq" : std::string{c};
  return out;
}

std::string value_of(const OptionUsage& option) {
  return option.value.empty() ? fmt::format("{}", fmt::join(option.choices, "|")) : option.value;
}

std::string entry(const OptionUsage& option) {
  const std::string flags = fmt::format("{}", fmt::join(option.flags, ", "));
  return fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}.\n", roff(flags),
                     flags.empty() || !option.takes_value() ? "" : " ", roff(value_of(option)),
                     roff(option.help));
}

std::string section(const VerbUsage& verb) {
  std::string text = ".SS " + verb.name + (verb.options.empty() ? "" : " [OPTION...]");
  for (const OptionUsage& argument : verb.arguments) text += " " + roff(value_of(argument));
  text += "\n" + roff(verb.summary) + ".\n";
  for (const OptionUsage& argument : verb.arguments) text += entry(argument);
  for (const OptionUsage& option : verb.options) text += entry(option);
  if (verb.examples.empty()) return text;
  text += ".PP\n.EX\n";
  for (const std::string& example : verb.examples) text += roff(example) + "\n";
  return text + ".EE\n";
}

}  // namespace

int man(const Usage& usage) {
  std::string text = ".TH GPUMEMTRACE 1 \"\" \"gpumemtrace " GMT_VERSION "\"\n.nh\n.ad l\n";
  text += kOpening;
  for (const VerbUsage& verb : usage) text += section(verb);
  text += kClosing;
  write_output({}, text);
  return kFine;
}

}  // namespace gmt::cli
