#include "adapters/opencode/table_position.hpp"

#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace tl::adapters::opencode {
namespace {

constexpr std::size_t kMaxRecentRows = 1024;

std::int64_t truncate_hash(std::uint64_t hash) { return static_cast<std::int64_t>(hash >> 16); }

}  // namespace

void TablePosition::advance(const MessageRow& message) {
  if (recent_rows_.size() == kMaxRecentRows) recent_rows_.pop_front();
  recent_rows_.push_back({message.row, truncate_hash(hash64(message.id))});
}

void TablePosition::rewind_to_valid_row(DatabaseSnapshot& snapshot, SchemaVersion schema_version) {
  for (; !recent_rows_.empty(); recent_rows_.pop_back()) {
    const auto row_version = snapshot.find_row_version(schema_version, recent_rows_.back().row);
    if (row_version && truncate_hash(row_version->id_hash) == recent_rows_.back().id_hash) break;
  }
  std::erase_if(pending_messages,
                [&](const PendingMessage& message) { return message.row >= get_next_row(); });
}

// Writes `ROW:HASH` for an exponentially spaced sample of `recent_rows_`, and `ROW` for each pending message.
std::string TablePosition::serialize() const {
  std::string text;
  for (std::size_t distance = kMaxRecentRows; distance > 0; distance /= 4) {
    if (distance > recent_rows_.size()) continue;
    const RowIdentity& row = recent_rows_[recent_rows_.size() - distance];
    text += tl::format("{}:{} ", row.row, row.id_hash);
  }
  for (const PendingMessage& message : pending_messages) text += tl::format("{} ", message.row);
  return text;
}

void TablePosition::restore(std::string_view serialized) {
  for (const std::string_view token : split(serialized, ' ')) {
    const std::size_t colon = token.find(':');
    const auto row = parse_integer(token.substr(0, colon));
    if (!row) continue;
    if (colon == std::string_view::npos) {
      pending_messages.push_back({.row = *row});
    } else {
      recent_rows_.push_back({*row, parse_integer(token.substr(colon + 1)).value_or(0)});
    }
  }
}

}  // namespace tl::adapters::opencode
