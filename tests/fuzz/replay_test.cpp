// tests/data/fuzz/TARGET/ holds the regression corpus of each fuzz target.

#include <gtest/gtest.h>

#include "base/file.hpp"
#include "support/temp_directory.hpp"
#include "target.hpp"

namespace tl::fuzz {
namespace {

TEST(Fuzz, EachTargetPassesItsFirstSeed) {
  for (const FuzzTarget& target : make_all_targets()) {
    const Inputs seeds = target.make_seeds();
    ASSERT_FALSE(seeds.empty()) << target.name;
    EXPECT_NO_THROW(target.run(seeds.front())) << target.name;
  }
}

TEST(Fuzz, RegressionCorpusPasses) {
  std::size_t replayed_count = 0;
  for (const FuzzTarget& target : make_all_targets()) {
    for (const std::string& path : list_files(test::get_test_data_path("fuzz/" + target.name))) {
      EXPECT_NO_THROW(target.run(read_file(path))) << path;
      ++replayed_count;
    }
  }
  EXPECT_EQ(replayed_count, list_files(test::get_test_data_path("fuzz")).size())
      << "a corpus directory matches no fuzz target";
}

}  // namespace
}  // namespace tl::fuzz
