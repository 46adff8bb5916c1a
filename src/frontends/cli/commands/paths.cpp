#include "integrations/oko/paths.hpp"
#include "adapters/hooks/hooks.hpp"
#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/path.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "config/settings/settings.hpp"
#include "frontends/cli/command.hpp"
#include "integrations/oko/index.hpp"
#include "query/sql/duckdb.hpp"

namespace tl::cli {
namespace {

int run_paths(const Invocation& invocation) {
  const storage::Layout layout = invocation.get_layout();
  const std::vector<std::pair<std::string_view, std::optional<std::string>>> entries{
      {"dataDir", layout.get_root()},
      {"events", layout.get_events_directory()},
      {"cursors", layout.get_cursors_path()},
      {"streamStatus", layout.get_stream_status_path()},
      {"parquet", layout.get_parquet_directory()},
      {"okoExport", oko::get_directory(layout)},
      {"hookSegments",
       adapters::get_ready_directory({to_absolute_path(get_non_empty(get_env("HOME"), "/")), get_env})},
      {"duckdb", sql::find_duckdb()},
      {"okoCli", find_program(oko::get_program_name())},
      {"index", layout.get_index_directory()},
      {"settings", get_settings_path()},
  };
  json::Writer out(2);
  out.begin_object();
  for (const auto& [key, path] : entries) {
    out.add_field(key, path);
    if (!invocation.is_json_requested())
      tl::println("{}: {}", key, term::escape_control_characters(path.value_or("not found")));
  }
  if (invocation.is_json_requested()) tl::println("{}", out.end().get_text());
  return 0;
}

}  // namespace

Command make_paths_command() {
  return {.name = "paths",
          .summary = "Show where the lake's files and helper programs are",
          .options = {kJsonOption},
          .run = run_paths};
}

}  // namespace tl::cli
