#include "base/hash.hpp"

// Uses the deprecated SHA256_* functions, because the EVP interface links all of OpenSSL's providers and
// loads them at startup.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <sys/random.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <vector>

#include "base/error.hpp"

namespace tl {

Sha256 sha256(std::initializer_list<std::string_view> parts) {
  SHA256_CTX context;
  SHA256_Init(&context);
  for (const std::string_view part : parts) SHA256_Update(&context, part.data(), part.size());
  Sha256 digest;
  SHA256_Final(digest.data(), &context);
  return digest;
}

void append_hex(std::string& out, std::span<const std::uint8_t> bytes) {
  constexpr static auto kDigitPairs = [] {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::array<std::array<char, 2>, 256> pairs{};
    for (std::size_t byte = 0; byte < pairs.size(); ++byte)
      pairs[byte] = {kDigits[byte >> 4], kDigits[byte & 15]};
    return pairs;
  }();
  const std::size_t start = out.size();
  out.resize_and_overwrite(start + bytes.size() * 2, [&](char* digits, std::size_t size) {
    for (char* output = digits + start; const std::uint8_t byte : bytes)
      output = std::copy_n(kDigitPairs[byte].data(), 2, output);
    return size;
  });
}

std::string to_hex(std::span<const std::uint8_t> bytes) {
  std::string digits;
  append_hex(digits, bytes);
  return digits;
}

Key Key::from_parts(std::initializer_list<std::string_view> parts, std::uint64_t seed) {
  thread_local std::string length_prefixed;
  length_prefixed.clear();
  for (const std::string_view part : parts) {
    const auto size = static_cast<std::uint32_t>(part.size());
    length_prefixed.append(reinterpret_cast<const char*>(&size), sizeof size).append(part);
  }
  const XXH128_hash_t hash = XXH3_128bits_withSeed(length_prefixed.data(), length_prefixed.size(), seed);
  return {hash.high64, hash.low64};
}

Key Key::derive(std::uint64_t seed) const {
  const std::array words{high, low, seed};
  const XXH128_hash_t hash = XXH3_128bits(words.data(), sizeof words);
  return {hash.high64, hash.low64};
}

std::optional<Key> Key::from_hex(std::string_view digits) {
  if (digits.size() != 32) return std::nullopt;
  Key key;
  const char* const text = digits.data();
  if (std::from_chars(text, text + 16, key.high, 16).ptr != text + 16) return std::nullopt;
  if (std::from_chars(text + 16, text + 32, key.low, 16).ptr != text + 32) return std::nullopt;
  return key;
}

void Key::append_hex(std::string& out) const {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, {.low64 = low, .high64 = high});
  tl::append_hex(out, canonical.digest);
}

std::string Key::to_hex() const {
  std::string digits;
  append_hex(digits);
  return digits;
}

std::uint64_t hash64(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::string generate_random_hex(std::size_t byte_count) {
  std::vector<std::uint8_t> random_bytes(byte_count);
  if (getentropy(random_bytes.data(), byte_count) != 0) throw IoError("read", "random bytes", errno);
  return to_hex(random_bytes);
}

}  // namespace tl
