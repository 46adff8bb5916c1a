#include "query/index/line_reader.hpp"

#include <algorithm>

namespace tl::index {
namespace {

// Most lines are shorter.
constexpr std::uint64_t kTypicalLineBytes = 8 << 10;

}  // namespace

LineReader::Lines LineReader::read(const storage::PartitionFile& file, std::uint64_t begin, std::uint64_t end,
                                   std::uint64_t size) {
  end = std::min(end, size);
  if (begin >= end) return {};
  // The byte before `begin` determines whether a line starts at `begin`.
  const std::uint64_t read_offset = begin - (begin > 0 ? 1 : 0);
  const std::size_t last_byte = end - 1 - read_offset;
  for (std::uint64_t lookahead_bytes = kTypicalLineBytes;; lookahead_bytes *= 4) {
    const std::size_t read_size = std::min(end + lookahead_bytes, size) - read_offset;
    if (capacity_ < read_size) {
      capacity_ = 2 * read_size;
      buffer_ = std::make_unique_for_overwrite<char[]>(capacity_ + json::Parser::kPaddingBytes);
    }
    const std::string_view bytes(buffer_.get(), file.read_at(read_offset, buffer_.get(), read_size));
    const std::size_t first_newline = bytes.find('\n');
    if (begin > 0 && first_newline >= last_byte) return {};
    std::size_t last_newline = bytes.find('\n', last_byte);
    if (last_newline == std::string_view::npos) {
      if (bytes.size() == read_size && read_offset + read_size < size) continue;
      last_newline = bytes.rfind('\n');
    }
    const std::size_t first_line_offset = begin > 0 ? first_newline + 1 : 0;
    return {bytes.substr(first_line_offset, last_newline + 1 - first_line_offset),
            read_offset + first_line_offset};
  }
}

}  // namespace tl::index
