#include "storage/partition_prefix.hpp"

#include <algorithm>
#include <array>

#include "base/hash.hpp"
#include "storage/partition_file.hpp"

namespace tl::storage {
namespace {

// A truncated and rewritten partition differs in its last bytes. Hashing all bytes would cost as much as a
// scan.
constexpr std::uint64_t kPrefixDigestBytes = 256 << 10;

std::uint64_t compute_tail_digest(const PartitionFile& file, std::uint64_t end_offset) {
  std::array<char, 32 << 10> buffer;
  std::uint64_t digest = 0;
  for (std::uint64_t offset = end_offset - std::min(end_offset, kPrefixDigestBytes); offset < end_offset;
       offset += buffer.size()) {
    const std::size_t byte_count =
        file.read_at(offset, buffer.data(), std::min<std::uint64_t>(buffer.size(), end_offset - offset));
    digest = hash64({buffer.data(), byte_count}, digest);
  }
  return digest;
}

}  // namespace

PartitionPrefix PartitionPrefix::compute(const std::string& path) {
  PartitionPrefix prefix{.birth_time_ns = get_birth_time_ns(path)};
  if (const auto file = PartitionFile::open_if_present(path)) {
    prefix.version = file->get_version();
    prefix.size = file->find_last_line_end(prefix.version.size);
    prefix.digest = compute_tail_digest(*file, prefix.size);
  }
  return prefix;
}

bool PartitionPrefix::is_valid_for(const Partition& partition) const {
  const PartitionChange change = partition.version.get_change_since(version);
  if (change == PartitionChange::none) return true;
  if (change == PartitionChange::replaced || partition.version.size < size) return false;
  // An edit that keeps the size may precede the range that `digest` covers.
  if (partition.version.size == version.size && size > kPrefixDigestBytes) return false;
  // A generation can recur, so compare the birth time too.
  const auto file = PartitionFile::open_if_present(partition.path);
  return file && get_birth_time_ns(partition.path) == birth_time_ns &&
         compute_tail_digest(*file, size) == digest;
}

}  // namespace tl::storage
