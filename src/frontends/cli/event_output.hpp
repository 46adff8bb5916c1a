#pragma once

#include <cstddef>
#include <string>

#include "base/term/terminal.hpp"
#include "frontends/cli/command.hpp"
#include "model/event.hpp"
#include "model/event_row.hpp"
#include "query/query.hpp"
#include "query/scan.hpp"

// Options and formatting shared by `search`, `events`, `tail` and `show`.
namespace tl::cli {

inline constexpr Option kSessionOption{"session", "ID",
                                       "only this session (an id or a unique prefix of one)"};
inline constexpr Option kTypeOption{
    "type", "TYPE,...", "any of user, assistant, thinking, tool_call, tool_result, meta, hook_decision",
    get_choices<model::kTypeNames>};
inline constexpr Option kToolOption{"tool", "NAME,...",
                                    "only events of these tools, such as Bash (case-insensitive)"};
inline constexpr Option kRegexOption{"regex", "", "TEXT is a regular expression (RE2)"};

/// Builds a query from the options above and the listing options. The operands are the search text.
query::EventQuery parse_event_query(const Invocation& invocation, const query::IndexSnapshot& snapshot);

/// Formats `row.ts` in the user's time zone.
std::string format_event_time(const model::EventRow& row);
/// Returns a label such as `tool_call Bash` or `assistant (sub-agent)`, escaped for a terminal.
std::string format_event_type(const model::EventRow& row);
/// Returns `row.session_id`, escaped for a terminal. An interactive terminal gets only a prefix of a UUID.
std::string format_session_id(const model::EventRow& row, const term::Terminal& terminal);
term::Style get_event_style(const model::EventRow& row);

/// Formats `row.text` as one line of at most `width` columns, around the first match of `pattern` if there is
/// one.
std::string format_text_excerpt(const model::EventRow& row,
                                const std::optional<query::SearchPattern>& pattern,
                                const term::Terminal& terminal, std::size_t width);

/// Joins parts with two spaces into one line, truncated to the terminal width. The caller must escape control
/// characters in the parts.
class LineBuilder {
 public:
  explicit LineBuilder(const term::Terminal& terminal)
      : terminal_(terminal), remaining_width_(terminal.width) {}

  void add(term::Style style, std::string_view part);
  /// `add_path` and `add_text` use the remaining width, so either must be the last call. A path is truncated
  /// at its start.
  void add_path(std::string_view path);
  void add_text(const model::EventRow& row, const std::optional<query::SearchPattern>& pattern);

  [[nodiscard]] const std::string& get_text() const { return text_; }

 private:
  /// Appends the separator. Returns false, appending nothing, if no part would fit after it.
  bool try_begin_part();

  const term::Terminal terminal_;
  std::size_t remaining_width_;
  std::string text_;
};

/// Resolves the --session prefix to a full session id within `runtime`. Returns "" if the option is absent.
std::string resolve_session_option(const Invocation& invocation, const storage::Layout& layout,
                                   std::string_view runtime);

}  // namespace tl::cli
