// Highway compiles this file once per instruction set. Each 64-byte block is converted to one bit mask per
// character class, and the candidates are computed by shifts and additions on those masks.
#include "mask/scan.hpp"

#include <array>
#include <bit>
#include <bitset>
#include <cstdint>

#include "mask/chars.hpp"

// One target for each vector width is enough, and scalable vectors gain nothing on fixed blocks.
#define HWY_DISABLED_TARGETS                                                                           \
  (HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE | HWY_NEON_BF16 | \
   HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mask/scan.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tl::mask::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using BlockMask = std::uint64_t;
using ByteTag = hn::CappedTag<std::uint8_t, 64>;
using ByteVector = hn::Vec<ByteTag>;

constexpr std::size_t kBlockBytes = 64;
/// The keyword filter tests the letters at these distances before the end of a word.
constexpr std::array<std::size_t, 5> kFilterDistances{1, 2, 3, 4, 6};
constexpr std::size_t kLookBehindBytes = 8;
constexpr std::size_t kBatchBlockCount = 64;

/// The filters test a 4-bit class of each byte, so that a test is a single shuffle. Each word here is one
/// class, and class 0 has all other bytes. The partition minimises false positives on prose and code.
constexpr std::string_view kLetterClassList = "a bd cg e fmu hvw i jpq k ly n oz rx s t";

/// Indexed by the low five bits of a letter.
alignas(16) constexpr auto kLetterClasses = [] {
  std::array<std::uint8_t, 32> classes{};
  std::uint8_t letter_class = 1;
  for (const char c : kLetterClassList) {
    if (c == ' ') {
      ++letter_class;
    } else {
      classes[c & 31] = letter_class;
    }
  }
  return classes;
}();

constexpr std::uint8_t get_letter_class(char c) { return kLetter(c) ? kLetterClasses[c & 31] : 0; }

/// Indexed by letter class. Bit g is set if a word in group g, one of eight, can have a byte of that class at
/// the position that the filter tests.
using GroupFilter = std::array<std::uint8_t, 16>;

/// `c` is `?` if the word can have any byte at the position of `filter`.
constexpr void add_to_filter(GroupFilter& filter, std::size_t group, char c) {
  for (std::size_t letter_class = 0; letter_class < filter.size(); ++letter_class) {
    if (c == '?' || get_letter_class(c) == letter_class) filter[letter_class] |= 1U << group;
  }
}

/// One filter for each of `kFilterDistances`.
alignas(16) constexpr auto kKeywordFilters = [] {
  std::array<GroupFilter, kFilterDistances.size()> filters{};
  for (std::size_t k = 0; k < kKeywords.size(); ++k) {
    const std::string_view word = kKeywords[k].word;
    // Short keywords cause more false positives, so their groups are smaller.
    const std::size_t group = k == 0 ? 0 : k < 8 ? 1 + k / 5 : 3 + (k - 8) * 5 / (kKeywords.size() - 8);
    for (std::size_t d = 0; d < kFilterDistances.size(); ++d) {
      const std::size_t distance = kFilterDistances[d];
      add_to_filter(filters[d], group, distance > word.size() ? '?' : word[word.size() - distance]);
    }
  }
  return filters;
}();

/// One filter for each byte of a fragment.
alignas(16) constexpr auto kFragmentFilters = [] {
  std::array<GroupFilter, kNameFragmentBytes> filters{};
  for (std::size_t group = 0; group < kNameFragments.size(); ++group) {
    for (std::size_t i = 0; i < kNameFragments[group].size(); ++i) {
      const char c = kNameFragments[group][i];
      if (c != ' ') add_to_filter(filters[i % (kNameFragmentBytes + 1)], group, c);
    }
  }
  return filters;
}();

/// One bit for each byte of a block.
struct CharClassMasks {
  BlockMask lower = 0;
  BlockMask upper = 0;
  BlockMask digit = 0;
  BlockMask run_chars = 0;
  BlockMask after_keyword = 0;  ///< Can include false positives.
  BlockMask anchors = 0;
  BlockMask after_fragment = 0;  ///< Can include false positives.
  BlockMask non_ascii_letters = 0;
};

HWY_INLINE auto match_char(ByteVector bytes, char c) { return hn::Eq(bytes, hn::Set(ByteTag(), c)); }

HWY_INLINE auto match_range(ByteVector bytes, char first, char last) {
  return hn::Lt(hn::Sub(bytes, hn::Set(ByteTag(), first)), hn::Set(ByteTag(), last - first + 1));
}

HWY_INLINE void store_letter_classes(const std::uint8_t* block, std::uint8_t* letter_classes) {
  const ByteTag d;
  for (std::size_t lane = 0; lane < kBlockBytes; lane += hn::Lanes(d)) {
    const ByteVector bytes = hn::LoadU(d, block + lane);
    const ByteVector index = hn::And(bytes, hn::Set(d, 15));
    const ByteVector classes =
        hn::IfThenElse(hn::TestBit(bytes, hn::Set(d, 16)),
                       hn::TableLookupBytes(hn::LoadDup128(d, kLetterClasses.data() + 16), index),
                       hn::TableLookupBytes(hn::LoadDup128(d, kLetterClasses.data()), index));
    const auto letter = match_range(hn::Or(bytes, hn::Set(d, 0x20)), 'a', 'z');
    hn::Store(hn::IfThenElseZero(letter, classes), d, letter_classes + lane);
  }
}

HWY_INLINE ByteVector look_up_groups(const std::uint8_t* letter_classes, const GroupFilter& filter) {
  return hn::TableLookupBytes(hn::LoadDup128(ByteTag(), filter.data()), hn::LoadU(ByteTag(), letter_classes));
}

/// Also reads up to `kLookBehindBytes` bytes before `block` and before its `letter_classes`.
HWY_INLINE CharClassMasks classify_block(const std::uint8_t* block, const std::uint8_t* letter_classes) {
  const ByteTag d;
  CharClassMasks classes;
#pragma GCC unroll 4
  for (std::size_t lane = 0; lane < kBlockBytes; lane += hn::Lanes(d)) {
    const std::uint8_t* lane_start = block + lane;
    const ByteVector bytes = hn::LoadU(d, lane_start);
    const ByteVector back1 = hn::LoadU(d, lane_start - 1);
    const ByteVector back2 = hn::LoadU(d, lane_start - 2);
    const auto lower = match_range(bytes, 'a', 'z');
    const auto upper = match_range(bytes, 'A', 'Z');
    const auto letter = hn::Or(lower, upper);
    const auto symbol = hn::Or(hn::Or(match_range(bytes, '-', '/'), match_char(bytes, '+')),
                               hn::Or(match_char(bytes, '_'), match_char(bytes, '~')));

    ByteVector groups = hn::Set(d, 0xFF);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kFilterDistances.size(); ++i) {
      groups =
          hn::And(groups, look_up_groups(letter_classes + lane - kFilterDistances[i], kKeywordFilters[i]));
    }

    ByteVector fragment_groups = hn::Set(d, 0xFF);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kNameFragmentBytes; ++i) {
      const std::uint8_t* shifted_classes = letter_classes + lane - kNameFragmentBytes + i;
      fragment_groups = hn::And(fragment_groups, look_up_groups(shifted_classes, kFragmentFilters[i]));
    }
    // 0xE2 starts punctuation, arrows and box drawing, and 0xEF starts full-width forms.
    const auto non_ascii_letter = hn::AndNot(match_char(bytes, '\xE2'), match_range(bytes, '\xC3', '\xED'));

    const auto url = hn::And(match_char(back2, ':'), match_char(bytes, '/'));
    const auto spaces = hn::And(match_char(back2, ' '), match_char(bytes, ' '));
    const auto slash = hn::And(match_char(back1, '/'), hn::Or(url, spaces));
    const auto at_sign =
        hn::Or(hn::AndNot(match_range(back1, '\0', ' '), match_char(bytes, '@')),
               hn::And(hn::And(match_char(back2, '%'), match_char(back1, '4')), match_char(bytes, '0')));
    const auto flag_prefix = hn::Or(match_range(back2, ' ', '\''), match_range(back2, '\xF8', '\xFA'));
    const auto flag = hn::And(hn::And(flag_prefix, match_char(back1, '-')), letter);
    const auto long_flag = hn::And(hn::And(match_char(back2, '-'), match_char(back1, '-')), lower);
    const auto port =
        hn::Or(hn::And(match_char(hn::LoadU(d, lane_start - 5), ':'), match_range(back1, '0', '9')),
               hn::And(match_char(back2, ':'), match_char(back1, '*')));
    const auto anchors = hn::Or(hn::Or(hn::Or(slash, at_sign), hn::Or(flag, long_flag)),
                                hn::And(port, match_char(bytes, ':')));

    classes.lower |= hn::BitsFromMask(d, lower) << lane;
    classes.upper |= hn::BitsFromMask(d, upper) << lane;
    classes.digit |= hn::BitsFromMask(d, match_range(bytes, '0', '9')) << lane;
    classes.run_chars |= hn::BitsFromMask(d, symbol) << lane;
    classes.after_keyword |= hn::BitsFromMask(d, hn::Ne(groups, hn::Zero(d))) << lane;
    classes.anchors |= hn::BitsFromMask(d, anchors) << lane;
    classes.after_fragment |= hn::BitsFromMask(d, hn::Ne(fragment_groups, hn::Zero(d))) << lane;
    classes.non_ascii_letters |= hn::BitsFromMask(d, non_ascii_letter) << lane;
  }
  classes.run_chars |= classes.lower | classes.upper | classes.digit;
  return classes;
}

/// Shifts `current` forward by `count` positions, filling in from the mask of the `previous` block.
HWY_INLINE BlockMask shift_with_carry(BlockMask current, BlockMask previous, int count = 1) {
  return current << count | previous >> (64 - count);
}

/// Returns the positions that end `kMinRunBytes` consecutive set bits. `previous` is the mask of the previous
/// block.
HWY_INLINE BlockMask find_long_runs(BlockMask current, BlockMask previous) {
#pragma GCC unroll 4
  for (int count = 1; count < static_cast<int>(kMinRunBytes); count *= 2) {
    current &= shift_with_carry(current, previous, count);
    previous &= previous << count;
  }
  return current;
}

/// Adds masks, carrying between blocks. In `runs + seeds`, a carry propagates from the first seed of each run
/// to the bit after the run. The bits that it passes are cleared, except at later seeds.
class CarryAdder {
 public:
  HWY_INLINE BlockMask add(BlockMask runs, BlockMask seeds) {
    const BlockMask partial_sum = runs + seeds;
    const BlockMask sum = partial_sum + carry_;
    carry_ = static_cast<BlockMask>(partial_sum < runs) | static_cast<BlockMask>(sum < partial_sum);
    return sum;
  }

 private:
  BlockMask carry_ = 0;
};

/// The candidate positions of the block at `offset`, one bit per byte.
struct BlockCandidates {
  std::size_t offset;
  BlockMask runs;
  BlockMask keywords;
  BlockMask anchors;
};

/// These are rare, and are batched separately so that other candidates take no branch for them.
struct NameCandidates {
  std::size_t offset;
  BlockMask fragments;
  BlockMask non_ascii_letters;
};

/// Computes candidates from the character classes of consecutive blocks.
class CandidateScanner {
 public:
  HWY_INLINE BlockCandidates scan_block(std::size_t offset, const CharClassMasks& current) {
    const BlockMask letter = current.lower | current.upper;
    const BlockMask previous_letter = previous_masks_.lower | previous_masks_.upper;
    const BlockMask after_letter = shift_with_carry(letter, previous_letter);
    const BlockMask case_transitions = current.upper & shift_with_carry(current.lower, previous_masks_.lower);

    BlockMask transitions = case_transitions | (current.digit & after_letter) |
                            (letter & shift_with_carry(current.digit, previous_masks_.digit));
#pragma GCC unroll 4
    for (CarryAdder& adder : transition_adders_) transitions &= adder.add(current.run_chars, transitions);
    const BlockMask long_alphanumeric_runs =
        find_long_runs(letter | current.digit, previous_letter | previous_masks_.digit);
    const BlockMask runs =
        ~current.run_chars & candidate_adder_.add(current.run_chars, transitions | long_alphanumeric_runs) &
        length_adder_.add(current.run_chars, find_long_runs(current.run_chars, previous_masks_.run_chars));
    previous_masks_ = current;
    return {offset, runs, current.after_keyword & ((after_letter & ~letter) | case_transitions),
            current.anchors};
  }

 private:
  CharClassMasks previous_masks_;
  std::array<CarryAdder, kMinTransitionCount - 1> transition_adders_;
  CarryAdder candidate_adder_;
  CarryAdder length_adder_;
};

constexpr int kFragmentHashBits = 14;

/// Hashes the `kNameFragmentBytes` bytes that end at `end`.
constexpr std::size_t hash_fragment(std::string_view text, std::size_t end) {
  constexpr static auto kCodes = [] {
    std::array<std::uint8_t, 256> codes{};
    for (int c = 0; c < 128; ++c) codes[c] = kLetter(static_cast<char>(c)) ? c & 31 : c == ':' ? 27 : 0;
    return codes;
  }();
  std::uint32_t key = 0;
#pragma GCC unroll 8
  for (std::size_t i = kNameFragmentBytes; i > 0; --i)
    key = key << 5 | kCodes[static_cast<std::uint8_t>(get_char(text, end - i))];
  return key * 0x9E3779B1U >> (32 - kFragmentHashBits);
}

constexpr auto kFragmentHashes = [] {
  std::bitset<1 << kFragmentHashBits> hashes;
  for (const std::string_view group : kNameFragments) {
    for (std::size_t end = kNameFragmentBytes; end <= group.size(); end += kNameFragmentBytes + 1)
      hashes.set(hash_fragment(group, end));
  }
  return hashes;
}();

void report_names(std::string_view text, NameCandidates candidates, CandidateVisitor& visitor) {
  BlockMask names = candidates.non_ascii_letters;
  for (; candidates.fragments != 0; candidates.fragments &= candidates.fragments - 1) {
    const int bit_index = std::countr_zero(candidates.fragments);
    names |= static_cast<BlockMask>(kFragmentHashes[hash_fragment(text, candidates.offset + bit_index)])
             << bit_index;
  }
  if (names != 0)
    visitor.visit_name_range(candidates.offset + std::countr_zero(names),
                             candidates.offset + std::bit_width(names));
}

void report_candidates(std::string_view text, BlockCandidates candidates, CandidateVisitor& visitor) {
  for (; candidates.runs != 0; candidates.runs &= candidates.runs - 1)
    visitor.visit_run(candidates.offset + std::countr_zero(candidates.runs));
  for (; candidates.keywords != 0; candidates.keywords &= candidates.keywords - 1) {
    const std::size_t end = candidates.offset + std::countr_zero(candidates.keywords);
    if (const Keyword* keyword = find_keyword_ending_at(text, end)) visitor.visit_keyword(end, *keyword);
  }
  for (; candidates.anchors != 0; candidates.anchors &= candidates.anchors - 1)
    visitor.visit_anchor(candidates.offset + std::countr_zero(candidates.anchors));
}

/// A copy of the first or last block of the text, padded with newlines so that vector loads stay in bounds.
class PaddedBlock {
 public:
  PaddedBlock(std::string_view text, std::size_t offset) {
    const std::size_t look_behind_bytes = std::min(offset, kLookBehindBytes);
    bytes_.fill('\n');
    std::ranges::copy(slice(text, offset - look_behind_bytes, offset + kBlockBytes),
                      bytes_.data() + kLookBehindBytes - look_behind_bytes);
  }
  [[nodiscard]] const char* data() const { return bytes_.data() + kLookBehindBytes; }

 private:
  std::array<char, kLookBehindBytes + kBlockBytes> bytes_;
};

}  // namespace

void scan_blocks(std::string_view text, CandidateVisitor& visitor) {
  // The position at `text.size()` is scanned too, because the last word ends there.
  const std::size_t last_offset = text.size() / kBlockBytes * kBlockBytes;
  const PaddedBlock first_block(text, 0);
  const PaddedBlock last_block = last_offset == 0 ? first_block : PaddedBlock(text, last_offset);
  CandidateScanner scanner;
  const auto get_block = [&](std::size_t offset) {
    return reinterpret_cast<const std::uint8_t*>(offset == last_offset ? last_block.data()
                                                 : offset == 0         ? first_block.data()
                                                                       : &text[offset]);
  };
  // Zeroing these buffers, as C++26 does by default, would take longer than scanning a short text.
  // The first block of this buffer holds the look-behind, and the others hold the classes of one batch.
  alignas(kBlockBytes) std::array<std::uint8_t, (1 + kBatchBlockCount) * kBlockBytes> class_buffer
      [[indeterminate]];
  std::uint8_t* const letter_classes = class_buffer.data() + kBlockBytes;
  std::fill_n(letter_classes - kLookBehindBytes, kLookBehindBytes, 0);
  // Candidates are batched and reported after the inner loop. Without calls or data-dependent branches, that
  // loop keeps its constants in registers.
  std::array<BlockCandidates, kBatchBlockCount> batch [[indeterminate]];
  std::array<NameCandidates, kBatchBlockCount> name_batch [[indeterminate]];
  for (std::size_t batch_begin = 0; batch_begin <= last_offset; batch_begin += batch.size() * kBlockBytes) {
    const std::size_t batch_bytes =
        std::min(last_offset + kBlockBytes - batch_begin, batch.size() * kBlockBytes);
    for (std::size_t i = 0; i < batch_bytes; i += kBlockBytes)
      store_letter_classes(get_block(batch_begin + i), letter_classes + i);
    std::size_t batch_size = 0;
    std::size_t name_batch_size = 0;
    for (std::size_t i = 0; i < batch_bytes; i += kBlockBytes) {
      const std::size_t offset = batch_begin + i;
      const CharClassMasks masks = classify_block(get_block(offset), letter_classes + i);
      name_batch[name_batch_size] = {offset, masks.after_fragment, masks.non_ascii_letters};
      name_batch_size += (masks.after_fragment | masks.non_ascii_letters) != 0 ? 1 : 0;
      const BlockCandidates& candidates = batch[batch_size] = scanner.scan_block(offset, masks);
      batch_size += (candidates.runs | candidates.keywords | candidates.anchors) != 0 ? 1 : 0;
    }
    std::copy_n(letter_classes + batch_bytes - kLookBehindBytes, kLookBehindBytes,
                letter_classes - kLookBehindBytes);
    for (std::size_t i = 0; i < batch_size; ++i) report_candidates(text, batch[i], visitor);
    for (std::size_t i = 0; i < name_batch_size; ++i) report_names(text, name_batch[i], visitor);
  }
}

}  // namespace tl::mask::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tl::mask {

HWY_EXPORT(scan_blocks);

void scan_candidates(std::string_view text, CandidateVisitor& visitor) {
  HWY_DYNAMIC_DISPATCH(scan_blocks)(text, visitor);
}

const Keyword* find_keyword_ending_at(std::string_view text, std::size_t end) {
  // Indexed by [distance from the end][letter]. Bit k is set if `kKeywords[k]` has that letter at that
  // distance or is shorter.
  constexpr static auto kKeywordsByLetter = [] {
    std::array<std::array<std::uint64_t, 32>, 6> sets{};
    for (std::size_t k = 0; k < kKeywords.size(); ++k) {
      const std::string_view word = kKeywords[k].word;
      for (std::size_t distance = 0; distance < sets.size(); ++distance) {
        for (int letter = 0; letter < 32; ++letter) {
          if (distance >= word.size() || (word[word.size() - 1 - distance] & 31) == letter)
            sets[distance][letter] |= std::uint64_t{1} << k;
        }
      }
    }
    return sets;
  }();
  std::uint64_t candidates = UINT64_MAX;
#pragma GCC unroll 8
  for (std::size_t distance = 0; distance < kKeywordsByLetter.size(); ++distance)
    candidates &= kKeywordsByLetter[distance][get_char(text, end - 1 - distance) & 31];
  while (candidates != 0) {
    const int keyword_index = std::bit_width(candidates) - 1;
    const Keyword& keyword = kKeywords[keyword_index];
    const auto matches_letter = [](char c, char lowercase) { return (c | 0x20) == lowercase; };
    if (std::ranges::equal(slice_before(text, end, keyword.word.size()), keyword.word, matches_letter))
      return &keyword;
    candidates ^= std::uint64_t{1} << keyword_index;
  }
  return nullptr;
}

}  // namespace tl::mask
#endif
