#include "frontends/http/conversation_reader.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "frontends/http/lake_version.hpp"
#include "model/call_matcher.hpp"
#include "query/conversation.hpp"
#include "query/listing_json.hpp"
#include "query/resume.hpp"

namespace tl::http {
namespace {

// The outline includes this many complete events, which saves the page a second request.
constexpr std::size_t kInitialEventCount = 40;
constexpr std::ptrdiff_t kMaxKeysPerRequest = 1000;
constexpr std::size_t kHeadlineCharacters = 100;

// Hides metadata rows without text, and warm-up agents, which are not part of the conversation.
bool is_displayed(const model::EventRow& row) {
  if (row.is_warmup) return false;
  return !row.text.empty() || row.kind == "interrupted" ||
         is_one_of(row.event_type, {"tool_call", "tool_result", "hook_decision"});
}

void write_event(json::Writer& out, const model::EventRow& row, json::Parser& parser) {
  json::write_fields(out.begin_object().add_field("key", compute_event_key(row)),
                     query::get_conversation_fields(row));
  const json::Value extra = parser.parse(row.extra);
  for (const std::string_view key : {"masked", "cut_bytes", "decision"}) {
    if (extra[key]) out.add_field(key, extra[key]);
  }
  out.end();
}

}  // namespace

std::int64_t compute_event_key(const model::EventRow& row) {
  const std::uint64_t hash = row.event_id.empty()
                                 ? hash64(concat({row.event_type, row.text}), row.offset ^ row.ts)
                                 : hash64(row.event_id);
  return static_cast<std::int64_t>(hash >> 12);
}

struct ConversationReader::CachedConversation {
  struct Item {
    std::size_t row_index = 0;
    std::int64_t key = 0;
    std::int64_t call_index = -1;  ///< For a tool result, the index of its call in `items`; otherwise -1.
  };

  std::mutex mutex;
  std::string generation;  ///< A random id that changes on reload, but not on append. Empty until loaded.
  LakeVersion lake_version;
  ChangeFeed::Version feed_version = 0;
  query::Conversation conversation;
  std::vector<Item> items;
  std::unordered_map<std::int64_t, std::size_t> rows_by_key;
  model::CallMatcher call_matcher;
  query::ResumeInfo resume;

  void index_row(std::size_t row_index) {
    const model::EventRow& row = conversation.rows[row_index];
    Item item{row_index, compute_event_key(row)};
    if (!rows_by_key.emplace(item.key, row_index).second) return;
    const auto match = call_matcher.add_row(row, items.size());
    if (!is_displayed(row)) return;
    if (match && match->is_first_result) item.call_index = static_cast<std::int64_t>(match->call_index);
    items.push_back(item);
  }

  void load(const query::IndexSnapshot& snapshot, const Request& request) {
    generation.clear();
    conversation =
        query::load_conversation(snapshot, request.get_required("id"), request.get_text("runtime"));
    items.clear();
    rows_by_key.clear();
    call_matcher = {};
    for (std::size_t row_index = 0; row_index < conversation.rows.size(); ++row_index) index_row(row_index);
    generation = generate_random_hex(4);
  }

  bool append_new_rows(const ChangeFeed& change_feed) {
    auto rows = change_feed.get_rows_since(feed_version, conversation.session.id);
    return rows && std::ranges::all_of(*rows, [&](model::EventRow& row) {
             if (rows_by_key.contains(compute_event_key(row))) return true;
             if (!query::try_append_row(conversation, std::move(row))) return false;
             index_row(conversation.rows.size() - 1);
             return true;
           });
  }

  void write_attributes(json::Writer& out) const {
    const model::SessionAttributes attributes = conversation.attributes.build();
    std::set<std::string_view> models;
    for (const model::EventRow& row : conversation.rows) {
      if (row.event_type == "assistant" && !row.is_inherited && !row.is_warmup && !row.model.empty())
        models.insert(row.model);
    }
    out.add_field("runtime", conversation.session.runtime).add_field("session_id", conversation.session.id);
    out.add_field("title", model::to_nullable(attributes.title))
        .add_field("project", model::to_nullable(attributes.project));
    out.add_field("git_branch", model::to_nullable(attributes.git_branch));
    out.add_field("parent_session_id", model::to_nullable(attributes.parent_session_id));
    out.add_field("is_sub_agent", attributes.is_sub_agent);
    out.add_field("first_ts", model::format_sql_time(attributes.first_ts));
    out.add_field("last_ts", model::format_sql_time(attributes.last_ts));
    json::write_fields(out, resume.get_fields());
    out.add_key("models").begin_array();
    for (const std::string_view model : models) out.add_value(model);
    out.end();
  }

  // Writes `item` as an array, which halves the outline's size. web/src/reader/conversation.ts names the
  // elements.
  void write_item(json::Writer& out, const Item& item) const {
    const model::EventRow& row = conversation.rows[item.row_index];
    out.begin_array()
        .add_value(item.key)
        .add_value(row.event_type)
        .add_value(row.ts == model::kNoTime ? 0 : row.ts);
    out.add_value(row.event_type == "meta" ? row.kind : row.tool_name);
    out.add_value(model::is_request(row) ? truncate_to_characters(row.text, kHeadlineCharacters) : "");
    out.add_value(row.text.size()).add_value(item.call_index);
    out.add_value(row.is_error).add_value(row.is_inherited).add_value(row.agent_id).end();
  }
};

Response ConversationReader::with_cached_conversation(
    const Request& request, const std::function<std::string(CachedConversation&)>& write_body) {
  const auto cached = cache_[concat({request.get_text("runtime"), "\n", request.get_required("id")})];
  const std::scoped_lock lock(cached->mutex);
  // Read the version before taking the snapshot, so that no row is missed between the two.
  const ChangeFeed::Version feed_version = change_feed_.get_version();
  const query::IndexSnapshot snapshot(layout_);
  LakeVersion lake_version(layout_, snapshot.get_partitions());
  if (cached->generation.empty() || !lake_version.is_extension_of(cached->lake_version) ||
      !cached->append_new_rows(change_feed_)) {
    cached->feed_version = feed_version;
    cached->load(snapshot, request);
  }
  cached->lake_version = std::move(lake_version);
  return {write_body(*cached)};
}

Response ConversationReader::handle_outline(const Request& request) {
  return with_cached_conversation(request, [&](CachedConversation& cached) {
    const std::size_t known_item_count = request.get_integer("known", 0, 0, INT32_MAX);
    const std::size_t first_index = request.get_text("edition") == cached.generation
                                        ? std::min(known_item_count, cached.items.size())
                                        : 0;
    // Do not repeat the source lookup for each event appended to a live session.
    if (first_index == 0 || cached.resume.is_source_missing) {
      query::SourceFinder source_finder(layout_);
      cached.resume = query::get_resume_info(source_finder, cached.conversation.session,
                                             cached.conversation.attributes.build().project);
    }
    const auto items = std::span(cached.items).subspan(first_index);
    json::Writer out;
    cached.write_attributes(out.begin_object());
    out.add_field("edition", cached.generation).add_field("from", first_index).add_key("items").begin_array();
    for (const CachedConversation::Item& item : items) cached.write_item(out, item);
    out.end().add_key("events").begin_array();
    json::Parser parser;
    for (const CachedConversation::Item& item : items.first(std::min(items.size(), kInitialEventCount))) {
      write_event(out, cached.conversation.rows[item.row_index], parser);
    }
    return out.end().end().take_text();
  });
}

Response ConversationReader::handle_events(const Request& request) {
  const std::string keys = request.get_required("keys");
  if (std::ranges::count(keys, ',') >= kMaxKeysPerRequest)
    throw Error(tl::format("'keys' must contain at most {} keys", kMaxKeysPerRequest));
  return with_cached_conversation(request, [&](const CachedConversation& cached) {
    json::Writer out;
    out.begin_array();
    json::Parser parser;
    for (const std::string_view key_text : split(keys, ',')) {
      const auto key = parse_integer(key_text);
      if (!key) throw Error(tl::format("invalid event key '{}' in 'keys': expected an integer", key_text));
      const auto entry = cached.rows_by_key.find(*key);
      if (entry != cached.rows_by_key.end())
        write_event(out, cached.conversation.rows[entry->second], parser);
    }
    return out.end().take_text();
  });
}

}  // namespace tl::http
