#include "mask/shell/secret_names.hpp"

#include <ranges>

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/scan.hpp"
#include "mask/words.hpp"

namespace tl::mask::shell {
namespace {

constexpr std::size_t kMaxIdentifierBytes = 128;

constexpr WordSet kMetadataWords(
    "id ids uid uuid guid name names username user login email account host hostname server address ip port "
    "url uri endpoint domain region zone arn namespace project bucket database dbname schema version "
    "versions revision type kind status state title label labels tags annotations description created "
    "updated date time timestamp at expiry expires expiration ttl length len count size hash sha digest "
    "checksum fingerprint thumbprint etag serial accessor public pub pubkey publickey crt cert certificate "
    "oid commit branch path file dir scope scopes policy policies metadata issuer audience env environment "
    "level mode tenant subscription org organization owner subject role team algo algorithm backend provider "
    "method format");
constexpr WordSet kSecretFileExtensions("key secret token pass passwd password pwd pw psk apikey jwt cookie");
/// Extensions that do not determine a file's format.
constexpr WordSet kNeutralFileExtensions(
    "txt text b64 base64 hex raw dat enc gpg age asc local dev prod production staging bak old new tmp");

NameSensitivity classify_keyword(std::string_view name, std::size_t end, const Keyword& keyword) {
  using enum KeywordCategory;
  if (keyword.category > opaque && keyword.category != auth && keyword.category != bearer)
    return NameSensitivity::none;
  const SecretName parsed = parse_secret_name(name, end, keyword);
  if (parsed.end != name.size() || parsed.sensitivity == NameSensitivity::none) return NameSensitivity::none;
  if (end < name.size() && (keyword.word == "auth" || is_metadata_name(name))) return NameSensitivity::none;
  // In a text an unqualified "token" often has another sense. A lone value that is printed under it rarely
  // has.
  const bool is_credential =
      end == name.size() && is_one_of(keyword.word, {"token", "jwt", "pat", "credential"});
  return is_credential ? NameSensitivity::secret : parsed.sensitivity;
}

bool ends_in_ambiguous_word(std::string_view name) {
  const Keyword* keyword = find_keyword_ending_at(name, name.size());
  return keyword != nullptr && keyword->word == "pass" && name != "pass" && !name.contains("vault") &&
         parse_secret_name(name, name.size(), *keyword).is_ambiguous;
}

bool is_in_secret_directory(std::string_view directory) {
  constexpr static WordSet kSecretDirectories("secret secrets credentials creds passwords tokens");
  return has_matching_word(directory, kSecretDirectories);
}

}  // namespace

NameSensitivity classify_identifier(std::string_view name) {
  if (name.size() > kMaxIdentifierBytes ||
      is_one_of(name, {"PWD", "OLDPWD", "pwd", "keys", "user.signingkey"}) ||
      contains_ignore_case(name, "public") || contains_ignore_case(name, "askpass"))
    return NameSensitivity::none;
  NameSensitivity sensitivity = NameSensitivity::none;
  for (std::size_t end = 2; end <= name.size(); ++end) {
    const char next_char = get_char(name, end);
    if (kLower(next_char) || (kUpper(next_char) && kUpper(name[end - 1]))) continue;
    if (const Keyword* keyword = find_keyword_ending_at(name, end))
      sensitivity = std::max(sensitivity, classify_keyword(name, end, *keyword));
  }
  return sensitivity;
}

NameSensitivity classify_path(std::string_view path) {
  std::string_view stem = get_base_name(path);
  const std::string_view directory = path.substr(0, path.size() - stem.size());
  // A branch can have any name.
  if (directory.contains(".git/")) return NameSensitivity::none;
  if (stem == "node-token") return NameSensitivity::secret;
  if (stem.starts_with('$')) {
    // The variable `TOKEN_FILE` holds the path of a token.
    stem = slice(stem, kNotAlnum.skip(stem, 0), kNotAlnum.skip_back(stem, stem.size()));
    if (stem.ends_with("_FILE") || stem.ends_with("_PATH")) stem.remove_suffix(5);
  }
  if (stem.starts_with('.')) stem.remove_prefix(1);
  if (const std::size_t dot_position = stem.rfind('.'); dot_position != std::string_view::npos) {
    const std::string_view extension = stem.substr(dot_position + 1);
    // The qualifier in `cache.key` gives the extension another sense.
    if (extension == "key" && classify_identifier(stem) == NameSensitivity::none)
      return NameSensitivity::none;
    stem = stem.substr(0, dot_position);
    if (has_matching_word(stem, [](std::string_view word) { return is_one_of(word, {"pub", "public"}); }))
      return NameSensitivity::none;
    if (kSecretFileExtensions(extension))
      return std::max(NameSensitivity::secret, classify_identifier(extension));
    if (!kNeutralFileExtensions(extension) && classify_identifier(extension) == NameSensitivity::none)
      return NameSensitivity::none;
  }
  if (stem.empty() || is_metadata_name(stem) || is_one_of(stem, {"README", "gitignore", "gitkeep"}))
    return NameSensitivity::none;
  // A file such as `.lint-pass` records a verdict.
  if (ends_in_ambiguous_word(stem)) return NameSensitivity::none;
  return std::max(classify_identifier(stem),
                  is_in_secret_directory(directory) ? NameSensitivity::secret : NameSensitivity::none);
}

bool is_metadata_name(std::string_view name) {
  // The `secret_id` of an AppRole is a credential, unlike any other id.
  return kMetadataWords(get_last_word(name)) && !name.ends_with("secret_id");
}

bool is_payload_name(std::string_view name) {
  constexpr static WordSet kPayloadNames(
      "value values secretstring secretbinary secretvalue secret_value plaintext payload data stringdata "
      "content computed raw result");
  return kPayloadNames(name);
}

std::string_view filter_reported_name(std::string_view name) {
  constexpr static CharSet kNameChars = kBase64Url + "./:";
  const bool is_plain = !kDigit.matches_any(name) || name.contains('_') || name.contains('/');
  return name.size() <= kMaxIdentifierBytes && kNameChars.matches_all(name) && is_plain ? name
                                                                                        : std::string_view();
}

std::string_view get_base_name(std::string_view path) { return path.substr(path.find_last_of("/\\") + 1); }

std::vector<std::string_view> split_identifiers(std::string_view expression) {
  constexpr static CharSet kNotLetter = ~kLetter;
  std::vector<std::string_view> identifiers;
  for (std::size_t begin = 0, end = 0; (begin = kNotLetter.skip(expression, end)) < expression.size();) {
    const bool is_escape = get_char(expression, begin - 1) == '\\';
    end = is_escape ? begin + 1 : kBase64Url.skip(expression, begin);
    if (!is_escape) identifiers.push_back(slice(expression, begin, end));
  }
  return identifiers;
}

std::string_view find_selected_field(std::string_view expression) {
  constexpr static WordSet kFunctionNames(
      "string base64d base64decode b64dec decode base64 tostring fromjson tojson text tsv csv sh json join "
      "first "
      "last empty null end println printf trim map_values");
  std::vector<std::string_view> identifiers =
      split_identifiers(expression.substr(0, std::min(expression.find(" //"), expression.find("//\""))));
  std::erase_if(identifiers, kFunctionNames);
  if (identifiers.empty()) return {};
  if (!is_payload_name(identifiers.back())) return identifiers.back();
  // In `select(.name == "API_KEY").value`, the condition names the value.
  const auto name = std::ranges::find_if(identifiers, [](std::string_view identifier) {
    return classify_identifier(identifier) >= NameSensitivity::secret;
  });
  return name == identifiers.end() ? identifiers.back() : *name;
}

}  // namespace tl::mask::shell
