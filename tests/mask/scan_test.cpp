// Compares the SIMD scan with a scalar reference, for every instruction set that the processor supports.
#include "mask/scan.hpp"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <vector>

#include "mask/chars.hpp"
#include "mask/samples.hpp"

namespace tl::mask::testing {
namespace {

struct CandidateRecorder final : CandidateVisitor {
  void visit_run(std::size_t end) override { runs.push_back(end); }
  void visit_keyword(std::size_t end, const Keyword& keyword) override {
    keywords.emplace_back(end, keyword.word);
  }
  void visit_anchor(std::size_t position) override { anchors.push_back(position); }

  void visit_name_range(std::size_t begin, std::size_t end) override {
    for (std::size_t i = begin; i < end; ++i) name_positions.push_back(i);
  }

  std::vector<std::size_t> name_positions;
  std::vector<std::size_t> runs;
  std::vector<std::pair<std::size_t, std::string_view>> keywords;
  std::vector<std::size_t> anchors;
};

bool is_candidate_run(std::string_view run) {
  int transition_count = 0;
  bool has_long_alphanumeric_run = false;
  for (std::size_t i = 0; i < run.size(); ++i) {
    const char previous_char = get_char(run, i - 1);
    const char c = run[i];
    transition_count += (kLower(previous_char) && kUpper(c)) || (kLetter(previous_char) && kDigit(c)) ||
                                (kDigit(previous_char) && kLetter(c))
                            ? 1
                            : 0;
    has_long_alphanumeric_run = has_long_alphanumeric_run || kAlnum.skip(run, i) - i >= kMinRunBytes;
  }
  return run.size() >= kMinRunBytes && (has_long_alphanumeric_run || transition_count >= kMinTransitionCount);
}

bool is_anchor(std::string_view text, std::size_t i) {
  const char c = get_char(text, i);
  const char back1 = get_char(text, i - 1);
  const char back2 = get_char(text, i - 2);
  const std::string_view trigram = slice_before(text, i + 1, 3);
  if (trigram == "://" || trigram == "%40" || trigram == ":*:" || trigram == " / ") return true;
  if (c == '@') return static_cast<unsigned char>(back1) > ' ';
  if (c == ':') return kDigit(back1) && get_char(text, i - 5) == ':';
  const bool has_flag_prefix = (back2 >= ' ' && back2 <= '\'') || kDoubleQuote(back2);
  return back1 == '-' && ((has_flag_prefix && kLetter(c)) || (back2 == '-' && kLower(c)));
}

bool is_name_position(std::string_view text, std::size_t i) {
  if (const auto byte = static_cast<unsigned char>(get_char(text, i));
      byte >= 0xC3 && byte <= 0xED && byte != 0xE2)
    return true;
  std::string fragment;
  for (std::size_t distance = kNameFragmentBytes; distance > 0; --distance) {
    const char c = get_char(text, i - distance);
    fragment += kLetter(c) || c == ':' ? to_lower(c) : '_';
  }
  return std::ranges::any_of(kNameFragments,
                             [&](std::string_view group) { return group.contains(fragment); });
}

void scan_scalar(std::string_view text, CandidateVisitor& visitor) {
  for (std::size_t i = 0; i <= text.size(); ++i) {
    const char previous_char = get_char(text, i - 1);
    const char c = get_char(text, i);
    if (!kRunChars(c) && is_candidate_run(slice(text, kRunChars.skip_back(text, i), i))) visitor.visit_run(i);
    if ((kLetter(previous_char) && !kLetter(c)) || (kLower(previous_char) && kUpper(c))) {
      const Keyword* longest_keyword = nullptr;
      for (const Keyword& keyword : kKeywords) {
        if (equals_ignore_case(slice_before(text, i, keyword.word.size()), keyword.word))
          longest_keyword = &keyword;
      }
      if (longest_keyword != nullptr) visitor.visit_keyword(i, *longest_keyword);
    }
    if (i < text.size() && is_anchor(text, i)) visitor.visit_anchor(i);
    if (is_name_position(text, i)) visitor.visit_name_range(i, i + 1);
  }
}

std::string generate_text(SampleGenerator& generator) {
  constexpr std::array kFragments{"{a3}", "{u17}", "{b70}", "{d4}", "words_and", "Hump", "KEY", " ",
                                  "\n",   ":",     "//",    "-",    "@",         "%40",  "*",   ".~",
                                  "\"",   "é",     "\xF8",  " / ",  "→",         "密"};
  std::string text;
  // Some texts span several batches of blocks.
  const std::size_t size = generator.generate_below(generator.generate_below(50) == 0 ? 10000 : 300);
  while (text.size() < size) {
    switch (generator.generate_below(8)) {
      case 0: text += kKeywords[generator.generate_below(kKeywords.size())].word; break;
      case 1: text += static_cast<char>(generator.generate_below(256)); break;
      case 2:
        text += kNameFragments[generator.generate_below(kNameFragments.size())].substr(
            generator.generate_below(12), 10);
        break;
      default: text += generator.expand_template(kFragments[generator.generate_below(kFragments.size())]);
    }
  }
  return text;
}

TEST(MaskScan, SimdScanMatchesScalarReference) {
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  SampleGenerator generator(1);
  for (int iteration = 0; iteration < 2000 && !HasFailure(); ++iteration) {
    const std::string text = generate_text(generator);
    CandidateRecorder expected;
    scan_scalar(text, expected);
    for (const std::int64_t target : targets) {
      hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
      CandidateRecorder actual;
      scan_candidates(text, actual);
      EXPECT_EQ(actual.runs, expected.runs) << hwy::TargetName(target) << ": " << text;
      EXPECT_EQ(actual.keywords, expected.keywords) << hwy::TargetName(target) << ": " << text;
      EXPECT_EQ(actual.anchors, expected.anchors) << hwy::TargetName(target) << ": " << text;
      EXPECT_TRUE(std::ranges::includes(actual.name_positions, expected.name_positions))
          << hwy::TargetName(target) << ": " << text;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace tl::mask::testing
