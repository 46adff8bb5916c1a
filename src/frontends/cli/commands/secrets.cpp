#include "query/secrets.hpp"

#include "base/format.hpp"
#include "base/term/format_count.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "frontends/cli/listing.hpp"
#include "frontends/cli/results.hpp"

namespace tl::cli {
namespace {

using term::ColumnFormat;

constexpr Option kAllSecretsOption{"all", "", "also list the resolved secrets and those of low confidence"};
constexpr Option kHarmlessOption{"harmless", "", "mark as harmless instead of rotated"};
constexpr Option kUndoOption{"undo", "", "remove the resolution"};
// A narrower terminal omits the session count, or the other secondary columns. --json has them all.
constexpr std::size_t kMinSessionCountWidth = 100;
constexpr std::size_t kMinFullSecretsTableWidth = 170;
constexpr std::size_t kEventIdPrefixDigits = 12;

std::vector<ResultField> select_secret_fields(std::span<const json::Value> secrets,
                                              const term::Terminal& terminal) {
  std::vector<ResultField> fields{{"id", {"id", ColumnFormat::fixed, term::Style::cyan}},
                                  {"confidence", {"confidence"}}};
  if (std::ranges::any_of(secrets, [](json::Value secret) { return secret["status"].get_text() != "open"; }))
    fields.push_back({"status", {"status"}});
  fields.push_back({"kind", {"kind", ColumnFormat::text, term::Style::bold}});
  fields.push_back({"name", {"name", ColumnFormat::text}});
  if (!terminal.is_interactive ||
      std::ranges::any_of(secrets, [](json::Value secret) { return secret["account"].is_string(); }))
    fields.push_back({"account", {"account", ColumnFormat::text}});
  const bool is_wide = terminal.width >= kMinFullSecretsTableWidth;
  if (is_wide) {
    fields.push_back({"fingerprint", {"fingerprint"}});
    fields.push_back({"first_seen", {"first seen"}, CellFormat::time});
  }
  fields.push_back({"last_seen", {"last seen"}, CellFormat::time});
  if (terminal.width >= kMinSessionCountWidth)
    fields.push_back({"sessions", {"sessions", ColumnFormat::number}});
  if (is_wide) fields.push_back({"last_session_id", {"last session", ColumnFormat::text}});
  if (!terminal.is_interactive)
    fields.insert(fields.end(), {{"context_event_id", {"event"}}, {"context", {"context"}}});
  return fields;
}

// Truncates the start first, so that the marker, which is followed by at most 41 characters, stays visible.
std::string format_context_line(json::Value secret, std::size_t width) {
  const std::string prefix = concat(
      {"  ", term::to_single_line(secret["context_event_id"].get_text().substr(0, kEventIdPrefixDigits)),
       "  "});
  const std::string context = term::to_single_line(secret["context"].get_text());
  const std::size_t context_width = width - std::min(width - 1, prefix.size());
  if (term::get_display_width(context) <= context_width) return prefix + context;
  const std::size_t marker_end = context.find(']', context.rfind("[masked:"));
  if (marker_end == std::string::npos) return prefix + term::truncate_end(context, context_width);
  return prefix +
         term::truncate_end(term::truncate_start(context.substr(0, marker_end + 1), context_width - 1) +
                                context.substr(marker_end + 1),
                            context_width);
}

// A context does not fit beside the other columns, so a terminal shows it below its row.
void print_secrets_table(std::span<const json::Value> secrets) {
  const term::Terminal terminal = term::Terminal::detect(stdout);
  const std::string table = build_table(secrets, select_secret_fields(secrets, terminal)).render(terminal);
  if (!terminal.is_interactive) return write_text(stdout, table);
  std::string_view remaining = table;
  std::string out = concat({take_line(remaining), "\n"});
  for (const json::Value secret : secrets) {
    out.append(take_line(remaining)) += '\n';
    out += terminal.apply_style(term::Style::dim, format_context_line(secret, terminal.width)) + '\n';
  }
  write_text(stdout, out.append(remaining));
}

void print_hidden_notice(std::int64_t low_count, std::int64_t resolved_count) {
  if (low_count + resolved_count == 0) return;
  tl::eprintln("note: {} hidden ({} of low confidence, {} resolved); --all lists everything",
               term::format_count(low_count + resolved_count, "value"), term::format_thousands(low_count),
               term::format_thousands(resolved_count));
}

int run_secrets(const Invocation& invocation) {
  const query::ListFilter filter = parse_filter(invocation);
  const bool is_limited = invocation.has_option(kLimitOption.name);
  const auto scope = invocation.has_option(kAllSecretsOption.name) ? query::SecretScope::all
                                                                   : query::SecretScope::actionable;
  const sql::ResultSet result =
      sql::run_select(open_lake_for_reading(invocation),
                      query::make_secrets_report_query(
                          filter, scope, is_limited ? std::optional(filter.limit + 1) : std::nullopt));
  const json::Value report = result.front();
  std::vector<json::Value> secrets;
  for (const json::Value secret : report["secrets"].get_items()) secrets.push_back(secret);
  const bool is_truncated = is_limited && secrets.size() > filter.limit;
  if (is_truncated) secrets.resize(filter.limit);
  const std::int64_t low_count = report["low"].get_integer();
  const std::int64_t resolved_count = report["resolved"].get_integer();
  if (invocation.is_json_requested()) {
    tl::println("{}", secrets.empty() ? "[]" : sql::serialize_rows(secrets));
  } else if (secrets.empty()) {
    tl::eprintln("{}", low_count + resolved_count == 0 ? "no masked value matches" : "nothing to rotate");
  } else {
    print_secrets_table(secrets);
  }
  if (is_truncated) print_limit_notice(filter.limit);
  if (scope == query::SecretScope::actionable) print_hidden_notice(low_count, resolved_count);
  return 0;
}

int run_secrets_resolve(const Invocation& invocation) {
  const bool is_harmless = invocation.has_option(kHarmlessOption.name);
  const bool is_undo = invocation.has_option(kUndoOption.name);
  if (is_harmless && is_undo) throw Error("--harmless and --undo cannot be combined");
  const std::string_view resolved_status = is_harmless ? "harmless" : "rotated";
  const sql::ResultSet secrets =
      query::resolve_secrets(Disk::get_default(), open_lake_for_reading(invocation),
                             invocation.get_operands(), is_undo ? "open" : resolved_status);
  if (invocation.is_json_requested()) {
    tl::println("{}", sql::serialize_rows(secrets.get_rows()));
    return 0;
  }
  for (const json::Value secret : secrets) {
    const std::string description = concat(
        {secret["kind"].get_text(), " ", secret["name"].get_text(), " ", secret["account"].get_text()});
    tl::println("{}", term::to_single_line(tl::format("marked {} ({}) as {}", secret["id"].get_text(),
                                                      trim(description), secret["status"].get_text())));
  }
  return 0;
}

}  // namespace

Command make_secrets_command() {
  return {
      .name = "secrets",
      .summary = "List the secrets that were masked, to know what to rotate",
      .options = make_filter_options(
          {kAllSecretsOption, {kLimitOption.name, "N", "only the first N, from 1 to 500"}}),
      .run = run_secrets,
      .details =
          "Secrets are ranked by confidence, then by the time they were last seen. Each has a line of\n"
          "masked context, and the id of its event, which 'trace' takes. 'secrets resolve ID' removes a\n"
          "secret from the list.\n\n"
          "A secret's id is its fingerprint, a prefix of the value's SHA-256. To compute it for a key:\n\n"
          "  printf %s \"$KEY\" | shasum -a 256 | cut -c1-8\n\n"
          "A value that could be guessed has the fingerprint 00000000, and an id that starts with g-.\n"
          "--json lists every session."};
}

Command make_secrets_resolve_command() {
  return {
      .name = "secrets resolve",
      .operands = "ID...",
      .summary = "Mark secrets as rotated or harmless",
      .options = {kHarmlessOption, kUndoOption, kJsonOption},
      .run = run_secrets_resolve,
      .details =
          "ID is a fingerprint or another id that 'secrets' lists, or a unique prefix of at least 4 digits.\n"
          "The secret leaves the default list. It returns, with the status reopened, if it occurs in an\n"
          "event later than those that the lake has now."};
}

}  // namespace tl::cli
