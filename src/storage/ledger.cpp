#include "storage/ledger.hpp"

#include "model/stored_row.hpp"
#include "storage/partition_file.hpp"
#include "storage/rewrite.hpp"

namespace tl::storage {
namespace {

std::vector<Key> read_project_hashes(json::Value line) {
  const auto project = Key::from_hex(line["forgotten_project"].get_text());
  if (!project) return {};
  std::vector<Key> hashes{*project};
  for (const json::Value item : line["aliases"].get_items()) {
    if (const auto alias = Key::from_hex(item.get_text())) hashes.push_back(*alias);
  }
  return hashes;
}

}  // namespace

std::optional<SessionTombstone> SessionTombstone::parse(json::Value line) {
  const auto session = Key::from_hex(line["forgotten_session"].get_text());
  if (!session) return std::nullopt;
  SessionTombstone tombstone{*session};
  for (const json::Value item : line["ids"].get_items()) {
    if (const auto id = Key::from_hex(item.get_text())) tombstone.ids.push_back(*id);
  }
  return tombstone;
}

void SessionTombstone::apply_to_catalog(Catalog& catalog) const {
  catalog.add_tombstone(session);
  for (const Key id : ids) catalog.events.put(id, EventLocation::make_tombstone(session));
}

void LedgerLines::end_line() {
  text_.append(line_.close_container('}').get_text()) += '\n';
  line_.clear();
}

void LedgerLines::add(const SessionTombstone& tombstone) {
  constexpr std::size_t kMaxIdsPerLine = 1024;
  std::span<const Key> remaining_ids = tombstone.ids;
  do {
    const auto line_ids = remaining_ids.first(std::min(remaining_ids.size(), kMaxIdsPerLine));
    remaining_ids = remaining_ids.subspan(line_ids.size());
    line_.open_container('{')
        .add_key("forgotten_session")
        .add_digest(tombstone.session)
        .add_key("ids")
        .open_container('[');
    for (const Key id : line_ids) line_.add_digest(id);
    line_.close_container(']');
    end_line();
  } while (!remaining_ids.empty());
}

void LedgerLines::add(const RewriteRecord& change) {
  json::Writer out;
  out.begin_object()
      .add_field("change", change.command)
      .add_field("id", generate_random_hex(16))
      .add_field("ts", format_iso_time(now()));
  out.add_field("events", change.event_count).add_key("partitions").begin_array();
  for (const std::string& partition : change.partitions) out.add_value(partition);
  text_.append(out.end().end().get_text()) += '\n';
}

void LedgerLines::add_forgotten_project(std::span<const Key> hashes) {
  line_.open_container('{')
      .add_key("forgotten_project")
      .add_digest(hashes.front())
      .add_key("aliases")
      .open_container('[');
  for (const Key alias : hashes.subspan(1)) line_.add_digest(alias);
  line_.close_container(']');
  end_line();
}

void apply_ledger_line(json::Value line, Catalog& catalog) {
  if (const auto tombstone = SessionTombstone::parse(line)) tombstone->apply_to_catalog(catalog);
  for (const Key hash : read_project_hashes(line)) catalog.add_tombstone(hash);
  if (line["forgotten_project"]) catalog.add_tombstone(get_any_project_hash());
  const auto id = Key::from_hex(line["adopted"].get_text());
  if (!id) return;
  const std::string_view runtime = line["runtime"].get_text();
  const std::string_view session = line["session_id"].get_text();
  const std::string_view agent = line["agent_id"].get_text();
  const ThreadKey thread = compute_thread_key(runtime, session, agent);
  catalog.events.put(*id, {.thread = thread});
  if (!catalog.find_thread(thread)) catalog.set_thread(thread, ThreadRecord::create(runtime, session, agent));
  if (const std::string_view key = line["usage_key"].get_text(); !key.empty()) {
    catalog.add_usage(compute_usage_key(runtime, key),
                      model::read_usage(line, line["tokens_out"].get_integer()));
  }
}

void read_ledger(const Layout& layout, const std::function<void(json::Value, std::string_view)>& visit) {
  auto file = RewriteTransaction::is_pending(layout)
                  ? PartitionFile::open_if_present(
                        RewriteTransaction::get_staging_path(layout, layout.get_ledger_path()))
                  : std::nullopt;
  if (!file) file = PartitionFile::open_if_present(layout.get_ledger_path());
  json::Parser parser;
  if (file)
    file->for_each_row([&](std::string_view line, std::uint64_t) { visit(parser.parse(line), line); });
}

LedgerLines read_tombstones(const Layout& layout) {
  LedgerLines lines;
  read_ledger(layout, [&](json::Value line, std::string_view) {
    if (const auto tombstone = SessionTombstone::parse(line)) lines.add(*tombstone);
    if (const std::vector<Key> hashes = read_project_hashes(line); !hashes.empty())
      lines.add_forgotten_project(hashes);
  });
  return lines;
}

}  // namespace tl::storage
