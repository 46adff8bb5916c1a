#include "mask/shell/invocation.hpp"

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/shell/filters.hpp"
#include "mask/shell/programs.hpp"
#include "mask/shell/secret_names.hpp"

namespace tl::mask::shell {
namespace {

/// Programs whose first operand is a command.
constexpr WordSet kCommandPrefixes(
    "sudo doas env command exec time timeout nohup nice stdbuf npx bunx uvx pnpx wsl winpty rtk busybox");
/// Programs that take a command after other operands.
constexpr WordSet kWrappers("ssh sshpass chroot nsenter runuser");

bool is_known_program(std::string_view word) {
  const std::string_view name = get_program_name(word);
  return kPrinters(name) || kShells(name) || kInterpreters(name) || kSqlClients(name) || is_filter(name) ||
         is_secret_program(name) || kListingPrograms(name) || kOneLinePrograms(name) || kSilentPrograms(name);
}

/// Returns `arguments` without the flags, assignments and durations at their start.
CommandWords skip_options(CommandWords arguments) {
  while (!arguments.empty() && (arguments[0].starts_with('-') || is_assignment(arguments[0]) ||
                                kDigit(get_char(arguments[0], 0)))) {
    const bool takes_value = is_one_of(arguments[0], {"-u", "-g", "-C", "--user", "--from", "--package"});
    arguments = arguments.subspan(takes_value && arguments.size() > 1 ? 2 : 1);
  }
  return arguments;
}

}  // namespace

std::string_view get_program_name(std::string_view word) {
  word = get_base_name(word);
  if (word.ends_with(".exe")) word.remove_suffix(4);
  return word.starts_with("python") ? "python" : word;
}

bool is_assignment(std::string_view word) {
  const std::size_t name_end = kIdentifierChars.skip(word, 0);
  return name_end > 0 && get_char(word, name_end) == '=';
}

CommandWords find_wrapped_command(CommandWords words) {
  auto wrapper = words.begin();
  const std::string_view program = get_program_name(words[0]);
  if (kCommandPrefixes(program)) return skip_options(words.subspan(1));
  if (!kWrappers(program)) {
    if (kPrinters(program) || is_filter(program) || kListingPrograms(program)) return {};
    wrapper = std::ranges::find_if(
        words, [](std::string_view word) { return is_one_of(word, {"exec", "run", "ssh", "--"}); });
    if (wrapper == words.end()) return {};
  }
  const CommandWords arguments(wrapper + 1, words.end());
  if (const auto separator = std::ranges::find(arguments, std::string_view("--"));
      separator != arguments.end() && words[0] != "npm")
    return {separator + 1, arguments.end()};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (kBlank.matches_any(arguments[i]) && !is_assignment(arguments[i])) {
      if (*wrapper == "ssh" || (i > 0 && is_one_of(arguments[i - 1], {"-c", "--command"})))
        return arguments.subspan(i, 1);
    } else if (is_known_program(arguments[i]) && arguments[i] != ".") {
      // A user or a container can have the name of a program: `docker exec node cat FILE`.
      if (i + 1 == arguments.size() || !is_known_program(arguments[i + 1]) || kPrinters(arguments[i]) ||
          is_filter(arguments[i]))
        return arguments.subspan(i);
    }
  }
  return {};
}

}  // namespace tl::mask::shell
