#include "storage/cursors.hpp"

#include <charconv>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "storage/partition.hpp"

namespace tl::storage {
namespace {

// Greater than any real mtime, and representable as `Millis`.
constexpr double kMaxMtimeMs = 9e18;
constexpr std::string_view kAnonymousPrefix = "forgotten:";

// A JSON key must be UTF-8, so any other path is also stored in hex in `pathBytes`.
std::string decode_path(std::string_view key, json::Value record) {
  const std::string_view digits = record["pathBytes"].get_text();
  std::string path(digits.empty() ? key : "");
  for (std::size_t index = 0; index + 2 <= digits.size(); index += 2) {
    unsigned char byte = 0;
    std::from_chars(&digits[index], &digits[index] + 2, byte, 16);
    path += static_cast<char>(byte);
  }
  return path;
}

std::shared_ptr<const Cursor::Metadata> read_metadata(json::Value record) {
  model::ParseProblems problems{
      .malformed_count = static_cast<std::uint64_t>(record["malformed"].get_integer()),
      .oversized_count = static_cast<std::uint64_t>(record["oversized"].get_integer()),
      .error = std::string(record["error"].get_text())};
  for (const auto [type, count] : record["unknown"].get_members())
    problems.unknown_type_counts.emplace(type, count.get_integer());
  const std::string_view resume_token = record["bookmark"].get_text();
  IgnoreMarks marks;
  for (const json::Value item : record["ignored"].get_items()) {
    if (const auto mark = Key::from_hex(item.get_text())) marks.emplace(mark->high, mark->low);
  }
  if (problems == model::ParseProblems{} && resume_token.empty() && marks.empty()) return nullptr;
  return std::make_shared<Cursor::Metadata>(std::move(problems), "", std::string(resume_token),
                                            std::move(marks), record["failedCtimeNs"].get_integer());
}

std::optional<Cursor> read_cursor(std::string_view key, json::Value record) {
  if (!key.starts_with('/') && record.is_object() && !record["size"])
    return Cursor::from_json_record(record.serialize());
  const json::Value mtime = record["mtimeMs"];
  const json::Value size = record["size"];
  const json::Value offset = record["offset"];
  if (!mtime.is_number() || !size.is_number() || !offset.is_number() || size.get_number() < 0 ||
      std::abs(mtime.get_number()) > kMaxMtimeMs || offset.get_number() < 0) {
    return std::nullopt;
  }
  Cursor cursor{.mtime_ms = mtime.get_number(),
                .size = static_cast<std::uint64_t>(size.get_integer()),
                .offset = static_cast<std::uint64_t>(offset.get_integer()),
                .inode = static_cast<std::uint64_t>(record["inode"].get_integer()),
                .metadata = read_metadata(record)};
  if (!record["inode"]) cursor.state = Cursor::State::unmigrated;
  if (record["pending"].is_true()) cursor.state = Cursor::State::pending;
  if (record["history"].is_true()) cursor.state = Cursor::State::history;
  return cursor;
}

void write_problems(json::Writer& out, const model::ParseProblems& problems) {
  if (problems.malformed_count > 0) out.add_field("malformed", problems.malformed_count);
  if (problems.oversized_count > 0) out.add_field("oversized", problems.oversized_count);
  if (!problems.error.empty()) out.add_field("error", problems.error);
  if (problems.unknown_type_counts.empty()) return;
  out.add_key("unknown").begin_object();
  for (const auto& [type, count] : problems.unknown_type_counts) out.add_field(type, count);
  out.end();
}

void write_cursor(json::Writer& out, const std::string& path, const Cursor& cursor, json::Parser& parser) {
  const std::string key = to_valid_utf8(path);
  out.add_key(key);
  if (cursor.state == Cursor::State::json_record) {
    out.add_value(parser.parse(cursor.metadata->record));
    return;
  }
  out.begin_object()
      .add_field("mtimeMs", cursor.mtime_ms)
      .add_field("size", cursor.size)
      .add_field("offset", cursor.offset);
  // Written as signed so that inode numbers above `INT64_MAX` round-trip.
  if (cursor.state != Cursor::State::unmigrated)
    out.add_field("inode", static_cast<std::int64_t>(cursor.inode));
  if (cursor.state == Cursor::State::pending) out.add_field("pending", true);
  if (cursor.state == Cursor::State::history) out.add_field("history", true);
  if (cursor.metadata && !cursor.metadata->resume_token.empty())
    out.add_field("bookmark", cursor.metadata->resume_token);
  if (cursor.metadata) write_problems(out, cursor.metadata->problems);
  if (cursor.metadata && cursor.metadata->failed_change_time_ns != 0)
    out.add_field("failedCtimeNs", cursor.metadata->failed_change_time_ns);
  if (cursor.metadata && !cursor.metadata->ignore_marks.empty()) {
    out.add_key("ignored").begin_array();
    for (const auto& [session, rule] : cursor.metadata->ignore_marks)
      out.add_value(Key{session, rule}.to_hex());
    out.end();
  }
  if (key != path)
    out.add_field("pathBytes", to_hex({reinterpret_cast<const std::uint8_t*>(path.data()), path.size()}));
  out.end();
}

}  // namespace

Cursor Cursor::from_status(State state, const FileStatus& status, std::uint64_t offset) {
  return {state, status.mtime_ms, std::max(status.size, offset), offset, status.inode};
}

Cursor Cursor::from_json_record(std::string json) {
  return {.state = State::json_record,
          .metadata = std::make_shared<Metadata>(model::ParseProblems{}, std::move(json))};
}

bool Cursor::matches_status(const FileStatus& status) const {
  // History and unmigrated cursors compare only size and mtime, which restoring a backup preserves.
  const bool is_same_file = inode == status.inode || state == State::history || state == State::unmigrated;
  return state != State::pending && is_same_file && size == status.size && mtime_ms == status.mtime_ms;
}

CursorStore::CursorStore(const Layout& layout) : layout_(layout) { reload(); }

void CursorStore::reload() {
  changed_.clear();
  frozen_.clear();
  const auto text = read_file_if_present(layout_.get_cursors_path());
  has_file_ = text.has_value();
  if (!has_file_) return;
  json::Parser parser;
  const json::Value records = parser.parse(*text);
  if (!records.is_object()) throw_invalid_file("is not a JSON object");
  for (const auto [key, record] : records.get_members()) {
    auto cursor = read_cursor(key, record);
    if (!cursor) throw_invalid_file(tl::format("has an invalid record for {}", json::quote_string(key)));
    has_anonymous_keys_ = has_anonymous_keys_ || is_anonymous_key(key);
    frozen_.emplace_hint(frozen_.end(), decode_path(key, record), *std::move(cursor));
  }
}

void CursorStore::throw_invalid_file(std::string_view problem) const {
  throw Error(tl::format(
      "{} {}. Restore it from a backup, or keep this lake and create another with 'transcript-lake "
      "rebuild --to EMPTY_DIRECTORY'",
      layout_.get_cursors_path(), problem));
}

void CursorStore::require_file_if_lake_has_events() const {
  if (!has_file_ && !list_partitions(layout_).empty())
    throw_invalid_file("is missing, but the lake contains events");
}

std::string CursorStore::get_anonymous_key(std::string_view path) {
  return concat({kAnonymousPrefix, Key::from_parts({path}).to_hex()});
}

bool CursorStore::is_anonymous_key(std::string_view key) { return key.starts_with(kAnonymousPrefix); }

std::optional<Cursor> CursorStore::find(std::string_view key) const {
  auto cursor = find_by_key(key);
  return cursor || !has_anonymous_keys_ ? cursor : find_by_key(get_anonymous_key(key));
}

std::optional<Cursor> CursorStore::find_by_key(std::string_view key) const {
  if (const auto change = changed_.find(key); change != changed_.end()) return change->second;
  const auto entry = frozen_.find(key);
  return entry != frozen_.end() ? std::optional(entry->second) : std::nullopt;
}

void CursorStore::for_each(const std::function<void(const std::string&, const Cursor&)>& visit) const {
  for (const auto& [key, cursor] : frozen_) {
    if (!changed_.contains(key)) visit(key, cursor);
  }
  for (const auto& [key, cursor] : changed_) {
    if (cursor) visit(key, *cursor);
  }
}

void CursorStore::set(const std::string& key, std::optional<Cursor> cursor) {
  changed_[key] = std::move(cursor);
  has_anonymous_keys_ = has_anonymous_keys_ || is_anonymous_key(key);
  if (!has_anonymous_keys_) return;
  if (const std::string anonymous_key = get_anonymous_key(key); find_by_key(anonymous_key))
    changed_[anonymous_key] = std::nullopt;
}

void CursorStore::set_anonymous(const std::string& path, Cursor cursor) {
  // Keep only `ignore_marks`, because an error message in the metadata would reveal `path`.
  if (cursor.metadata)
    cursor.metadata =
        std::make_shared<Cursor::Metadata>(Cursor::Metadata{.ignore_marks = cursor.metadata->ignore_marks});
  changed_[path] = std::nullopt;
  changed_[get_anonymous_key(path)] = std::move(cursor);
  has_anonymous_keys_ = true;
}

void CursorStore::request_creation() { has_file_ = must_create_ = true; }

void CursorStore::freeze() {
  must_save_ = has_changes();
  must_create_ = false;
  while (!changed_.empty()) {
    auto change = changed_.extract(changed_.begin());
    if (change.mapped()) {
      frozen_.insert_or_assign(std::move(change.key()), *std::move(change.mapped()));
    } else {
      frozen_.erase(change.key());
    }
  }
}

void CursorStore::save_frozen(Disk& disk) {
  if (!must_save_) return;
  AtomicFile file(disk, layout_.get_cursors_path());
  json::Parser parser;
  json::Writer out(2);
  out.begin_object();
  for (const auto& [key, cursor] : frozen_) {
    write_cursor(out, key, cursor, parser);
    if (out.get_text().size() > (64 << 10)) file.write(out.take_text());
  }
  file.write(out.end().take_text() + '\n');
  file.commit();
}

}  // namespace tl::storage
