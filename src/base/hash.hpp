#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tl {

using Sha256 = std::array<std::uint8_t, 32>;

/// Returns the digest of the concatenation of `parts`.
Sha256 sha256(std::initializer_list<std::string_view> parts);
inline Sha256 sha256(std::string_view bytes) { return sha256({bytes}); }

void append_hex(std::string& out, std::span<const std::uint8_t> bytes);
std::string to_hex(std::span<const std::uint8_t> bytes);

/// A 128-bit XXH3 hash: fast, platform-independent and not cryptographic.
struct Key {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  /// Each part is length-prefixed, so ("ab", "c") and ("a", "bc") produce different keys.
  static Key from_parts(std::initializer_list<std::string_view> parts, std::uint64_t seed = 0);
  /// Returns the hash of this key and `seed`.
  [[nodiscard]] Key derive(std::uint64_t seed) const;

  static std::optional<Key> from_hex(std::string_view digits);
  void append_hex(std::string& out) const;
  [[nodiscard]] std::string to_hex() const;

  friend auto operator<=>(const Key&, const Key&) = default;
};

struct KeyHash {
  std::size_t operator()(const Key& key) const { return key.high ^ key.low; }
};

std::uint64_t hash64(std::string_view bytes, std::uint64_t seed = 0);

/// Returns `byte_count` cryptographically secure random bytes as hex digits. `byte_count` must be at most
/// 256.
std::string generate_random_hex(std::size_t byte_count);

}  // namespace tl
