#include "render/transcript/attributions.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/transcript/rewriter.hpp"
#include "render/transcript/tokens.hpp"
#include "render/transcript/word_lists.hpp"

namespace tl::transcript {
namespace {

// Bounds the text that one attribution reads, which keeps the scan linear.
constexpr std::size_t kMaxAttributionBytes = 400;
constexpr std::size_t kMaxNameWords = 5;

// A field's value is normally a person. Prose can also credit a tool or a company.
enum class Source { none, prose, field };

void skip_bytes(std::string_view& text, std::string_view bytes) {
  text.remove_prefix(std::min(text.find_first_not_of(bytes), text.size()));
}

bool is_name_particle(std::string_view word) {
  return is_one_of(
      word, {"al", "bin", "da", "de", "del", "den", "der", "di", "dos", "du", "la", "le", "van", "von"});
}

bool is_organization_word(std::string_view word) {
  return is_one_of(to_ascii_lowercase(word),
                   {"authors",     "bot",        "community",    "company",   "contributors", "corp",
                    "corporation", "developers", "foundation",   "gmbh",      "group",        "inc",
                    "institute",   "labs",       "llc",          "ltd",       "project",      "software",
                    "systems",     "team",       "technologies", "university"});
}

bool is_only_common_word(std::string_view word) { return is_common_word(word) && !is_listed_name(word); }

// Removes the name-like words from the start of `text` and returns them. Skips initials.
FullName take_name_words(std::string_view& text) {
  FullName words;
  for (std::string_view remaining = text; words.size() < kMaxNameWords;) {
    const std::string_view word = read_word(remaining);
    remaining.remove_prefix(word.size());
    const bool is_particle = !words.empty() && is_name_particle(word);
    const bool is_initial = word.size() == 1 && remaining.starts_with('.');
    if ((!is_capitalized(word) && !is_particle) || (!remaining.empty() && is_word_byte(remaining[0]))) break;
    if (words.size() >= 2 && !is_particle && !is_initial && is_only_common_word(word) &&
        !is_organization_word(word))
      break;
    if (is_initial) {
      remaining.remove_prefix(1);
    } else {
      words.emplace_back(word);
    }
    if (!is_particle) text = remaining;
    if (!remaining.starts_with(' ')) break;
    remaining.remove_prefix(1);
  }
  while (!words.empty() && is_name_particle(words.back())) words.pop_back();
  return words;
}

// `GitHub` and `MIT` are not spelled like names, but `McAdams` and `O'Neil` are.
bool is_spelled_like_name(std::string_view word) {
  if (word.find_first_of("-'") != std::string_view::npos) return true;
  for (const std::string_view prefix : {"Mc", "Mac", "De", "Di", "Du", "La", "Le", "Van"}) {
    if (word.size() > prefix.size() && word.starts_with(prefix)) {
      word.remove_prefix(prefix.size());
      break;
    }
  }
  return std::ranges::none_of(word.substr(1), [](char c) { return c >= 'A' && c <= 'Z'; });
}

bool may_be_person_name(const FullName& words) {
  return words.size() >= 2 && !is_generic_name(words.front()) &&
         std::ranges::none_of(words, is_organization_word);
}

bool is_person_name(const FullName& words, Source source) {
  if (!may_be_person_name(words)) return false;
  const bool is_first_common = is_common_word(words.front());
  const bool has_common_word = std::ranges::any_of(
      words, [](const std::string& word) { return is_only_common_word(word) && !is_name_particle(word); });
  if (is_listed_name(words.front())) return source == Source::field || !is_first_common || !has_common_word;
  // Some people write their surname in upper case.
  return !is_first_common && !has_common_word && is_spelled_like_name(words.front()) &&
         (source == Source::field || is_spelled_like_name(words.back()));
}

bool is_person_login(std::string_view login) {
  const std::vector<std::string_view> parts = split_name(login);
  return login.size() >= 3 && !parts.empty() && parts.size() <= 2 && !is_digit(login[0]) &&
         !is_generic_name(parts.front()) && !to_ascii_lowercase(login).ends_with("bot") &&
         !std::ranges::all_of(parts, is_only_common_word);
}

// Reads a value that `take_name_words` does not: a login, or a name in lower case or in a caseless script.
void read_uncapitalized_value(std::string_view value, People& people) {
  value = trim(value);
  const std::vector<std::string_view> words = split(value, ' ');
  const auto is_name_word = [](std::string_view word) {
    return read_word(word) == word && !is_common_word(word);
  };
  if (words.size() == 1) {
    if ((std::ranges::all_of(value, is_word_byte) || read_word(value) == value) && is_person_login(value))
      people.logins.emplace(value);
  } else if (words.size() == 2 && std::ranges::all_of(words, is_name_word)) {
    people.full_names.emplace(words.begin(), words.end());
  }
}

// Adds the login in `<login@host>` or `<123+login@host>` at the start of `text`, and removes the address.
void take_address(std::string_view& text, People& people) {
  const std::string_view address = text.substr(0, text.find('>'));
  if (!address.starts_with(" <") || !address.contains('@') || address.size() == text.size()) return;
  std::string_view login = address.substr(2, address.find('@') - 2);
  skip_bytes(login, "0123456789+");
  if (std::ranges::all_of(login, is_word_byte) && is_person_login(login)) people.logins.emplace(login);
  text.remove_prefix(address.size() + 1);
}

// Reads names that are separated by commas or "and". Returns false if `text` does not start with one.
bool read_name_list(std::string_view text, Source source, People& people) {
  for (bool has_name = false;; has_name = true) {
    FullName words = take_name_words(text);
    const bool is_company = starts_with_any(text, {", Inc", ", LLC", ", Ltd"});
    if (is_company) return has_name;
    if (!is_person_name(words, has_name ? Source::prose : source)) {
      if (!has_name && source == Source::field && may_be_person_name(words) &&
          !std::ranges::all_of(words, is_common_word))
        people.doubtful_names.insert(join(words, " "));
      return has_name;
    }
    people.full_names.insert(std::move(words));
    take_address(text, people);
    skip_bytes(text, " \"'\\");
    if (!starts_with_any(text, {",", "and ", "& "})) return true;
    text.remove_prefix(text.starts_with("and") ? 3 : 1);
    skip_bytes(text, " \"'\\");
  }
}

bool is_author_key(std::string_view lowercase_key) {
  std::string key(lowercase_key);
  if (key.ends_with("user.name")) return true;
  std::erase_if(key, [](char c) { return !is_letter(c); });
  if (is_one_of(key, {"realname", "gituser"})) return true;
  for (const std::string_view suffix : {"name", "s"}) {
    if (key.ends_with(suffix)) key.resize(key.size() - suffix.size());
  }
  constexpr std::string_view kSuffixes[]{
      "author",  "committer", "maintainer", "contributor", "authoredby",  "signedoffby", "reviewedby",
      "ackedby", "testedby",  "reportedby", "helpedby",    "suggestedby", "mergedby"};
  return std::ranges::any_of(kSuffixes, [&](std::string_view suffix) { return key.ends_with(suffix); });
}

Source classify_key(std::string_view preceding_text, std::string_view lowercase_key) {
  const auto follows = [&](std::initializer_list<std::string_view> phrases) {
    constexpr std::size_t kMaxPhraseBytes = 16;
    const std::string suffix = to_ascii_lowercase(
        preceding_text.substr(preceding_text.size() - std::min(preceding_text.size(), kMaxPhraseBytes)));
    return std::ranges::any_of(phrases, [&](std::string_view phrase) { return suffix.ends_with(phrase); });
  };
  if (lowercase_key == "user") return follows({"git "}) ? Source::field : Source::none;
  if (lowercase_key == "is") return follows({"my name "}) ? Source::prose : Source::none;
  if (lowercase_key == "by") {
    return follows({"written ", "created ", "authored ", "maintained ", "developed ", "contributed ",
                    "reported ", "reviewed "})
               ? Source::prose
               : Source::none;
  }
  if (lowercase_key.size() < 5) return Source::none;
  if (is_one_of(lowercase_key,
                {"copyright", "owner", "creator", "assignee", "reviewer", "contact", "full_name", "fullname",
                 "created_by", "createdby", "spdx-filecopyrighttext"}))
    return Source::prose;
  return is_author_key(lowercase_key) ? Source::field : Source::none;
}

void skip_copyright_years(std::string_view& text) {
  for (const std::string_view word : {"(c)", "(C)", "©", "present", "by "}) {
    skip_bytes(text, " :0123456789,-");
    if (text.starts_with(word)) text.remove_prefix(word.size());
  }
  skip_bytes(text, " ,");
}

// Removes the punctuation between a key and its value from `text`, and returns it.
std::string_view take_separator(std::string_view& text) {
  const std::string_view original_text = text;
  for (;;) {
    skip_bytes(text, " \t\"'`:=>[*");
    if (!text.starts_with('\\') || text.starts_with("\\n")) break;
    text.remove_prefix(text.starts_with("\\t") ? 2 : 1);
  }
  return original_text.substr(0, original_text.size() - text.size());
}

// `text` follows the key. A value without quotes can be a login only if `is_header`: in code it is a
// variable.
void read_field_value(std::string_view text, bool is_header, People& people) {
  const std::string_view separator = take_separator(text);
  const bool is_quoted = separator.ends_with('"') || separator.ends_with('\'');
  const bool has_operator = separator.find_first_of(":=>") != std::string_view::npos;
  if (separator.empty() ||
      read_name_list(text, has_operator || is_quoted ? Source::field : Source::prose, people))
    return;
  // `"author","title"` has a quote that closes the key, and no value.
  if ((is_quoted && separator.size() > 1) || (is_header && has_operator))
    read_uncapitalized_value(text.substr(0, text.find_first_of("\"'\\\r\n<")), people);
}

}  // namespace

void read_attribution(std::string_view text, std::size_t position, std::string_view token, People& people) {
  constexpr std::size_t kMaxKeyBytes = 40;
  if (token.size() > kMaxKeyBytes) return;
  const std::string key = to_ascii_lowercase(token);
  if (text.substr(0, position).ends_with(" --") &&
      is_one_of(key, {"assignee", "add-assignee", "reviewer", "add-reviewer"})) {
    const std::string_view argument = trim(text.substr(position + token.size(), kMaxKeyBytes));
    return read_uncapitalized_value(argument.substr(0, argument.find_first_of(" ,\"'\\\n")), people);
  }
  const Source source = classify_key(text.substr(0, position), key);
  if (source == Source::none) return;
  const std::string_view following_text = text.substr(position + token.size(), kMaxAttributionBytes);
  std::string_view value = following_text;
  if (key.contains("copyright")) skip_copyright_years(value);
  take_separator(value);
  if (source == Source::prose) {
    read_name_list(value, source, people);
  } else if (starts_with_any(value, {"{", "\n", "\\n", "content="})) {
    // The members of an object, the next line of YAML, or the content of an HTML meta element.
    const std::size_t end = value.starts_with('{') ? value.find('}') : value.find(':');
    for_each_token(value.substr(0, end), [&](std::string_view member, std::size_t member_position) {
      if (is_one_of(member, {"name", "login", "username"}) || (member == "content" && member_position == 0))
        read_field_value(value.substr(member_position + member.size()), false, people);
    });
  } else {
    read_field_value(following_text, is_capitalized(token) || key == "user", people);
  }
}

void read_signature(std::string_view text, People& people) {
  constexpr std::size_t kMaxSignatureBytes = 120;
  text = text.substr(0, kMaxSignatureBytes);
  FullName words = take_name_words(text);
  const std::string_view following_text = trim(text);
  const bool has_date = following_text.size() > 12 && following_text[4] == '-' && following_text[7] == '-' &&
                        following_text[10] == ' ' && is_digit(following_text[0]) &&
                        is_digit(following_text[11]);
  const bool has_address = text.starts_with(" <") && text.substr(0, text.find('>')).contains('@');
  if ((!has_date && !has_address) || !is_person_name(words, Source::prose)) return;
  people.full_names.insert(std::move(words));
  take_address(text, people);
}

void read_full_name(std::string_view text, People& people) {
  FullName words = take_name_words(text);
  if (is_person_name(words, Source::prose) && std::ranges::none_of(words, is_only_common_word))
    people.full_names.insert(std::move(words));
}

}  // namespace tl::transcript
