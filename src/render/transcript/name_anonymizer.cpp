#include "render/transcript/name_anonymizer.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/transcript/normalization.hpp"
#include "render/transcript/person_finder.hpp"
#include "render/transcript/tokens.hpp"
#include "render/transcript/word_lists.hpp"

namespace tl::transcript {
namespace {

using Scope = TermReplacer::Scope;

// A shorter name, such as `Li` or `ram`, is often an identifier or an acronym too.
constexpr std::size_t kMinUncapitalizedNameLength = 4;

enum class UmlautSpelling { one_letter, two_letters };

// Returns the spelling of `name` in URLs and logins: `Müller` becomes `muller` or `mueller`.
FullName transliterate_name(const FullName& name, UmlautSpelling umlaut_spelling) {
  constexpr std::u32string_view kAccentedLetters = U"àáâãäåąăæçćčďèéêëęěğìíîïıłñńňòóôõöøőřśšşșßťțùúûüůűýÿźżž";
  constexpr std::string_view kPlainLetters = "aaaaaaaaacccdeeeeeegiiiiilnnnooooooorsssssttuuuuuuyyzzz";
  static_assert(kAccentedLetters.size() == kPlainLetters.size());
  FullName plain_name;
  for (const std::string& word : name) {
    std::string& plain_word = plain_name.emplace_back();
    const std::string lowercase_word = to_lowercase(word);
    for (std::string_view remaining = lowercase_word; !remaining.empty();) {
      const char32_t letter = take_character(remaining);
      if (letter == U'\'') continue;
      const std::size_t index = kAccentedLetters.find(letter);
      append_character(plain_word, index == std::u32string_view::npos ? letter : kPlainLetters[index]);
      if (letter == U'ß') plain_word += 's';
      if (umlaut_spelling == UmlautSpelling::two_letters && std::u32string_view(U"äæöøü").contains(letter))
        plain_word += 'e';
    }
  }
  return plain_name;
}

// Programs have home directories and author commits too. A program's name, unlike a person's, also names the
// project, a hidden directory or an environment variable. Returns such words in lower case.
std::set<std::string> find_product_names(const AgentRun& run) {
  std::set<std::string> names{to_lowercase(get_file_name(run.project))};
  for (const Step& step : run.steps) {
    const std::string_view text = step.row.text;
    for_each_token(text, [&](std::string_view token, std::size_t position) {
      const std::string_view prefix = token.substr(0, token.find('_'));
      const bool is_variable = prefix.size() < token.size() &&
                               std::ranges::none_of(token, [](char c) { return c >= 'a' && c <= 'z'; });
      if (is_variable || text.substr(0, position).ends_with("/.")) names.insert(to_lowercase(prefix));
    });
  }
  return names;
}

}  // namespace

NameAnonymizer::NameAnonymizer(const AgentRun& run)
    : home_finder_(run), home_rewriter_(get_rule().home_patterns, run.session.runtime) {
  home_rewriter_.set_id_filter(std::bind_front(&HomeFinder::is_home_directory, &home_finder_));
  for (const std::string& home : {std::string(find_home_directory(run.project)), get_env("HOME")})
    home_rewriter_.add_literal(home, make_placeholder("home"), Rewriter::Boundary::path);
  std::set<std::string> hosts{get_host_name()};
  for (const Step& step : run.steps) hosts.insert(step.row.machine);
  for (const std::string_view host : hosts) {
    add_login(host, "host");
    add_login(host.substr(0, host.find('.')), "host");
  }
  for (const std::string& name : home_finder_.get_uncertain_names())
    ambiguous_names_.insert(to_lowercase(name));
  const std::set<std::string> product_names = find_product_names(run);
  const auto add_user = [&](const std::string& login) {
    const bool is_product = product_names.contains(to_lowercase(login)) && !is_listed_name(login) &&
                            !home_finder_.get_own_names().contains(login);
    if (!is_product) {
      add_login(login, "user");
    } else if (!is_generic_name(login)) {
      ambiguous_names_.insert(to_lowercase(login));
    }
    return !is_product;
  };
  std::set<std::string> user_names;
  for (const std::string& user_name : home_finder_.get_user_names()) {
    if (add_user(user_name)) user_names.insert(user_name);
  }
  const People people = find_people(run, user_names);
  for (const FullName& name : people.full_names) {
    for (const FullName& spelling : std::set{name, transliterate_name(name, UmlautSpelling::one_letter),
                                             transliterate_name(name, UmlautSpelling::two_letters)})
      add_full_name(spelling);
  }
  for (const std::string& name : people.doubtful_names) name_replacer_.add_term(name, "name", Scope::name);
  for (const std::string& login : people.logins) add_user(login);
  for (const std::string& host : people.machine_names) add_login(host, "host");
}

void NameAnonymizer::add_login(std::string_view login, std::string_view placeholder_name) {
  if (login.size() < 2 || is_generic_name(login) || std::ranges::all_of(login, is_digit)) return;
  if (is_common_word(login)) {
    if (is_listed_name(login)) name_replacer_.add_term(login, placeholder_name, Scope::proper_noun);
    ambiguous_names_.insert(to_lowercase(login));
    return;
  }
  const bool is_short = login.size() < kMinUncapitalizedNameLength && !is_capitalized(login.substr(1));
  const Scope scope = is_short ? Scope::short_name : Scope::name;
  name_replacer_.add_term(login, placeholder_name, scope);
  name_replacer_.add_term(replace_all(replace_all(login, ".", "-"), "_", "-"), placeholder_name, scope);
}

void NameAnonymizer::add_full_name(const FullName& name) {
  const std::string& given_name = name.front();
  const std::string& surname = name.back();
  for (const FullName& words : {name, {given_name, surname}, {surname, given_name}})
    name_replacer_.add_joined_terms(words, "name", Scope::name);
  name_replacer_.add_term(concat({surname, ", ", given_name}), "name", Scope::name);
  for (const std::string& word : name) {
    // A double name also occurs in parts.
    std::vector<std::string_view> parts = split_name(word);
    parts.emplace_back(word);
    for (const std::string_view part : parts) {
      const bool is_ambiguous = is_common_word(part);
      if (is_ambiguous) ambiguous_names_.insert(to_lowercase(part));
      const auto unambiguous_scope =
          part.size() < kMinUncapitalizedNameLength ? Scope::capitalized_word : Scope::name;
      if (part.size() > 1)
        name_replacer_.add_term(part, "name", is_ambiguous ? Scope::proper_noun : unambiguous_scope);
    }
  }
  const std::string_view initial = truncate_to_characters(given_name, 1);
  for (const std::string& login : {concat({initial, surname}), concat({surname, initial})}) {
    if (surname.size() >= kMinUncapitalizedNameLength && !is_common_word(login))
      name_replacer_.add_term(login, "name", Scope::name);
  }
}

void NameAnonymizer::replace_names(std::string& text) {
  static const Step kEmptyStep;
  if (home_rewriter_.rewrite(text, kEmptyStep, output_buffer_)) text.swap(output_buffer_);
  name_replacer_.replace_terms(text);
}

}  // namespace tl::transcript
