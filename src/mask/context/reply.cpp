#include "mask/context/reply.hpp"

#include <string>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "mask/escapes.hpp"
#include "mask/languages/answers.hpp"
#include "mask/languages/login_pairs.hpp"
#include "mask/languages/phrases.hpp"
#include "mask/languages/sentences.hpp"
#include "mask/literals.hpp"
#include "mask/marker.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

constexpr std::size_t kMaxToolQuestionCount = 16;

/// Returns the content of the next JSON string at or after `position` whose key is `key`, or an empty view.
/// `json` is decoded, so a plain quote always delimits a string.
std::string_view find_json_string_field(std::string_view json, std::string_view key,
                                        std::size_t position = 0) {
  const std::string quoted_key = concat({"\"", key, "\""});
  while ((position = json.find(quoted_key, position)) != std::string_view::npos) {
    position = kWhitespace.skip(json, position + quoted_key.size());
    const std::size_t quote_position = kWhitespace.skip(json, position + 1);
    if (get_char(json, position) == ':' && get_char(json, quote_position) == '"')
      return slice(json, quote_position + 1, json.find('"', quote_position + 1));
  }
  return {};
}

std::size_t get_view_offset(std::string_view outer, std::string_view inner) {
  return static_cast<std::size_t>(inner.data() - outer.data());
}

bool is_question_tool(std::string_view tool_name) {
  constexpr static WordSet kQuestionToolWords("ask question questions elicit elicitation clarify");
  return has_matching_word(tool_name, kQuestionToolWords) || tool_name.contains("user_input");
}

/// Matches the answers of a result that repeats each question: `"QUESTION"="ANSWER" user notes: NOTES`.
void match_repeated_questions(std::string_view output, SecretFindings& findings) {
  constexpr std::string_view kSeparator = "\"=\"";
  std::size_t question_begin = output.find('"') + 1;
  for (std::size_t i = 0, separator = output.find(kSeparator);
       i < kMaxToolQuestionCount && separator != std::string_view::npos; ++i) {
    const std::size_t begin = separator + kSeparator.size();
    const std::size_t next_separator = output.find(kSeparator, begin);
    const std::size_t end = next_separator == std::string_view::npos ? output.rfind(". You can now")
                                                                     : output.rfind(", \"", next_separator);
    const std::size_t answer_end = end < begin ? next_separator : end;
    languages::find_answer_secrets(slice(output, question_begin, separator), output.substr(0, answer_end),
                                   begin, findings);
    question_begin = std::min(answer_end, output.size());
    separator = next_separator;
  }
}

/// Returns the part of the JSON `output` that is the value of `key`, or all of `output` without such a key.
std::string_view find_keyed_answer(std::string_view output, std::string_view key) {
  const std::size_t position = output.find(concat({"\"", key, "\":"}));
  if (position == std::string_view::npos) return output;
  const std::size_t begin = kWhitespace.skip(output, position + key.size() + 3);
  return slice(output, begin, output.find(get_char(output, begin) == '"' ? '"' : '}', begin + 1));
}

/// Returns the account in "password for kim:" or "kim@host's password:", or an empty view.
std::string_view find_prompt_account(std::string_view line) {
  constexpr static CharSet kPromptAccountChars = kUrlUnreserved + "@";
  if (const std::size_t end = line.find("'s password"); end != std::string_view::npos)
    return slice(line, kPromptAccountChars.skip_back(line, end), end);
  const std::size_t end = line.size() - 1;
  const std::size_t begin = kPromptAccountChars.skip_back(line, end);
  const std::string_view preposition = line.substr(0, begin);
  return preposition.ends_with(" for ") || preposition.ends_with(" user ") ? slice(line, begin, end)
                                                                           : std::string_view();
}

}  // namespace

void find_reply_secrets(std::string_view question, std::string_view reply, SecretFindings& findings) {
  languages::find_answer_secrets(question, reply, 0, findings);
}

void find_answer_tool_secrets(std::string_view call, std::string_view output, SecretFindings& findings) {
  if (!is_question_tool(call.substr(0, call.find(' ')))) return;
  if (output.contains("\"=\"")) return match_repeated_questions(output, findings);
  std::string buffer;
  const std::string_view arguments = decode_escapes(call, buffer);
  std::size_t question_end = 0;
  std::size_t id_end = 0;
  for (std::size_t i = 0; i < kMaxToolQuestionCount; ++i) {
    std::string_view question;
    for (const std::string_view key : {"question", "prompt", "message"}) {
      if (question.empty()) question = find_json_string_field(arguments, key, question_end);
    }
    if (question.empty()) break;
    question_end = get_view_offset(arguments, question) + question.size();
    // An answer is keyed by the id of its question, or else by its index.
    const std::string_view id = find_json_string_field(arguments, "id", id_end);
    if (!id.empty()) id_end = get_view_offset(arguments, id) + id.size();
    const std::string_view answer =
        find_keyed_answer(output, id.empty() ? std::to_string(i) : std::string(id));
    const std::size_t begin = get_view_offset(output, answer);
    languages::find_answer_secrets(question, output.substr(0, begin + answer.size()), begin, findings);
  }
}

void find_terminal_input_secrets(std::string_view prompt, std::string_view arguments,
                                 SecretFindings& findings) {
  std::string_view input;
  for (const std::string_view key : {"chars", "input", "stdin", "keys", "text", "data"}) {
    if (input.empty()) input = find_json_string_field(arguments, key);
  }
  std::string_view line = input.substr(0, std::min(kNotNewline.skip(input, 0), input.find("{enter}")));
  if (line.size() < 3 || line.contains(kMarkerPrefix) || static_cast<std::uint8_t>(line[0]) < ' ' ||
      is_one_of(line, {"yes", "exit", "quit"}) || line.starts_with('{') || line.starts_with("$("))
    return;

  const std::string_view prompt_line = trim(prompt.substr(kNotNewline.skip_back(prompt, prompt.size())));
  const languages::SecretRequest request = languages::parse_secret_request(prompt_line);
  // Source code such as `def check(password):` also ends in a colon.
  if (!request.is_explicit || prompt_line.contains("y/") || prompt_line.contains("Y/") ||
      starts_with_any(prompt_line, {"def ", "if ", "class ", "for "}))
    return;
  const languages::ValueForm form = languages::classify_value(line);
  const bool is_password = (request.name_roles & languages::kPasswordName) != 0;
  if (!is_password && form < languages::ValueForm::number) return;
  // Without a final Enter, text with spaces is the argument of some other tool.
  if (line.size() == input.size() && kBlank.matches_any(line)) return;

  const Confidence confidence = form >= languages::ValueForm::weak ? Confidence::high : Confidence::medium;
  // A confirmation prompt receives the same line again.
  for (std::size_t position = 0; has_at(input, position, line);) {
    const std::size_t begin = get_view_offset(arguments, input) + position;
    findings.push_back({.begin = begin,
                        .end = begin + line.size(),
                        .rule = languages::make_prose_rule(request.name_roles, confidence),
                        .name = request.name,
                        .account = find_prompt_account(prompt_line)});
    position += line.size();
    position = has_at(input, position, "{enter}") ? position + 7 : kNewline.skip(input, position);
  }
}

}  // namespace tl::mask
