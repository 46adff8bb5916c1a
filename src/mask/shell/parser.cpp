#include "mask/shell/parser.hpp"

#include <utility>

#include "base/text.hpp"
#include "mask/chars.hpp"

namespace tl::mask::shell {
namespace {

constexpr CharSet kWordDelimiters(" \t\r\n;&|<>)");
constexpr CharSet kPlainWordChars = ~(kWordDelimiters + "'\"`\\$(");

class CommandParser {
 public:
  explicit CommandParser(std::string_view text) : text_(text) {}

  std::vector<SimpleCommand> parse() && {
    while (position_ < text_.size() && commands_.size() < kMaxCommandCount) parse_token();
    finish_command();
    return std::move(commands_);
  }

 private:
  bool consume(std::string_view token) {
    if (!has_at(text_, position_, token)) return false;
    position_ += token.size();
    return true;
  }

  void parse_token() {
    if (consume(" ") || consume("\t") || consume("\r") || consume("\\\n")) return;
    if (text_[position_] == '#') {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (consume("\n")) {
      finish_command();
      read_here_document();
    } else if (consume("&>") || consume(">") || consume("1>")) {
      parse_output_redirection(true);
    } else if (consume("2>")) {
      parse_output_redirection(false);
    } else if (consume("<")) {
      parse_input_redirection();
    } else if (consume("||") || consume("&") || consume(";") || consume("(") || consume(")")) {
      finish_command();
    } else if (consume("|")) {
      get_output_owner().is_piped = true;
      finish_command();
    } else if (std::string word = read_word(); word != "{" && word != "}") {
      current_.words.push_back(std::move(word));
    }
  }

  /// A pipe or a redirection after a group applies to the group's last command.
  SimpleCommand& get_output_owner() {
    return current_.words.empty() && !commands_.empty() ? commands_.back() : current_;
  }

  void parse_output_redirection(bool is_standard_output) {
    consume(">");
    const bool is_duplication = consume("&");
    const std::string path = read_word();
    if (is_standard_output && !is_duplication && !is_one_of(path, {"/dev/stdout", "/dev/stderr", "/dev/tty"}))
      get_output_owner().is_redirected = true;
  }

  void parse_input_redirection() {
    if (consume("<<")) {
      current_.input_text = read_word();
    } else if (consume("<-") || consume("<")) {
      here_delimiter_ = read_word();
      here_command_index_ = commands_.size();
    } else {
      current_.input_path = read_word();
    }
  }

  void read_here_document() {
    if (here_delimiter_.empty()) return;
    const std::string_view body = text_.substr(position_);
    std::string_view remaining = body;
    std::size_t body_size = 0;
    while (!remaining.empty() && trim(take_line(remaining)) != here_delimiter_)
      body_size = body.size() - remaining.size();
    if (here_command_index_ < commands_.size())
      commands_[here_command_index_].input_text = body.substr(0, body_size);
    position_ = text_.size() - remaining.size();
    here_delimiter_.clear();
  }

  std::string read_word() {
    std::string word;
    position_ = kBlank.skip(text_, position_);
    while (!kWordDelimiters(get_char(text_, position_))) {
      if (consume("'")) {
        copy_until(std::min(text_.find('\'', position_), text_.size()), word);
        consume("'");
      } else if (consume("\"")) {
        while (position_ < text_.size() && !consume("\"")) copy_element(word);
      } else if (text_[position_] == '(') {
        copy_until(find_closing_bracket(text_, position_) + 1, word);
      } else {
        copy_element(word);
        copy_until(kPlainWordChars.skip(text_, position_), word);
      }
    }
    return word;
  }

  /// Copies one character, escape or substitution.
  void copy_element(std::string& word) {
    const char next_char = get_char(text_, position_ + 1);
    std::size_t last_position = position_;
    if (text_[position_] == '`') {
      last_position = find_closing_bracket(text_, position_);
    } else if (text_[position_] == '$' && (next_char == '(' || next_char == '{')) {
      last_position = find_closing_bracket(text_, position_ + 1);
    } else if (text_[position_] == '\\' && !kAlnum(next_char) && next_char != '.') {
      // Any other backslash belongs to a Windows path or to an escape of `printf`.
      last_position = ++position_;
    }
    copy_until(last_position + 1, word);
  }

  void copy_until(std::size_t end, std::string& word) {
    word += slice(text_, position_, end);
    position_ = std::min(end, text_.size());
  }

  void finish_command() {
    if (!current_.words.empty() || !current_.input_path.empty()) commands_.push_back(std::move(current_));
    current_ = {};
  }

  std::string_view text_;
  std::size_t position_ = 0;
  std::vector<SimpleCommand> commands_;
  SimpleCommand current_;
  std::string here_delimiter_;
  std::size_t here_command_index_ = 0;
};

}  // namespace

std::vector<SimpleCommand> parse_commands(std::string_view text) { return CommandParser(text).parse(); }

std::size_t find_closing_bracket(std::string_view text, std::size_t open_position) {
  const char opening = text[open_position];
  const char closing = opening == '(' ? ')' : opening == '{' ? '}' : opening;
  std::size_t depth = 1;
  for (std::size_t i = open_position + 1; i < text.size(); ++i) {
    if (text[i] == closing && --depth == 0) return i;
    if (text[i] == opening) ++depth;
  }
  return text.size();
}

}  // namespace tl::mask::shell
