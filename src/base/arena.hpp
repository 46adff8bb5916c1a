#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <vector>

namespace tl {

/// Stores copies of strings at stable addresses. `clear` invalidates them and retains the blocks for reuse.
class Arena {
 public:
  std::string_view copy_string(std::string_view text) {
    if (text.empty()) return {};
    char* const copy = text.size() > kBlockBytes / 4 ? allocate_block(large_blocks_, text.size())
                                                     : allocate_from_block(text.size());
    std::ranges::copy(text, copy);
    return {copy, text.size()};
  }

  void clear() {
    large_blocks_.clear();
    used_block_count_ = remaining_bytes_ = 0;
  }

 private:
  using Blocks = std::vector<std::unique_ptr<char[]>>;
  static constexpr std::size_t kBlockBytes = 96 << 10;

  static char* allocate_block(Blocks& blocks, std::size_t size) {
    return blocks.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get();
  }

  char* allocate_from_block(std::size_t size) {
    if (size > remaining_bytes_) {
      if (used_block_count_++ == blocks_.size()) allocate_block(blocks_, kBlockBytes);
      remaining_bytes_ = kBlockBytes;
    }
    char* const start = blocks_[used_block_count_ - 1].get() + (kBlockBytes - remaining_bytes_);
    remaining_bytes_ -= size;
    return start;
  }

  Blocks blocks_;
  Blocks large_blocks_;
  std::size_t used_block_count_ = 0;
  std::size_t remaining_bytes_ = 0;
};

}  // namespace tl
