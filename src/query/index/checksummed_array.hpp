#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/file.hpp"
#include "base/hash.hpp"

// Index files consist of checksummed arrays: records in their in-memory layout, followed by a checksum. The
// checksum depends on `seed` and the array's offset, so bytes from another file or offset fail validation.
namespace tl::index {

template <class Record>
constexpr std::uint64_t get_checksummed_size(std::uint64_t count) {
  return count * sizeof(Record) + sizeof(std::uint64_t);
}

template <class Record>
std::string_view to_byte_view(std::span<const Record> records) {
  static_assert(std::is_trivially_copyable_v<Record>);
  return {reinterpret_cast<const char*>(records.data()), records.size_bytes()};
}

/// `out` must contain the file from offset 0, since its size is the array's offset.
template <class Record>
void append_checksummed(std::string& out, std::span<const Record> records, std::uint64_t seed) {
  const std::uint64_t checksum = hash64(to_byte_view(records), seed + out.size());
  out.append(to_byte_view(records)).append(to_byte_view<std::uint64_t>({&checksum, 1}));
}

/// Reads `count` records at `offset` into `records`. Returns false on a short read or a checksum mismatch.
template <class Record>
bool read_checksummed(const File& file, std::uint64_t offset, std::size_t count, std::uint64_t seed,
                      std::vector<Record>& records) {
  static_assert(sizeof(Record) >= sizeof(std::uint64_t), "the checksum must fit in one extra Record");
  records.resize(count + 1);
  const std::size_t size = get_checksummed_size<Record>(count);
  const bool is_complete = file.read_at(offset, records.data(), size) == size;
  const std::string_view bytes = to_byte_view<Record>(records);
  const std::uint64_t checksum = hash64(bytes.substr(0, count * sizeof(Record)), seed + offset);
  const bool is_valid =
      is_complete &&
      bytes.substr(count * sizeof(Record)).starts_with(to_byte_view<std::uint64_t>({&checksum, 1}));
  records.pop_back();
  return is_valid;
}

}  // namespace tl::index
