#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "base/key_map.hpp"
#include "storage/catalog/sorted_run.hpp"

namespace tl::storage {

/// A log-structured store of tables that map `Key` to trivially copyable values. Recent changes are in
/// memory, and older ones in sorted runs on disk. Each save writes all tables to one file, so the state on
/// disk is always a consistent snapshot. Tables are thread-safe, also during a save.
class KeyValueStore {
 public:
  class TableBase;
  template <class Value>
  class Table;

  KeyValueStore(Disk& disk, std::string directory) : disk_(disk), directory_(std::move(directory)) {}

  /// Loads the saved runs. Call after all tables are constructed. Returns false, and loads nothing, if a run
  /// is corrupt or missing.
  bool load();
  /// Deletes all records, in memory and on disk.
  void erase();

  [[nodiscard]] std::size_t get_unsaved_bytes() const;
  /// Snapshots the unsaved changes for `save_frozen`. Calls to the two must alternate.
  void freeze();
  void save_frozen();
  /// Makes the next save merge all runs, which removes overwritten values from the disk.
  void request_full_merge() { needs_full_merge_ = true; }
  void release_memory();

 private:
  /// A run that holds the changes of an inclusive range of saves. The range determines its file name.
  struct SavedRun {
    std::uint64_t first_generation;
    std::uint64_t last_generation;
    std::shared_ptr<SortedRun> run;
  };

  [[nodiscard]] std::string get_run_path(const SavedRun& saved_run) const;
  bool find_saved(std::size_t table, Key key, void* value);

  Disk& disk_;
  const std::string directory_;
  std::vector<TableBase*> tables_;
  std::vector<std::size_t> record_sizes_;

  std::atomic<bool> needs_full_merge_ = false;

  mutable std::mutex mutex_;    // Guards `runs_` and the tables' maps.
  std::vector<SavedRun> runs_;  // Oldest first.
};

class KeyValueStore::TableBase {
 public:
  virtual ~TableBase() = default;

 private:
  friend class KeyValueStore;
  [[nodiscard]] virtual std::size_t get_changed_bytes() const = 0;
  /// Replaces the frozen map with the unsaved changes.
  virtual void freeze() = 0;
  virtual void drop_frozen() = 0;
  [[nodiscard]] virtual std::size_t get_frozen_bytes() const = 0;
  [[nodiscard]] virtual RecordStream stream_frozen() const = 0;
};

template <class Value>
class KeyValueStore::Table final : public TableBase {
 public:
  explicit Table(KeyValueStore& store) : store_(store), table_index_(store.tables_.size()) {
    store.tables_.push_back(this);
    store.record_sizes_.push_back(sizeof(Entry));
  }

  std::optional<Value> get(Key key) {
    const std::scoped_lock lock(store_.mutex_);
    if (const Value* value = changed_.find(key)) return *value;
    if (const Value* value = frozen_.find(key)) return *value;
    Value value{};
    return store_.find_saved(table_index_, key, &value) ? std::optional(value) : std::nullopt;
  }

  /// Prefetches the cache lines for `keys`, so that their cache misses overlap.
  void prefetch(auto&& keys) {
    const std::scoped_lock lock(store_.mutex_);
    for (const Key key : keys) {
      changed_.prefetch(key);
      frozen_.prefetch(key);
      for (const SavedRun& saved_run : store_.runs_) saved_run.run->prefetch(table_index_, key);
    }
  }

  void put(Key key, const Value& value) {
    const std::scoped_lock lock(store_.mutex_);
    changed_[key] = value;
  }

  /// Calls `visit(key, value)` in key order. `visit` must not access the store.
  void for_each(const auto& visit) {
    const std::scoped_lock lock(store_.mutex_);
    std::vector<RecordStream> streams;
    streams.reserve(store_.runs_.size() + 2);
    for (const SavedRun& saved_run : store_.runs_)
      streams.push_back(saved_run.run->stream_records(table_index_));
    streams.push_back(stream_sorted(frozen_));
    streams.push_back(stream_sorted(changed_));
    const RecordStream next_record = merge_streams(std::move(streams));
    for (std::string_view record = next_record(); !record.empty(); record = next_record()) {
      Entry entry{};
      std::memcpy(&entry, record.data(), sizeof entry);
      visit(entry.key, entry.value);
    }
  }

 private:
  using Entry = KeyMap<Value>::Entry;
  static_assert(std::has_unique_object_representations_v<Entry>,
                "Entry is saved as raw bytes and must have no padding");

  static RecordStream stream_sorted(const KeyMap<Value>& map) {
    return sort_records(
        {reinterpret_cast<const char*>(map.get_entries().data()), map.get_entries().size_bytes()},
        sizeof(Entry));
  }

  [[nodiscard]] std::size_t get_changed_bytes() const override { return changed_.get_entries().size_bytes(); }
  void freeze() override { frozen_ = std::exchange(changed_, {}); }
  void drop_frozen() override { frozen_ = {}; }
  [[nodiscard]] std::size_t get_frozen_bytes() const override { return frozen_.get_entries().size_bytes(); }
  [[nodiscard]] RecordStream stream_frozen() const override { return stream_sorted(frozen_); }

  KeyValueStore& store_;
  const std::size_t table_index_;
  KeyMap<Value> changed_;
  KeyMap<Value> frozen_;
};

}  // namespace tl::storage
