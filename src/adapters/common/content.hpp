#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace tl::adapters {

inline constexpr std::string_view kImagePlaceholder = "[image]";

/// Returns the text of a message content block, `[image]` for an image, or an empty string.
std::string_view get_block_text(json::Value block);

/// Returns `content` if it is a string, or its blocks joined by newlines. The result may point into `buffer`.
std::string_view get_content_text(json::Value content, std::string& buffer);

/// Appends `line` to `text`, separated by a newline. Does nothing if `line` is empty.
void append_line(std::string& text, std::string_view line);

/// Returns the text between `<tag>` and `</tag>`, or an empty string.
std::string_view get_element_text(std::string_view text, std::string_view tag);

bool starts_with_element(std::string_view text, std::string_view tag);
/// Removes and returns the leading `tag` element of `text`, or all of `text` if the element is not closed.
std::string_view take_element(std::string_view& text, std::string_view tag);

/// Returns the tag name of the leading element of `text`, ignoring attributes, or an empty string.
std::string_view get_leading_tag(std::string_view text);

/// If `text` starts with a closed element that an editor or a workspace manager added to a prompt, removes
/// and returns it. Otherwise returns an empty string.
std::string_view take_leading_context(std::string_view& text);
/// Like `take_leading_context`, for an element that ends `text` and begins on a new line.
std::string_view take_trailing_context(std::string_view& text);

/// False for an `id` such as `msg_1` or `relay`, which gateways reuse for unrelated responses.
bool is_unique_response_id(std::string_view id);
/// Makes the usage key of a response whose id is not unique. `time` and `tokens_in` come from its first
/// record, since copies preserve them even if they get new record ids.
std::string make_scoped_usage_key(std::string_view response_id, std::string_view project, Millis time,
                                  std::int64_t tokens_in);

/// Hashes the first word of `text` and the lengths of the other words, to distinguish texts in an event id. A
/// hash of the full text could verify a guessed secret. Stored ids depend on the result, so it must not
/// change.
std::uint64_t hash_text_shape(std::string_view text);

bool is_uuid(std::string_view text);
/// Returns each substring of `text` that is a UUID.
std::vector<std::string_view> find_uuids(std::string_view text);

}  // namespace tl::adapters
