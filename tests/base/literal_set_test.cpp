#include "base/literal_set.hpp"

#include <gtest/gtest.h>

#include <random>

namespace tl {
namespace {

TEST(LiteralSet, FindsTheSameOccurrencesAsSubstringSearch) {
  std::mt19937 rng(1);
  const auto generate_text = [&](std::size_t size) {
    std::string text;
    while (text.size() < size) text += rng() % 8 == 0 ? 'b' : 'a';
    return text;
  };
  std::size_t total_count = 0;
  for (std::size_t min_size = 1; min_size < 40; ++min_size) {
    LiteralSet literals;
    const std::string text = generate_text(300);
    std::set<std::pair<std::size_t, std::size_t>> expected, actual;
    for (int index = 0; index < 30; ++index) {
      const std::string literal = generate_text(min_size + rng() % 8);
      literals.add(literal);
      for (std::size_t begin = text.find(literal); begin != std::string::npos;
           begin = text.find(literal, begin + 1))
        expected.emplace(begin, begin + literal.size());
    }
    literals.find_all(text,
                      [&](std::size_t begin, std::size_t end) { return actual.emplace(begin, end).second; });
    EXPECT_EQ(actual, expected) << "min_size " << min_size;
    EXPECT_EQ(literals.occurs_in(text), !expected.empty());
    total_count += expected.size();
  }
  EXPECT_GT(total_count, 1000U);
}

}  // namespace
}  // namespace tl
