#include "storage/catalog/sorted_run.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tl::storage {
namespace {

constexpr std::uint64_t kRunFormatVersion = 1;
constexpr std::size_t kRunBlockBytes = 128 << 10;
// Rebuilding a smaller run after a power failure costs less than syncing every run.
constexpr std::uint64_t kMinSyncedBytes = 1 << 20;

template <class T>
std::string_view view_as_bytes(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

std::uint64_t compute_checksum_seed(RecordSizes record_sizes) {
  return hash64(view_as_bytes(record_sizes), kRunFormatVersion);
}

// The four Bloom filter bits of a key share one word, so a probe causes at most one cache miss.
std::uint64_t compute_filter_bits(Key key) {
  std::uint64_t bits = 0;
  for (int shift = 0; shift < 24; shift += 6) bits |= std::uint64_t{1} << ((key.low >> shift) & 63);
  return bits;
}

}  // namespace

Key get_record_key(std::string_view record) {
  Key key;
  std::memcpy(&key, record.data(), sizeof key);
  return key;
}

SortedRun::SortedRun(File file, RecordSizes record_sizes, std::span<const std::uint64_t> record_counts)
    : file_(std::move(file)) {
  for (std::size_t table = 0; table < record_sizes.size(); ++table) {
    sections_.push_back(
        {.offset = size_bytes_, .record_count = record_counts[table], .record_size = record_sizes[table]});
    size_bytes_ += record_counts[table] * record_sizes[table];
  }
}

std::shared_ptr<SortedRun> SortedRun::open(const std::string& path, RecordSizes record_sizes) {
  File file(path);
  std::vector<std::uint64_t> footer(record_sizes.size() + 1);
  const std::uint64_t file_size = file.get_status().size;
  const std::size_t footer_bytes = footer.size() * sizeof(std::uint64_t);
  if (file_size < footer_bytes) return nullptr;
  file.read_at(file_size - footer_bytes, footer.data(), footer_bytes);

  const std::uint64_t checksummed_bytes = file_size - sizeof(std::uint64_t);
  std::uint64_t checksum = compute_checksum_seed(record_sizes);
  std::string block(kRunBlockBytes, '\0');
  for (std::uint64_t offset = 0; offset < checksummed_bytes; offset += kRunBlockBytes) {
    const std::size_t read_bytes = file.read_at(
        offset, block.data(), std::min<std::uint64_t>(kRunBlockBytes, checksummed_bytes - offset));
    checksum = hash64({block.data(), read_bytes}, checksum);
  }
  return checksum == footer.back() ? std::make_shared<SortedRun>(std::move(file), record_sizes, footer)
                                   : nullptr;
}

std::shared_ptr<SortedRun> SortedRun::write(Disk& disk, const std::string& path, RecordSizes record_sizes,
                                            const std::function<RecordStream(std::size_t)>& stream_table) {
  AtomicFile file(disk, path);
  std::uint64_t checksum = compute_checksum_seed(record_sizes);
  std::uint64_t written_bytes = 0;
  std::string buffer;
  const auto flush_buffer = [&](std::size_t max_buffered_bytes) {
    while (buffer.size() > max_buffered_bytes) {
      const std::string_view block = std::string_view(buffer).substr(0, kRunBlockBytes);
      checksum = hash64(block, checksum);
      file.write(block);
      written_bytes += block.size();
      buffer.erase(0, block.size());
    }
  };

  std::vector<std::uint64_t> record_counts(record_sizes.size());
  for (std::size_t table_index = 0; table_index < record_sizes.size(); ++table_index) {
    const RecordStream next_record = stream_table(table_index);
    for (std::string_view record = next_record(); !record.empty();
         record = next_record(), ++record_counts[table_index]) {
      buffer += record;
      flush_buffer(kRunBlockBytes);
    }
  }
  buffer += view_as_bytes<std::uint64_t>(record_counts);
  flush_buffer(0);
  file.write(view_as_bytes<std::uint64_t>({&checksum, 1}));
  file.commit(written_bytes >= kMinSyncedBytes ? Durability::synced : Durability::lazy);
  return std::make_shared<SortedRun>(File(path), record_sizes, record_counts);
}

bool SortedRun::may_contain(std::size_t table, Key key) {
  constexpr std::uint64_t kKeysPerWord = 5;
  constexpr std::uint64_t kLookupCostInScannedRecords = 100;
  TableSection& section = sections_[table];
  if (section.bloom_filter.empty()) {
    if (++section.lookup_count * kLookupCostInScannedRecords < section.record_count) return true;
    section.bloom_filter.resize(section.record_count / kKeysPerWord + 1);
    const RecordStream next_record = stream_records(table);
    for (std::string_view record = next_record(); !record.empty(); record = next_record()) {
      const Key stored_key = get_record_key(record);
      section.get_filter_word(stored_key) |= compute_filter_bits(stored_key);
    }
  }
  return (~section.get_filter_word(key) & compute_filter_bits(key)) == 0;
}

void SortedRun::prefetch(std::size_t table, Key key) {
  if (TableSection& section = sections_[table]; !section.bloom_filter.empty())
    __builtin_prefetch(&section.get_filter_word(key));
}

void SortedRun::release_filters() {
  for (TableSection& section : sections_) {
    section.lookup_count = 0;
    section.bloom_filter = std::vector<std::uint64_t>();
  }
}

bool SortedRun::find(std::size_t table, Key key, void* value) {
  if (!may_contain(table, key)) return false;
  const TableSection& section = sections_[table];
  std::array<char, 4096> window;
  const auto get_record = [&](std::size_t index) {
    return std::string_view(window.data() + index * section.record_size, section.record_size);
  };

  std::uint64_t first = 0;
  std::uint64_t last = section.record_count;
  double min_hash = 0;
  auto max_hash = static_cast<double>(UINT64_MAX);
  for (int step = 0; first < last; ++step) {
    // Event ids come from files and may not be uniformly distributed, so fall back to bisection after four
    // steps.
    const bool should_interpolate = step < 4 && max_hash > min_hash;
    const double fraction =
        should_interpolate ? (static_cast<double>(key.high) - min_hash) / (max_hash - min_hash) : 0.5;
    const std::uint64_t window_record_count =
        std::min<std::uint64_t>(window.size() / section.record_size, last - first);
    const auto estimated_index =
        first + static_cast<std::uint64_t>(fraction * static_cast<double>(last - first));
    const std::uint64_t start =
        std::clamp(estimated_index - std::min(estimated_index, window_record_count / 2), first,
                   last - window_record_count);
    const std::size_t window_bytes = window_record_count * section.record_size;
    const std::uint64_t offset = section.offset + start * section.record_size;
    if (file_.read_at(offset, window.data(), window_bytes) != window_bytes) {
      throw Error(tl::format("short read from catalog file {}: expected {} bytes at offset {}", get_path(),
                             window_bytes, offset));
    }
    if (const Key first_key = get_record_key(get_record(0)); key < first_key) {
      last = start;
      max_hash = static_cast<double>(first_key.high);
    } else if (const Key last_key = get_record_key(get_record(window_record_count - 1)); key > last_key) {
      first = start + window_record_count;
      min_hash = static_cast<double>(last_key.high);
    } else {
      std::size_t index = 0;
      while (get_record_key(get_record(index)) < key) ++index;
      if (get_record_key(get_record(index)) != key) return false;
      get_record(index).substr(sizeof key).copy(static_cast<char*>(value), section.record_size);
      return true;
    }
  }
  return false;
}

RecordStream SortedRun::stream_records(std::size_t table) const {
  const TableSection& section = sections_[table];
  return [this, record_size = section.record_size, next_offset = section.offset,
          end_offset = section.offset + section.record_count * section.record_size, block = std::string(),
          consumed_bytes = std::size_t{0}]() mutable {
    if (consumed_bytes == block.size()) {
      const std::size_t requested_bytes =
          std::min<std::uint64_t>(kRunBlockBytes / record_size * record_size, end_offset - next_offset);
      block = file_.read_at(next_offset, requested_bytes);
      if (block.size() != requested_bytes) {
        throw Error(tl::format("short read from catalog file {}: expected {} bytes at offset {}, got {}",
                               get_path(), requested_bytes, next_offset, block.size()));
      }
      next_offset += requested_bytes;
      consumed_bytes = 0;
    }
    const std::string_view record = std::string_view(block).substr(consumed_bytes, record_size);
    consumed_bytes += record.size();
    return record;
  };
}

RecordStream sort_records(std::string_view bytes, std::size_t record_size) {
  // Each entry caches the high half of its key, so most comparisons do not dereference `record`.
  struct SortEntry {
    std::uint64_t high;
    const char* record;
  };
  const auto get_key = [record_size](const char* record) { return get_record_key({record, record_size}); };
  std::vector<SortEntry> entries;
  entries.reserve(bytes.size() / record_size);
  for (std::size_t offset = 0; offset < bytes.size(); offset += record_size)
    entries.push_back({get_key(&bytes[offset]).high, &bytes[offset]});
  std::ranges::sort(entries, [&](SortEntry a, SortEntry b) {
    return a.high != b.high ? a.high < b.high : get_key(a.record).low < get_key(b.record).low;
  });
  return [entries = std::move(entries), record_size, next_index = std::size_t{0}]() mutable {
    return next_index == entries.size() ? std::string_view()
                                        : std::string_view(entries[next_index++].record, record_size);
  };
}

RecordStream merge_streams(std::vector<RecordStream> streams) {
  if (streams.size() == 1) return std::move(streams.front());
  return [streams = std::move(streams), heads = std::vector<std::string_view>(),
          current_record = std::string()]() mutable {
    while (heads.size() < streams.size()) heads.push_back(streams[heads.size()]());
    std::string_view min_record;
    for (const std::string_view head : heads) {
      if (!head.empty() && (min_record.empty() || get_record_key(head) <= get_record_key(min_record)))
        min_record = head;
    }
    current_record = min_record;
    for (std::size_t index = 0; index < heads.size(); ++index) {
      if (!heads[index].empty() && get_record_key(heads[index]) == get_record_key(current_record))
        heads[index] = streams[index]();
    }
    return std::string_view(current_record);
  };
}

}  // namespace tl::storage
