// Fuzz targets for the lake's primary data files. The input is the file's content.

#include "base/hash.hpp"
#include "integrations/oko/rebuild.hpp"
#include "query/events.hpp"
#include "query/index/index.hpp"
#include "query/labels.hpp"
#include "render/export/export.hpp"
#include "render/transcript/public_view.hpp"
#include "render/transcript/transcript.hpp"
#include "storage/labels.hpp"
#include "target.hpp"
#include "test_home.hpp"

namespace tl::fuzz {
namespace {

// Replaces the path of the temporary home directory, which differs between runs.
constexpr std::string_view kHomePlaceholder = "/HOME";

void render_sessions(const storage::Layout& layout) {
  const query::IndexSnapshot snapshot(layout);
  json::Parser parser;
  for (const query::SessionHits& hits : query::count_hits_by_session(snapshot, {.filter = {.limit = 3}})) {
    transcript::AgentRun run;
    try {
      run = transcript::load_run(snapshot, hits.newest_row.session_id, hits.newest_row.runtime);
    } catch (const Error&) {
      continue;
    }
    for (const exports::ExportFormat& format : exports::kFormats) {
      const std::string document = format.render(run);
      check_invariant(to_valid_utf8(document) == document, "an export is UTF-8", format.name);
      check_invariant(!format.extension.ends_with("json") || parser.parse(document).is_object(),
                      "an export is JSON", document);
    }
    transcript::AgentRun public_run = run;
    transcript::make_public(public_run);
    for (const transcript::AgentRun& view : {run, public_run})
      check_invariant(!transcript::make_transcript(view).to_json_lines().empty(),
                      "a session has a transcript");
  }
}

void fuzz_partition(std::string_view input) {
  TestHome home;
  home.write_file(".transcript-lake/events/runtime=claude/date=2026-03-01/part-a.ndjson", input);
  home.reset_cursors();
  const std::vector<std::string> unindexed_results = run_sample_queries(home.layout);
  index::update_index(home.layout, {}, get_unsynced_disk());
  check_invariant(run_sample_queries(home.layout) == unindexed_results,
                  "indexed and unindexed queries return the same rows");
  render_sessions(home.layout);
  home.write_sample_sessions();
  home.backfill();
  oko::rebuild_files(get_unsynced_disk(), home.layout);
}

Inputs make_partition_seeds() {
  Inputs seeds;
  for (const std::string_view recording : {"", "codex/fork-0.130.0", "claude/subagent-2.1.358", "pi/tools"}) {
    TestHome home;
    recording.empty() ? home.write_sample_sessions()
                      : home.copy_fixture(concat({"recordings/", recording, "/home"}));
    home.backfill();
    seeds.push_back(join(home.read_rows(), "\n") + '\n');
  }
  for (const std::string& legacy_path :
       list_files(test::get_test_data_path("samples/original-lake"), ".ndjson"))
    seeds.push_back(read_file(legacy_path));
  return seeds;
}

void fuzz_cursors(std::string_view input) {
  TestHome home;
  home.write_sample_sessions();
  home.write_file(".transcript-lake/cursors.json", replace_all(input, kHomePlaceholder, home.get_root()));
  try {
    const storage::CursorStore parsed_cursors(home.layout);
  } catch (const Error&) {
    return;
  }
  home.backfill();
  home.backfill();  // Cursors that were accepted must load again after they are saved.
  check_rows_valid(home.read_rows());
}

Inputs make_cursor_seeds() {
  TestHome home;
  home.write_sample_sessions();
  home.append_to_file(".claude/projects/-shop/first.jsonl", "torn\n{\"type\":\"new\"}\n");
  home.backfill();
  const std::string cursors_json =
      replace_all(read_file(home.layout.get_cursors_path()), home.get_root(), kHomePlaceholder);
  return {cursors_json, replace_all(cursors_json, "inode", "other"),
          read_file(test::get_test_data_path("samples/original-lake/.transcript-lake/cursors.json"))};
}

void fuzz_ledger(std::string_view input) {
  TestHome home;
  home.write_sample_sessions();
  home.reset_cursors();
  home.write_file(".transcript-lake/ledger.ndjson", input);
  home.backfill();
  check_rows_valid(home.read_rows());
}

Inputs make_ledger_seeds() {
  storage::LedgerLines lines;
  const Key id = Key::from_parts({"event"});
  lines.add(storage::SessionTombstone{storage::compute_session_hash("claude", "first"), {id}});
  lines.add_forgotten_project(
      std::array{storage::compute_project_hash("/shop"), storage::compute_project_hash("/link")});
  lines.add(storage::RewriteRecord{
      "remask", 1, {"events/runtime=claude/date=2026-03-02/part-000000000000.ndjson"}});
  return {
      concat({lines.get_text(), R"({"adopted":")", id.derive(1).to_hex(),
              R"(","runtime":"claude","session_id":"second","usage_key":"request","tokens_out":5})", "\n"})};
}

void fuzz_labels(std::string_view input) {
  TestHome home;
  home.write_file(".transcript-lake/labels/labels.ndjson", input);
  storage::Label label = storage::Label::create("the last aspect", "good", "", "manual");
  label.session = "the last session";
  label.runtime = "claude";
  storage::append_label(get_unsynced_disk(), home.layout, label);
  check_invariant(query::query_labels(home.layout, {.limit = 500}).get_json().contains(label.session),
                  "an appended label is readable regardless of the preceding content");
}

Inputs make_label_seeds() {
  const std::string legacy_labels =
      read_file(test::get_test_data_path("samples/original-lake/.transcript-lake/labels/labels.ndjson"));
  return {legacy_labels, legacy_labels + legacy_labels + legacy_labels};
}

}  // namespace

std::vector<FuzzTarget> make_lake_targets() {
  return {{"partition", fuzz_partition, make_partition_seeds},
          {"cursors", fuzz_cursors, make_cursor_seeds},
          {"ledger", fuzz_ledger, make_ledger_seeds},
          {"labels", fuzz_labels, make_label_seeds}};
}

}  // namespace tl::fuzz
