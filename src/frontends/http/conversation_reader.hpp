#pragma once

#include <cstdint>
#include <string>

#include "frontends/http/change_feed.hpp"
#include "frontends/http/http.hpp"
#include "frontends/http/lru_cache.hpp"
#include "model/event_row.hpp"
#include "storage/layout.hpp"

namespace tl::http {

/// Returns a key that identifies `row` to the page, even without an `event_id`. It has 52 bits, so a
/// JavaScript number represents it exactly.
std::int64_t compute_event_key(const model::EventRow& row);

/// Serves a conversation in two steps, so that a long one opens quickly: an outline of all events, then the
/// text of the visible ones. Caches recently used conversations, and appends new rows to them.
class ConversationReader {
 public:
  ConversationReader(storage::Layout layout, const ChangeFeed& change_feed)
      : layout_(std::move(layout)), change_feed_(change_feed) {}

  Response handle_outline(const Request& request);
  Response handle_events(const Request& request);

 private:
  struct CachedConversation;

  Response with_cached_conversation(const Request& request,
                                    const std::function<std::string(CachedConversation&)>& write_body);

  const storage::Layout layout_;
  const ChangeFeed& change_feed_;
  LruCache<CachedConversation> cache_{6};
};

}  // namespace tl::http
