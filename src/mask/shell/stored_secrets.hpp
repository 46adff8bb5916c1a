#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "mask/findings.hpp"
#include "mask/keywords.hpp"

namespace tl::mask::shell {

/// Prefilter: returns whether `keyword`, which ends at `end`, can be part of a word of a command.
bool can_name_secret_consumer(std::string_view text, std::size_t end, const Keyword& keyword);

/// Prefilter for commands without a keyword: matches the flag whose first letter is at `flag_position` in
/// `sudo -S` and `--type SecureString`.
bool is_secret_consumer_flag(std::string_view text, std::size_t flag_position);

/// Returns the position of a program that reads a secret from a pipe but has no keyword in its name.
/// [begin, end) is a range from `CandidateVisitor::visit_name_range`.
std::optional<std::size_t> find_piped_secret_consumer(std::string_view text, std::size_t begin,
                                                      std::size_t end);

/// Finds the literal that the command around `position` stores as a secret or reads from standard input:
/// `echo VALUE | gh secret set NAME`, `sudo -S COMMAND <<< VALUE`, `echo VALUE > secrets/db_password`,
/// `az keyvault secret set --value VALUE`. Returns the end of the scanned range; a later `position` before it
/// needs no call.
std::size_t find_stored_secrets(std::string_view text, std::size_t position, SecretFindings& findings);

}  // namespace tl::mask::shell
