#include <gtest/gtest.h>

#include <cstdlib>
#include <ctime>
#include <random>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "query/pattern.hpp"
#include "query/period.hpp"

namespace tl::query {
namespace {

class PeriodTest : public testing::Test {
 protected:
  // America/Los_Angeles as a POSIX TZ string, which needs no time zone database.
  void SetUp() override { ::setenv("TZ", "PST8PDT,M3.2.0,M11.1.0", 1); }
  void TearDown() override {
    ::unsetenv("TZ");
    ::tzset();
  }

  static std::string format_parsed_period(std::string_view text) {
    try {
      const auto [begin, end] = parse_period(text, *parse_time("2026-03-31T03:00:00Z"));
      return format_iso_time(begin).substr(0, 16) +
             (end == begin + 1 ? "" : " " + format_iso_time(end).substr(0, 16));
    } catch (const Error& error) {
      return error.what();
    }
  }
};

TEST_F(PeriodTest, DatesUseLocalTimeZone) {
  EXPECT_EQ(format_parsed_period("2026-03-01"), "2026-03-01T08:00 2026-03-02T08:00");
  EXPECT_EQ(format_parsed_period("20260308"), "2026-03-08T08:00 2026-03-09T07:00");
  EXPECT_EQ(format_parsed_period("2026-02"), "2026-02-01T08:00 2026-03-01T08:00");
  EXPECT_EQ(format_parsed_period("Today"), "2026-03-30T07:00 2026-03-31T07:00");
  EXPECT_EQ(format_parsed_period("yesterday"), "2026-03-29T07:00 2026-03-30T07:00");
}

TEST_F(PeriodTest, TimesAreLocalUnlessTheyHaveAnOffset) {
  EXPECT_EQ(format_parsed_period("2026-03-01 14:30"), "2026-03-01T22:30");
  EXPECT_EQ(format_parsed_period("2026-03-01T14:30:00Z"), "2026-03-01T14:30");
  EXPECT_EQ(format_parsed_period("2026-03-01T14:30+02:00"), "2026-03-01T12:30");
  EXPECT_EQ(format_parsed_period("2026-03-08 03:30"), "2026-03-08T10:30");
  EXPECT_EQ(format_parsed_period("9:15"), "2026-03-30T16:15");
}

TEST_F(PeriodTest, DurationsAreSubtractedFromCurrentTime) {
  EXPECT_EQ(format_parsed_period("30m"), "2026-03-31T02:30");
  EXPECT_EQ(format_parsed_period("3h"), "2026-03-31T00:00");
  EXPECT_EQ(format_parsed_period("7 days ago"), "2026-03-24T03:00");
  EXPECT_EQ(format_parsed_period("1mo"), "2026-03-01T04:00");
  EXPECT_EQ(format_parsed_period("999999999y"), "1970-01-01T00:00");
}

TEST_F(PeriodTest, ErrorMessagesStateTheCause) {
  EXPECT_TRUE(format_parsed_period("03/04/2026").contains("the day and the month"));
  EXPECT_TRUE(format_parsed_period("7").contains("needs a unit"));
  EXPECT_TRUE(format_parsed_period("3M").contains("mo for months"));
  EXPECT_TRUE(format_parsed_period("2026-11-01 01:30").contains("occurs twice"));
  for (const char* text : {"", "2026-02-30", "soon", "7x", "25:00"})
    EXPECT_TRUE(format_parsed_period(text).contains("cannot parse")) << text;
}

TEST(SearchPattern, LocatesMatchWhenLowercasingChangesByteLength) {
  const Excerpt excerpt = SearchPattern::from_literal("GRÖ\u212A").make_excerpt("İİİ ȺȺ a Grök tail", 3);
  EXPECT_EQ(excerpt.before, " a ");
  EXPECT_EQ(excerpt.match, "Grök");
  EXPECT_EQ(excerpt.after, " ta");
}

TEST(SearchPattern, ExtractsRequiredLiteralsFromRegex) {
  using Branches = std::vector<std::vector<std::string>>;
  EXPECT_EQ(SearchPattern::from_regex(R"(Ticket \d+\.txt|[a-z]接続s?)").get_required_literals(),
            (Branches{{"ticket ", ".txt"}, {"接続"}}));
}

TEST(SearchPattern, EveryRegexMatchContainsRequiredLiterals) {
  const std::vector<std::string> atoms{
      "a",        "b",     "ab",          "B",   "1",   "続",       "é",     ".",       "|",      "(",
      ")",        "(?:",   "(?i)",        "?",   "*",   "+",        "{0}",   "{1,2}",   "{",      "}",
      "[ab]",     "[^]a]", "[[:alpha:]]", "[",   "]",   "[\\]|]",   "\\x61", "\\x{62}", "\\141",  "\\pL",
      "\\p{Han}", "\\.",   "\\|",         "\\d", "\\b", "\\Qa|\\E", "^",     "$",       "(?P<ab>"};
  const std::vector<std::string> letters{"a", "b", "A", "1", "続", "É", ".", "|", "{", "}", "]"};
  std::mt19937 rng(1);
  const auto make_random_string = [&](const std::vector<std::string>& parts, std::size_t max_part_count) {
    std::string text;
    for (std::size_t count = 1 + rng() % max_part_count; count > 0; --count)
      text += parts[rng() % parts.size()];
    return text;
  };
  int match_count = 0;
  for (int iteration = 0; iteration < 6000; ++iteration) {
    const std::string source = make_random_string(atoms, 6);
    std::optional<SearchPattern> pattern;
    try {
      pattern = SearchPattern::from_regex(source);
    } catch (const Error&) {
      continue;
    }
    for (int i = 0; i < 30; ++i) {
      const std::string text = make_random_string(letters, 6);
      if (!pattern->matches(text)) continue;
      ++match_count;
      const auto contains_all = [&](const std::vector<std::string>& parts) {
        return std::ranges::all_of(
            parts, [&](const std::string& part) { return to_lowercase(text).contains(part); });
      };
      ASSERT_TRUE(std::ranges::any_of(pattern->get_required_literals(), contains_all))
          << source << " in " << text;
    }
  }
  EXPECT_GT(match_count, 10'000);
}

}  // namespace
}  // namespace tl::query
