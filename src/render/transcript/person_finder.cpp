#include "render/transcript/person_finder.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/transcript/tokens.hpp"
#include "render/transcript/word_lists.hpp"

namespace tl::transcript {
namespace {

using NameSet = std::set<std::string, std::less<>>;

constexpr std::size_t kMaxAccountBytes = 40;
// A shorter name is often a part of an unrelated account by coincidence.
constexpr std::size_t kMinEmbeddedNameLength = 4;

// In ascending order of certainty that a token is an account.
enum class AccountPosition { none, path_start, account };

AccountPosition classify_position(std::string_view preceding_text, std::string_view following_text) {
  constexpr std::string_view kAccountPrefixes[]{"github.com/",
                                                "github.com:",
                                                "gitlab.com/",
                                                "gitlab.com:",
                                                "bitbucket.org/",
                                                "codeberg.org/",
                                                "huggingface.co/",
                                                "twitter.com/",
                                                "//x.com/",
                                                "linkedin.com/in/",
                                                "com/repos/",
                                                "com/users/",
                                                "ghcr.io/",
                                                "usercontent.com/",
                                                "/~",
                                                "/@",
                                                " @"};
  if (following_text.starts_with('@') || std::ranges::any_of(kAccountPrefixes, [&](std::string_view prefix) {
        return preceding_text.ends_with(prefix);
      }))
    return AccountPosition::account;
  const bool starts_path = !preceding_text.ends_with('/') || preceding_text.ends_with("repos/");
  return starts_path && following_text.starts_with('/') ? AccountPosition::path_start : AccountPosition::none;
}

bool is_possible_name(std::string_view word) {
  return word.size() >= 3 && read_word(word) == word && !is_common_word(word);
}

// People repeat a letter when their name is taken as an account.
std::string collapse_repeated_letters(std::string_view word) {
  std::string collapsed_word;
  std::ranges::unique_copy(word, std::back_inserter(collapsed_word));
  return collapsed_word;
}

bool has_embedded_name(std::string_view account, const NameSet& known_names) {
  for (std::size_t size = kMinEmbeddedNameLength; size < account.size(); ++size) {
    if (known_names.contains(account.substr(0, size)) ||
        known_names.contains(account.substr(account.size() - size)))
      return true;
  }
  const std::string collapsed_account = collapse_repeated_letters(account);
  return collapsed_account.size() >= kMinEmbeddedNameLength && known_names.contains(collapsed_account);
}

// `ingrid-halvorsen` reveals a surname if `ingrid` is a known name, or a given name in an account.
void read_account(std::string_view account, AccountPosition position, const NameSet& known_names,
                  People& people) {
  const std::vector<std::string_view> parts = split_name(account);
  const bool is_account = position == AccountPosition::account;
  if (parts.size() == 2 && std::ranges::all_of(parts, is_possible_name)) {
    if (known_names.contains(parts[0]) ||
        (is_account && (known_names.contains(parts[1]) || is_listed_name(parts[0]))))
      people.full_names.emplace(parts.begin(), parts.end());
  } else if (is_account && parts.size() == 1 && !is_common_word(account)) {
    if (!known_names.contains(account) && has_embedded_name(account, known_names))
      people.logins.emplace(account);
  }
}

// macOS names a machine after its owner, as in `Ingrids-MacBook-Pro`.
bool is_personal_machine_name(std::string_view token) {
  return token.contains("s-MacBook") || token.contains("s-iMac") || token.contains("s-Mac-");
}

}  // namespace

People find_people(const AgentRun& run, const std::set<std::string>& user_names) {
  People people;
  NameSet known_names;
  for (const std::string& user_name : user_names) {
    const std::vector<std::string_view> parts = split_name(user_name);
    const auto is_word = [](std::string_view part) { return read_word(part) == part; };
    if (parts.size() >= 2 && std::ranges::all_of(parts, is_word) &&
        (is_listed_name(parts[0]) || std::ranges::all_of(parts, is_possible_name)))
      people.full_names.emplace(parts.begin(), parts.end());
    if (!is_common_word(user_name)) known_names.insert(to_lowercase(user_name));
  }
  std::map<std::string, AccountPosition> account_positions;
  for (const Step& step : run.steps) {
    const std::string_view text = step.row.text;
    for_each_token(text, [&](std::string_view token, std::size_t position) {
      if (token.size() > kMaxAccountBytes) return;
      read_attribution(text, position, token, people);
      if (is_personal_machine_name(token)) people.machine_names.emplace(token.substr(0, token.find('.')));
      const std::string_view following_text = text.substr(position + token.size());
      if (is_capitalized(token) && following_text.starts_with(' ') &&
          is_capitalized(following_text.substr(1))) {
        read_signature(text.substr(position), people);
        if (known_names.contains(to_lowercase(token))) read_full_name(text.substr(position), people);
      }
      if (const AccountPosition account_position =
              classify_position(text.substr(0, position), following_text);
          account_position != AccountPosition::none) {
        AccountPosition& max_position = account_positions[to_lowercase(token)];
        max_position = std::max(max_position, account_position);
      }
    });
  }
  for (const FullName& name : people.full_names) {
    if (is_possible_name(name.back())) known_names.insert(to_lowercase(name.back()));
  }
  for (const auto& [account, position] : account_positions)
    read_account(account, position, known_names, people);
  return people;
}

}  // namespace tl::transcript
