#include "ingest/secrets/context_tracker.hpp"

#include <ranges>

#include "adapters/tool_catalog.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "mask/chars.hpp"

namespace tl::ingest {
namespace {

using mask::TextContext;
using model::ToolClass;

constexpr std::size_t kMaxCommandBytes = 16 << 10;
constexpr std::size_t kMaxQuestionBytes = 1200;
constexpr std::size_t kMaxTerminalPromptBytes = 400;
constexpr std::size_t kMaxUnansweredCalls = 256;

std::string_view get_text_end(std::string_view text, std::size_t max_bytes) {
  text.remove_prefix(text.size() - std::min(text.size(), max_bytes));
  while (!text.empty() && is_continuation_byte(text.front())) text.remove_prefix(1);
  return text;
}

// Returns the end of `output` if a program may be waiting for input there.
std::string_view find_terminal_prompt(std::string_view output) {
  output = trim(get_text_end(output, kMaxTerminalPromptBytes));
  // Some clients append a status line in angle brackets.
  if (output.ends_with('>')) output = trim(output.substr(0, output.rfind("\n<")));
  return output.ends_with(':') || output.ends_with('?') || output.ends_with("：") ? output
                                                                                  : std::string_view();
}

// The key differs between versions of a client, and each version has its own declaration.
std::string_view find_path_argument(std::string_view tool_name, json::Value arguments) {
  for (const adapters::ToolDeclaration& tool : adapters::ToolCatalog::get_default().get_entries()) {
    if (tool.name == tool_name && arguments[tool.keys.path]) return arguments[tool.keys.path].get_text();
  }
  return {};
}

// Converts an argument vector to a shell command.
std::string join_arguments(json::Value arguments) {
  std::string command;
  for (const json::Value argument : arguments.get_items())
    command += concat({"'", replace_all(argument.get_text(), "'", "'\\''"), "' "});
  return command;
}

// Reads the id from a notice such as "Process running with session ID 7" or "running in background with ID:
// b1".
std::string_view find_process_id(std::string_view output) {
  constexpr std::size_t kMaxNoticeOffset = 200;
  const std::string_view head = output.substr(0, kMaxNoticeOffset);
  const std::size_t label_position = head.find(" ID", head.find(" running "));
  if (label_position == std::string_view::npos) return {};
  const std::size_t begin = mask::kNotAlnum.skip(head, label_position + 3, 2);
  return mask::slice(head, begin, mask::kBase64Url.skip(head, begin));
}

bool has_argument(json::Value arguments, std::string_view expected_value) {
  for (const auto [key, value] : arguments.get_members()) {
    if (value.is_number() ? value.serialize() == expected_value : value.get_text() == expected_value)
      return true;
  }
  return false;
}

}  // namespace

void ContextTracker::annotate_batch(std::string_view runtime, model::EventBatch& batch,
                                    json::Parser& parser) {
  for (model::Event& event : batch.events) {
    if (event.text.empty() && event.type == model::Type::meta) continue;
    event.context = add_event({runtime, event.session, event.agent, model::get_type_name(event.type),
                               event.kind, event.tool, batch.find_extra(event, "call_id").text, event.text},
                              parser);
    event.context.subject = batch.copy_to_arena(event.context.subject);
  }
}

TextContext ContextTracker::add_row(const model::StoredRow& row, json::Parser& parser) {
  return add_event(
      {row.runtime, row.session, row.agent, row.fields["event_type"].get_text(), row.extra["kind"].get_text(),
       row.fields["tool_name"].get_text(), row.extra["call_id"].get_text(), row.fields["text"].get_text()},
      parser);
}

TextContext ContextTracker::add_event(const EventFields& event, json::Parser& parser) {
  const std::uint64_t thread_hash = hash64(event.agent, hash64(event.session));
  if (event.type == "tool_call") return add_call(event, thread_hash, parser);
  if (event.type == "tool_result") return add_result(event, thread_hash);
  ThreadState& thread = threads_[thread_hash];
  if (event.type == "user") return {TextContext::Role::reply, thread.question};
  if (event.type == "meta") return add_meta_event(event, thread);
  if (event.type == "assistant" && !event.text.empty())
    thread.question = get_text_end(event.text, kMaxQuestionBytes);
  return {};
}

TextContext ContextTracker::add_call(const EventFields& event, std::uint64_t thread_hash,
                                     json::Parser& parser) {
  if (unanswered_calls_.size() == kMaxUnansweredCalls) unanswered_calls_.pop_front();
  Call& call = unanswered_calls_.emplace_back(thread_hash, hash64(event.call_id));
  const auto [entry, is_new_tool] = tools_.try_emplace(hash64(event.tool));
  if (is_new_tool) entry->second = adapters::ToolCatalog::get_default().find_tool(event.runtime, event.tool);
  const model::ToolDeclaration* const tool = entry->second;
  const ToolClass tool_class = tool == nullptr ? ToolClass::other : tool->tool_class;
  if (tool_class == ToolClass::shell) {
    const json::Value command = parser.parse(event.text)[tool->keys.command];
    call.role = TextContext::Role::command_output;
    call.subject = command.is_array() ? join_arguments(command) : std::string(command.get_text());
    call.subject.resize(std::min(call.subject.size(), kMaxCommandBytes));
  } else if (tool_class == ToolClass::read || tool_class == ToolClass::editor) {
    call.role = TextContext::Role::file_content;
    call.subject = find_path_argument(event.tool, parser.parse(event.text));
  } else if (tool_class == ToolClass::other) {
    const ThreadState& thread = threads_[thread_hash];
    const bool is_polling =
        !thread.process_id.empty() && has_argument(parser.parse(event.text), thread.process_id);
    call.role = is_polling ? TextContext::Role::command_output : TextContext::Role::tool_output;
    call.subject = is_polling ? thread.process_command
                              : concat({event.tool, " ", event.text.substr(0, kMaxCommandBytes)});
    if (!thread.terminal_prompt.empty()) return {TextContext::Role::terminal_input, thread.terminal_prompt};
  }
  return {};
}

TextContext ContextTracker::add_result(const EventFields& event, std::uint64_t thread_hash) {
  ThreadState& thread = threads_[thread_hash];
  thread.terminal_prompt = find_terminal_prompt(event.text);

  const std::uint64_t id_hash = hash64(event.call_id);
  const auto is_answered = [&](const Call& call) {
    return call.thread_hash == thread_hash && call.id_hash == id_hash;
  };
  // As in `model::CallMatcher`, results without ids arrive in the order of their calls.
  const auto call = event.call_id.empty() ? std::ranges::find_if(unanswered_calls_, is_answered)
                                          : std::ranges::find_last_if(unanswered_calls_, is_answered).begin();
  if (call != unanswered_calls_.end()) {
    thread.answered_call = std::move(*call);
    unanswered_calls_.erase(call);
  }
  if (!is_answered(thread.answered_call)) return {};
  if (const std::string_view process_id = find_process_id(event.text);
      !process_id.empty() && thread.answered_call.role == TextContext::Role::command_output) {
    thread.process_id = process_id;
    thread.process_command = thread.answered_call.subject;
  }
  return {thread.answered_call.role, thread.answered_call.subject};
}

// Clients log a user's `!` command and its output as two tagged messages, as two plain ones, or as one.
TextContext ContextTracker::add_meta_event(const EventFields& event, ThreadState& thread) {
  constexpr std::string_view kCommandTag = "<bash-input>";
  constexpr std::string_view kOutputTag = "<bash-stdout>";
  const std::string_view head = event.text.substr(0, kMaxCommandBytes);
  if (head.starts_with(kCommandTag))
    thread.user_command = head.substr(0, head.find("</bash-input>")).substr(kCommandTag.size());
  if (head.starts_with(kOutputTag))
    return {TextContext::Role::command_output, thread.user_command, kOutputTag, "</bash-stdout>"};
  if (event.kind != "shell") return {};
  subject_buffer_ = std::exchange(thread.user_command, {});
  if (!subject_buffer_.empty()) return {TextContext::Role::command_output, subject_buffer_};
  if (!head.contains('\n')) thread.user_command = head;
  return {TextContext::Role::command_output, head.substr(0, head.find('\n')), "\n"};
}

}  // namespace tl::ingest
