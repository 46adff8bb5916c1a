#include "mask/masker.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/json.hpp"
#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "mask/samples.hpp"
#include "support/page_access_counter.hpp"

namespace tl::mask::testing {
namespace {

std::string make_marker(std::string_view marker_class, const std::string& value) {
  return concat({"[masked:", marker_class, ":", std::to_string(value.size()), ":",
                 to_hex(sha256(value)).substr(0, 8), "]"});
}

const std::string kSampleToken = SampleGenerator(1).expand_template("sk-{a26}");

TEST(Masker, ReturnsInputViewWhenNothingIsMasked) {
  const std::string text = "nothing\\nto see";
  Masker masker;
  const MaskResult result = masker.mask(text);
  EXPECT_EQ(result.text.get_view().data(), text.data());
  EXPECT_EQ(result.text.get_view().size(), text.size());
  EXPECT_TRUE(result.hits.empty());
  EXPECT_EQ(masker.mask({}).text.get_view(), "");
}

TEST(Masker, MarkerIsIndependentOfContextAndEscaping) {
  const std::string marker = make_marker("token", kSampleToken);
  for (const std::string prefix :
       {"", "é", "\\n", "\\\\t", "\\u00e9", "\\\"", "\\u001b[1m", "API_KEY=", "%20", "+"}) {
    EXPECT_EQ(mask_text(prefix + kSampleToken + "\\n"), prefix + marker + "\\n");
  }
  const std::string key = SampleGenerator(2).expand_template("{a20}/{a22}=");
  EXPECT_EQ(mask_text("\\t" + replace_all(replace_all(key, "/", "\\/"), "=", "\\u003d")),
            "\\t" + make_marker("entropy", key));
}

TEST(Masker, MasksValuesThatResembleExamplesIdsOrPaths) {
  EXPECT_EQ(mask_text("postgres://u:pass@db"), "postgres://u:[masked:assignment:4:00000000]@db");
  for (const std::string value :
       {"22fe304e-fee9-46fd-9413-844261902596", "/clfboygrGeibhSecRJ93GstsW+WGIzS"}) {
    EXPECT_FALSE(mask_text("server_token=" + value).contains(value.substr(10))) << value;
  }
}

TEST(Masker, DetectsNameAfterEscapedNewline) {
  EXPECT_EQ(collapse_markers(mask_text(R"({"content":"# env\nAPI_KEY=abcdefghij0123456789"})")),
            R"({"content":"# env\nAPI_KEY=#"})");
}

TEST(Masker, LengthCountsDecodedCharacters) {
  const std::string expected = R"({"password":"[masked:assignment:7:00000000]"})";
  EXPECT_EQ(mask_text(R"({"password":"żó\"ł😀12"})"), expected);
  EXPECT_EQ(mask_text(R"({"password":"\u017c\u00f3\"\u0142\ud83d\ude0012"})"), expected);
}

TEST(Masker, GuessableValuesGetNoFingerprint) {
  for (const char* text : {"password=Tiger42!", "password=correct-horse-battery-staple-again",
                           "Authorization: Basic YWRtaW5pc3RyYXRvcjpzdW1tZXItaG9saWRheQ=="}) {
    EXPECT_TRUE(mask_text(text).ends_with(":00000000]")) << text;
  }
  const std::string key = SampleGenerator(3).expand_template("{h32}");
  EXPECT_EQ(mask_text("api_key: " + key), "api_key: " + make_marker("assignment", key));
}

TEST(Masker, MaskedJsonNumberBecomesString) {
  EXPECT_EQ(collapse_markers(mask_text(R"({"password":48151623,"n":1})")), R"({"password":"#","n":1})");
  EXPECT_EQ(collapse_markers(mask_text(R"("{\"password\":48151623}")")), R"("{\"password\":\"#\"}")");
}

TEST(Masker, TruncatesAfterMaskingWithoutSplittingMarker) {
  Masker masker;
  for (const std::size_t remaining_bytes : {0, 1, 20, 25}) {
    const std::string padding = std::string(kMaxTextBytes - remaining_bytes - 1, '.') + " ";
    const MaskResult result = masker.mask(padding + kSampleToken + " end");
    EXPECT_EQ(result.text.get_view(), padding);
    EXPECT_EQ(result.truncated_text, make_marker("token", kSampleToken) + " end");
    EXPECT_EQ(result.hits.size(), 1U);
  }
}

TEST(Masker, TruncatesToByteLimitAtCharacterBoundary) {
  std::string text;
  for (int i = 0; i < 70000; ++i) text += "語";
  EXPECT_EQ(Masker().mask(text).text.get_view().size(), kMaxTextBytes - kMaxTextBytes % 3);
}

TEST(Masker, TruncatedTextMatchesNoRule) {
  const std::string text = "password=lookup2024(user)";
  EXPECT_EQ(Masker().mask(text, text.find('(')).text.get_view(), "password=");
}

TEST(Masker, MasksSecretsAndPreservesIdsInMetadataFields) {
  Masker masker;
  const std::string path = "/home/sam/" + kSampleToken + "/src";
  EXPECT_EQ(collapse_markers(std::string(masker.mask(path, kMaxTextBytes, "cwd").text.get_view())),
            "/home/sam/#/src");
  EXPECT_EQ(masker.mask(kSampleToken, kMaxTextBytes, "session_id").hits.size(), 1U);
  const std::string id = SampleGenerator(4).expand_template("xyz_{a24}");
  EXPECT_EQ(masker.mask(id, kMaxTextBytes, "call_id").text.get_view(), id);
  EXPECT_EQ(masker.mask("letmein", kMaxTextBytes, "dbPassword").text.get_view(),
            "[masked:assignment:7:00000000]");
  EXPECT_EQ(masker.mask("letmein", kMaxTextBytes, "password_hint").text.get_view(), "letmein");
}

TEST(Masker, HitsReportClassKindNameAndFingerprint) {
  const std::string text = SampleGenerator(5).expand_template(
      "GH_TOKEN=ghp_{a36}\n{a24}_password=letmein\nredis://:letmein@cache");
  Masker masker;
  const auto hits = masker.mask(text).hits;
  ASSERT_EQ(hits.size(), 3U);
  EXPECT_EQ(hits[0].marker_class, MarkerClass::token);
  EXPECT_EQ(hits[0].kind, "github");
  EXPECT_EQ(hits[0].name, "GH_TOKEN");
  EXPECT_EQ(std::string_view(hits[0].fingerprint.data(), 8), to_hex(sha256(text.substr(9, 40))).substr(0, 8));
  EXPECT_EQ(hits[1].kind, "password");
  EXPECT_EQ(hits[1].name, "") << "a random name may be a secret itself";
  EXPECT_EQ(hits[2].kind, "url-password");
}

TEST(MaskerUserRules, MasksUserSecretsAtAnyEscapeDepth) {
  const MaskingConfig config{.secrets = {"tom\"s\\cat", "nancy", ""}};
  const std::string marker = "[masked:token:9:00000000]";
  EXPECT_EQ(mask_text("a tom\"s\\cat b", config), "a " + marker + " b");
  EXPECT_EQ(mask_text(json::quote_string(json::quote_string("tom\"s\\cat")), config),
            json::quote_string(json::quote_string(marker)));
  EXPECT_EQ(collapse_markers(mask_text("CORP\\nancy", config)), "CORP\\#");
}

TEST(MaskerUserRules, PatternsMaskTheirGroupAndLeaveJsonValid) {
  const MaskingConfig config{.patterns = {R"(badge (\d+))", R"(ACME-\S+)", R"(4\d{7})", "token", "q*"}};
  EXPECT_EQ(collapse_markers(mask_text("badge 17, badge 18", config)), "badge #, badge #");
  EXPECT_EQ(collapse_markers(mask_text(R"({"a":"ACME-7"} )", config)), R"({"a":"#"} )");
  EXPECT_EQ(collapse_markers(mask_text(R"({"n":-48151623.5})", config)), R"({"n":"#"})");
  EXPECT_EQ(mask_text(kSampleToken, config), make_marker("token", kSampleToken));
  EXPECT_THROW(Masker({.patterns = {"("}}), Error);
}

TEST(MaskerUserRules, PreservesAllowlistedTextUnlessListedAsSecret) {
  const MaskingConfig config{.secrets = {"both"}, .allowlist = {kSampleToken, "password=postgres", "both"}};
  EXPECT_EQ(collapse_markers(mask_text(kSampleToken + " password=postgres password=postgres2 both", config)),
            kSampleToken + " password=postgres password=# #");
}

/// Concatenates randomly chosen fragments that trigger masking rules.
std::string generate_fragment_text(SampleGenerator& generator) {
  static const std::vector<std::string_view> fragments = split(
      "password~API_KEY~token~secret~--password~Cookie: ~Authorization: ~Bearer ~auth~name~value~login~ is ~"
      "=~=~:~: ~ ~ "
      "~\n~\n~\t~\"~\"~'~`~\\~,~;~&~|~(~)~[~]~{~}~<~>~</~/~.~-~+~@~%40~%3D~$~**~é~😀~\x1b[1m~n~u00~"
      "https://~hooks.example.com/~mysql ~curl ~ -p~ -u ~echo ~:5432:~-----BEGIN PRIVATE KEY-----~-----END ~"
      "{b64}~{a24}~{h32}~{d8}~ghp_{a36}~Tiger42~letmein~[masked:token:40:0123abcd]~[masked:",
      '~');
  std::string text;
  for (std::size_t remaining_count = generator.generate_below(12); remaining_count > 0; --remaining_count)
    text += generator.expand_template(fragments[generator.generate_below(fragments.size())]);
  return text;
}

std::string generate_json(SampleGenerator& generator, int depth) {
  const std::string_view space = std::array{"", " ", "\n  "}[generator.generate_below(3)];
  const std::size_t value_kind = depth == 0 ? generator.generate_below(3) : 2 + generator.generate_below(4);
  if (value_kind == 0) return generator.generate_below(2) == 0 ? "true" : generator.expand_template("1{d7}");
  if (value_kind <= 2) return json::quote_string(generate_fragment_text(generator));
  if (value_kind == 3) return json::quote_string(generate_json(generator, depth - 1));
  std::string out;
  for (std::size_t remaining_count = 1 + generator.generate_below(3); remaining_count > 0;
       --remaining_count) {
    if (value_kind == 4)
      out += concat({json::quote_string(generate_fragment_text(generator)), ":", space.substr(0, 1)});
    out += concat({generate_json(generator, static_cast<int>(generator.generate_below(depth))),
                   remaining_count > 1 ? "," : "", space});
  }
  return value_kind == 4 ? "{" + out + "}" : "[" + out + "]";
}

TEST(MaskerProperties, MaskingIsIdempotentAtAnySizeLimit) {
  SampleGenerator generator(6);
  Masker masker({.secrets = {"letmein"}});
  int changed_count = 0;
  for (int iteration = 0; iteration < 10000; ++iteration) {
    const std::string text = generate_fragment_text(generator) + generate_fragment_text(generator);
    const std::size_t max_bytes = iteration % 4 == 0 ? generator.generate_below(100) : kMaxTextBytes;
    const std::string masked_once(masker.mask(text, max_bytes).text.get_view());
    ASSERT_EQ(masker.mask(masked_once, max_bytes).text.get_view(), masked_once) << text;
    ASSERT_EQ(to_valid_utf8(masked_once), masked_once) << text;
    changed_count += masked_once != text ? 1 : 0;
  }
  EXPECT_GT(changed_count, 2500);
}

TEST(MaskerProperties, JsonInsideOtherTextStaysValid) {
  SampleGenerator generator(8);
  Masker masker;
  json::Parser parser;
  for (int iteration = 0; iteration < 10000; ++iteration) {
    const std::string text = "> [" + generate_json(generator, 3) + "]";
    const std::string_view out = masker.mask(text, SIZE_MAX).text.get_view();
    ASSERT_TRUE(parser.parse(out.substr(2))) << text << "\n" << out;
  }
}

TEST(MaskerProperties, ValidJsonStaysValid) {
  SampleGenerator generator(7);
  Masker masker({.secrets = {"n\",", "42"}});
  Masker default_masker;
  json::Parser parser;
  for (int iteration = 0; iteration < 10000; ++iteration) {
    const std::string text = "[" + generate_json(generator, 3) + "]";
    const std::string out(
        (iteration % 8 == 0 ? masker : default_masker).mask(text, SIZE_MAX).text.get_view());
    ASSERT_TRUE(parser.parse(out)) << text << "\n" << out;
  }
}

constexpr std::size_t kPageCount = 32;
constexpr std::size_t kMaxPageAccesses = 16 * kPageCount;

std::string repeat_over_pages(std::string_view unit) {
  std::string text;
  while (text.size() < kPageCount * test::PageAccessCounter::get_page_size()) text += unit;
  return text;
}

TEST(MaskerProperties, PageAccessLimitDetectsQuadraticScan) {
  const test::PageAccessCounter counter(repeat_over_pages("password="), kMaxPageAccesses);
  for (std::size_t offset = 0; offset < counter.get_text().size(); offset += 1000)
    EXPECT_FALSE(counter.get_text().substr(offset).contains('\n'));
  EXPECT_EQ(counter.get_count(), kMaxPageAccesses);
}

TEST(MaskerProperties, RepetitiveTextIsReadInLinearTime) {
  for (const std::string_view unit : {"a",
                                      "\\",
                                      "sk-",
                                      "password=",
                                      "password=a1b2c3&",
                                      "password='",
                                      "token is ",
                                      "密码",
                                      "senha a1 ",
                                      "log in ",
                                      "admin / a1b2c3 ",
                                      "a://",
                                      "a://a:b@",
                                      "a:b@",
                                      " -p",
                                      "mysql -pTiger42 ",
                                      "curl -b a=b;",
                                      "cookie=a=b;",
                                      "|password",
                                      "[masked:",
                                      "A=Xq7Zp2Kw9Vb4Nj8R!",
                                      "-----BEGIN PRIVATE KEY-----",
                                      "x, -p,\n",
                                      "a://h?code="}) {
    const test::PageAccessCounter counter(concat({repeat_over_pages(unit), "\n", kSampleToken}),
                                          kMaxPageAccesses);
    Masker masker;
    EXPECT_TRUE(masker.mask(counter.get_text(), SIZE_MAX)
                    .text.get_view()
                    .ends_with(make_marker("token", kSampleToken)))
        << unit;
    EXPECT_GE(counter.get_count(), kPageCount) << unit;
    EXPECT_LT(counter.get_count(), kMaxPageAccesses) << unit;
  }
}

}  // namespace
}  // namespace tl::mask::testing
