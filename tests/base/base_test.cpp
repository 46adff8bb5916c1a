#include <gtest/gtest.h>

#include <random>

#include "base/file.hpp"
#include "base/hash.hpp"
#include "base/json.hpp"
#include "base/json_writer.hpp"
#include "base/time.hpp"
#include "support/temp_directory.hpp"

namespace tl {
namespace {

TEST(Time, ParsesEquivalentTimestampFormats) {
  for (const char* text : {"2026-03-02T04:30:00.000Z", "2026-03-01T23:30:00-05:00", "2026-03-02 04:30:00",
                           "2026-03-02t10:00+0530", "2026-03-02 04:30:00.000000 UTC", "2026/03/02 04:30"}) {
    EXPECT_EQ(format_iso_time(parse_time(text).value_or(0)), "2026-03-02T04:30:00.000Z") << text;
  }
}

TEST(Time, RejectsInvalidTimestamps) {
  for (const char* text :
       {"", "yesterday", "2026-02-30", "2026-03-01T25:00:00Z", "01/02/2024", "1772409720000"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
}

TEST(Json, MissingAndMistypedFieldsAreEmpty) {
  json::Parser parser;
  const json::Value root = parser.parse(R"({"a":{"n":12.0,"s":"x"},"z":null})");
  EXPECT_EQ(root["a"]["n"].get_integer(), 12);
  EXPECT_EQ(root["a"]["n"].get_text(), "");
  EXPECT_FALSE(root["z"]);
  EXPECT_FALSE(root["b"]["c"].at(3));
  EXPECT_FALSE(parser.parse("{\"torn\":"));
}

TEST(Json, RepairsInvalidUnicode) {
  json::Parser parser;
  EXPECT_EQ(parser.parse(R"("a\ud83d b \ud83d\ude00 \ude00 \\ud83d")").get_text(),
            "a\uFFFD b \U0001F600 \uFFFD \\ud83d");
  EXPECT_EQ(parser.parse("\"caf\xE9\"").get_text(), "caf\uFFFD");
  EXPECT_EQ(parser.parse("\xEF\xBB\xBF{\"a\":1}\r")["a"].get_integer(), 1);
}

TEST(Json, ParseAndSerializeRoundTrip) {
  const std::string text =
      R"({"a":[1,-2.5,true,null,{}],"big":123456789012345678901234567890,"é":"\n\u0001"})";
  json::Parser parser;
  EXPECT_EQ(parser.parse(text).serialize(), text);
}

TEST(Json, EscapingRoundTripsAtEveryLength) {
  std::mt19937 rng(1);
  json::Parser parser;
  for (std::size_t size = 0; size < 300; ++size) {
    std::string text(size * (size % 50 == 0 ? 200 : 1), ' ');
    for (char& c : text) c = static_cast<char>(rng() % 3 == 0 ? rng() % 128 : 'a');
    ASSERT_EQ(parser.parse(json::quote_string(text)).get_text(), text);
  }
}

TEST(Json, EscapingIsIndependentOfOffsetInBlock) {
  for (const std::string special_character : {"\"", "\\", "\n", "\x01", "é"}) {
    const std::string quoted_character = json::quote_string(special_character);
    for (std::size_t size = 0; size < 200; ++size) {
      for (std::size_t offset = 0; offset <= size; ++offset) {
        ASSERT_EQ(json::quote_string(std::string(size, 'a').insert(offset, special_character)),
                  '"' +
                      std::string(size, 'a').insert(offset,
                                                    quoted_character.substr(1, quoted_character.size() - 2)) +
                      '"');
      }
    }
  }
}

TEST(Json, WriterIndents) {
  json::Writer writer(2);
  writer.begin_object()
      .add_field("a", 1)
      .add_key("b")
      .begin_array()
      .end()
      .add_key("c")
      .begin_array()
      .add_value("x")
      .end()
      .end();
  EXPECT_EQ(writer.get_text(), "{\n  \"a\": 1,\n  \"b\": [],\n  \"c\": [\n    \"x\"\n  ]\n}");
}

TEST(Hash, MatchesTestVectorAndDistinguishesPartBoundaries) {
  EXPECT_EQ(to_hex(sha256({"a", "bc"})).substr(0, 16), "ba7816bf8f01cfea");
  const Key key = Key::from_parts({"ab", "c"});
  EXPECT_NE(key, Key::from_parts({"a", "bc"}));
  EXPECT_EQ(Key::from_hex(key.to_hex()), key);
}

TEST(File, ForEachLineSkipsUnterminatedLastLine) {
  test::TempDirectory temp_directory;
  const std::string long_line(700'000, 'x');
  std::vector<std::string> lines;
  const std::uint64_t end =
      for_each_line(File(temp_directory.write_file("f", "a\n" + long_line + "\n\ntorn")),
                    [&](std::string_view line, std::uint64_t) { lines.emplace_back(line); });
  EXPECT_EQ(lines, (std::vector<std::string>{"a", long_line, ""}));
  EXPECT_EQ(end, long_line.size() + 4);
}

TEST(Process, TransfersInputAndOutputLargerThanPipeBuffer) {
  const std::string input(1 << 20, 'x');
  const ProcessResult result = run_captured({"/bin/sh", "-c", "/bin/cat; echo no >&2; exit 3"}, input);
  EXPECT_EQ(result.exit_status, 3);
  EXPECT_EQ(result.stdout_text, input);
  EXPECT_EQ(result.stderr_text, "no\n");
}

}  // namespace
}  // namespace tl
