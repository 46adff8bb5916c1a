#include "storage/catalog/key_value_store.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "support/faulty_disk.hpp"
#include "support/temp_directory.hpp"

namespace tl::storage {
namespace {

struct TestTables {
  TestTables(Disk& disk, const std::string& directory) : store(disk, directory) { EXPECT_TRUE(store.load()); }
  KeyValueStore store;
  KeyValueStore::Table<std::uint64_t> integer_table{store};
  KeyValueStore::Table<std::array<std::uint64_t, 9>> array_table{store};
};

// Covers uniformly distributed keys, and keys that all have the same high half.
TEST(KeyValueStore, MatchesStdMapAcrossSavesMergesAndReloads) {
  for (const bool is_uniform : {true, false}) {
    test::TempDirectory scratch;
    test::FaultyDisk disk;
    std::mt19937 rng(1);
    const auto make_random_key = [&] {
      return is_uniform ? Key{}.derive(rng() % 40'000) : Key{7, rng() % 40'000};
    };
    std::map<Key, std::uint64_t> model;
    auto tables = std::make_unique<TestTables>(disk, scratch.get_root());
    for (int round = 0; round < 30; ++round) {
      for (std::size_t count = rng() % (round % 5 == 0 ? 8000 : 100); count > 0; --count) {
        const Key key = make_random_key();
        tables->integer_table.put(key, model[key] = rng());
        tables->array_table.put(key, {model[key]});
      }
      tables->store.freeze();
      tables->store.save_frozen();
      if (round % 4 == 0) tables = std::make_unique<TestTables>(disk, scratch.get_root());
      for (int probe = 0; probe < 300; ++probe) {
        const Key key = make_random_key();
        const auto expected = model.contains(key) ? std::optional(model[key]) : std::nullopt;
        ASSERT_EQ(tables->integer_table.get(key), expected);
        ASSERT_EQ(tables->array_table.get(key).transform([](auto values) { return values[0]; }), expected);
      }
    }
    std::map<Key, std::uint64_t> actual;
    tables->integer_table.for_each([&](Key key, std::uint64_t value) { actual.emplace(key, value); });
    EXPECT_EQ(actual, model);
    EXPECT_LE(list_files(scratch.get_root()).size(), 10U);
  }
}

}  // namespace
}  // namespace tl::storage
