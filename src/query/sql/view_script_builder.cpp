#include "query/sql/view_script_builder.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "config/pricing/price_list.hpp"
#include "query/sql/masked_labels.hpp"
#include "query/sql/partition_lines.hpp"
#include "query/sql/structured_error.hpp"
#include "query/sql/syntax.hpp"
#include "query/sql/view_parameters.hpp"
#include "storage/conflict_copies.hpp"
#include "storage/partition.hpp"
#include "storage/resolutions.hpp"

namespace tl::sql {
namespace {

bool depends_on_view(const ViewSet& views, std::string_view query, std::string_view name) {
  return std::ranges::any_of(views.find_dependencies(query),
                             [&](const ViewDefinition* view) { return view->name == name; });
}

bool has_create_statement(const std::vector<ScriptStatement>& statements, std::string_view name) {
  return std::ranges::any_of(statements, [&](const ScriptStatement& statement) {
    return to_ascii_lowercase(statement.get_created_name()) == name;
  });
}

// Returns whether `statement` may enumerate views or reference them through string literals.
bool may_use_any_view(const ScriptStatement& statement) {
  return std::ranges::any_of(statement.words, [](std::string_view word) {
    const std::string lowercase_word = to_ascii_lowercase(word);
    return is_one_of(lowercase_word,
                     {"show", "tables", "export", "query", "query_table", "information_schema"}) ||
           starts_with_any(lowercase_word, {"pragma", "duckdb_", "sqlite_", "pg_"});
  });
}

void add_prices(ViewSet& views) {
  std::string lines = pricing::load_price_lines();
  lines.pop_back();
  std::ranges::replace(lines, '\n', '\x1f');
  // DuckDB parses one long string far faster than many short ones.
  views.define_view("price_list",
                    tl::format("SELECT unnest(string_split({}, chr(31))) AS line", quote_literal(lines)));
}

void bind_resolutions(ViewSet& views, const storage::Layout& layout, SqlTrust trust) {
  // Throws if the directory is unreadable, which DuckDB would treat as empty.
  const std::string lines = storage::read_resolution_lines(layout);
  // Untrusted SQL cannot open the files.
  if (trust == SqlTrust::untrusted) {
    views.define_view("resolution_lines", tl::format("SELECT unnest(string_split({}, chr(31))) AS text",
                                                     quote_literal(replace_all(lines, "\n", "\x1f"))));
  }
}

// Intermediate views are internal, and are created only if a statement references them by name.
bool is_intermediate(std::string_view view) {
  return is_one_of(
      view, {"lake_lines", "event_facts", "session_parts", "activity", "session_facts", "unfinished_sessions",
             "tool_events", "call_results", "paired_calls", "named_files", "label_lines",
             "secret_occurrences", "resolution_lines", "secret_resolutions", "billable", "priced"});
}

std::string make_dependency_query(const std::vector<std::string>& names) {
  return "FROM " + join(names, " JOIN ");
}

std::vector<std::string> find_referenced_views(std::string_view statements) {
  const std::vector<ScriptStatement> parsed = split_statements(statements);
  const bool needs_all_views = std::ranges::any_of(parsed, may_use_any_view);
  std::vector<std::string> names;
  for (const ViewDefinition& view : ViewSet::get_built_in().get_all()) {
    const bool is_referenced = std::ranges::any_of(
        parsed, [&](const ScriptStatement& statement) { return statement.contains_word(view.name); });
    if ((is_referenced || (needs_all_views && !is_intermediate(view.name))) &&
        !has_create_statement(parsed, view.name))
      names.push_back(view.name);
  }
  return names;
}

std::string make_create_view_statements(const ViewSet& views, const std::vector<std::string>& names) {
  std::string script;
  for (const ViewDefinition& view : views.get_all()) {
    if (!std::ranges::contains(names, view.name)) continue;
    script += tl::format("CREATE VIEW {} AS {};\n", view.name, views.inline_views(view.query));
  }
  return script;
}

}  // namespace

std::string build_view_script(ViewSet views, std::string_view statements) {
  const std::vector<std::string> names = find_referenced_views(statements);
  if (depends_on_view(views, make_dependency_query(names), "prices")) add_prices(views);
  return make_create_view_statements(views, names);
}

ViewScriptBuilder::ViewScriptBuilder(storage::Layout layout, ParquetCacheMode cache_mode, SqlTrust trust)
    : layout_(std::move(layout)),
      trust_(trust),
      override_script_(
          trust == SqlTrust::trusted && has_script_override()
              ? std::optional(bind_view_parameters(load_script("views.sql"), ParameterUse::optional))
              : std::nullopt),
      cache_mode_(override_script_ ? ParquetCacheMode::disabled : cache_mode) {}

QuerySnapshot& ViewScriptBuilder::get_snapshot() {
  if (snapshot_) return *snapshot_;
  for (const std::string& path : snapshot_.emplace(layout_, cache_mode_).list_input_files()) {
    // The escaped glob that follows a path is not a file.
    if (input_statuses_.empty() || path != escape_glob(input_statuses_.back().first))
      input_statuses_.emplace_back(path, try_get_file_status(path));
  }
  return *snapshot_;
}

bool ViewScriptBuilder::has_input_changed() const {
  return std::ranges::any_of(input_statuses_, [](const auto& input) {
    return !input.second || input.second != try_get_file_status(input.first);
  });
}

std::vector<std::string> ViewScriptBuilder::get_partition_patterns() {
  if (!is_live_) return get_snapshot().list_uncached_patterns();
  return {escape_glob(layout_.get_events_directory()) + "/*/*/*.ndjson"};
}

ViewSet ViewScriptBuilder::resolve_views(std::string_view query, const TimeWindow& window) {
  ViewSet views = ViewSet::get_built_in();
  if (depends_on_view(views, query, "prices")) add_prices(views);
  // Throws if the directory is unreadable, which DuckDB would treat as empty.
  if (depends_on_view(views, query, "label_lines")) stat_files(layout_.get_labels_directory(), ".ndjson");
  if (trust_ == SqlTrust::untrusted && depends_on_view(views, query, "label_lines")) {
    views.define_view("label_lines", write_masked_labels(layout_, masked_labels_file_.emplace()));
  }
  if (depends_on_view(views, query, "resolution_lines")) bind_resolutions(views, layout_, trust_);
  if (!override_script_) {
    if (!depends_on_view(views, query, "lake_lines")) return views;
    if (is_live_) {
      views.define_view("lake_lines", substitute_partition_patterns(views.get_query("lake_lines"),
                                                                    get_partition_patterns()));
    } else {
      get_snapshot().apply_to(views, window);
    }
    return views;
  }
  // The built-in intermediate views read the script's public views, so that its edits apply to every command.
  views.define_view("lake_lines", "SELECT *, NULL::BIGINT AS byte_offset FROM events");
  views.define_view("label_lines", "SELECT *, row_number() OVER () AS line FROM labels");
  const std::string activity = views.substitute_input(
      "activity", "event_facts", concat({"(FROM event_facts WHERE ", window.to_sql_condition("ts"), ")"}));
  views.define_view("activity", activity);
  for (const ScriptStatement& statement : split_statements(*override_script_)) {
    const std::string name = to_ascii_lowercase(statement.get_created_name());
    // Commands depend on the columns of the intermediate views, and on the time window in `activity`.
    if (!is_intermediate(name)) views.remove_view(name);
  }
  return views;
}

std::string ViewScriptBuilder::assemble_script(const ViewSet& views, const std::vector<std::string>& names) {
  std::string script = tl::format("SET VARIABLE lake_data = {};\n", quote_literal(layout_.get_root()));
  // Binding the files lets the script work on an empty lake and on any path.
  if (override_script_)
    script +=
        substitute_partition_patterns(*override_script_, get_partition_patterns(), ParameterUse::optional) +
        "\n;\n";
  return script + make_create_view_statements(views, names);
}

std::string ViewScriptBuilder::build_script(std::string_view statements) {
  std::vector<std::string> names = find_referenced_views(statements);
  if (override_script_) {
    const std::vector<ScriptStatement> override_statements = split_statements(*override_script_);
    std::erase_if(names,
                  [&](const std::string& name) { return has_create_statement(override_statements, name); });
  }
  return assemble_script(resolve_views(make_dependency_query(names)), names);
}

std::string ViewScriptBuilder::build_shell_script() {
  // A live glob is unusable if it matches no file, which DuckDB rejects, or if it matches a sync tool's
  // copies.
  is_live_ = cache_mode_ == ParquetCacheMode::disabled && !storage::list_partitions(layout_).empty() &&
             storage::list_partition_copies(layout_).empty();
  if (!is_live_) get_snapshot().pin_cache_files();
  return build_script("SHOW TABLES");
}

std::string ViewScriptBuilder::inline_views(std::string_view query, const TimeWindow& window) {
  return resolve_views(query, window).inline_views(query);
}

std::vector<std::string> ViewScriptBuilder::list_input_files() const {
  std::vector<std::string> paths = snapshot_ ? snapshot_->list_input_files() : std::vector<std::string>();
  if (masked_labels_file_) paths.push_back(masked_labels_file_->get_path());
  return paths;
}

ProcessResult run_with_retries(const storage::Layout& layout, SqlTrust trust,
                               const std::function<ProcessResult(ViewScriptBuilder&)>& run_script) {
  constexpr int kMaxAttempts = 3;
  ParquetCacheMode cache_mode = ParquetCacheMode::enabled;
  for (int attempt = 1;; ++attempt) {
    ViewScriptBuilder script_builder(layout, cache_mode, trust);
    ProcessResult result = run_script(script_builder);
    if (result.exit_status == 0 || attempt == kMaxAttempts) return result;
    const auto error = StructuredError::parse(result.stderr_text);
    if (error && error->is_statement_error()) return result;
    const bool has_input_changed = script_builder.has_input_changed();
    if (!has_input_changed && !script_builder.is_cache_used()) return result;
    if (!has_input_changed || attempt + 1 == kMaxAttempts) cache_mode = ParquetCacheMode::disabled;
  }
}

}  // namespace tl::sql
