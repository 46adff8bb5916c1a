// The final rows must equal a rebuild's, however the sources are cut, ordered or interrupted.

#include <gtest/gtest.h>

#include <random>

#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "query/index/index.hpp"
#include "support/ingest_fixture.hpp"

namespace tl::operations {
namespace {

using test::FaultyDisk;
using test::has_same_contents;
using test::IngestFixture;

/// Claude Code sources in which secrets occur with and without a name.
class RandomConversations {
 public:
  struct Source {
    std::string path;
    std::string bytes;
    std::size_t written_bytes = 0;
  };

  RandomConversations(unsigned seed, int message_count) : rng_(seed) {
    const std::vector<std::string> keys{
        generate_text("0123456789abcdef", 32), generate_text(kAlphanumerics, 24),
        "xK9#" + generate_text(kAlphanumerics, 12) + "!mP2^" + generate_text(kAlphanumerics, 12)};
    std::vector<std::vector<std::string>> messages(kPaths.size());
    for (const std::string& key : keys) messages[rng_() % kPaths.size()].push_back("API_KEY='" + key + "'");
    secrets = keys;
    for (std::size_t session = 0; session < 2; ++session) {
      const std::string password = tl::format("Walnut{}Harbor{}", session, 1000 + rng_() % 9000);
      secrets.push_back(password);
      messages[2 * session + rng_() % 2].push_back("DB_PASSWORD=" + password);
      for (int index = 0; index < message_count; ++index) {
        const std::string& value = rng_() % 2 == 0 ? password : keys[rng_() % keys.size()];
        messages[2 * session + rng_() % 2].push_back(generate_message(value));
      }
    }
    for (std::size_t index = 0; index < kPaths.size(); ++index) {
      std::ranges::shuffle(messages[index], rng_);
      sources.push_back({std::string(kPaths[index]), encode_messages(messages[index], index)});
    }
  }

  /// Appends a random part of a random source, and returns its path. Returns nothing once all are complete.
  std::optional<std::string> append_next_part(IngestFixture& fixture) {
    std::erase_if(sources, [](const Source& source) { return source.written_bytes == source.bytes.size(); });
    if (sources.empty()) return std::nullopt;
    Source& source = sources[rng_() % sources.size()];
    const std::string part =
        source.bytes.substr(source.written_bytes, 1 + rng_() % (source.bytes.size() / 2));
    source.written_bytes += part.size();
    return fixture.scratch.append_to_file(source.path, part);
  }

  std::vector<Source> sources;
  std::vector<std::string> secrets;

 private:
  static constexpr std::string_view kAlphanumerics =
      "abcdefghijkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ23456789";
  static constexpr std::array<std::string_view, 4> kPaths{
      "home/.claude/projects/-shop/s0.jsonl", "home/.claude/projects/-shop/s0/subagents/agent-a.jsonl",
      "home/.claude/projects/-shop/s1.jsonl", "home/.claude/projects/-shop/s1/subagents/agent-a.jsonl"};

  std::string generate_text(std::string_view alphabet, std::size_t size) {
    std::string text;
    while (text.size() < size) text += alphabet[rng_() % alphabet.size()];
    return text;
  }

  // Some messages are truncated before, inside or after `value`.
  std::string generate_message(const std::string& value) {
    if (value.contains('#') || rng_() % 6 != 0) return tl::format("try {} and\n\"{}\" again", value, value);
    return tl::format("{} {} {}", std::string(mask::kMaxTextBytes - rng_() % 60, '.'), value,
                      std::string(99, '.'));
  }

  static std::string encode_messages(const std::vector<std::string>& messages, std::size_t source_index) {
    std::string bytes;
    for (std::size_t index = 0; index < messages.size(); ++index) {
      bytes += tl::format(
          R"({{"type":"user","uuid":"u{0}-{1}","sessionId":"s{2}","timestamp":"2026-03-0{3}T10:00:{1:02}Z",)"
          R"("cwd":"/shop",{4}"message":{{"content":{5}}}}})"
          "\n",
          source_index, index, source_index / 2, 1 + index / 3,
          source_index % 2 == 1 ? R"("isSidechain":true,"agentId":"a",)" : "",
          json::quote_string(messages[index]));
    }
    return bytes;
  }

  std::mt19937 rng_;
};

void propagate(ingest::Ingestor& ingestor) { ingestor.propagate_secrets(propagate_secrets); }

void expect_rebuild_result(IngestFixture& fixture, const RandomConversations& conversations) {
  EXPECT_TRUE(has_same_contents(fixture.read_contents("lake"), fixture.rebuild_and_read()));
  for (const std::string& path : list_files(fixture.scratch.get_path("lake"))) {
    const std::string bytes = read_file(path);
    for (const std::string& secret : conversations.secrets)
      EXPECT_FALSE(bytes.contains(secret.substr(0, 8))) << secret << " is in " << path;
  }
}

TEST(PropagateSecrets, MatchesRebuildAfterRandomAppendsAndRestarts) {
  for (unsigned seed = 0; seed < 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(tl::format("seed {}", seed));
    IngestFixture fixture;
    RandomConversations conversations(seed, 8);
    std::mt19937 rng(seed);
    auto ingestor = fixture.start_ingestor("lake", true);
    ingestor->open();
    while (const auto path = conversations.append_next_part(fixture)) {
      ingestor->ingest_changed_paths({&*path, 1});
      if (rng() % 3 == 0) propagate(*ingestor);
      if (rng() % 3 == 0) ingestor->checkpoint();
      if (rng() % 4 != 0) continue;
      ingestor.reset();
      if (rng() % 4 == 0) Disk::get_default().remove(fixture.scratch.get_path("lake/catalog"));
      ingestor = fixture.start_ingestor("lake", true);
    }
    ingestor.reset();
    fixture.run_backfill("lake");
    expect_rebuild_result(fixture, conversations);
  }
}

TEST(PropagateSecrets, KeepsIndexSegmentsOfUnchangedPartitions) {
  const std::string key = "9f86d081884c7d659a2feaa0c55ad015";
  IngestFixture fixture;
  const storage::Layout layout(fixture.scratch.get_path("lake"));
  int prompt_count = 0;
  const auto ingest_prompts = [&](std::string_view session, const std::string& text, int count) {
    for (int index = 0; index < count; ++index) {
      fixture.scratch.append_to_file(
          tl::format("home/.claude/projects/-shop/{}.jsonl", session),
          tl::format(
              R"({{"type":"user","uuid":"u{}","timestamp":"2026-03-01T10:00:00Z","message":{{"content":"{}"}}}})"
              "\n",
              ++prompt_count, text));
    }
    fixture.run_backfill("lake");
    return index::update_index(layout).read_bytes;
  };
  EXPECT_GT(ingest_prompts("large", std::string(50'000, '.'), 20), 1'000'000U);
  ingest_prompts("small", "try " + key, 1);
  EXPECT_LT(ingest_prompts("small", "API_KEY=" + key, 1), 10'000U);
}

TEST(PropagateSecrets, RecoversFromFaultAtEachStep) {
  const std::string password = "Walnut7Harbor";
  const std::string key = "9f86d081884c7d659a2feaa0c55ad015";
  for (std::size_t step = 0; !HasFailure(); ++step) {
    for (const auto fault : {FaultyDisk::Fault::disk_full, FaultyDisk::Fault::crash}) {
      SCOPED_TRACE(tl::format("step {}", step));
      IngestFixture fixture;
      auto append_prompt = [&, count = 0](std::string_view session, const std::string& text) mutable {
        fixture.scratch.append_to_file(
            tl::format("home/.claude/projects/-shop/{}.jsonl", session),
            tl::format(R"({{"type":"user","uuid":"u{0}","timestamp":"2026-03-0{0}T10:00:00Z",)"
                       R"("message":{{"content":"{1}"}}}})"
                       "\n",
                       ++count, text));
      };
      append_prompt("first", "try " + key);
      append_prompt("second", "type " + password);
      fixture.run_backfill("lake");
      append_prompt("second", tl::format("API_KEY={} DB_PASSWORD={}", key, password));

      fixture.disk.fail_at_step(step, fault);
      try {
        fixture.run_backfill("lake");
      } catch (const IoError&) {
        ASSERT_TRUE(fixture.disk.has_failed());
      }
      const bool is_past_last_step = !fixture.disk.has_failed();
      fixture.disk.clear_faults();
      std::mt19937 rng(step);
      if (fault == FaultyDisk::Fault::crash) fixture.disk.simulate_power_loss(rng);
      fixture.run_backfill("lake");

      EXPECT_TRUE(has_same_contents(fixture.read_contents("lake"), fixture.rebuild_and_read()));
      for (const std::string& path : list_files(fixture.scratch.get_path("lake")))
        EXPECT_FALSE(read_file(path).contains(key) || read_file(path).contains(password)) << path;
      if (is_past_last_step) {
        EXPECT_GT(step, 20U);
        return;
      }
    }
  }
}

}  // namespace
}  // namespace tl::operations
