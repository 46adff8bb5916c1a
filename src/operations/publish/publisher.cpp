#include "operations/publish/publisher.hpp"

#include <algorithm>
#include <cerrno>
#include <deque>

#include "base/format.hpp"
#include "base/term/format_count.hpp"
#include "base/text.hpp"
#include "model/stored_row.hpp"
#include "operations/migrate/legacy_rows.hpp"
#include "operations/publish/destination_layout.hpp"
#include "operations/publish/predecessors.hpp"
#include "operations/publish/state.hpp"
#include "operations/row_masker.hpp"
#include "query/sql/masked_labels.hpp"
#include "query/sql/syntax.hpp"
#include "storage/identity.hpp"
#include "storage/lease.hpp"
#include "storage/ledger_guard.hpp"
#include "storage/partition_file.hpp"
#include "storage/rewrite.hpp"

namespace tl::publishing {
namespace {

constexpr Millis kPublishLockTimeout = 120 * kSecond;
// The maximum input bytes per DuckDB invocation.
constexpr std::uint64_t kMaxPendingBytes = 64 << 20;
constexpr std::size_t kBufferBytes = 256 << 10;

using PartitionsByName = std::map<std::string, storage::Partition>;  // By file name.

bool is_fully_uploaded(const storage::Partition& partition, const UploadedPrefix& uploaded_prefix) {
  return partition.version.get_change_since(uploaded_prefix.version) == storage::PartitionChange::none;
}

// Hashes the complete prefix, unlike `storage::PartitionPrefix`: missing an edit would leave removed text
// published.
bool matches_uploaded_prefix(const storage::Partition& partition, const UploadedPrefix& uploaded_prefix) {
  if (is_fully_uploaded(partition, uploaded_prefix)) return true;
  const auto file = storage::PartitionFile::open_if_present(partition.path);
  std::uint64_t digest = 0;
  const auto hash_line = [&](std::string_view line, std::uint64_t) { digest = hash64(line, digest); };
  return file && file->for_each_row(hash_line, 0, uploaded_prefix.byte_count) == uploaded_prefix.byte_count &&
         digest == uploaded_prefix.digest;
}

class Publisher {
 public:
  Publisher(const storage::Layout& layout, Destination& destination, const Settings& settings,
            const ProgressCallback& progress)
      : layout_(layout), destination_(destination), settings_(settings), progress_(progress) {}

  PublishReport run() {
    list_published_files();
    destination_.remove_temporary_files(get_lake_directories());
    for (storage::Partition& partition : storage::list_partitions(layout_)) {
      const std::string_view path = partition.path;
      partitions_by_day_[std::string(get_parent_path(path).substr(layout_.get_events_directory().size() + 1))]
                        [std::string(get_file_name(path))] = partition;
    }
    std::erase_if(get_destination_state().days,
                  [&](const auto& day) { return !is_day_valid(day.first, day.second); });
    const bool has_new_rules =
        std::exchange(get_destination_state().masking_version, masking_version_) != masking_version_;
    upload_labels();
    upload_events();
    erase_unreferenced_batches();
    if (is_run_registered_ || has_new_rules) state_.save(layout_);
    purge_predecessors();
    if (remasked_event_count_ > 0) {
      report_.notes.push_back(
          tl::format("applied additional masking to {} before upload; 'transcript-lake remask --apply' also "
                     "applies it to the lake",
                     term::format_count(remasked_event_count_, "event")));
    }
    const ParquetUploader::UploadTotals& totals = uploader_.get_totals();
    report_.lake_id = state_.lake_id;
    report_.file_count = totals.file_count;
    report_.byte_count = totals.byte_count;
    report_.erased_file_count = totals.erased_file_count;
    return report_;
  }

 private:
  struct PendingBatch {
    std::string day_directory;
    sql::AnonymousTempFile lines;
  };

  DestinationState& get_destination_state() { return state_.destinations[destination_key_]; }

  [[nodiscard]] std::vector<std::string> get_lake_directories() const {
    return {get_events_directory(state_.lake_id), get_labels_directory(state_.lake_id)};
  }

  LakeInventory& get_inventory() { return inventory_ ? *inventory_ : inventory_.emplace(layout_); }

  void list_published_files() {
    published_files_ = destination_.list_parquet_files(get_lake_directories());
    if (const std::string& id = state_.host_name_id;
        published_files_.empty() && !is_one_of(id, {"", state_.lake_id})) {
      published_files_ =
          destination_.list_parquet_files({get_events_directory(id), get_labels_directory(id)});
      if (!published_files_.empty()) state_.lake_id = id;
    }
    if (!has_clone()) return;
    report_.notes.push_back(
        tl::format("another copy of lake {} has published events that this lake did not record; publishing "
                   "under a new id",
                   state_.lake_id));
    state_.switch_lake_id(generate_random_hex(8));
    published_files_.clear();
  }

  // A disk clone of this lake has the same id. Detect it by an unrecorded run that started after
  // `state_.tracking_start_ms`. For older unrecorded runs, compare the batch contents with the lake.
  bool has_clone() {
    PublishedFileSizes unrecorded_files;
    for (const auto& [name, size] : published_files_) {
      const auto run = PublishRun::from_batch_path(name);
      if (!run || state_.run_names.contains(run->name) || get_destination_state().erased_names.contains(name))
        continue;
      if (run->start_time_ms > state_.tracking_start_ms) return true;
      unrecorded_files.emplace(name, size);
    }
    return !unrecorded_files.empty() && has_foreign_events(destination_, unrecorded_files, get_inventory());
  }

  bool is_day_valid(const std::string& day_directory, const PublishedDay& day) {
    const PartitionsByName& partitions = partitions_by_day_[day_directory];
    const auto is_published = [&](const auto& file) {
      const auto entry = published_files_.find(file.first);
      return entry != published_files_.end() && entry->second == file.second;
    };
    const auto is_unchanged = [&](const auto& uploaded_prefix) {
      const auto entry = partitions.find(uploaded_prefix.first);
      return entry != partitions.end() && matches_uploaded_prefix(entry->second, uploaded_prefix.second) &&
             (get_destination_state().masking_version == masking_version_ ||
              is_fully_masked(entry->second, uploaded_prefix.second.byte_count));
    };
    return std::ranges::all_of(day.files, is_published) && std::ranges::all_of(day.partitions, is_unchanged);
  }

  bool is_fully_masked(const storage::Partition& partition, std::uint64_t byte_count) {
    bool is_masked = true;
    const auto check_row = [&](std::string_view line, std::uint64_t) {
      const auto row = is_masked ? model::StoredRow::parse(parser_, line) : std::nullopt;
      if (row && masker_.mask_row(row->fields)) is_masked = false;
    };
    if (const auto file = storage::PartitionFile::open_if_present(partition.path))
      file->for_each_row(check_row, 0, byte_count);
    return is_masked;
  }

  // Saves the run name before the first upload. Otherwise a later run would attribute the files to a clone.
  void register_run() {
    if (std::exchange(is_run_registered_, true)) return;
    state_.run_names.insert(run_.name);
    state_.save(layout_);
  }

  void upload_labels() {
    sql::AnonymousTempFile lines;
    const std::string query = sql::write_masked_labels(layout_, lines);
    const std::string digest = Key::from_parts({read_file(lines.get_path())}).to_hex();
    const std::string name = get_labels_name(state_.lake_id);
    const auto format_fingerprint = [&](std::uint64_t size) { return tl::format("{}-{}", digest, size); };
    if (published_files_.contains(name) &&
        get_destination_state().labels_digest == format_fingerprint(published_files_.at(name)))
      return;
    get_destination_state().labels_digest.clear();
    register_run();
    const std::string labels_query =
        tl::format("SELECT * EXCLUDE (filename), {} AS batch FROM ({})", sql::quote_literal(name), query);
    get_destination_state().labels_digest =
        format_fingerprint(uploader_.upload({&labels_query, 1}, {&name, 1}).front());
  }

  void upload_events() {
    for (const auto& [day_directory, partitions] : partitions_by_day_) {
      for (const auto& [name, partition] : partitions) {
        const UploadedPrefix& uploaded_prefix = get_destination_state().days[day_directory].partitions[name];
        if (!is_fully_uploaded(partition, uploaded_prefix))
          total_bytes_ +=
              partition.version.size - std::min(partition.version.size, uploaded_prefix.byte_count);
      }
    }
    for (const auto& [day_directory, partitions] : partitions_by_day_) {
      for (const auto& [name, partition] : partitions) {
        UploadedPrefix& uploaded_prefix = get_destination_state().days[day_directory].partitions[name];
        if (!is_fully_uploaded(partition, uploaded_prefix))
          upload_partition(day_directory, partition, uploaded_prefix);
      }
    }
    upload_pending_batches();
  }

  // If the partition is replaced concurrently, the recorded digest matches neither version, and the next run
  // uploads it again.
  void upload_partition(const std::string& day_directory, const storage::Partition& partition,
                        UploadedPrefix& uploaded_prefix) {
    const auto file = storage::PartitionFile::open_if_present(partition.path);
    if (!file) return;
    register_run();
    operations::PublishedIdGenerator id_generator(get_file_stem(partition.path));
    const auto process_line = [&](std::string_view line, std::uint64_t offset) {
      const std::string_view object = trim(line);
      const auto row = object.starts_with('{') ? model::StoredRow::parse(parser_, object) : std::nullopt;
      const std::string id = row ? id_generator.generate_id(*row) : "";
      if (offset < uploaded_prefix.byte_count) return;
      const auto masked_line = row ? masker_.mask_row(row->fields) : std::nullopt;
      remasked_event_count_ += masked_line ? 1 : 0;
      if (row) append_row(day_directory, masked_line ? *masked_line : object, id, offset);
      uploaded_prefix = {.byte_count = offset + line.size() + 1,
                         .digest = hash64(line, uploaded_prefix.digest)};
      if (pending_bytes_ >= kMaxPendingBytes || pending_batches_.size() >= ParquetUploader::kMaxBatches)
        upload_pending_batches();
    };
    file->for_each_row(process_line, 0, partition.version.size);
    uploaded_prefix.version = partition.version;
  }

  void append_row(const std::string& day_directory, std::string_view line, std::string_view id,
                  std::uint64_t offset) {
    if (pending_batches_.empty() || pending_batches_.back().day_directory != day_directory) {
      flush_buffer();
      pending_batches_.push_back({day_directory, sql::AnonymousTempFile()});
    }
    append_batch_line(buffer_, line, id, offset);
    if (buffer_.size() >= kBufferBytes) flush_buffer();
    pending_bytes_ += line.size();
    ++report_.event_count;
  }

  void flush_buffer() {
    if (!buffer_.empty()) pending_batches_.back().lines.write(buffer_);
    buffer_.clear();
  }

  // `state_` matches the destination only when no batches are pending, so it is saved here, after the upload.
  void upload_pending_batches() {
    if (pending_batches_.empty()) return;
    flush_buffer();
    std::vector<std::string> queries;
    std::vector<std::string> names;
    for (const PendingBatch& batch : pending_batches_) {
      names.push_back(concat({get_events_directory(state_.lake_id), "/", batch.day_directory, "/",
                              run_.format_batch_name(batch_count_++)}));
      queries.push_back(build_batch_query(state_.lake_id, names.back(), batch.lines));
    }
    const std::vector<std::uint64_t> sizes = uploader_.upload(queries, names);
    for (std::size_t index = 0; index < pending_batches_.size(); ++index)
      get_destination_state().days[pending_batches_[index].day_directory].files[names[index]] = sizes[index];
    pending_batches_.clear();
    progress_(uploaded_bytes_ += std::exchange(pending_bytes_, 0), total_bytes_);
    if (monotonic_now() - last_save_time_ms_ < 2 * kSecond) return;
    state_.save(layout_);
    last_save_time_ms_ = monotonic_now();
  }

  // Erases the batches that `state_` does not reference: superseded ones, and those of a run that crashed
  // before saving.
  void erase_unreferenced_batches() {
    std::erase_if(get_destination_state().erased_names,
                  [&](const std::string& name) { return !published_files_.contains(name); });
    PublishedFileSizes unreferenced_files = published_files_;
    for (const auto& [day_directory, day] : get_destination_state().days) {
      for (const auto& [name, size] : day.files) unreferenced_files.erase(name);
    }
    std::vector<std::string> names;
    for (const auto& [name, size] : unreferenced_files) {
      if (PublishRun::from_batch_path(name) && !get_destination_state().erased_names.contains(name))
        names.push_back(name);
    }
    if (names.empty()) return;
    register_run();
    // A lake that was unmounted or deleted during the listing appears empty, which would erase every batch.
    storage::require_lake_exists(layout_);
    uploader_.erase_batches(names);
    get_destination_state().erased_names.insert_range(names);
  }

  void purge_predecessors() {
    const std::string removals_digest = compute_removals_digest(layout_);
    if (removals_digest.empty() && state_.predecessor_ids.empty() && !settings_.masking.has_user_rules())
      return;
    const auto compute_digest = [&] {
      return Key::from_parts({removals_digest, masking_version_, join(state_.predecessor_ids, " ")}).to_hex();
    };
    if (get_destination_state().purge_digest == compute_digest()) return;
    const bool is_search_complete = add_predecessors();
    for (const std::string& id : state_.predecessor_ids) {
      const std::uint64_t row_count =
          purge_predecessor(id, destination_, uploader_, get_inventory(), masker_);
      if (row_count == 0) continue;
      report_.notes.push_back(
          tl::format("removed or masked {} that this lake published earlier as lake {}; if that copy is "
                     "still in use, run "
                     "'forget' or 'remask' there too, or it will publish them again",
                     term::format_count(row_count, "row"), id));
    }
    if (is_search_complete) get_destination_state().purge_digest = compute_digest();
    state_.save(layout_);
  }

  // Returns false instead of failing if the search is denied, because a bucket policy may restrict a
  // publisher to its own prefixes.
  bool add_predecessors() {
    const storage::LakeIdentity identity = storage::LakeIdentity::load(layout_);
    std::set<std::string> known_ids(state_.predecessor_ids.begin(), state_.predecessor_ids.end());
    known_ids.insert(state_.lake_id);
    const std::set<std::string> machines{identity.get_machine_name(settings_.machine_name),
                                         identity.get_machine_name(), get_host_name()};
    LakeInventory& inventory = get_inventory();
    try {
      state_.predecessor_ids.append_range(find_predecessors(destination_, known_ids, machines, inventory));
      return true;
    } catch (const Error& error) {
      if (const auto* failure = dynamic_cast<const IoError*>(&error);
          failure != nullptr && failure->get_errno() != EACCES)
        throw;
      report_.notes.push_back(
          tl::format("cannot search for earlier ids of this lake, whose files may contain removed text: {}",
                     error.what()));
      return false;
    }
  }

  const storage::Layout& layout_;
  Destination& destination_;
  const Settings& settings_;
  const ProgressCallback& progress_;
  const std::string destination_key_ = destination_.compute_key();
  // Identify the user-defined rules by the settings file's metadata, because a hash of the rules could
  // confirm a guessed secret.
  const std::string masking_version_ =
      tl::format("{} {} {}", TL_VERSION, storage::kFormatVersion,
                 settings_.masking.has_user_rules() ? get_settings_fingerprint() : "");
  ParquetUploader uploader_{layout_, destination_};
  PublishState state_ = PublishState::load(layout_);
  const PublishRun run_ = PublishRun::create();

  PublishedFileSizes published_files_;
  std::map<std::string, PartitionsByName> partitions_by_day_;
  bool is_run_registered_ = false;
  Millis last_save_time_ms_ = monotonic_now();

  json::Parser parser_;
  operations::RowMasker masker_{settings_.masking};
  std::optional<LakeInventory> inventory_;
  std::uint64_t remasked_event_count_ = 0;
  std::deque<PendingBatch> pending_batches_;
  std::string buffer_;  // Unwritten lines of `pending_batches_.back()`.
  std::uint64_t pending_bytes_ = 0;
  std::size_t batch_count_ = 0;
  std::uint64_t uploaded_bytes_ = 0;
  std::uint64_t total_bytes_ = 0;
  PublishReport report_;
};

}  // namespace

PublishReport publish_lake(const storage::Layout& layout, Destination& destination, const Settings& settings,
                           const ProgressCallback& progress) {
  sql::require_utf8_path(layout.get_root());
  sql::require_utf8_path(destination.get_address());
  storage::require_supported_format(layout);
  if (!is_directory(layout.get_events_directory()))
    throw Error(tl::format("there are no events to publish in {}", layout.get_root()));
  if (destination.get_address().starts_with('/') &&
      is_within_resolved(destination.get_address(), layout.get_root()))
    throw Error(tl::format("the destination {} must be outside the lake {}", destination.get_address(),
                           layout.get_root()));
  storage::FileLock lock(layout, "publish");
  if (!lock.acquire(kPublishLockTimeout)) {
    throw storage::BusyError(tl::format(
        "timed out after {} s waiting for lock {}/locks/publish; another 'publish' is still running",
        kPublishLockTimeout / kSecond, layout.get_root()));
  }
  if (storage::RewriteTransaction::is_pending(layout)) {
    throw Error(
        tl::format("a 'forget', 'remask' or 'merge' in {} has not finished; wait for it, or run it again, "
                   "and then publish",
                   layout.get_root()));
  }
  storage::require_ledger(layout);
  // Child processes inherit the lock: DuckDB can outlive a killed run, and the next run must wait for its
  // upload.
  const Fd inherited_lock_fd = lock.duplicate_inheritable_fd();
  return Publisher(layout, destination, settings, progress).run();
}

}  // namespace tl::publishing
