#include "mask/shell/stored_secrets.hpp"

#include <optional>
#include <ranges>
#include <span>

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/entropy.hpp"
#include "mask/literals.hpp"
#include "mask/marker.hpp"
#include "mask/shell/embedded_words.hpp"
#include "mask/shell/filters.hpp"
#include "mask/shell/parser.hpp"
#include "mask/shell/secret_names.hpp"
#include "mask/shell/value_forms.hpp"
#include "mask/words.hpp"

namespace tl::mask::shell {
namespace {

using WordViews = std::span<const std::string_view>;

constexpr std::size_t kMaxLookAroundBytes = 200;
constexpr std::size_t kMaxProducerBytes = 600;
constexpr int kMaxHereDocumentLines = 4;
constexpr CharSet kAccountChars = kBase64Url + ".@";

constexpr WordSet kStoreVerbs("set setx put add create insert store write update save edit import");
constexpr WordSet kSecretStoreNouns(
    "secret secrets credential credentials vault keyvault keyring keychain SecureString");
/// Programs and subcommands that read a password from standard input.
constexpr WordSet kPasswordReaders(
    "su kinit signin unlock cryptsetup login kpasswd passwd chpasswd smbpasswd vncpasswd htpasswd "
    "saslpasswd2 mkpasswd");
constexpr WordSet kPasswordManagers("pass gopass passage");
constexpr WordSet kValueFlags("--body -b --value --secret-string --secret-binary --plaintext --from-literal");

/// A command or a file that receives a secret.
struct SecretConsumer {
  std::string_view kind;
  std::string_view name;
  std::string_view account;
  ValueForm min_form = ValueForm::password;
  bool is_user_and_password = false;  ///< Each line is `user:password`.
  bool has_store = false;  ///< The command names a secret store, so it can hold secrets under any name.
};

/// Returns whether `word` is `set`, or starts or ends with such a verb: `put-parameter`, `env:set`.
bool is_store_verb(std::string_view word) {
  if (word.size() > 32 || !kLower(get_char(word, 0))) return false;
  word.remove_prefix(word.rfind(':') + 1);
  const std::size_t verb_end = kLower.skip(word, 0);
  return (verb_end == word.size() || word[verb_end] == '-') && kStoreVerbs(word.substr(0, verb_end));
}

/// Matches `secret`, `user-secrets`, `secret/db` and `SecureString`, but not `secret-id-42` or a sentence.
bool is_secret_store(std::string_view word) {
  constexpr static CharSet kSubcommandChars = kLower + "-:";
  word = word.substr(0, word.find('/'));
  return kSecretStoreNouns(word) ||
         (kSubcommandChars.matches_all(word) && has_matching_word(word, kSecretStoreNouns));
}

/// Prefilter: returns whether `segment` has a here-document or a verb that stores.
bool can_store_secret(std::string_view segment) {
  constexpr static CharSet kBeforeVerbChars(" :");
  constexpr static CharSet kFirstLetters("spaciwue<");
  constexpr static CharSet kSecondLetters("eudrntpam<");
  for (std::size_t i = 1; i + 2 < segment.size(); ++i) {
    if ((kBeforeVerbChars(segment[i - 1]) & kFirstLetters(segment[i]) & kSecondLetters(segment[i + 1])) == 0)
      continue;
    if (has_at(segment, i, "<<") || kStoreVerbs(read_word(segment, i))) return true;
  }
  return segment.starts_with("setx ");
}

ValueForm get_min_form(NameSensitivity sensitivity) {
  if (sensitivity == NameSensitivity::opaque) return ValueForm::key;
  return sensitivity == NameSensitivity::password ? ValueForm::words : ValueForm::password;
}

std::string_view find_account(WordViews words) {
  const auto flag =
      std::ranges::find_if(words, [](auto word) { return is_one_of(word, {"-u", "--user", "--username"}); });
  return words.end() - flag > 1 ? flag[1] : std::string_view();
}

/// Matches `--password-stdin`, `--passphrase-fd`, `--with-token` and `--key-file -`.
bool has_secret_input_flag(WordViews words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!words[i].starts_with('-')) continue;
    const bool is_prompt = i + 1 == words.size() && words[i] == "--password";
    const bool is_input = is_prompt || words[i].contains("stdin") || words[i].ends_with("-fd") ||
                          words[i].starts_with("--with-") ||
                          (i + 1 < words.size() && is_one_of(words[i + 1], {"-", "stdin", "/dev/stdin"}));
    if (is_input && has_matching_word(words[i], [](std::string_view word) {
          return classify_identifier(word) != NameSensitivity::none || word == "passin";
        }))
      return true;
  }
  return false;
}

/// The general rule: a verb that stores, and a secret's name or a secret store.
std::optional<SecretConsumer> classify_store_command(WordViews words) {
  const auto verb = std::ranges::find_if(words, is_store_verb);
  if (verb == words.end() || (verb == words.begin() && *verb != "setx")) return std::nullopt;
  const bool has_store =
      (verb != words.begin() && kPasswordManagers(verb[-1])) || std::ranges::any_of(words, is_secret_store);
  SecretConsumer consumer{.kind = "stored-secret", .has_store = has_store};
  NameSensitivity sensitivity = NameSensitivity::none;
  for (auto word = verb + 1; word != words.end() && !word->starts_with("<<"); ++word) {
    if (word->starts_with('-') || kValueFlags(word[-1]) || kSecretStoreNouns(*word)) continue;
    const NameSensitivity word_sensitivity = classify_identifier(*word);
    if (consumer.name.empty() || word_sensitivity > sensitivity) consumer.name = *word;
    sensitivity = std::max(sensitivity, word_sensitivity);
    if (sensitivity >= NameSensitivity::secret) break;
  }
  if (sensitivity == NameSensitivity::none) sensitivity = classify_identifier(*verb);
  if (has_store && !is_metadata_name(consumer.name))
    sensitivity = std::max(sensitivity, NameSensitivity::secret);
  if (sensitivity == NameSensitivity::none || (consumer.name == "key" && !has_store)) return std::nullopt;
  consumer.min_form = get_min_form(sensitivity);
  return consumer;
}

std::optional<SecretConsumer> classify_file(std::string_view path) {
  const NameSensitivity sensitivity = classify_path(path);
  if (sensitivity == NameSensitivity::none) return std::nullopt;
  return SecretConsumer{"secret-file", get_base_name(path), {}, get_min_form(sensitivity)};
}

/// Returns the consumer if the command reads a secret from standard input.
std::optional<SecretConsumer> classify_input_reader(WordViews words) {
  const WordViews command = words.subspan(words[0] == "sudo" && words.size() > 1 ? 1 : 0);
  if (command[0] == "tee") return classify_file(command.back());
  if (is_filter(command[0]) || is_one_of(command[0], {"echo", "git"})) return std::nullopt;
  const auto is_sudo_with_input = [](auto pair) {
    return get_base_name(std::get<0>(pair)) == "sudo" &&
           is_one_of(std::get<1>(pair), {"-S", "-kS", "-Sk", "--stdin"});
  };
  const bool is_sudo = std::ranges::any_of(words | std::views::pairwise, is_sudo_with_input) ||
                       (words[0] == "sudo" && has_word(words | std::views::take(4), "-S"));
  if (is_sudo) return SecretConsumer{"login-command", {}, {}, ValueForm::words};
  if (has_secret_input_flag(words) || std::ranges::any_of(words | std::views::take(5), kPasswordReaders))
    return SecretConsumer{
        "login-command", {}, find_account(words), ValueForm::words, has_word(words, "chpasswd")};
  return classify_store_command(words);
}

class StoredSecretFinder {
 public:
  StoredSecretFinder(std::string_view text, SecretFindings& findings) : text_(text), findings_(findings) {}

  /// `operator_position` is that of the pipe or redirection before `command`, or npos.
  void find_input(const EmbeddedCommand& command, std::size_t operator_position) {
    const auto here_operator =
        std::ranges::find_if(command.words, [](auto word) { return is_one_of(word, {"<<", "<<<"}); });
    const WordViews words(command.words.begin(), here_operator);
    const bool has_here_operand = command.words.end() - here_operator > 1;
    if (words.empty() || (!has_here_operand && operator_position == std::string_view::npos)) return;
    const bool is_redirection = get_char(text_, operator_position) == '>';
    const std::optional<SecretConsumer> consumer =
        is_redirection ? classify_file(words[0]) : classify_input_reader(words);
    if (!consumer) return;
    if (!has_here_operand) return find_producer(*consumer, operator_position, command.end);
    if (*here_operator == "<<<") return add_lines(*consumer, here_operator[1]);
    find_here_document(*consumer, command.words.back(), command.end);
  }

  void find_arguments(WordViews words) {
    // Prose also has verbs and names.
    const auto is_prose = [](std::string_view word) {
      return word.size() > 1 && kLower.matches_all(word) && has_function_word(word);
    };
    if (std::ranges::any_of(words, is_prose)) return;
    const std::optional<SecretConsumer> consumer = classify_store_command(words);
    if (!consumer) return;
    for (std::size_t i = 1; i < words.size(); ++i) {
      std::string_view value = words[i];
      const std::string_view name = value.substr(0, kBase64Url.skip(value, 0));
      const bool is_entry =
          get_char(value, name.size()) == '=' && !kValueFlags(words[i - 1])
              ? consumer->has_store && (name == "value" || kConstantNameChars.matches_all(name))
              : words[i - 1] == "--from-literal";
      if (is_entry) {
        value = value.size() == name.size() + 1 && i + 1 < words.size()
                    ? words[i + 1]
                    : slice(value, name.size() + 1, value.size());
        if (!is_metadata_name(name))
          add_value({consumer->kind, name, {}, name == "value" ? consumer->min_form : ValueForm::key}, value);
      } else if (consumer->has_store && value.starts_with("-b")) {
        add_value(*consumer, value.substr(2));
      } else if (kValueFlags(words[i - 1])) {
        add_value(*consumer, value);
      } else if (words[i - 1].data() == consumer->name.data() && is_name_value_pair(words, i - 1)) {
        add_value({consumer->kind, consumer->name, {}, std::max(consumer->min_form, ValueForm::password)},
                  value);
      }
    }
  }

 private:
  /// Matches `set [FLAG] NAME VALUE`, but not `create secret generic NAME`.
  static bool is_name_value_pair(WordViews words, std::size_t name_index) {
    const std::string_view verb =
        words[name_index - (name_index > 1 && words[name_index - 1].starts_with('-') ? 2 : 1)];
    return (verb.ends_with("set") || verb == "setx") && !words[name_index + 1].contains('=');
  }

  /// Finds the `echo`, `printf` or `cat <<` whose output reaches the operator at `operator_position`.
  void find_producer(const SecretConsumer& consumer, std::size_t operator_position, std::size_t command_end) {
    const std::string_view prefix = slice_before(text_, operator_position, kMaxProducerBytes);
    for (const std::string_view program : {"echo ", "printf ", "yes ", "cat <<"}) {
      const std::size_t offset = prefix.rfind(program);
      if (offset == std::string_view::npos) continue;
      const std::size_t begin = operator_position - prefix.size() + offset;
      const EmbeddedCommand producer = read_embedded_command(text_, begin, begin);
      if (producer.words.size() < 2 || !is_connected(producer.end, operator_position)) continue;
      if (program == "cat <<") return find_here_document(consumer, producer.words.back(), command_end);
      WordViews literals = WordViews(producer.words).subspan(1);
      while (literals.size() > 1 && (literals[0].starts_with('-') || literals[0].contains("%s")))
        literals = literals.subspan(1);
      // Several words of `echo` are a message.
      if (program == "echo " && literals.size() > 1) return;
      for (const std::string_view literal : literals) add_lines(consumer, literal);
      return;
    }
  }

  /// Returns whether at most an encoding filter is between two operators.
  [[nodiscard]] bool is_connected(std::size_t first_position, std::size_t second_position) const {
    if (first_position == second_position) return true;
    if (get_char(text_, first_position) != '|') return false;
    const EmbeddedCommand filter = read_embedded_command(text_, first_position + 1, first_position);
    return filter.end == second_position && !filter.words.empty() &&
           is_one_of(filter.words[0], {"base64", "tr"});
  }

  void find_here_document(const SecretConsumer& consumer, std::string_view delimiter,
                          std::size_t command_end) {
    if (delimiter.starts_with('-')) delimiter.remove_prefix(1);
    const std::string_view window = text_.substr(0, command_end + kMaxProducerBytes);
    const std::size_t body_begin = kNotNewline.skip(window, command_end);
    std::size_t end = body_begin;
    for (int i = 0; i <= kMaxHereDocumentLines && end < window.size() && !delimiter.empty(); ++i) {
      const std::size_t begin = kWhitespace.skip(window, end);
      if (slice(window, begin, kIdentifierChars.skip(window, begin)) == delimiter)
        return add_lines(consumer, slice(window, body_begin, end));
      end = kNotNewline.skip(window, begin);
    }
  }

  void add_lines(SecretConsumer consumer, std::string_view literal) {
    for (std::size_t begin = 0, end = 0; (begin = kWhitespace.skip(literal, end)) < literal.size();) {
      std::string_view line = slice(literal, begin, end = kNotNewline.skip(literal, begin));
      if (consumer.is_user_and_password && line.contains(':')) {
        consumer.account = line.substr(0, line.find(':'));
        line.remove_prefix(consumer.account.size() + 1);
      }
      add_value(consumer, line);
    }
  }

  void add_value(const SecretConsumer& consumer, std::string_view value) {
    const ValueForm form = classify_value(value);
    if (form < consumer.min_form || value.contains(kMarkerPrefix) || value.contains("$(") ||
        kDoubleQuote.matches_any(value) || value.starts_with('<') ||
        (value.starts_with('-') && !is_opaque(value)))
      return;
    const bool has_safe_account =
        kAccountChars.matches_all(consumer.account) && !consumer.account.contains(value);
    const auto begin = static_cast<std::size_t>(value.data() - text_.data());
    findings_.push_back(
        {.begin = begin,
         .end = begin + value.size(),
         .rule = {MarkerClass::assignment, consumer.kind, RulePriority::position,
                  form == ValueForm::words ? Confidence::medium : Confidence::high},
         .name = consumer.name == value ? std::string_view() : filter_reported_name(consumer.name),
         .account = has_safe_account ? consumer.account : std::string_view()});
  }

  std::string_view text_;
  SecretFindings& findings_;
};

}  // namespace

bool can_name_secret_consumer(std::string_view text, std::size_t end, const Keyword& keyword) {
  constexpr static CharSet kAfterKeywordChars = kWhitespace + kQuote + "-_/;|&";
  const char next_char = get_char(text, end);
  if (!kAfterKeywordChars(next_char) && !has_any_at(text, end, {".txt", ".key", ":set", ":create", ":add"}))
    return false;
  if (keyword.category == KeywordCategory::login || keyword.word.starts_with("secret") ||
      keyword.word == "passwd")
    return true;
  if (keyword.category > KeywordCategory::opaque && !keyword.word.starts_with("credential")) return false;
  // Most keywords are words of prose. In a command, such a word follows an operator or is next to the verb.
  const std::size_t begin = kLower.skip_back(text, end, 16);
  if (begin == end || next_char != ' ' || get_char(text, begin - 1) != ' ') return true;
  const std::string_view previous_word = slice(text, kLower.skip_back(text, begin - 1, 8), begin - 1);
  return previous_word.empty() || kStoreVerbs(previous_word) || kStoreVerbs(read_word(text, end + 1));
}

bool is_secret_consumer_flag(std::string_view text, std::size_t flag_position) {
  return has_at(text, flag_position - 6, "sudo -") || has_at(text, flag_position, "type SecureString") ||
         (has_at(text, flag_position, "c ") && slice_before(text, flag_position, 24).contains("| su "));
}

std::optional<std::size_t> find_piped_secret_consumer(std::string_view text, std::size_t begin,
                                                      std::size_t end) {
  constexpr std::size_t kMaxCommandBytes = 16;
  const std::size_t window_begin = begin - std::min(begin, kMaxCommandBytes);
  const std::size_t pipe_offset = slice(text, window_begin, end).find('|');
  if (pipe_offset == std::string_view::npos) return std::nullopt;
  const std::size_t position = kBlank.skip(text, window_begin + pipe_offset + 1, 2);
  return has_any_at(text, position,
                    {"su ", "kinit", "keyring ", "op signin", "bw unlock", "cryptsetup ", "sudo cryptsetup "})
             ? std::optional(position)
             : std::nullopt;
}

std::size_t find_stored_secrets(std::string_view text, std::size_t position, SecretFindings& findings) {
  constexpr static CharSet kSegmentChars = ~(kNewline + "|;&>()`");
  std::size_t begin = kSegmentChars.skip_back(text, position, kMaxLookAroundBytes);
  const std::size_t end = kSegmentChars.skip(text, position, kMaxLookAroundBytes);
  std::size_t operator_position = begin - (has_at(text, begin - 2, ">>") ? 2 : 1);
  if (has_any_at(text, begin - 2, {"||", "=>", "->", "\n|"}) ||
      !has_any_at(text, operator_position, {"|", ">"}))
    operator_position = std::string_view::npos;
  const bool can_store = can_store_secret(slice(text, begin, end));
  if (!can_store && operator_position == std::string_view::npos) return end;

  const EmbeddedCommand command = read_embedded_command(text, begin, position);
  StoredSecretFinder finder(text, findings);
  finder.find_input(command, operator_position);
  if (can_store) finder.find_arguments(command.words);
  return std::max(position, std::min(end, command.end));
}

}  // namespace tl::mask::shell
