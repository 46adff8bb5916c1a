#include "adapters/common/content.hpp"

#include <cctype>
#include <utility>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "mask/chars.hpp"

namespace tl::adapters {
namespace {

bool is_context_tag(std::string_view tag) {
  return tag.starts_with("ide_") ||
         is_one_of(tag,
                   {"system-reminder", "system_reminder", "system-notification", "system_notification",
                    "system-instruction", "system_instruction", "system_instructions", "current_datetime",
                    "hook_context", "qwen:user-prompt-submit-context", "t3_context"});
}

}  // namespace

std::string_view get_block_text(json::Value block) {
  if (block.is_string()) return block.get_text();
  if (const json::Value text = block["text"]) return text.get_text();
  return block["type"].get_text().contains("image") ? kImagePlaceholder : std::string_view();
}

std::string_view get_content_text(json::Value content, std::string& buffer) {
  if (!content.is_array()) return get_block_text(content);
  if (content.size() == 1) return get_block_text(content.at(0));
  buffer.clear();
  for (const json::Value block : content.get_items()) append_line(buffer, get_block_text(block));
  return buffer;
}

void append_line(std::string& text, std::string_view line) {
  if (!text.empty() && !line.empty()) text += '\n';
  text += line;
}

std::string_view get_element_text(std::string_view text, std::string_view tag) {
  const std::size_t opening_offset = text.find(concat({"<", tag, ">"}));
  if (opening_offset == std::string_view::npos) return {};
  text.remove_prefix(opening_offset + tag.size() + 2);
  return text.substr(0, text.find(concat({"</", tag, ">"})));
}

bool starts_with_element(std::string_view text, std::string_view tag) {
  text = trim(text);
  return text.starts_with('<') && text.substr(1).starts_with(tag) &&
         text.substr(tag.size() + 1).starts_with('>');
}

std::string_view take_element(std::string_view& text, std::string_view tag) {
  const std::string closing_tag = concat({"</", tag, ">"});
  const std::size_t closing_offset = text.find(closing_tag);
  const std::string_view element = text.substr(
      0, closing_offset == std::string_view::npos ? closing_offset : closing_offset + closing_tag.size());
  text = trim(text.substr(element.size()));
  return element;
}

std::string_view get_leading_tag(std::string_view text) {
  constexpr std::size_t kMaxTagLength = 64;
  text = trim(text).substr(0, kMaxTagLength);
  const std::size_t end = text.starts_with('<') ? text.find_first_of("> \n") : std::string_view::npos;
  return end == std::string_view::npos ? std::string_view() : text.substr(1, end - 1);
}

std::string_view take_leading_context(std::string_view& text) {
  const std::string_view tag = get_leading_tag(text);
  return is_context_tag(tag) && text.contains(concat({"</", tag, ">"})) ? take_element(text, tag) : "";
}

std::string_view take_trailing_context(std::string_view& text) {
  const std::string_view trimmed = trim(text);
  // T3 Code lists the attachments after its context element.
  if (const std::size_t newline = trimmed.ends_with(']') ? trimmed.rfind('\n') : std::string_view::npos;
      newline != std::string_view::npos && trimmed.substr(newline + 1).starts_with("[Attached image \"")) {
    text = trim(trimmed.substr(0, newline));
    return trimmed.substr(newline + 1);
  }
  const std::size_t closing_offset = trimmed.ends_with('>') ? trimmed.rfind("</") : std::string_view::npos;
  if (closing_offset == std::string_view::npos) return {};
  const std::string_view tag = trimmed.substr(closing_offset + 2, trimmed.size() - closing_offset - 3);
  const std::size_t opening_offset =
      is_context_tag(tag) ? trimmed.rfind(concat({"\n<", tag})) : std::string_view::npos;
  if (opening_offset == std::string_view::npos) return {};
  text = trim(trimmed.substr(0, opening_offset));
  return trimmed.substr(opening_offset + 1);
}

bool is_unique_response_id(std::string_view id) {
  constexpr std::size_t kMinRandomIdLength = 20;
  const std::string_view suffix = id.substr(id.find_last_of("_-") + 1);
  if (suffix.find_first_not_of('0') == std::string_view::npos) return false;
  const auto digit_count = std::ranges::count_if(suffix, [](char c) { return c >= '0' && c <= '9'; });
  return id.size() >= kMinRandomIdLength || (digit_count > 0 && std::cmp_less(digit_count, suffix.size()));
}

std::string make_scoped_usage_key(std::string_view response_id, std::string_view project, Millis time,
                                  std::int64_t tokens_in) {
  return concat({response_id, "/", Key::from_parts({project}, time).derive(tokens_in).to_hex()});
}

std::uint64_t hash_text_shape(std::string_view text) {
  constexpr std::uint64_t kMultiplier = 0x9E3779B97F4A7C15;
  constexpr std::size_t kMaxHashedWordBytes = 2;
  constexpr std::size_t kMinPasswordBytes = 6;
  const std::string_view first_word = text.substr(0, text.find_first_of(" \t\n:=/<>'\"`.,-_"));
  // A reply or a title can start with a password, which a hash would confirm.
  const bool may_be_password = first_word.size() >= kMinPasswordBytes &&
                               mask::kDigit.matches_any(first_word) && mask::kLetter.matches_any(first_word);
  std::uint64_t hash = may_be_password ? first_word.size() : hash64(first_word);
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    hash = word.size() <= kMaxHashedWordBytes ? hash64(word, hash) : hash * kMultiplier + word.size();
    text.remove_prefix(std::min(text.size(), word.size() + 1));
  }
  return hash;
}

bool is_uuid(std::string_view text) {
  constexpr std::string_view kUuidPattern = "00000000-0000-0000-0000-000000000000";
  return std::ranges::equal(text, kUuidPattern, [](unsigned char c, char pattern_character) {
    return pattern_character == '-' ? c == '-' : std::isxdigit(c) != 0;
  });
}

std::vector<std::string_view> find_uuids(std::string_view text) {
  constexpr std::size_t kUuidLength = 36;
  constexpr std::size_t kFirstDashOffset = 8;
  std::vector<std::string_view> uuids;
  for (std::size_t dash = text.find('-', kFirstDashOffset); dash < text.size();
       dash = text.find('-', dash + 1)) {
    const std::string_view candidate = text.substr(dash - kFirstDashOffset, kUuidLength);
    if (is_uuid(candidate)) uuids.push_back(candidate);
  }
  return uuids;
}

}  // namespace tl::adapters
