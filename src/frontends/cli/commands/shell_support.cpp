// The `completions` and `man` commands, whose output is generated from the command table.

#include "base/format.hpp"
#include "frontends/cli/command.hpp"
#include "frontends/cli/completions.hpp"
#include "frontends/cli/manual.hpp"

namespace tl::cli {
namespace {

int run_completions(const Invocation& invocation) {
  write_text(stdout, generate_completion_script(invocation.get_operands().front()));
  return 0;
}

int run_man(const Invocation& /*invocation*/) {
  write_text(stdout, generate_manual_page());
  return 0;
}

}  // namespace

Command make_completions_command() {
  return {.name = "completions",
          .operands = "SHELL",
          .summary = "Print the completion script for bash, zsh or fish",
          .run = run_completions,
          .details =
              "Add the line for your shell to its start-up file (in zsh, after compinit):\n"
              "  eval \"$(transcript-lake completions bash)\"\n"
              "  eval \"$(transcript-lake completions zsh)\"\n"
              "  transcript-lake completions fish | source",
          .operand_choices = get_choices<kShells>};
}

Command make_man_command() {
  return {.name = "man",
          .summary = "Print the manual page, in roff",
          .run = run_man,
          .details = "Save it as man1/transcript-lake.1 in a directory that 'manpath' lists."};
}

}  // namespace tl::cli
