#include "test_home.hpp"

#include <set>

#include "ingest/ingestor.hpp"
#include "query/events.hpp"
#include "storage/partition.hpp"
#include "target.hpp"

namespace tl::fuzz {

Disk& get_unsynced_disk() {
  static class : public Disk {
    void sync(std::span<const std::string> /*paths*/) override {}
  } disk;
  return disk;
}

void TestHome::copy_fixture(std::string_view fixture_directory) {
  const std::string fixture_path = test::get_test_data_path(fixture_directory);
  for (const std::string& file : list_files(fixture_path))
    write_file(file.substr(fixture_path.size() + 1), read_file(file));
}

void TestHome::write_sample_sessions() {
  const std::string history =
      R"({"type":"user","uuid":"u1","timestamp":"2026-03-01T10:00:00Z","message":{"content":"fix the cart"}})"
      "\n"
      R"({"type":"assistant","uuid":"a1","message":{"id":"m1","usage":{"input_tokens":9,"output_tokens":2},)"
      R"("content":[{"type":"tool_use","id":"c1","name":"Task","input":{"prompt":"look"}}]}})"
      "\n";
  const std::string result = R"({"type":"user","uuid":"u2","timestamp":"2026-03-02T10:00:00Z","message":)"
                             R"({"content":[{"type":"tool_result","tool_use_id":"c1","content":"done"}]}})"
                             "\n";
  write_file(".claude/projects/-shop/first.jsonl", history + result);
  write_file(".claude/projects/-shop/second.jsonl", history + replace_all(result, "u2", "u3"));
  write_file(".claude/projects/-shop/first/subagents/agent-1.jsonl", replace_all(result, "u2", "u4"));
}

void TestHome::backfill() const {
  const Settings settings;
  const adapters::SourceLocator sources({get_root(), [](const char*) { return std::string(); }}, settings);
  // The input includes client settings, which can name any directory. Never ingest from outside this home
  // directory.
  for (const adapters::SourceLocator::Root& source_root : sources.get_roots()) {
    if (!source_root.path.starts_with(get_root()) || source_root.path.contains("..")) return;
  }
  ingest::Ingestor ingestor(get_unsynced_disk(), layout, settings, sources, {});
  ingestor.ingest_all();
  ingestor.checkpoint();
}

void TestHome::reset_cursors() { write_file(".transcript-lake/cursors.json", "{}"); }

std::vector<std::string> TestHome::read_rows() const {
  std::vector<std::string> lines;
  for (const storage::Partition& partition : storage::list_partitions(layout)) {
    const std::string content = read_file(partition.path);
    for (std::string_view remaining = content; !remaining.empty();) lines.emplace_back(take_line(remaining));
  }
  return lines;
}

void check_rows_valid(const std::vector<std::string>& rows) {
  json::Parser parser;
  std::set<Key> ids;
  for (const std::string& row : rows) {
    check_invariant(to_valid_utf8(row) == row, "a row is UTF-8", row);
    const auto id = Key::from_hex(parser.parse(row)["extra"]["event_id"].get_text());
    check_invariant(id && ids.insert(*id).second, "a row is JSON with a unique event_id", row);
  }
}

std::vector<std::string> run_sample_queries(const storage::Layout& layout) {
  const query::IndexSnapshot snapshot(layout);
  std::vector<std::string> results;
  for (const query::EventQuery& query :
       {query::EventQuery{},
        query::EventQuery{.text_pattern = query::SearchPattern::from_literal("the cart")},
        query::EventQuery{.event_type = "tool_call"}}) {
    for (const model::EventRow& row : query::find_newest_events(snapshot, query))
      results.push_back(concat({std::to_string(row.partition_index), ":", std::to_string(row.offset)}));
  }
  return results;
}

}  // namespace tl::fuzz
