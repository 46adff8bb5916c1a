#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "query/scan.hpp"

namespace tl::query {

struct SessionRef {
  std::string runtime;
  std::string id;

  friend auto operator<=>(const SessionRef&, const SessionRef&) = default;
};

/// Thrown if no session matches an id or id prefix.
class UnknownSessionError : public Error {
 public:
  using Error::Error;
};

/// Returns the session that matches `id_or_prefix`, restricted to `runtime` if that is not empty. An exact id
/// takes precedence over a prefix match, and a conversation over hook decisions with the same id. Throws
/// `UnknownSessionError` if none matches, or an `Error` that lists the candidates if several do.
SessionRef resolve_session(const IndexSnapshot& snapshot, std::string_view id_or_prefix,
                           std::string_view runtime = {});

/// Expands `id_or_prefix` to a full id, which may exist in several runtimes. Returns it unchanged if nothing
/// matches. Throws `Error` if it is a prefix of several ids.
std::string complete_session_id(const IndexSnapshot& snapshot, std::string_view id_or_prefix,
                                std::string_view runtime = {});

/// Returns the sub-agents of `parent` that have their own session id, oldest first. Excludes forks.
std::vector<SessionRef> find_sub_agent_sessions(const IndexSnapshot& snapshot, const SessionRef& parent);

}  // namespace tl::query
