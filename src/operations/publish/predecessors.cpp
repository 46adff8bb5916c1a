#include "operations/publish/predecessors.hpp"

#include <deque>
#include <ranges>

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "operations/publish/destination_layout.hpp"
#include "query/sql/syntax.hpp"

namespace tl::publishing {
namespace {

// The maximum Parquet bytes per DuckDB invocation. Its output is buffered in memory and is about ten times as
// large.
constexpr std::uint64_t kMaxReadBytes = 8 << 20;

using RecordVisitor = std::function<void(json::Value)>;

// `query` must select one JSON object per row from the table `files`, whose `name` column is the path
// relative to the destination.
void query_files(const Destination& destination, std::span<const std::string> names, std::string_view query,
                 const RecordVisitor& visit) {
  if (names.empty()) return;
  std::vector<std::string> paths;
  for (const std::string& name : names) paths.push_back(sql::escape_glob(destination.get_path(name)));
  const ProcessResult result = destination.run_duckdb(
      tl::format(R"(.mode list
.headers off
WITH files AS (
  SELECT *, filename[length({}) + 1:] AS name
  FROM read_parquet({}, hive_partitioning = false, filename = true))
{};
)",
                 sql::quote_literal(destination.get_path("")), sql::make_list_literal(paths), query),
      {});
  if (result.exit_status != 0) {
    throw Error(tl::format("cannot read the published files in {}: {}; if that file is corrupt, delete it",
                           destination.get_address(), sql::DuckdbError(result).what()));
  }
  json::Parser parser;
  for (std::string_view remaining = result.stdout_text; !remaining.empty();) {
    const json::Value record = parser.parse(take_line(remaining));
    if (!record.is_object())
      throw Error(tl::format("cannot parse a row from DuckDB: {}", parser.get_error()));
    visit(record);
  }
}

std::vector<std::string> list_batch_names(const PublishedFileSizes& files) {
  constexpr std::uint64_t kMinParquetBytes = 12;
  std::vector<std::string> names;
  for (const auto& [name, size] : files) {
    if (PublishRun::from_batch_path(name) && size >= kMinParquetBytes) names.push_back(name);
  }
  return names;
}

struct SessionOverlap {
  bool has_shared_session = false;
  bool has_foreign_events = false;
};

SessionOverlap compare_sessions(const Destination& destination, const PublishedFileSizes& batches,
                                LakeInventory& inventory) {
  SessionOverlap overlap;
  query_files(destination, list_batch_names(batches),
              "SELECT json_object('runtime', runtime, 'session', session_id, 'last_time', epoch_ms(max(ts))) "
              "FROM files GROUP BY runtime, session_id",
              [&](json::Value row) {
                const std::string_view runtime = row["runtime"].get_text();
                const std::string_view session = row["session"].get_text();
                overlap.has_shared_session |=
                    !session.empty() && inventory.has_session_or_tombstone(runtime, session);
                overlap.has_foreign_events |=
                    !inventory.covers_session(runtime, session, row["last_time"].get_integer());
              });
  return overlap;
}

// Samples the largest batch, because an erased batch has no rows, and the newest, because the host name can
// change.
std::set<std::string> select_sample_batches(const PublishedFileSizes& files) {
  const std::vector<std::string> names = list_batch_names(files);
  if (names.empty()) return {};
  return {std::ranges::max(names, {}, [&](const std::string& name) { return files.at(name); }),
          std::ranges::max(names, {}, [](const std::string& name) {
            return PublishRun::from_batch_path(name)->start_time_ms;
          })};
}

PublishedFileSizes select_lake_files(const PublishedFileSizes& files, std::string_view id) {
  const std::string prefix = get_events_directory(id) + '/';
  PublishedFileSizes selected_files;
  for (auto file = files.lower_bound(prefix); file != files.end() && file->first.starts_with(prefix); ++file)
    selected_files.insert(*file);
  return selected_files;
}

class PredecessorPurger {
 public:
  PredecessorPurger(const std::string& id, Destination& destination, ParquetUploader& uploader,
                    LakeInventory& inventory, operations::RowMasker& masker)
      : lake_id_(id),
        destination_(destination),
        uploader_(uploader),
        inventory_(inventory),
        masker_(masker) {}

  std::uint64_t run() {
    const std::vector<std::string> directories{get_events_directory(lake_id_),
                                               get_labels_directory(lake_id_)};
    const PublishedFileSizes files = destination_.list_parquet_files(directories);
    destination_.remove_temporary_files(directories);
    std::vector<std::string> names;
    std::uint64_t byte_count = 0;
    for (std::string& name : list_batch_names(files)) {
      byte_count += files.at(name);
      names.push_back(std::move(name));
      if (byte_count < kMaxReadBytes && names.size() < ParquetUploader::kMaxBatches) continue;
      purge_batches(std::exchange(names, {}));
      byte_count = 0;
    }
    purge_batches(names);
    if (const std::string labels_name = get_labels_name(lake_id_); files.contains(labels_name))
      purge_labels(labels_name);
    return changed_row_count_;
  }

 private:
  void purge_batches(const std::vector<std::string>& names) {
    struct BatchContent {
      std::string lines;
      bool is_changed = false;
    };
    std::map<std::string, BatchContent> contents;
    const auto add_row = [&](json::Value record) {
      BatchContent& content = contents[std::string(record["name"].get_text())];
      const json::Value row = record["row"];
      const bool has_tombstone = inventory_.matches_tombstone(row);
      const auto masked_line = has_tombstone ? std::nullopt : masker_.mask_row(row);
      if (has_tombstone || masked_line) {
        content.is_changed = true;
        ++changed_row_count_;
      }
      if (has_tombstone) return;
      append_batch_line(content.lines, masked_line ? *masked_line : row.serialize(), record["id"].get_text(),
                        record["offset"].get_integer());
    };
    query_files(destination_, names, R"(SELECT json_object(
  'name', name, 'id', regexp_replace(event_id, '[^\w-]', '', 'g'), 'offset', byte_offset, 'row', json_object(
    'ts', strftime(ts, '%Y-%m-%dT%H:%M:%S.%fZ'), 'runtime', runtime, 'machine', machine, 'session_id', session_id,
    'project', project, 'event_type', event_type, 'text', text, 'tool_name', tool_name, 'model', model,
    'tokens_in', tokens_in, 'tokens_out', tokens_out, 'extra', extra::JSON))
FROM files)",
                add_row);

    std::deque<sql::AnonymousTempFile> input_files;
    std::vector<std::string> queries, replaced_names, emptied_names;
    for (const auto& [name, content] : contents) {
      if (!content.is_changed) continue;
      (content.lines.empty() ? emptied_names : replaced_names).push_back(name);
      if (!content.lines.empty())
        queries.push_back(build_batch_query(lake_id_, name, input_files.emplace_back(content.lines)));
    }
    uploader_.upload(queries, replaced_names);
    uploader_.erase_batches(emptied_names);
  }

  void purge_labels(const std::string& name) {
    const std::uint64_t previous_count = changed_row_count_;
    std::string lines;
    const auto add_label = [&](json::Value label) {
      if (inventory_.matches_tombstone(label)) {
        ++changed_row_count_;
        return;
      }
      json::Writer out;
      out.begin_object();
      for (const auto [key, value] : label.get_members()) {
        if (value.is_string() && !is_one_of(key, {"ts", "batch"})) {
          out.add_field(
              key, masker_.mask_text(value.get_text(), key == "value" ? label["aspect"].get_text() : ""));
        } else {
          out.add_field(key, value);
        }
      }
      const std::string line = out.end().take_text();
      changed_row_count_ += line != label.serialize() ? 1 : 0;
      lines.append(line) += '\n';
    };
    query_files(destination_, {&name, 1},
                "SELECT to_json(label) FROM (SELECT * EXCLUDE (filename, name) FROM files) AS label",
                add_label);
    if (changed_row_count_ == previous_count) return;
    const sql::AnonymousTempFile input_file(lines);
    const std::string query = tl::format(R"(FROM read_json({}, format = 'newline_delimited', columns = {{
  ts: 'TIMESTAMP', session_id: 'VARCHAR', runtime: 'VARCHAR', aspect: 'VARCHAR', value: 'VARCHAR',
  note: 'VARCHAR', source: 'VARCHAR', line: 'BIGINT', batch: 'VARCHAR'}}))",
                                         sql::quote_literal(input_file.get_path()));
    uploader_.upload({&query, 1}, {&name, 1});
  }

  const std::string& lake_id_;
  Destination& destination_;
  ParquetUploader& uploader_;
  LakeInventory& inventory_;
  operations::RowMasker& masker_;
  std::uint64_t changed_row_count_ = 0;
};

}  // namespace

bool has_foreign_events(const Destination& destination, const PublishedFileSizes& batches,
                        LakeInventory& inventory) {
  return compare_sessions(destination, batches, inventory).has_foreign_events;
}

std::vector<std::string> find_predecessors(const Destination& destination,
                                           const std::set<std::string>& known_ids,
                                           const std::set<std::string>& local_machines,
                                           LakeInventory& inventory) {
  std::vector<std::string> ids = destination.list_lake_ids();
  std::erase_if(ids, [&](const std::string& id) { return known_ids.contains(id); });
  if (ids.empty()) return {};
  const PublishedFileSizes files = destination.list_parquet_files(
      ids | std::views::transform(get_events_directory) | std::ranges::to<std::vector>());
  std::vector<std::string> samples;
  for (const std::string& id : ids) samples.append_range(select_sample_batches(select_lake_files(files, id)));

  std::set<std::string> local_machine_lake_ids, known_machine_lake_ids;
  query_files(destination, samples,
              "SELECT json_object('id', lake, 'machine', machine) FROM files GROUP BY lake, machine",
              [&](json::Value row) {
                const std::string machine(row["machine"].get_text());
                if (local_machines.contains(machine)) local_machine_lake_ids.emplace(row["id"].get_text());
                if (inventory.get_machines().contains(machine))
                  known_machine_lake_ids.emplace(row["id"].get_text());
              });
  std::erase_if(ids, [&](const std::string& id) {
    const bool is_local = local_machine_lake_ids.contains(id);
    if (!is_local && !known_machine_lake_ids.contains(id)) return true;
    const SessionOverlap overlap = compare_sessions(destination, select_lake_files(files, id), inventory);
    return !overlap.has_shared_session || (!is_local && overlap.has_foreign_events);
  });
  return ids;
}

std::uint64_t purge_predecessor(const std::string& id, Destination& destination, ParquetUploader& uploader,
                                LakeInventory& inventory, operations::RowMasker& masker) {
  return PredecessorPurger(id, destination, uploader, inventory, masker).run();
}

}  // namespace tl::publishing
