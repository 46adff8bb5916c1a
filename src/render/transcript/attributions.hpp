#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tl::transcript {

/// The words of a person's name, given name first.
using FullName = std::vector<std::string>;

struct People {
  std::set<FullName> full_names;
  std::set<std::string> doubtful_names;  ///< Authors whose name includes a common word, and may be a role.
  std::set<std::string> logins;
  std::set<std::string> machine_names;  ///< Host names that include their owner's name.
};

/// If `token`, at `position` in `text`, is an author field, a Git trailer, a copyright notice or a phrase
/// such as "written by", adds the people that follow it to `people`.
void read_attribution(std::string_view text, std::size_t position, std::string_view token, People& people);

/// If `text` starts with a full name that is followed by an e-mail address in angle brackets, or by a date as
/// in `git blame`, adds the name to `people`.
void read_signature(std::string_view text, People& people);

/// Adds the capitalized words at the start of `text` to `people`, if they are likely a person's name.
void read_full_name(std::string_view text, People& people);

}  // namespace tl::transcript
