#include "mask/commands.hpp"

#include <span>
#include <utility>

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/cookies.hpp"
#include "mask/entropy.hpp"
#include "mask/literals.hpp"
#include "mask/values.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

constexpr MaskRule kLoginCommandRule{MarkerClass::assignment, "login-command", RulePriority::position};

constexpr CharSet kLoginAccountChars = kBase64Url + ".@";

enum class ArgumentKind {
  password,
  attached_password,  ///< Only `-pVALUE`; in `-p WORD`, the word is not the password.
  user_and_password,  ///< `user:VALUE`, `user%VALUE` or `user,VALUE`.
  cookies,
  last_argument,  ///< The password is the last argument of the command.
};

struct SecretOption {
  std::string_view programs;  ///< Each name has a space on both sides. Includes subcommands.
  std::string_view flags;
  ArgumentKind argument_kind;
};

constexpr auto kSecretOptions = std::to_array<SecretOption>({
    {" mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlsh mariadb mariadb-dump 7z 7za rar unrar ",
     " -p ", ArgumentKind::attached_password},
    {" sshpass login mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell "
     "twine "
     "rabbitmqadmin unlock-keychain create-keychain ",
     " -p ", ArgumentKind::password},
    {" sqlcmd bcp osql isql zip unzip ipmitool mosquitto_pub mosquitto_sub ssh-keygen ", " -P ",
     ArgumentKind::password},
    {" redis-cli valkey-cli keydb-cli redis-benchmark ", " -a ", ArgumentKind::password},
    {" ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd add-generic-password ", " -w ",
     ArgumentKind::password},
    {" ssh-keygen ", " -N ", ArgumentKind::password},
    {" enc ", " -k -K ", ArgumentKind::password},
    {" ConvertTo-SecureString ", " -String ", ArgumentKind::password},
    {" curl lftp smbclient rpcclient etcdctl ", " -u -U --user --proxy-user ",
     ArgumentKind::user_and_password},
    {" http https xh ", " -a --auth ", ArgumentKind::user_and_password},
    {" skopeo podman ", " --creds --src-creds --dest-creds ", ArgumentKind::user_and_password},
    {" curl ", " -b ", ArgumentKind::cookies},
    {" htpasswd ", " -b -bc -cb -nb -bn -Bb -bB -Bbn -nbB -Bbc ", ArgumentKind::last_argument},
});

/// The programs of all `kSecretOptions`, concatenated so that one hash lookup rejects any other word.
constexpr auto kProgramList = [] {
  std::array<char, 768> list{};
  list.fill(' ');
  auto* out = list.data();
  for (const SecretOption& option : kSecretOptions) out = std::ranges::copy(option.programs, out).out;
  return list;
}();
constexpr WordSet kPrograms({kProgramList.data(), kProgramList.size()});

/// Words that end a login command: programs in which the same flags have other meanings, and words of prose.
constexpr WordSet kCommandBoundaryWords("ssh scp sftp rsync the and with then");
/// Programs that take `-p`, and whose operands can be named `login` or `mongo`.
constexpr WordSet kUnrelatedPrograms("cargo mkdir git pytest tsc");

bool contains_list_item(std::string_view list, std::string_view word) {
  for (std::size_t position = 0; (position = list.find(word, position + 1)) != std::string_view::npos;) {
    if (list[position - 1] == ' ' && get_char(list, position + word.size()) == ' ') return true;
  }
  return false;
}

/// Matches the other meaning of `-p`: `5432` and `127.0.0.1:8080:80`.
bool is_port_or_mapping(std::string_view value) {
  constexpr static CharSet kMappingChars = kDigit + ".:";
  return kMappingChars.matches_all(value) && (value.size() <= 5 || value.contains(':'));
}

/// Parses a shell command line, or a list of quoted arguments, word by word.
class CommandLineParser {
 public:
  CommandLineParser(std::string_view text, SecretFindings& findings) : text_(text), findings_(findings) {}

  /// Parses from `position` to the end of the line that contains `flag_position`. Returns the position after
  /// that line.
  std::size_t read(std::size_t position, std::size_t flag_position) {
    constexpr static CharSet kShellWordChars = ~(kWhitespace + kQuote + "[](),;|&=");
    while (position < text_.size()) {
      const std::size_t end = kShellWordChars.skip(text_, position);
      if (end > position) {
        process_word(position, end);
        position = end;
        continue;
      }
      const char c = text_[position++];
      const bool is_line_end = kNewline(c) && !is_line_continued(text_, position - 1);
      if (is_line_end && position > flag_position) break;
      const bool is_operator = c == ';' || c == '|' || (c == '&' && get_char(text_, position) == '&');
      const bool is_code_span_start = c == '`' && kBlank(get_char(text_, position - 2));
      if (kDoubleQuote(c) && get_char(text_, kBlank.skip_back(text_, position - 1, 1) - 1) == ':')
        word_count_ = 0;
      if (is_line_end || is_operator || is_code_span_start) finish_command(position - 1);
    }
    finish_command(kNewline.skip_back(text_, position, 1));
    return position;
  }

  /// Returns whether the command continues after the newline at `position`.
  static bool is_line_continued(std::string_view text, std::size_t position) {
    const char last_char = get_char(text, kNewline.skip_back(text, position, 1) - 1);
    return last_char == '\\' || last_char == ',';
  }

 private:
  /// Returns the position of the argument after the word [begin, end), or the text size if there is none.
  [[nodiscard]] std::size_t find_next_argument(std::size_t begin, std::size_t end) const {
    const char next_char = get_char(text_, end);
    if (next_char == '=') return end + 1;
    if (kBlank(next_char)) return kBlank.skip(text_, end, 40);
    const std::size_t quote_position = kWhitespace.skip(text_, end + 2, 40);
    const bool is_list_element =
        kQuote(next_char) && get_char(text_, begin - 1) == next_char && get_char(text_, end + 1) == ',';
    return is_list_element && get_char(text_, quote_position) == next_char ? quote_position : text_.size();
  }

  void process_word(std::size_t begin, std::size_t end) {
    // Skip line prefixes only outside a command: a flag that starts a continuation line would be mistaken for
    // a diff sign.
    if (active_option_bits_ == 0) begin = skip_line_prefix(text_, begin, end);
    std::string_view word = slice(text_, begin, end);
    if (word.empty()) return;
    if (active_option_bits_ != 0 || findings_.size() > first_finding_index_) record_account(word, begin, end);
    if (word[0] != '-') {
      word.remove_prefix(kBase64Url.skip_back(word, word.size() - (word.ends_with(".exe") ? 4 : 0)));
      if (word.ends_with(".exe")) word.remove_suffix(4);
      if (word == "ConvertTo-SecureString") add_finding(read_value(text_, find_next_argument(begin, end)));
      if (begin >= masked_end_ && kCommandBoundaryWords(word)) active_option_bits_ = 0;
      if (word_count_++ == 0) is_unrelated_command_ = kUnrelatedPrograms(word);
      for (std::size_t i = 0; i < kSecretOptions.size() && kPrograms(word) && !is_unrelated_command_; ++i) {
        if (contains_list_item(kSecretOptions[i].programs, word)) active_option_bits_ |= 1U << i;
      }
      return;
    }
    for (std::size_t i = 0; active_option_bits_ >> i != 0; ++i) {
      if ((active_option_bits_ >> i & 1U) == 0) continue;
      const SecretOption& option = kSecretOptions[i];
      // Short flags can be bundled, as in `-sSu`.
      const bool is_bundled_flag =
          option.flags.starts_with(" -u ") && word.ends_with('u') && kLetter.matches_all(word.substr(1));
      const bool is_exact_flag = is_bundled_flag || contains_list_item(option.flags, word);
      const bool has_attached_quote =
          kQuote(get_char(text_, end)) && get_char(text_, begin - 1) != text_[end];
      if (is_exact_flag && !has_attached_quote) {
        if (option.argument_kind != ArgumentKind::attached_password)
          process_option_value(option.argument_kind, find_next_argument(begin, end));
      } else if (word.size() >= 2 && contains_list_item(option.flags, word.substr(0, 2)) &&
                 option.argument_kind <= ArgumentKind::user_and_password) {
        const bool is_other_flag = option.argument_kind == ArgumentKind::password &&
                                   kLower.matches_all(word.substr(2)) && !is_exact_flag;
        if (!is_other_flag) process_option_value(option.argument_kind, begin + 2);
      }
    }
  }

  /// Records the user or the host that a flag or a `user@host` operand names. A user takes precedence.
  void record_account(std::string_view word, std::size_t begin, std::size_t end) {
    const bool is_user_flag = is_one_of(word, {"-u", "-U", "--user", "--username"});
    std::string_view account;
    if (is_user_flag || (account_.empty() && is_one_of(word, {"-h", "-H", "--host"}))) {
      account = read_value(text_, find_next_argument(begin, end)).text;
    } else if (word.starts_with("-u") || (account_.empty() && word.contains('@') && begin >= masked_end_)) {
      account = word.substr(word.starts_with("-u") ? 2 : 0, word.find(':'));
    }
    if (!account.empty() && kLoginAccountChars.matches_all(account) && account[0] != '-') account_ = account;
  }

  void process_option_value(ArgumentKind argument_kind, std::size_t position) {
    if (position < masked_end_) return;
    const CandidateValue value = read_value(text_, position);
    switch (argument_kind) {
      case ArgumentKind::user_and_password: add_user_password_findings(value); break;
      case ArgumentKind::cookies:
        if (!value.text.empty()) masked_end_ = find_cookies(text_, value.begin, findings_);
        break;
      case ArgumentKind::last_argument: is_last_argument_secret_ = true; break;
      default: add_finding(value);
    }
  }

  void add_user_password_findings(CandidateValue value) {
    const std::size_t separator_position = value.text.find_first_of(":%,");
    if (separator_position == std::string_view::npos) return;
    // Some services take the API key as the user name, with an empty password.
    const std::string_view user = value.text.substr(0, separator_position);
    if (user.size() >= 20 && is_opaque(user)) {
      add_finding({value.begin, value.begin + separator_position, user, true});
    } else if (kLoginAccountChars.matches_all(user)) {
      account_ = user;
    }
    value.begin += separator_position + 1;
    value.text.remove_prefix(separator_position + 1);
    add_finding(value);
  }

  void finish_command(std::size_t end) {
    active_option_bits_ = 0;
    if (std::exchange(is_last_argument_secret_, false)) add_last_argument_finding(end);
    for (SecretFinding& finding : std::span(findings_).subspan(first_finding_index_)) {
      // The account is stored in clear, so it must not repeat the password.
      if (!account_.contains(slice(text_, finding.begin, finding.end))) finding.account = account_;
    }
    first_finding_index_ = findings_.size();
    account_ = {};
    word_count_ = 0;
  }

  void add_last_argument_finding(std::size_t end) {
    end = kQuote.skip_back(text_, kBlank.skip_back(text_, end), 1);
    const CandidateValue last_value = read_value(text_, kUnquotedChars.skip_back(text_, end, 128));
    if (is_password_like(last_value.text) &&
        kBlank(get_char(text_, kQuote.skip_back(text_, last_value.begin, 1) - 1)))
      add_finding(last_value);
  }

  void add_finding(const CandidateValue& value) {
    const std::string_view text = value.text;
    if (text.size() < 3 || text[0] == '-' || is_placeholder(text) || is_path_or_url(text) ||
        is_sentence(text))
      return;
    if (is_reserved_word(text) || repeats_name(text, {}) || is_port_or_mapping(text)) return;
    masked_end_ = find_full_value_end(text_, value);
    findings_.push_back({value.begin, masked_end_, kLoginCommandRule});
  }

  std::string_view text_;
  SecretFindings& findings_;
  unsigned active_option_bits_ = 0;  ///< Bit i is set if the command names a program of `kSecretOptions[i]`.
  std::size_t first_finding_index_ = findings_.size();  ///< The first finding of the current command.
  std::string_view account_;
  bool is_last_argument_secret_ = false;
  bool is_unrelated_command_ = false;
  std::size_t word_count_ = 0;  ///< The operands of the current command so far, including its program.
  std::size_t masked_end_ = 0;
};

}  // namespace

bool is_candidate_secret_flag(std::string_view text, std::size_t flag_position) {
  constexpr static CharSet kShortFlags("pPawNkKbuUsSABcn");
  if (get_char(text, flag_position - 2) != '-')
    return kShortFlags(text[flag_position]) || text[kLetter.skip(text, flag_position, 8) - 1] == 'u';
  const std::string_view word = slice(text, flag_position - 2, kBase64Url.skip(text, flag_position, 20));
  return word.size() > 5 && std::ranges::any_of(kSecretOptions, [&](const SecretOption& option) {
           return contains_list_item(option.flags, word);
         });
}

std::size_t find_command_secrets(std::string_view text, std::size_t position, std::size_t scanned_end,
                                 SecretFindings& findings) {
  if (position < scanned_end) return scanned_end;
  std::size_t begin = kNotNewline.skip_back(text, position, position - scanned_end);
  while (begin > scanned_end && CommandLineParser::is_line_continued(text, begin - 1)) {
    begin = kNotNewline.skip_back(text, begin - 1, begin - 1 - scanned_end);
  }
  return CommandLineParser(text, findings).read(begin, position);
}

}  // namespace tl::mask
