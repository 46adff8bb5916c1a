#include <gtest/gtest.h>

#include <random>

#include "base/text.hpp"
#include "mask/known/lake_secrets.hpp"
#include "mask/known/session_secrets.hpp"
#include "mask/masker.hpp"

namespace tl::mask {
namespace {

class KnownSecretsTest : public ::testing::Test {
 protected:
  /// Masks `text`, and adds its values to the known secrets. Returns the scope of the last one.
  Scope learn_secrets(const std::string& text) {
    const KnownSecrets no_known_secrets;
    const MaskResult result = masker_.mask(text, kMaxTextBytes, {}, {}, &no_known_secrets);
    Scope scope = Scope::none;
    for (std::size_t index = 0; index < result.hits.size(); ++index) {
      const MaskHit& hit = result.hits[index];
      scope = hit.scope;
      if (scope == Scope::lake)
        lake_.add(LakeSecrets::make_id(hit.get_fingerprint(), hit.length), hit.has_symbols);
      if (scope == Scope::session) session_.add(result.values[index]);
    }
    return scope;
  }

  std::string mask_text(const std::string& text, std::size_t max_bytes = kMaxTextBytes) {
    const KnownSecrets known_secrets{&lake_, &session_};
    return std::string(masker_.mask(text, max_bytes, {}, {}, &known_secrets).text.get_view());
  }

 private:
  Masker masker_;
  LakeSecrets lake_;
  SessionSecrets session_;
};

TEST_F(KnownSecretsTest, ScopeDependsOnTheValueAndTheConfidence) {
  EXPECT_EQ(learn_secrets("API_KEY=9f86d081884c7d659a2feaa0c55ad015"), Scope::lake);
  EXPECT_EQ(learn_secrets("DB_PASSWORD=Walnut7Harbor"), Scope::session);
  EXPECT_EQ(learn_secrets("DB_PASSWORD=correct-horse-battery"), Scope::session);
  for (const char* text :
       {"DB_PASSWORD=postgres", "DB_PASSWORD=123456", "DB_PASSWORD=a1b2", "DB_PASSWORD=dev-db-password",
        "BUILD_NONCE=q7Lm2Xv9Rt4Bn8Kw3Zc6", "GH_TOKEN=ghp_q7Lm2Xv9Rt4Bn8Kw3Zc6q7Lm2Xv9Rt4Bn8Kw"})
    EXPECT_EQ(learn_secrets(text), Scope::none) << text;
}

TEST_F(KnownSecretsTest, MasksEachKindOfValueInEachPosition) {
  for (const std::string value :
       {"9f86d081884c7d659a2feaa0c55ad015", "3f2a91c4-7b1e-4d58-9a60-c2e8f4b7d913", "q7Lm2Xv9Rt4Bn8Kw3Zc6",
        "q7Lm/2Xv9Rt+4Bn8Kw3Zc6A=", "xK9#mP2$vL5@nQ8&wR4!tZ7^", "Walnut7Harbor", "Señor-Walnut7"}) {
    EXPECT_NE(learn_secrets("DB_PASSWORD='" + value + "'"), Scope::none) << value;
    for (const char* pattern : {"{}", "use `{}`.", "./run -x{} now", "/v1/{}/items", "a%3D{}&b",
                                R"({"a":"b\n{}\n"})", "\x1b[31m{}\x1b[0m", "值是{}。", "id_{}_old"}) {
      const std::string masked = mask_text(replace_all(pattern, "{}", value));
      EXPECT_FALSE(masked.contains(value)) << masked;
      EXPECT_EQ(mask_text(masked), masked);
    }
  }
}

TEST_F(KnownSecretsTest, KeepsOtherValues) {
  learn_secrets("API_KEY=9f86d081884c7d659a2feaa0c55ad015 DB_PASSWORD=tiger42");
  for (const std::string text :
       {"9f86d081884c7d659a2feaa0c55ad016", "9f86d081884c7d659a2feaa0c55ad015abcdef01", "tiger421"})
    EXPECT_EQ(mask_text(text), text);
}

TEST_F(KnownSecretsTest, MasksPercentEncodedValues) {
  learn_secrets("API_KEY=aB3+x9Qk/7LmZp2+Rt8Wc4Yn==");
  EXPECT_TRUE(mask_text("/open?v=aB3%2Bx9Qk%2F7LmZp2%2BRt8Wc4Yn%3D%3D")
                  .starts_with("/open?v=[masked:assignment:36:"));
  learn_secrets("DB_PASSWORD='W@lnut#Harbor7'");
  EXPECT_EQ(mask_text("/open?v=W%40lnut%23Harbor7"), "/open?v=[masked:assignment:18:00000000]");
}

TEST_F(KnownSecretsTest, ResultDoesNotDependOnTheOrderOfLearning) {
  const std::array<std::string, 2> values{"Walnut7Harbor",
                                          "9f86d081884c7d659a2feaa0c55ad0159f86d081884c7d65"};
  constexpr std::size_t kMaxBytes = 200;
  std::mt19937 rng(3);
  std::vector<std::pair<std::string, std::string>> texts;
  learn_secrets("DB_PASSWORD=" + values[0]);
  for (int index = 0; index < 200; ++index) {
    std::string text;
    for (int word = 0; word < 6; ++word) text += std::string(1 + rng() % 30, ' ') + values[rng() % 2];
    texts.emplace_back(text, mask_text(text, kMaxBytes));
  }
  learn_secrets("API_KEY=" + values[1]);
  for (const auto& [text, stored_text] : texts) {
    ASSERT_EQ(mask_text(stored_text, kMaxBytes), mask_text(text, kMaxBytes)) << text;
    ASSERT_LE(mask_text(text, kMaxBytes).size(), kMaxBytes);
  }
}

}  // namespace
}  // namespace tl::mask
