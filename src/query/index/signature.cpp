#include "query/index/signature.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace tl::index {
namespace {

static_assert(std::endian::native == std::endian::little, "n-gram hashing requires a little-endian target");

// The hash seed of one kind of attribute, and the number of bits that it sets. More bits reduce false
// positives.
struct AttributeKind {
  std::uint64_t seed;
  unsigned bit_count;
};

constexpr AttributeKind kSessionPrefix{100, 3};
constexpr AttributeKind kProjectNgram{101, 3};
constexpr AttributeKind kShortTextNgram{102, 4};
constexpr unsigned kFieldBits = 8;

constexpr std::size_t kMaxSessionPrefixBytes = 24;
constexpr std::size_t kMaxProjectNgramBytes = 3;
// Each feature of a probe costs a read.
constexpr std::size_t kMaxProbePositions = 24;
constexpr std::size_t kMaxPendingBytes = 64 << 10;

void add_attribute(Features& features, AttributeKind kind, std::string_view value) {
  const std::uint64_t hash = hash64(value, kind.seed);
  for (unsigned i = 0; i < kind.bit_count; ++i) features.push_back({hash + i * std::rotl(hash, 32), 0});
}

void add_field_features(Features& features, IndexedField field, std::string_view value) {
  if (value.empty()) return;
  // `--tool` is case-insensitive.
  add_attribute(features, {std::to_underlying(field), kFieldBits},
                field == IndexedField::tool ? std::string_view(to_lowercase(value)) : value);
}

void add_session_prefixes(Features& features, std::string_view session) {
  for (std::size_t size = std::min(session.size(), kMaxSessionPrefixBytes); size > 0; --size) {
    add_attribute(features, kSessionPrefix, session.substr(0, size));
  }
}

// Calls `visit` with each n-gram of `size` bytes in `text`, or with an evenly spaced sample if `text` is
// long.
void sample_ngrams(std::string_view text, std::size_t size, const auto& visit) {
  const std::size_t step = 1 + text.size() / kMaxProbePositions;
  for (std::size_t offset = 0; offset + size <= text.size(); offset += step) visit(text.substr(offset, size));
}

// Adds the eight bytes around each space, which distinguish a phrase from separate occurrences of its words.
void add_word_boundary_ngrams(Features& features, std::string_view text) {
  constexpr std::size_t kBytesBeforeSpace = 3;
  constexpr std::size_t kChunkSize = 256;
  std::array<std::uint64_t, kChunkSize> words{};
  const std::size_t position_count = text.size() - std::min(text.size(), sizeof(std::uint64_t) - 1);
  for (std::size_t chunk_start = 0; chunk_start < position_count; chunk_start += kChunkSize) {
    // Branchless, because a branch would be mispredicted at every space.
    std::size_t count = 0;
    for (std::size_t offset = chunk_start; offset < std::min(position_count, chunk_start + kChunkSize);
         ++offset) {
      std::memcpy(&words[count], &text[offset], sizeof(std::uint64_t));
      count += text[offset + kBytesBeforeSpace] == ' ' ? 1 : 0;
    }
    for (const std::uint64_t word : std::span(words).first(count)) features.push_back({word, 0});
  }
}

// A case-insensitive regular expression matches U+017F (long s) as "s", but lowercasing leaves it unchanged.
void normalize_long_s(std::string& text) {
  if (text.contains("ſ")) text = replace_all(text, "ſ", "s");
}

}  // namespace

Features make_field_features(IndexedField field, std::string_view value) {
  Features features;
  add_field_features(features, field, value);
  return features;
}

Features make_session_prefix_features(std::string_view prefix) {
  Features features;
  add_session_prefixes(features, prefix);
  return features;
}

Features make_text_features(std::string_view substring) {
  std::string text(substring);
  normalize_long_s(text);
  Features features;
  add_word_boundary_ngrams(features, text);
  features.resize(std::min(features.size(), kMaxProbePositions));
  for (const unsigned size : {5U, 4U, 3U}) {
    sample_ngrams(text, size, [&](std::string_view ngram) {
      std::memcpy(&features.emplace_back(0, size).word, ngram.data(), size);
    });
  }
  if (text.size() > 8) return features;
  for (const unsigned size : {2U, 1U}) {
    sample_ngrams(text, size,
                  [&](std::string_view ngram) { add_attribute(features, kShortTextNgram, ngram); });
  }
  return features;
}

Features make_project_features(std::string_view substring) {
  Features features;
  if (substring.empty()) return features;
  sample_ngrams(substring, std::min(substring.size(), kMaxProjectNgramBytes),
                [&](std::string_view ngram) { add_attribute(features, kProjectNgram, ngram); });
  return features;
}

FeatureHasher::FeatureHasher(std::uint64_t seed) {
  // Shifting an odd factor left pushes the bytes beyond a feature's size out of the product.
  for (unsigned size = 0; size < factors_.size(); ++size) {
    factors_[size] = (hash64(std::to_string(size), seed) | 1) << (size == 0 ? 0 : 64 - 8 * size);
  }
}

void SignatureBuilder::add_row(json::Value row) {
  add_field_features(pending_features_, IndexedField::runtime, row["runtime"].get_text());
  add_field_features(pending_features_, IndexedField::type, row["event_type"].get_text());
  add_field_features(pending_features_, IndexedField::tool, row["tool_name"].get_text());
  const json::Value extra = row["extra"];
  add_field_features(pending_features_, IndexedField::event_id, extra["event_id"].get_text());
  add_field_features(pending_features_, IndexedField::parent, extra["parent_session_id"].get_text());
  if (const std::string_view session = row["session_id"].get_text(); session != previous_session_) {
    previous_session_ = session;
    add_field_features(pending_features_, IndexedField::session, session);
    add_session_prefixes(pending_features_, session);
  }
  if (const std::string_view project = row["project"].get_text(); project != previous_project_) {
    previous_project_ = project;
    const std::string lowercase_project = to_lowercase(project);
    for (std::size_t size = 1; size <= kMaxProjectNgramBytes; ++size) {
      for (std::size_t offset = 0; offset + size <= lowercase_project.size(); ++offset) {
        add_attribute(pending_features_, kProjectNgram,
                      std::string_view(lowercase_project).substr(offset, size));
      }
    }
  }
  append_lowercase(pending_text_, row["text"].get_text());
  if (pending_text_.size() >= kMaxPendingBytes) flush_pending();
}

// The texts of adjacent rows are concatenated, which only adds a few false positives.
void SignatureBuilder::flush_pending() {
  // Captured by value, so that the compiler need not reload the members after every store.
  const auto set_bit = [hasher = hasher_, bits = bits_.data()](Feature feature) {
    const std::uint32_t bit_index = hasher.get_bit_index(feature);
    bits[bit_index / 64] |= std::uint64_t{1} << (bit_index % 64);
  };
  std::uint8_t* const bigram_flags = bigram_flags_.data();
  normalize_long_s(pending_text_);
  add_word_boundary_ngrams(pending_features_, pending_text_);
  const std::size_t size = pending_text_.size();
  pending_text_.append(sizeof(std::uint64_t), '\0');
  for (const char *cursor = pending_text_.data(), *end = cursor + size; cursor != end; ++cursor) {
    std::uint64_t word = 0;
    std::memcpy(&word, cursor, sizeof word);
    bigram_flags[word & 0xFFFF] = 1;
    set_bit({word, 3});
    set_bit({word, 4});
    set_bit({word, 5});
  }
  for (const Feature pending_feature : pending_features_) set_bit(pending_feature);
  pending_text_.clear();
  pending_features_.clear();
}

void SignatureBuilder::finish(std::span<std::uint64_t> signature) {
  flush_pending();
  const std::string_view bigram_flags(reinterpret_cast<const char*>(bigram_flags_.data()),
                                      bigram_flags_.size());
  for (std::size_t offset = bigram_flags.find('\1'); offset != std::string_view::npos;
       offset = bigram_flags.find('\1', offset + 1)) {
    const std::array bigram{static_cast<char>(offset), static_cast<char>(offset >> 8)};
    add_attribute(pending_features_, kShortTextNgram, {bigram.data(), 2});
    add_attribute(pending_features_, kShortTextNgram, {bigram.data(), 1});
  }
  flush_pending();
  std::ranges::fill(signature, 0);
  for (std::size_t i = 0; i < bits_.size(); ++i)
    signature[i & (signature.size() - 1)] |= std::exchange(bits_[i], 0);
  std::ranges::fill(bigram_flags_, 0);
  previous_session_.clear();
  previous_project_.clear();
}

}  // namespace tl::index
