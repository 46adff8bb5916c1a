#pragma once

#include <cstddef>

#include "base/json_fields.hpp"
#include "model/event_row.hpp"
#include "query/pattern.hpp"

// JSON serialization of rows. The caller opens and closes the object that holds the fields.
namespace tl::query {

/// Listings truncate each text to this length.
inline constexpr std::size_t kMaxListingCharacters = 240;

/// Writes `row` for the `events` command.
void write_listing_fields(json::Writer& writer, const model::EventRow& row);
/// Writes `row` for the `search` command, including the context around the match of `pattern`.
void write_hit_fields(json::Writer& writer, const model::EventRow& row, const SearchPattern& pattern);
/// Returns the fields of `row` for the `show` command, including its full text.
json::Fields get_conversation_fields(const model::EventRow& row);

}  // namespace tl::query
