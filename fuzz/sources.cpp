// One fuzz target per adapter, and one for Tama's segments. Each runs the full ingest pipeline.

#include <sqlite3.h>

#include <memory>

#include "adapters/registry.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "target.hpp"
#include "test_home.hpp"

namespace tl::fuzz {
namespace {

// The input encodes a home directory: for each file, this marker, its path, a newline and its content.
constexpr std::string_view kFileMarker = "\n==> ";
constexpr std::size_t kMaxSeedLineBytes = 4000;

void check_exactly_once(TestHome& home) {
  home.backfill();
  const std::vector<std::string> rows = home.read_rows();
  check_rows_valid(rows);
  for (const bool should_remove_catalog : {false, true}) {
    home.reset_cursors();
    if (should_remove_catalog) Disk::get_default().remove(home.layout.get_catalog_directory());
    home.backfill();
    for (const std::string& row : home.read_rows()) {
      check_invariant(
          std::ranges::contains(rows, row),
          should_remove_catalog ? "rebuilding the catalog adds no row" : "reingesting adds no row", row);
    }
    check_invariant(home.read_rows() == rows, "reingesting changes no row");
  }
}

void fuzz_transcript_files(std::string_view input) {
  TestHome home;
  for (std::size_t marker_offset = 0; (marker_offset = input.find(kFileMarker)) != std::string_view::npos;) {
    input.remove_prefix(marker_offset + kFileMarker.size());
    const std::string_view name = take_line(input);
    if (!name.starts_with('.') || name.contains("..") || name.contains('\0')) continue;
    try {
      home.write_file(name, input.substr(0, input.find(kFileMarker)));
    } catch (const IoError&) {
      return;  // `name` is not a valid file path.
    }
  }
  check_exactly_once(home);
}

// Omits long lines: they hold instructions and tool lists, which only slow down each run.
std::string pack_directory(const std::string& directory, std::string_view path_prefix = {}) {
  std::string input;
  for (const std::string& path : list_files(directory)) {
    input += concat({kFileMarker, path_prefix, path.substr(directory.size() + 1), "\n"});
    const std::string content = read_file(path);
    if (!path.ends_with(".jsonl")) input += content.substr(0, 4 * kMaxSeedLineBytes);
    for (const std::string_view line :
         split(path.ends_with(".jsonl") ? std::string_view(content) : "", '\n')) {
      if (!line.empty() && line.size() <= kMaxSeedLineBytes) input.append(line) += '\n';
    }
  }
  return input;
}

Inputs make_recording_seeds(std::string_view runtime) {
  if (runtime == "hooks")
    return {pack_directory(test::get_test_data_path("samples/legacy"), ".hooks-adaptive/")};
  const std::string directory = test::get_test_data_path(concat({"recordings/", runtime}));
  Inputs seeds;
  for (const DirectoryEntry& recording : list_directory(directory))
    seeds.push_back(pack_directory(concat({directory, "/", recording.name, "/home"})));
  // The recordings lack the settings files that these adapters parse.
  if (runtime == "kimi") {
    seeds.push_back(concat({kFileMarker, ".kimi-code/config.toml\n[models.\"a.b\"] # note\nmodel = 'm'\n",
                            kFileMarker, ".kimi-code/sessions/w/s/agents/main/wire.jsonl\n",
                            R"({"type":"usage.record","model":"a.b","usage":{"output":1},"time":1})", "\n"}));
  }
  if (runtime == "qwen") {
    seeds.push_back(concat({kFileMarker, ".qwen/settings.json\n// note\n",
                            R"({"advanced": /* note */ {"runtimeOutputDir": "${HOME}/$A\"b"}})", "\n"}));
  }
  return seeds;
}

// The input is a segment. Its `payloadSha256` is recomputed, so that it passes validation.
void fuzz_tama_segment(std::string_view input) {
  constexpr std::string_view kDigestKey = R"("payloadSha256":")";
  std::string bytes(input);
  if (const std::size_t key_offset = bytes.rfind(kDigestKey); key_offset != std::string::npos) {
    const std::string digest = to_hex(sha256(input.substr(0, input.rfind('\n', key_offset) + 1)));
    bytes.replace(key_offset + kDigestKey.size(), digest.size(), digest);
  }
  TestHome home;
  home.write_file(".hooks-adaptive/telemetry-segments/ready/segment-0001.jsonl", bytes);
  check_exactly_once(home);
}

Inputs make_segment_seeds() {
  return {read_file(test::get_test_data_path("samples/tama/ready/segment-0001.jsonl"))};
}

// A copy of a recorded OpenCode database. Mutating its bytes would test only SQLite, so the input's first
// line names a recording, and each further line sets one cell: TABLE, ROWID, COLUMN and the value, separated
// by tabs.
class RecordedDatabase {
 public:
  explicit RecordedDatabase(std::string_view name) {
    home.copy_fixture(concat({"recordings/opencode/", name, "/home"}));
    sqlite3* handle = nullptr;
    sqlite3_open(home.get_path(".local/share/opencode/opencode.db").c_str(), &handle);
    database_.reset(handle);
    execute("PRAGMA synchronous = OFF");
  }

  /// Executes `sql` and returns the first column of each row. A failed statement returns no rows.
  Inputs execute(const std::string& sql) {
    sqlite3_stmt* statement = nullptr;
    sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr);
    Inputs lines;
    while (sqlite3_step(statement) == SQLITE_ROW) {
      const auto* text = sqlite3_column_text(statement, 0);
      if (text != nullptr) lines.emplace_back(reinterpret_cast<const char*>(text));
    }
    sqlite3_finalize(statement);
    return lines;
  }

  void close() { database_.reset(); }

  TestHome home;

 private:
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
};

std::string quote_sql(std::string_view text, std::string_view quote) {
  return concat({quote, replace_all(text, quote, concat({quote, quote})), quote});
}

void fuzz_opencode_database(std::string_view input) {
  const std::string_view name = take_line(input);
  const auto recordings = list_directory(test::get_test_data_path("recordings/opencode"));
  if (!std::ranges::contains(recordings, name, &DirectoryEntry::name)) return;
  RecordedDatabase database(name);
  database.execute("BEGIN");
  while (!input.empty()) {
    const auto fields = split(take_line(input), '\t');
    if (fields.size() != 4) continue;
    database.execute(tl::format("UPDATE {} SET {} = {} WHERE rowid = {}", quote_sql(fields[0], "\""),
                                quote_sql(fields[2], "\""), quote_sql(fields[3], "'"),
                                quote_sql(fields[1], "'")));
  }
  database.execute("COMMIT");
  database.close();
  check_exactly_once(database.home);
}

Inputs make_database_seeds() {
  Inputs seeds;
  for (const DirectoryEntry& recording : list_directory(test::get_test_data_path("recordings/opencode"))) {
    RecordedDatabase database(recording.name);
    for (
        const std::string& query : database.execute(
            R"(SELECT printf('SELECT ''%s'' || char(9) || rowid || char(9) || ''%s'' || char(9) || "%s" FROM %s',
                              t.name, c.name, c.name, t.name)
                FROM sqlite_schema t, pragma_table_info(t.name) c
                WHERE t.type = 'table' AND (t.name LIKE 'session%' OR t.name IN ('message', 'part'))
                  AND c.name IN ('data', 'type', 'time_created', 'parent_id', 'session_id'))")) {
      const Inputs cells = database.execute(query);
      if (!cells.empty()) seeds.push_back(concat({recording.name, "\n", join(cells, "\n")}));
    }
  }
  return seeds;
}

}  // namespace

std::vector<FuzzTarget> make_source_targets() {
  std::vector<FuzzTarget> targets{{"opencode", fuzz_opencode_database, make_database_seeds},
                                  {"segment", fuzz_tama_segment, make_segment_seeds}};
  for (const std::string_view runtime : adapters::get_runtime_names()) {
    if (runtime != "opencode")
      targets.push_back(
          {std::string(runtime), fuzz_transcript_files, [=] { return make_recording_seeds(runtime); }});
  }
  return targets;
}

}  // namespace tl::fuzz
