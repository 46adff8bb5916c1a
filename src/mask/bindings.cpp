#include "mask/bindings.hpp"

#include "mask/chars.hpp"
#include "mask/prose_bindings.hpp"
#include "mask/tables.hpp"
#include "mask/values.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

std::size_t skip_blanks(std::string_view text, std::size_t position) {
  return kBlank.skip(text, position, kMaxScanBytes);
}

/// Returns the identifier before `position`, skipping up to 8 bytes of `separators`.
std::string_view read_preceding_name(std::string_view text, std::size_t position, const CharSet& separators) {
  const std::size_t end = separators.skip_back(text, position, 8);
  return slice(text, kIdentifierChars.skip_back(text, end, 32), end);
}

/// Parses the syntax that follows one name to locate its value.
class BindingParser {
 public:
  BindingParser(std::string_view text, const SecretName& name) : text_(text), name_(name) {
    constexpr static CharSet kEmphasisChars("*");
    std::size_t end = kEmphasisChars.skip(text, name.end, 2);
    if (kQuote(get_char(text, end))) name_quote_ = text[end++];
    end = kEmphasisChars.skip(text, end, 2);
    if (get_char(text, end) == ']' && name_quote_ != 0) ++end;
    // Skip an array size, `name[32]`, and the `?` of an optional field.
    if (const std::size_t close_position = kDigit.skip(text, end + 1, 4);
        get_char(text, end) == '[' && get_char(text, close_position) == ']') {
      end = close_position + 1;
    }
    if (has_at(text, end, "?:")) ++end;
    next_position_ = skip_blanks(text, end);
    has_leading_blank_ = next_position_ > end;
  }

  [[nodiscard]] Binding read() const {
    if (const Binding field_binding = parse_value_field(); field_binding.kind != BindingKind::none)
      return field_binding;
    const std::string_view lookahead = slice(text_, next_position_, next_position_ + 3);
    if (lookahead == "===" || lookahead == "!==") return bind_if_quoted(next_position_ + 3);
    if (has_any_at(lookahead, 0, {"==", "!="})) return bind_if_quoted(next_position_ + 2);
    if (has_any_at(lookahead, 0, {"||", "??", "or "}))
      return is_string_literal() ? Binding{} : parse_default_value(next_position_ + 2);
    if (lookahead == "：")
      return {BindingKind::labeled, skip_blanks(text_, next_position_ + lookahead.size())};
    if (has_at(text_, name_.end, "'s ")) return {BindingKind::adjacent, name_.end + 3};
    if (has_at(lookahead, 0, "?=")) return {BindingKind::config, skip_blanks(text_, next_position_ + 2)};
    if (has_any_at(lookahead, 0, {":=", "=>", "<-"}))
      return {BindingKind::code, skip_blanks(text_, next_position_ + 2)};
    switch (get_char(text_, next_position_)) {
      case '=': return parse_after_equals();
      case ':': return parse_after_colon();
      case ',': return parse_after_comma();
      case '(': return parse_after_parenthesis();
      case ')':
        return has_at(text_, next_position_, ") or ") ? parse_default_value(next_position_ + 4) : Binding{};
      case '>': return has_leading_blank_ ? Binding{} : parse_after_tag();
      case '<': return parse_after_closing_tag();
      case '|':
        // Quotes indicate a union of string types.
        return name_quote_ != 0 && name_quote_ != '`' ? Binding{}
                                                      : parse_next_cell(text_, name_, next_position_);
      case '%': return parse_after_percent_escape();
      case ']':
      case '}': return {};
      default:
        return has_leading_blank_ && !kNewline(get_char(text_, next_position_)) ? parse_after_space()
                                                                                : Binding{};
    }
  }

  [[nodiscard]] Binding parse_second_argument() const {
    constexpr static WordSet kCredentialWords("basic digest ntlm proxy login credential credentials");
    std::size_t open_position = next_position_;
    if (get_char(text_, open_position) == '=' || get_char(text_, open_position) == ':')
      open_position = skip_blanks(text_, open_position + 1);
    if (get_char(text_, open_position) != '(' || name_quote_ != 0)
      return parse_after_user(open_position + (has_at(text_, open_position, "is ")    ? 3
                                               : has_at(text_, open_position, "are ") ? 4
                                                                                      : 0));
    const CandidateValue user_value = read_value(text_, skip_blanks(text_, open_position + 1));
    const std::size_t comma_position = user_value.end + (user_value.is_quoted ? 1 : 0);
    // `setPendingAuth(state, "email")` takes no credentials.
    const bool takes_credentials = user_value.is_quoted || count_words(name_.text) == 1 ||
                                   has_matching_word(name_.text, kCredentialWords) ||
                                   contains_ignore_case(user_value.text, "user");
    return !user_value.text.empty() && get_char(text_, comma_position) == ','
               ? bind_if_quoted(comma_position + 1,
                                takes_credentials ? BindingKind::code : BindingKind::adjacent)
               : Binding{};
  }

 private:
  /// Parses `user:password` and `user / password`.
  [[nodiscard]] Binding parse_after_user(std::size_t position) const {
    constexpr static CharSet kUserNameChars = kUrlUnreserved + "@";
    const std::size_t user_begin = kQuote.skip(
        text_, position, position > next_position_ && !can_close_json_string(text_, position) ? 1 : 0);
    const std::size_t end = kUserNameChars.skip(text_, user_begin, 48);
    if (position == next_position_ || end == user_begin || !kLetter(text_[user_begin]) ||
        has_at(text_, end, "://"))
      return {};
    // A version, as in `app-login:v2:NONCE`, is not a user.
    if (text_[user_begin] == 'v' && kDigit.matches_all(slice(text_, user_begin + 1, end))) return {};
    if (has_at(text_, end, " / ")) return {BindingKind::adjacent, end + 3};
    return get_char(text_, end) == ':' && kUnquotedChars(get_char(text_, end + 1)) && name_.text.size() > 4
               ? Binding{BindingKind::adjacent, end + 1}
               : Binding{};
  }

  [[nodiscard]] Binding bind_if_quoted(std::size_t position, BindingKind kind = BindingKind::code) const {
    position = skip_blanks(text_, position);
    return kQuote(get_char(text_, position)) ? Binding{kind, position} : Binding{};
  }

  /// Returns whether the name is the end of a string, and not a subscript such as `env["PASSWORD"]`.
  [[nodiscard]] bool is_string_literal() const {
    return name_quote_ != 0 && get_char(text_, name_.end + 1) != ']';
  }

  /// Parses the operand of `password or "..."`, which must not be Markdown code or follow the noun "pass".
  [[nodiscard]] Binding parse_default_value(std::size_t position) const {
    const bool is_prose = get_char(text_, skip_blanks(text_, position)) == '`' || is_verb_in_sentence();
    return bind_if_quoted(position, is_prose ? BindingKind::adjacent : BindingKind::code);
  }

  /// Returns whether the name is "pass" or "pin" inside a sentence that mentions no account.
  [[nodiscard]] bool is_verb_in_sentence() const {
    return name_.is_verb && name_.has_preceding_word && !name_.has_account_context();
  }

  /// Returns whether only indentation, a list dash or a tool's line prefix precedes the name.
  [[nodiscard]] bool is_at_line_start() const {
    constexpr static CharSet kCodePunctuation(".>$({,");
    const std::size_t indent_begin = kBlank.skip_back(text_, name_.begin, kMaxScanBytes);
    const char previous_char = get_char(text_, indent_begin - 1);
    return !kLetter(previous_char) &&
           (!kCodePunctuation(previous_char) || (previous_char == '>' && indent_begin < name_.begin));
  }

  /// Returns whether the name ends a dotted configuration key, as opposed to an object member access.
  [[nodiscard]] bool is_dotted_setting() const {
    if (get_char(text_, name_.begin - 1) != '.') return false;
    const std::string_view path =
        slice(text_, kUrlUnreserved.skip_back(text_, name_.begin, kMaxScanBytes), name_.begin);
    return !has_any_at(path, 0, {"self.", "this.", "cls."}) && std::ranges::count(path, '.') > 1;
  }

  [[nodiscard]] bool is_last_on_line(std::size_t value_position) const {
    const std::size_t end = kUnquotedChars.skip(text_, value_position, kMaxScanBytes);
    if (end == value_position + kMaxScanBytes) return true;
    const std::size_t next_position = skip_blanks(text_, end);
    const char last_char = get_char(text_, end - 1);
    return last_char != ',' && last_char != ';' && last_char != ')' &&
           (kNewline(get_char(text_, next_position)) || get_char(text_, next_position) == '#' ||
            can_close_json_string(text_, next_position));
  }

  [[nodiscard]] Binding parse_after_equals() const {
    const std::size_t value_position = skip_blanks(text_, next_position_ + 1);
    if (value_position > next_position_ + 1 && !has_leading_blank_ &&
        !kQuote(get_char(text_, value_position)))
      return {BindingKind::adjacent, value_position};
    if (has_leading_blank_) {
      const bool is_config_line =
          (is_at_line_start() || is_dotted_setting()) && is_last_on_line(value_position);
      const bool is_variable_name =
          slice(text_, value_position, kUnquotedChars.skip(text_, value_position, kMaxScanBytes))
              .contains('_');
      return {is_config_line && !is_variable_name && !name_.is_ambiguous ? BindingKind::config
                                                                         : BindingKind::code,
              value_position};
    }
    // `name=value` without spaces can also be a keyword argument of a call.
    const char previous_char = get_char(text_, kBlank.skip_back(text_, name_.begin, 1) - 1);
    const std::size_t end = find_unquoted_value_end(text_, value_position, kMaxScanBytes);
    const bool has_next_argument = get_char(text_, end) == ',' && kWhitespace(get_char(text_, end + 1));
    const bool is_call_argument =
        (previous_char == '(' || has_next_argument || get_char(text_, end) == ')') &&
        !kConstantNameChars.matches_all(name_.text);
    return {is_call_argument ? BindingKind::code : BindingKind::config, value_position};
  }

  /// Returns whether the name is in the string that precedes the colon of `condition ? "a" : "b"`.
  [[nodiscard]] bool is_conditional_operand() const {
    constexpr static CharSet kStringChars = ~(kQuote + kNewline);
    if (name_quote_ == 0) return false;
    const std::size_t quote_position = kStringChars.skip_back(text_, name_.begin, kMaxScanBytes) - 1;
    return get_char(text_, quote_position) == name_quote_ &&
           get_char(text_, kBlank.skip_back(text_, quote_position, 2) - 1) == '?';
  }

  [[nodiscard]] Binding parse_after_colon() const {
    std::size_t value_position = next_position_ + 1;
    if (get_char(text_, value_position) == ':' || has_at(text_, value_position, "//")) return {};
    if (is_conditional_operand()) return {};
    if (get_char(text_, name_.begin - 1) == '{' && get_char(text_, name_.begin - 2) == '$') {
      return get_char(text_, value_position) == '?'
                 ? Binding{}
                 : Binding{BindingKind::config,
                           value_position + (get_char(text_, value_position) == '-' ? 1 : 0)};
    }
    if (has_at(text_, value_position, "** ") || has_at(text_, value_position, "__ ")) value_position += 2;
    const bool is_unspaced = !kWhitespace(get_char(text_, value_position));
    value_position = skip_blanks(text_, value_position);
    if (kDoubleQuote(name_quote_))
      return {BindingKind::code, kWhitespace.skip(text_, value_position, kMaxScanBytes), name_quote_};
    if (const Binding typed_binding = parse_after_type(value_position);
        typed_binding.kind != BindingKind::none)
      return typed_binding;

    constexpr static CharSet kBlockScalarIndicators("|>-+");
    const std::size_t indicator_end = kBlockScalarIndicators.skip(text_, value_position, 2);
    if (kNewline(get_char(text_, indicator_end)))
      return parse_next_line_value(
          indicator_end, indicator_end > value_position ? BindingKind::config : BindingKind::adjacent);
    if (is_verb_in_sentence()) return {BindingKind::adjacent, value_position};
    if (kQuote(get_char(text_, value_position))) return {BindingKind::code, value_position};
    if (name_.text == "PASS") return {};  // A test result.
    // OpenSSL's `-passin pass:...`.
    if (is_unspaced && slice_before(text_, name_.begin, 12).contains("-pass"))
      return {BindingKind::config, value_position};
    if (is_unspaced || name_.is_ambiguous) return {BindingKind::adjacent, value_position};
    if (name_.text.starts_with("X-")) return {BindingKind::config, value_position};
    if (!is_last_on_line(value_position)) return {BindingKind::labeled, value_position};
    return {is_at_line_start() && name_quote_ == 0 ? BindingKind::config : BindingKind::prose,
            value_position};
  }

  /// Parses `name: Type = "..."` and Go's `name string = "..."`.
  [[nodiscard]] Binding parse_after_type(std::size_t type_begin) const {
    constexpr static CharSet kTypeNameChars = kLetter + "&'<>[]|?. ";
    const std::size_t equals_position = kTypeNameChars.skip(text_, type_begin, 32);
    return equals_position > type_begin && get_char(text_, equals_position) == '=' &&
                   text_[equals_position - 1] == ' '
               ? bind_if_quoted(equals_position + 1)
               : Binding{};
  }

  /// Skips the prefix that the line at `position` shares with the name's line, ignoring line numbers. Tools
  /// such as grep add such prefixes.
  [[nodiscard]] std::size_t skip_common_line_prefix(std::size_t position) const {
    constexpr static CharSet kLineNumberChars = kDigit + kBlank + ":-+";
    std::size_t name_line_position = kNotNewline.skip_back(text_, name_.begin, kMaxScanBytes);
    const std::size_t line_begin = position;
    for (std::size_t value_line_position = position; value_line_position < line_begin + kMaxScanBytes;
         ++value_line_position, ++name_line_position) {
      // A value can start with digits or letters, so only a blank or punctuation ends the prefix.
      for (; kLineNumberChars(get_char(text_, value_line_position)) &&
             value_line_position < line_begin + kMaxScanBytes;
           ++value_line_position) {
        const bool is_diff_sign = value_line_position == line_begin && !kDigit(text_[value_line_position]);
        if (is_diff_sign || kBlank(text_[value_line_position]) || text_[value_line_position] == ':')
          position = value_line_position + 1;
      }
      name_line_position = kLineNumberChars.skip(text_, name_line_position, kMaxScanBytes);
      if (name_line_position >= name_.begin ||
          get_char(text_, value_line_position) != text_[name_line_position])
        break;
      if (!kAlnum(text_[name_line_position])) position = value_line_position + 1;
    }
    return position;
  }

  /// Parses a value that is alone on a following line, skipping blank lines and a code fence.
  [[nodiscard]] Binding parse_next_line_value(std::size_t position, BindingKind kind) const {
    for (int line_count = 0; line_count < 4 && kNewline(get_char(text_, position)) && position < text_.size();
         ++line_count) {
      position = skip_common_line_prefix(kNewline.skip(text_, position, 4));
      if (has_at(text_, position, "```")) position = kLower.skip(text_, position + 3, 12);
    }
    const bool is_mapping_key =
        get_char(text_, kUnquotedChars.skip(text_, position, kMaxScanBytes) - 1) == ':';
    return !is_mapping_key && (kQuote(get_char(text_, position)) || is_last_on_line(position))
               ? Binding{kind, position}
               : Binding{};
  }

  /// Parses `"--password", "..."` in an argument list, and `setenv("PASSWORD", "...")`.
  [[nodiscard]] Binding parse_after_comma() const {
    constexpr static CharSet kCallOpeningChars = kQuote + "(";
    constexpr static WordSet kSetterWords(
        "set setenv putenv put define add getenv property header var env fetch");
    constexpr static CharSet kSelectorChars = kUrlUnreserved + "#";
    if (name_quote_ == 0) {
      // "My password, X, is ..."
      constexpr static WordSet kDeterminers("my your our the");
      const std::size_t value_position = skip_blanks(text_, next_position_ + 1);
      const bool is_apposition = get_char(text_, name_.begin - 1) == ' ' &&
                                 has_matching_word(slice_before(text_, name_.begin, 20), kDeterminers) &&
                                 !name_.is_ambiguous;
      return is_apposition && value_position > next_position_ + 1
                 ? Binding{BindingKind::adjacent, value_position}
                 : Binding{};
    }
    const std::size_t selector_begin = kSelectorChars.skip_back(text_, name_.begin, kMaxScanBytes);
    if (get_char(text_, selector_begin - 1) != name_quote_) return {};
    const bool is_setter =
        get_char(text_, selector_begin - 2) == '(' &&
        (kConstantNameChars.matches_all(name_.text) ||
         has_matching_word(read_preceding_name(text_, selector_begin, kCallOpeningChars), kSetterWords));
    return bind_if_quoted(kWhitespace.skip(text_, next_position_ + 1, kMaxScanBytes),
                          is_setter || name_.is_flag ? BindingKind::code : BindingKind::adjacent);
  }

  /// Parses `setPassword("...")`, `.password("...")` and `password (prod): ...`. The argument of a non-setter
  /// such as `getPassword("...")` is only `BindingKind::adjacent`.
  [[nodiscard]] Binding parse_after_parenthesis() const {
    if (has_leading_blank_) {
      if (name_.is_ambiguous && kDigit(name_.text.back())) return {};
      const std::size_t close_position = slice(text_, next_position_, next_position_ + 32).find("):");
      return {BindingKind::adjacent, close_position == std::string_view::npos
                                         ? next_position_ + 1
                                         : skip_blanks(text_, next_position_ + close_position + 2)};
    }
    const bool is_setter =
        has_any_at(name_.text, 0, {"set", "Set", "with", "With"}) ||
        (get_char(text_, name_.begin - 1) == '.' && count_words(name_.text) == 1 && !name_.is_ambiguous);
    return bind_if_quoted(next_position_ + 1, is_setter ? BindingKind::code : BindingKind::adjacent);
  }

  /// Parses `<password>...</password>` and `<entry key="password">...</entry>`.
  [[nodiscard]] Binding parse_after_tag() const {
    std::size_t value_position = next_position_ + 1;
    if (has_at(text_, value_position, "<![CDATA[")) return {BindingKind::config, value_position + 9};
    const std::size_t end = find_unquoted_value_end(text_, value_position, kMaxScanBytes);
    if (!has_at(text_, end, "</") && end < value_position + kMaxScanBytes) return {};
    return {name_quote_ == 0 ? BindingKind::config : BindingKind::adjacent, value_position};
  }

  /// Parses `<key>Password</key><string>...` and adjacent HTML table cells.
  [[nodiscard]] Binding parse_after_closing_tag() const {
    if (!has_at(text_, next_position_, "</")) return {};
    const std::size_t close_position = kLetter.skip(text_, next_position_ + 2, 8);
    const std::size_t open_position = kWhitespace.skip(text_, close_position + 1, kMaxScanBytes);
    const std::size_t end = kLetter.skip(text_, open_position + 1, 8);
    return get_char(text_, open_position) == '<' && get_char(text_, end) == '>' && end > open_position + 1 &&
                   get_char(text_, end + 1) != '<'
               ? Binding{BindingKind::labeled, end + 1}
               : Binding{};
  }

  [[nodiscard]] Binding parse_after_percent_escape() const {
    for (const std::string_view separator : {"%3D", "%22%3A%22", "%22%3A%20%22", "%3A%20", "%20"}) {
      if (equals_ignore_case(slice(text_, next_position_, next_position_ + separator.size()), separator)) {
        return {separator.ends_with("20") ? BindingKind::adjacent : BindingKind::config,
                next_position_ + separator.size()};
      }
    }
    return {};
  }

  [[nodiscard]] Binding parse_after_space() const {
    constexpr static WordSet kDeclarationKeywords("env arg define set setx setenv login");
    constexpr static WordSet kDirectives("requirepass masterauth rootpw bindpw auth_pass");
    if (name_quote_ == 0 && name_.is_flag)
      return get_char(text_, next_position_) == '-' || is_flag_description(text_, name_, next_position_)
                 ? Binding{}
                 : Binding{BindingKind::config, next_position_};
    if (name_.is_verb && count_words(name_.text) == 1 && name_.text != "PIN" &&
        slice_before(text_, name_.begin, 5) != "with " && !name_.has_account_context())
      return {};
    // The name is the last alternative of a search pattern, and a file name follows.
    if (name_quote_ != 0 && get_char(text_, name_.begin - 1) == '|') return {};
    if (read_word(text_, next_position_) == "string") return parse_after_type(next_position_);
    const std::string_view previous_word = read_preceding_name(text_, name_.begin, kBlank);
    const bool is_environment_variable = kConstantNameChars.matches_all(name_.text) && !name_.is_ambiguous;
    const bool is_declaration =
        (kDeclarationKeywords(previous_word) && (is_environment_variable || name_.text.contains('_'))) ||
        (is_environment_variable && get_char(text_, name_.end) == '\t');
    const bool is_netrc_entry = name_.text == "password" &&
                                slice_before(text_, name_.begin, kMaxScanBytes).contains("machine ") &&
                                slice_before(text_, name_.begin, kMaxScanBytes).contains("login ");
    if ((is_declaration || is_netrc_entry || kDirectives(name_.text)) && is_last_on_line(next_position_)) {
      return {previous_word == "define" ? BindingKind::code : BindingKind::config, next_position_};
    }
    // As in SQL's PASSWORD '...'.
    if (kQuote(get_char(text_, next_position_)) && text_[next_position_] != '`' && name_quote_ == 0 &&
        !name_.is_ambiguous)
      return {BindingKind::labeled, next_position_};
    // "Key 1: ..."
    if (const std::size_t number_end = kDigit.skip(text_, next_position_, 2);
        number_end > next_position_ && has_at(text_, number_end, ": ")) {
      return {BindingKind::adjacent, number_end + 2};
    }
    const bool is_introduced_by_preposition =
        (previous_word == "with" || previous_word == "using") &&
        slice(text_, next_position_, kUnquotedChars.skip(text_, next_position_, kMaxScanBytes)).contains('-');
    return {is_introduced_by_preposition ? BindingKind::labeled : BindingKind::adjacent, next_position_};
  }

  /// Parses `name: X` followed by `value: ...` in YAML, JSON, XML, Terraform or command flags.
  [[nodiscard]] Binding parse_value_field() const {
    constexpr static CharSet kFieldSeparatorChars = kQuote + kBlank + ":=>";
    constexpr static WordSet kNameFields("name key variable");
    const char next_char = get_char(text_, next_position_);
    if (next_char == '=' || next_char == ':' || (name_quote_ == 0 && kLetter(next_char))) return {};
    const std::size_t selector_begin = kUrlUnreserved.skip_back(text_, name_.begin, kMaxScanBytes);
    const std::string_view field_name =
        get_last_word(read_preceding_name(text_, selector_begin, kFieldSeparatorChars));
    if (!kNameFields(field_name)) return {};
    const std::string_view lookahead =
        slice(text_, next_position_, next_position_ + (field_name == "variable" ? 2 : 1) * kMaxScanBytes);
    const std::string_view label = field_name == "variable" ? "default" : "value";
    const std::size_t label_offset = find_ignore_case(lookahead, label);
    const std::string_view gap = lookahead.substr(0, label_offset);
    if (label_offset == std::string_view::npos || contains_ignore_case(gap, field_name) ||
        gap.contains('}') || gap.contains("/>"))
      return {};
    std::size_t end = next_position_ + label_offset + label.size();
    const char quote = kQuote(get_char(text_, end)) ? text_[end++] : '\0';
    const std::size_t separator_position = skip_blanks(text_, end);
    const char separator = get_char(text_, separator_position);
    if (separator == ':' || separator == '=' || separator == '>') {
      return {quote == 0 ? BindingKind::config : BindingKind::code,
              skip_blanks(text_, separator_position + 1), kDoubleQuote(quote) ? quote : '\0'};
    }
    return separator_position > end && quote == 0 && gap.ends_with('-')
               ? Binding{BindingKind::config, separator_position}
               : Binding{};
  }

  std::string_view text_;
  const SecretName& name_;
  char name_quote_ = 0;  ///< The quote that closes the name, or 0.
  std::size_t next_position_ = 0;
  bool has_leading_blank_ = false;
};

}  // namespace

Binding parse_binding(std::string_view text, const SecretName& name) {
  return BindingParser(text, name).read();
}

Binding parse_credential_pair_binding(std::string_view text, const SecretName& name) {
  return BindingParser(text, name).parse_second_argument();
}

}  // namespace tl::mask
