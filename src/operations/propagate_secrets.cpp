#include "operations/propagate_secrets.hpp"

#include <deque>
#include <mutex>

#include "base/parallel.hpp"
#include "base/unicode.hpp"
#include "ingest/secrets/prefilter.hpp"
#include "operations/lake_editor.hpp"
#include "operations/row_masker.hpp"
#include "query/index/index.hpp"
#include "query/index/line_reader.hpp"
#include "query/index/snapshot.hpp"
#include "query/sql/parquet_cache_writer.hpp"
#include "storage/conflict_copies.hpp"

namespace tl::operations {
namespace {

using ingest::SecretPrefilter;
using storage::Catalog;

// With more secrets, probing the search index is slower than a scan.
constexpr std::size_t kMaxProbedSecrets = 200;
constexpr std::uint64_t kSpanBytes = 256 << 10;

class Propagation {
 public:
  Propagation(storage::Writer& writer, ingest::SecretRegistry& registry, const Settings& settings)
      : writer_(writer),
        layout_(writer.get_layout()),
        registry_(registry),
        snapshot_(layout_),
        partitions_(snapshot_.get_partitions()) {
    partitions_.append_range(storage::list_partition_copies(layout_));
    while (workers_.size() < get_worker_count()) workers_.emplace_back(settings, registry);
  }

  // Returns whether any row changed.
  bool run() {
    load_pending_work();
    plan_lake_secrets();
    plan_unchecked_partitions();
    plan_session_secrets();
    parallel_for(scans_.size(),
                 [&](std::size_t index, unsigned worker) { scan_span(scans_[index], workers_[worker]); });
    if (!changed_offsets_.empty()) rewrite_partitions();
    record_completion();
    return !changed_offsets_.empty();
  }

 private:
  struct Worker {
    Worker(const Settings& settings, ingest::SecretRegistry& registry)
        : masker(settings.masking, &registry) {}
    RowMasker masker;
    json::Parser parser;
    index::LineReader reader;
  };

  struct Scan {
    index::PartitionSpan span;
    const SecretPrefilter* prefilter = nullptr;  ///< Null to parse every row.
  };

  void load_pending_work() {
    Catalog& catalog = writer_.get_catalog();
    catalog.lake_secrets.for_each([&](Key key, const storage::LakeSecretRecord& record) {
      has_secrets_ = true;
      if (record.is_propagated == 0) pending_secrets_.emplace(key.high, record);
    });
    catalog.secret_sources.for_each([&](Key key, const storage::SecretSourceRecord& record) {
      has_secrets_ = true;
      secret_sessions_.insert(key.high);
      if (record.is_propagated == 0) pending_sources_.emplace(key, record);
    });
    catalog.unchecked_partitions.for_each([&](Key key, std::uint64_t is_unchecked) {
      if (is_unchecked != 0) unchecked_files_.insert(key.high);
    });
  }

  void add_partition_scans(std::size_t partition_index, const SecretPrefilter* prefilter) {
    if (parsed_indexes_.contains(partition_index)) return;
    if (prefilter == nullptr) parsed_indexes_.insert(partition_index);
    const std::uint64_t size = partitions_[partition_index].version.size;
    for (std::uint64_t begin = 0; begin < size; begin += kSpanBytes)
      scans_.push_back({{partition_index, begin, std::min(size, begin + kSpanBytes)}, prefilter});
  }

  void plan_lake_secrets() {
    if (pending_secrets_.empty()) return;
    std::vector<std::string_view> values;
    for (const auto& [id, value] : registry_.get_new_lake_secrets()) {
      if (pending_secrets_.contains(id)) values.emplace_back(value);
    }
    // Without the plaintext, as after a crash, only the fingerprint can find a secret.
    const SecretPrefilter* const prefilter =
        values.size() == pending_secrets_.size()
            ? &prefilters_.emplace_back(values, SecretPrefilter::TruncatedRows::ignore)
            : nullptr;
    std::size_t partition_index = 0;
    if (prefilter != nullptr && values.size() <= kMaxProbedSecrets) {
      index::Alternatives alternatives;
      for (const std::string_view value : values)
        alternatives.push_back(index::make_text_features(to_lowercase(ingest::get_invariant_part(value))));
      index::CandidateSpanQueue spans(snapshot_, {std::move(alternatives)}, INT64_MAX);
      while (const auto span = spans.pop_next(INT64_MIN)) scans_.push_back({*span, prefilter});
      partition_index = snapshot_.get_partitions().size();  // The index does not cover conflict copies.
    }
    for (; partition_index < partitions_.size(); ++partition_index)
      add_partition_scans(partition_index, prefilter);
  }

  [[nodiscard]] bool is_unchecked(const std::string& path) const {
    const std::string original_path = storage::find_original_partition(layout_, path).value_or(path);
    return unchecked_files_.contains(storage::compute_file_key(layout_.get_relative_path(original_path)));
  }

  void plan_unchecked_partitions() {
    if (!has_secrets_ || unchecked_files_.empty()) return;
    for (std::size_t index = 0; index < partitions_.size(); ++index) {
      if (is_unchecked(partitions_[index].path)) add_partition_scans(index, nullptr);
    }
  }

  // Returns the partitions of the groups of `sessions`, by representative.
  std::map<storage::SessionKey, std::set<std::string>> find_group_partitions(
      const std::set<storage::SessionKey>& sessions) {
    const ingest::SessionGroups& groups = registry_.get_groups();
    std::set<storage::SessionKey> members;
    for (const storage::SessionKey session : sessions) {
      if (!members.contains(session)) members.insert_range(groups.list_members(session));
    }
    std::map<storage::SessionKey, std::set<std::string>> paths_by_group;
    for (const auto& [member, paths] : writer_.find_partitions(members))
      paths_by_group[groups.get_representative(member)].insert_range(paths);
    return paths_by_group;
  }

  void plan_session_secrets() {
    std::set<storage::SessionKey> pending_groups;
    for (const auto& [key, record] : pending_sources_)
      pending_groups.insert(registry_.get_groups().get_representative(key.high));
    const std::set<storage::SessionKey>& sessions =
        unchecked_files_.empty() ? pending_groups : secret_sessions_;
    if (sessions.empty()) return;
    std::multimap<std::string, std::size_t> indexes_by_path;
    for (std::size_t index = 0; index < partitions_.size(); ++index) {
      const std::string& path = partitions_[index].path;
      indexes_by_path.emplace(storage::find_original_partition(layout_, path).value_or(path), index);
    }
    for (const auto& [group, paths] : find_group_partitions(sessions)) {
      if (!pending_groups.contains(group) &&
          std::ranges::none_of(paths, [&](const std::string& path) { return is_unchecked(path); }))
        continue;
      if (!registry_.load_session(group, nullptr)) {
        // Leave the work pending for the next writer.
        std::erase_if(pending_sources_, [&](const auto& entry) {
          return registry_.get_groups().get_representative(entry.first.high) == group;
        });
      }
      const ingest::SecretRegistry::View view(registry_, group);
      if (view.known_secrets.session == nullptr) continue;
      const std::vector<std::string_view> values(std::from_range, view.known_secrets.session->get_values());
      const SecretPrefilter& prefilter =
          prefilters_.emplace_back(values, SecretPrefilter::TruncatedRows::select);
      for (const std::string& path : paths) {
        for (auto [entry, end] = indexes_by_path.equal_range(path); entry != end; ++entry)
          add_partition_scans(entry->second, &prefilter);
      }
    }
  }

  void scan_span(const Scan& scan, Worker& worker) {
    const storage::Partition& partition = partitions_[scan.span.file_index];
    const auto file = storage::PartitionFile::open_if_present(partition.path);
    if (!file) return;
    const auto lines = worker.reader.read(*file, scan.span.begin, scan.span.end, partition.version.size);
    if (scan.prefilter != nullptr && !scan.prefilter->may_change(lines.text)) return;
    for (std::size_t begin = 0, end = 0; begin < lines.text.size(); begin = end + 1) {
      end = std::min(lines.text.find('\n', begin), lines.text.size());
      const std::string_view line = lines.text.substr(begin, end - begin);
      if (scan.prefilter != nullptr && !scan.prefilter->may_change(line)) continue;
      const json::Value row = worker.parser.parse_padded(line);
      if (!model::is_row(row) || !worker.masker.has_known_secret(row)) continue;
      const std::scoped_lock lock(mutex_);
      changed_offsets_[scan.span.file_index].insert(lines.offset + begin);
      if (model::is_renamable_title(row["extra"]["kind"].get_text())) {
        retitled_threads_.insert(storage::compute_thread_key(
            row["runtime"].get_text(), row["session_id"].get_text(), row["extra"]["agent_id"].get_text()));
      }
    }
  }

  void rewrite_partitions() {
    std::vector<storage::Partition> partitions;
    std::vector<const std::set<std::uint64_t>*> offsets;
    for (const auto& [partition_index, partition_offsets] : changed_offsets_) {
      partitions.push_back(partitions_[partition_index]);
      offsets.push_back(&partition_offsets);
    }
    LakeEditor editor(writer_);
    editor.edit_partitions(partitions, [&](const PartitionLine& line) {
      return line.row && offsets[line.partition_index]->contains(line.offset)
                 ? workers_[line.worker_index].masker.mask_row(line.row->fields)
                 : std::nullopt;
    });
    editor.commit_incrementally([&] {
      remove_title_hashes();
      remove_stale_cache_segments();
    });
  }

  // The catalog's hash of an old title could confirm a guess of the secret in it.
  void remove_title_hashes() {
    Catalog& catalog = writer_.get_catalog();
    for (const storage::ThreadKey key : retitled_threads_) {
      storage::ThreadRecord thread = catalog.find_thread(key).value_or(storage::ThreadRecord{});
      thread.title_hash = storage::ThreadRecord::kUnknownTitle;
      catalog.set_thread(key, thread);
      catalog.store.request_full_merge();
    }
  }

  // A cache that is being updated is left to the caller's compaction, since that update can take minutes.
  void remove_stale_cache_segments() {
    if (!storage::FileLock::is_held(layout_, "index"))
      index::remove_stale_segments(layout_, writer_.get_disk());
    if (!storage::FileLock::is_held(layout_, "mirror"))
      sql::ParquetCacheWriter(layout_).remove_stale_segments();
  }

  void record_completion() {
    Catalog& catalog = writer_.get_catalog();
    for (auto& [id, record] : pending_secrets_) {
      record.is_propagated = 1;
      catalog.lake_secrets.put(Catalog::expand_to_key(id), record);
    }
    for (auto& [key, record] : pending_sources_) {
      record.is_propagated = 1;
      catalog.secret_sources.put(key, record);
    }
    for (const storage::FileKey file : unchecked_files_)
      catalog.unchecked_partitions.put(Catalog::expand_to_key(file), 0);
    registry_.finish_propagation();
  }

  storage::Writer& writer_;
  const storage::Layout& layout_;
  ingest::SecretRegistry& registry_;
  const index::IndexSnapshot snapshot_;
  std::vector<storage::Partition> partitions_;  // Those of `snapshot_`, and then the conflict copies.
  std::deque<Worker> workers_;

  bool has_secrets_ = false;  // Without any, unchecked partitions need no scan.
  std::map<std::uint64_t, storage::LakeSecretRecord> pending_secrets_;
  std::map<Key, storage::SecretSourceRecord> pending_sources_;
  std::set<storage::SessionKey> secret_sessions_;
  std::set<storage::FileKey> unchecked_files_;

  std::deque<SecretPrefilter> prefilters_;
  std::vector<Scan> scans_;
  std::set<std::size_t> parsed_indexes_;  // The partitions that are scanned without a prefilter.

  std::mutex mutex_;                                                // Guards the members below.
  std::map<std::size_t, std::set<std::uint64_t>> changed_offsets_;  // By partition index.
  std::set<storage::ThreadKey> retitled_threads_;
};

}  // namespace

bool propagate_secrets(storage::Writer& writer, ingest::SecretRegistry& registry, const Settings& settings) {
  return registry.needs_propagation() && Propagation(writer, registry, settings).run();
}

void SecretPropagator::run(storage::Writer& writer) {
  registry_.load(writer.get_catalog());
  propagate_secrets(writer, registry_, settings_);
  writer.checkpoint();
}

}  // namespace tl::operations
