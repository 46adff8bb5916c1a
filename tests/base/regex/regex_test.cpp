#include "base/regex/regex.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

#include "base/error.hpp"

namespace tl::regex {
namespace {

TEST(Regex, FindsEachMatchAndItsFirstGroup) {
  const Regex regex(R"(\bid=(\d+))");
  const std::string_view text = "id=12 pid=3 id=456";
  const auto first_match = regex.find(text);
  ASSERT_TRUE(first_match);
  EXPECT_EQ(first_match->text, "id=12");
  EXPECT_EQ(first_match->group, "12");
  EXPECT_EQ(regex.find(text, 7)->group.data(), text.data() + 15);
  EXPECT_FALSE(regex.find(text, 13));
  EXPECT_FALSE(regex.find(text, 99));
}

TEST(Regex, GroupDefaultsToFullMatch) {
  EXPECT_EQ(Regex("b+").find("abbc")->group, "bb");
  EXPECT_EQ(Regex("(x)|b+").find("abbc")->group, "bb");
}

TEST(Regex, IsCaseSensitiveByDefault) {
  EXPECT_FALSE(Regex("żółw").has_match("ŻÓŁW"));
  EXPECT_TRUE(Regex("żółw", Case::insensitive).has_match("ŻÓŁW"));
}

TEST(Regex, InvalidPatternThrowsWithCause) {
  try {
    const Regex regex("a(b");
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "invalid regular expression: missing ): a(b");
  }
}

TEST(Regex, FindIsThreadSafe) {
  const Regex regex("[a-c]+z");
  std::atomic<int> match_count = 0;
  std::vector<std::thread> threads(4);
  for (auto& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 500; ++i) match_count += regex.find("xx abcz")->text == "abcz" ? 1 : 0;
    });
  }
  for (auto& thread : threads) thread.join();
  EXPECT_EQ(match_count, 2000);
}

}  // namespace
}  // namespace tl::regex
