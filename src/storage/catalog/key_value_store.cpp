#include "storage/catalog/key_value_store.hpp"

#include "base/format.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace tl::storage {

std::string KeyValueStore::get_run_path(const SavedRun& saved_run) const {
  return tl::format("{}/{}-{}.run", directory_, saved_run.first_generation, saved_run.last_generation);
}

bool KeyValueStore::load() {
  std::vector<SavedRun> candidate_runs;
  std::vector<std::string> obsolete_paths;
  for (const std::string& path : list_files(directory_)) {
    const auto generations = split(get_file_stem(path), '-');
    const SavedRun saved_run{static_cast<std::uint64_t>(parse_integer(generations.front()).value_or(0)),
                             static_cast<std::uint64_t>(parse_integer(generations.back()).value_or(0))};
    if (path == get_run_path(saved_run)) {
      candidate_runs.push_back(saved_run);
    } else {
      obsolete_paths.push_back(path);
    }
  }
  std::ranges::sort(candidate_runs, {}, [](const SavedRun& saved_run) {
    return std::pair(saved_run.first_generation, ~saved_run.last_generation);
  });

  runs_.clear();
  for (SavedRun& saved_run : candidate_runs) {
    const std::uint64_t last_loaded_generation = runs_.empty() ? 0 : runs_.back().last_generation;
    if (saved_run.last_generation <= last_loaded_generation) {
      // This run was merged into a larger one, and a crash prevented its removal.
      obsolete_paths.push_back(get_run_path(saved_run));
      continue;
    }
    if (saved_run.first_generation == last_loaded_generation + 1)
      saved_run.run = SortedRun::open(get_run_path(saved_run), record_sizes_);
    if (!saved_run.run) {
      runs_.clear();
      return false;
    }
    runs_.push_back(std::move(saved_run));
  }
  for (const std::string& path : obsolete_paths) disk_.remove(path);
  return true;
}

void KeyValueStore::erase() {
  runs_.clear();
  for (TableBase* table : tables_) {
    table->freeze();
    table->drop_frozen();
  }
  disk_.remove(directory_);
  disk_.sync({&directory_, 1});
}

std::size_t KeyValueStore::get_unsaved_bytes() const {
  const std::scoped_lock lock(mutex_);
  std::size_t bytes = 0;
  for (const TableBase* table : tables_) bytes += table->get_changed_bytes();
  return bytes;
}

void KeyValueStore::freeze() {
  const std::scoped_lock lock(mutex_);
  for (TableBase* table : tables_) table->freeze();
}

void KeyValueStore::save_frozen() {
  // Only this function changes `runs_` and the frozen maps, so it reads them without the lock.
  std::uint64_t bytes = 0;
  for (const TableBase* table : tables_) bytes += table->get_frozen_bytes();
  if (bytes == 0) return;

  // Keep each run more than twice the size of the next, which bounds the run count and the write
  // amplification.
  auto first_merged_run = needs_full_merge_.exchange(false) ? runs_.begin() : runs_.end();
  while (first_merged_run != runs_.begin() && std::prev(first_merged_run)->run->get_size_bytes() <= bytes * 2)
    bytes += (--first_merged_run)->run->get_size_bytes();
  const std::vector<SavedRun> merged_runs(first_merged_run, runs_.end());

  SavedRun saved_run{.last_generation = runs_.empty() ? 1 : runs_.back().last_generation + 1};
  saved_run.first_generation =
      merged_runs.empty() ? saved_run.last_generation : merged_runs.front().first_generation;
  saved_run.run = SortedRun::write(disk_, get_run_path(saved_run), record_sizes_, [&](std::size_t table) {
    std::vector<RecordStream> streams;
    streams.reserve(merged_runs.size() + 1);
    for (const SavedRun& merged_run : merged_runs) streams.push_back(merged_run.run->stream_records(table));
    streams.push_back(tables_[table]->stream_frozen());
    return merge_streams(std::move(streams));
  });
  {
    const std::scoped_lock lock(mutex_);
    runs_.erase(first_merged_run, runs_.end());
    runs_.push_back(std::move(saved_run));
    for (TableBase* table : tables_) table->drop_frozen();
  }
  for (const SavedRun& merged_run : merged_runs) disk_.remove(merged_run.run->get_path());
}

void KeyValueStore::release_memory() {
  const std::scoped_lock lock(mutex_);
  for (const SavedRun& saved_run : runs_) saved_run.run->release_filters();
}

bool KeyValueStore::find_saved(std::size_t table, Key key, void* value) {
  return std::any_of(runs_.rbegin(), runs_.rend(),
                     [&](const SavedRun& saved_run) { return saved_run.run->find(table, key, value); });
}

}  // namespace tl::storage
