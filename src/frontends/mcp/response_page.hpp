#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "base/json_fields.hpp"

// Truncation and pagination that keep tool responses within `kMaxResponseBytes`.
namespace tl::mcp {

inline constexpr std::string_view kServerName = "transcript-lake";

/// Clients truncate or reject responses of more than about 10,000 tokens.
inline constexpr std::size_t kMaxResponseBytes = 24'000;

/// Reserved in every response for the warning that the lake is stale.
inline constexpr std::size_t kMaxWarningBytes = 500;

/// Returns the longest prefix of `text`, ending at a UTF-8 character boundary, that is guaranteed to need at
/// most `max_bytes` when JSON-escaped.
std::string_view get_prefix_within_limit(std::string_view text, std::size_t max_bytes);
/// Returns `get_prefix_within_limit(text, max_bytes)`, followed by the count of omitted characters if there
/// are any.
std::string truncate_with_notice(std::string_view text, std::size_t max_bytes);
/// Applies `truncate_with_notice` to every string value in the JSON `document`, and removes null members.
std::string truncate_json_strings(std::string_view document, std::size_t max_string_bytes);
/// Adds `field` to the object that is open in `out`, by the rules of `truncate_json_strings`.
void write_truncated_field(json::Writer& out, const json::Field& field, std::size_t max_string_bytes);
/// Returns the JSON object of `fields`, each written by `write_truncated_field`.
std::string serialize_truncated_fields(const json::Fields& fields, std::size_t max_string_bytes);

/// Returns the JSON tool arguments that continue a list at `offset`.
std::string format_offset_arguments(std::size_t offset);

/// Whether the stored tool result `text` is a response of this server, possibly wrapped by the client.
bool is_own_response(std::string_view text);

/// Adds `warning` as the member `behind` to `response`, a result of `ResponsePage::finish`.
std::string add_stale_warning(std::string_view response, std::string_view warning);

/// Builds a tool response: a JSON object with `from`, one array, `next` and `note`.
class ResponsePage {
 public:
  /// `list_key` names the array. `write_header` adds the members that precede it.
  explicit ResponsePage(std::string_view list_key,
                        const std::function<void(json::Writer&)>& write_header = {});

  /// Returns the maximum size of the next item.
  [[nodiscard]] std::size_t get_remaining_bytes() const;
  [[nodiscard]] std::size_t size() const { return item_count_; }
  /// Appends the JSON value `item`, or returns false if the page is full. Throws `Error` if `item` does not
  /// fit in an empty page.
  bool add(std::string_view item);

  /// `next_arguments` is the JSON object of tool arguments for the next page, or empty on the last page.
  std::string finish(std::string_view next_arguments, std::string_view note = {});

 private:
  json::Writer out_;
  std::size_t item_count_ = 0;
};

}  // namespace tl::mcp
