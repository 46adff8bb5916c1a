#include "integrations/oko/session_file.hpp"

#include <set>

#include "base/parallel.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "integrations/oko/paths.hpp"
#include "integrations/oko/row.hpp"
#include "model/stored_row.hpp"
#include "storage/partition_file.hpp"

namespace tl::oko {
namespace {

constexpr std::size_t kBlockBytes = 256 << 10;

// Compares the output with the existing file, and starts writing a replacement only at the first difference.
class ComparingFileWriter {
 public:
  ComparingFileWriter(Disk& disk, const std::string& path)
      : disk_(disk), path_(path), old_file_(File::open_if_present(path)) {}

  void write(std::string_view bytes) {
    if (!new_file_ && (!old_file_ || old_file_->read_at(size_, bytes.size()) != bytes)) start_new_file();
    if (new_file_) new_file_->write(bytes);
    size_ += bytes.size();
  }

  bool finish() {
    if (!new_file_ && old_file_->get_status().size != size_) start_new_file();
    if (new_file_) new_file_->commit(Durability::lazy);
    return new_file_.has_value();
  }

  [[nodiscard]] std::uint64_t get_size() const { return size_; }

 private:
  void start_new_file() {
    new_file_.emplace(disk_, path_);
    for (std::uint64_t offset = 0; offset < size_; offset += kBlockBytes) {
      new_file_->write(old_file_->read_at(offset, std::min<std::uint64_t>(kBlockBytes, size_ - offset)));
    }
  }

  Disk& disk_;
  const std::string& path_;
  std::optional<File> old_file_;
  std::optional<AtomicFile> new_file_;
  std::uint64_t size_ = 0;
};

class SessionProjection {
 public:
  SessionProjection(storage::SessionKey key, const std::vector<std::string>& partitions, json::Parser& parser)
      : key_(key), partitions_(partitions), parser_(parser) {}

  ProjectionResult run(Disk& disk, const storage::Layout& layout) {
    for (std::uint32_t partition_index = 0; partition_index < partitions_.size(); ++partition_index) {
      storage::PartitionFile(partitions_[partition_index])
          .for_each_line(
              [&](std::string_view line, std::uint64_t offset) { index_row(line, partition_index, offset); });
    }
    if (locations_.empty()) return {.session = key_};
    // Sort the main conversation first, followed by each sub-agent that has its own source, by start time.
    std::ranges::stable_sort(locations_, {}, [&](const RowLocation& location) {
      return std::tuple(groups_[location.group_index], location.has_seq, location.sort_key);
    });

    ProjectionResult result{
        .session = key_, .path = get_file_path(layout, runtime_, session_), .row_count = locations_.size()};
    ComparingFileWriter file(disk, result.path);
    std::string block;
    for (const RowLocation& location : locations_) {
      const std::string_view line = read_line(location);
      append_row(block, location.uuid,
                 location.is_canonical_line ? line : format_canonical_line(parser_.parse(line)));
      if (block.size() < kBlockBytes && &location != &locations_.back()) continue;
      file.write(block);
      block.clear();
    }
    result.was_written = file.finish();
    result.state = {.size = file.get_size(),
                    .last_subagent_start = groups_[locations_.back().group_index].first};
    return result;
  }

 private:
  struct RowLocation {
    Uuid uuid;
    std::uint64_t offset;
    std::uint64_t sort_key;
    std::uint32_t length;
    std::uint32_t partition_index;
    std::uint32_t group_index;
    bool has_seq;
    bool is_canonical_line;
  };

  bool is_session_row(const model::StoredRow& row) {
    if (session_.empty() && storage::compute_session_key(row.runtime, row.session) == key_) {
      runtime_ = row.runtime;
      session_ = row.session;
    }
    return row.session == session_ && row.runtime == runtime_;
  }

  void index_row(std::string_view line, std::uint32_t partition_index, std::uint64_t offset) {
    const auto row = model::StoredRow::parse(parser_, line);
    if (!row || !row->is_conversation() || !is_session_row(*row)) return;
    RowLocation location{.offset = offset,
                         .length = static_cast<std::uint32_t>(line.size()),
                         .partition_index = partition_index,
                         .has_seq = row->seq.has_value(),
                         .is_canonical_line = is_canonical(line)};
    location.uuid = compute_uuid(row->fields, line);
    // Equal rows without an id have the same uuid, which Oko requires to be unique.
    if (!row->id && !uuids_without_id_.insert(location.uuid).second) return;
    assign_sort_key(*row, location);
    locations_.push_back(location);
  }

  void assign_sort_key(const model::StoredRow& row, RowLocation& location) {
    const auto get_time = [&] { return row.fields["ts"].get_time().value_or(0); };
    location.sort_key = row.seq ? *row.seq * 2 : get_time();
    if (!row.seq) return;
    // All partitions of one source have the same file name, regardless of date.
    const std::string_view source = get_file_name(partitions_[location.partition_index]);
    if (row.agent.empty()) {
      last_main_sort_keys_[source] = location.sort_key;
    } else if (const auto main_entry = last_main_sort_keys_.find(source);
               main_entry != last_main_sort_keys_.end()) {
      location.sort_key = main_entry->second + 1;
    } else {
      const auto [group, is_new] =
          group_indexes_by_agent_.try_emplace(std::string(row.agent), groups_.size());
      if (is_new) groups_.emplace_back(get_time(), group->first);
      location.group_index = group->second;
    }
  }

  std::string_view read_line(const RowLocation& location) {
    if (!open_file_ || open_file_->get_path() != partitions_[location.partition_index]) {
      open_file_.emplace(partitions_[location.partition_index]);
      window_.clear();
    }
    if (location.offset < window_start_ ||
        location.offset + location.length > window_start_ + window_.size()) {
      window_start_ = location.offset;
      const std::uint64_t available_bytes =
          std::min<std::uint64_t>(kBlockBytes, open_file_->get_size() - location.offset);
      window_ =
          open_file_->read_at(location.offset, std::max<std::uint64_t>(location.length, available_bytes));
    }
    return std::string_view(window_).substr(location.offset - window_start_, location.length);
  }

  const storage::SessionKey key_;
  const std::vector<std::string>& partitions_;
  json::Parser& parser_;

  std::string runtime_, session_;
  std::vector<RowLocation> locations_;
  std::set<Uuid> uuids_without_id_;
  std::map<std::string_view, std::uint64_t> last_main_sort_keys_;
  std::map<std::string, std::uint32_t> group_indexes_by_agent_;
  std::vector<std::pair<Millis, std::string_view>> groups_{{storage::ProjectionState::kMainConversation, ""}};

  std::optional<storage::PartitionFile> open_file_;
  std::string window_;
  std::uint64_t window_start_ = 0;
};

}  // namespace

std::vector<ProjectionResult> regenerate_files(
    storage::Writer& writer, const std::map<storage::SessionKey, std::vector<std::string>>& partitions) {
  std::vector<ProjectionResult> results;
  results.reserve(partitions.size());
  for (const auto& [session, paths] : partitions) results.push_back({.session = session});
  std::vector<json::Parser> parsers(get_worker_count());
  parallel_for(results.size(), [&](std::size_t index, unsigned worker) {
    const storage::SessionKey session = results[index].session;
    results[index] = SessionProjection(session, partitions.at(session), parsers[worker])
                         .run(writer.get_disk(), writer.get_layout());
  });
  for (const ProjectionResult& result : results) {
    writer.get_catalog().set_projection_state(result.session, result.state);
    if (result.path.empty()) continue;
    // Sync unchanged files too: an earlier writer may have skipped or failed the sync.
    if (!result.was_written && writer.is_after_failed_sync()) writer.get_disk().rewrite_from(result.path, 0);
    writer.schedule_sync(result.path);
  }
  return results;
}

}  // namespace tl::oko
