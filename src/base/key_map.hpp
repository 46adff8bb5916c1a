#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/hash.hpp"

namespace tl {

/// An insert-only hash table from `Key` to `Value`, stored in two flat arrays to avoid an allocation per
/// entry.
template <class Value>
class KeyMap {
 public:
  struct Entry {
    Key key;
    Value value;
  };

  [[nodiscard]] const Value* find(Key key) const {
    if (slots_.empty()) return nullptr;
    const std::uint32_t slot = slots_[find_slot(key)];
    return slot == 0 ? nullptr : &entries_[decode_entry_index(slot)].value;
  }

  /// Prefetches the first slot that a lookup of `key` probes.
  void prefetch(Key key) const {
    if (!slots_.empty()) __builtin_prefetch(&slots_[KeyHash()(key) & get_index_mask()]);
  }

  /// Inserts `Value{}` if `key` is absent. The next insertion invalidates the reference.
  Value& operator[](Key key) {
    if (entries_.size() * 2 >= slots_.size()) grow();
    std::uint32_t& slot = slots_[find_slot(key)];
    if (slot == 0) {
      slot = encode_slot(key, entries_.size());
      entries_.push_back({key, Value{}});
    }
    return entries_[decode_entry_index(slot)].value;
  }

  /// Returns the entries in insertion order.
  [[nodiscard]] std::span<const Entry> get_entries() const { return entries_; }

 private:
  // A slot stores `entry_index + 1` in the bits of the index mask, and a tag from the key's hash in the other
  // bits. The tag lets most probes skip the key comparison. Zero marks an empty slot.
  [[nodiscard]] std::uint32_t get_index_mask() const { return slots_.size() - 1; }
  [[nodiscard]] std::uint32_t compute_tag(Key key) const {
    return (KeyHash()(key) >> 32) & ~get_index_mask();
  }
  [[nodiscard]] std::uint32_t encode_slot(Key key, std::size_t entry_index) const {
    return compute_tag(key) | (entry_index + 1);
  }
  [[nodiscard]] std::size_t decode_entry_index(std::uint32_t slot) const {
    return (slot & get_index_mask()) - 1;
  }

  [[nodiscard]] std::size_t find_slot(Key key) const {
    for (std::size_t position = KeyHash()(key);; ++position) {
      const std::uint32_t slot = slots_[position & get_index_mask()];
      if (slot == 0 ||
          ((slot & ~get_index_mask()) == compute_tag(key) && entries_[decode_entry_index(slot)].key == key)) {
        return position & get_index_mask();
      }
    }
  }

  void grow() {
    slots_.assign(slots_.empty() ? 16 : slots_.size() * 2, 0);
    for (std::size_t entry_index = 0; entry_index < entries_.size(); ++entry_index) {
      slots_[find_slot(entries_[entry_index].key)] = encode_slot(entries_[entry_index].key, entry_index);
    }
  }

  std::vector<Entry> entries_;
  std::vector<std::uint32_t> slots_;
};

}  // namespace tl
