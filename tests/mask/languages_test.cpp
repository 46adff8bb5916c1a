// In each case, `@@` stands for a secret. It must become exactly one marker, and the other text must be
// unchanged, both as plain text and inside JSON.
#include <gtest/gtest.h>

#include <string>

#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "mask/keywords.hpp"
#include "mask/languages/characters.hpp"
#include "mask/languages/vocabulary.hpp"
#include "mask/samples.hpp"

namespace tl::mask::testing {
namespace {

void expect_sentences_masked(std::initializer_list<std::string_view> values,
                             std::initializer_list<std::string_view> sentences) {
  SampleGenerator generator(1);
  for (const std::string_view sentence : sentences) {
    for (const std::string_view value : values) {
      for (const std::string& text :
           {std::string(sentence), json::quote_string(concat({"a\n", sentence, "\n"}))}) {
        const std::string masked = mask_text(replace_all(text, "@@", generator.expand_template(value)));
        EXPECT_EQ(collapse_markers(masked), replace_all(text, "@@", "#")) << value;
        EXPECT_EQ(mask_text(masked), masked);
      }
    }
  }
}

void expect_sentences_unchanged(std::initializer_list<std::string_view> sentences) {
  SampleGenerator generator(1);
  for (const std::string_view sentence : sentences) {
    const std::string text = generator.expand_template(sentence);
    EXPECT_EQ(mask_text(text), text);
  }
}

TEST(MaskLanguages, MasksPasswordAfterName) {
  expect_sentences_masked({"CopperHeron5182", "{a10}x7Q{a3}"}, {"mi contraseña del correo es @@, gracias",
                                                                "contrasena: @@",
                                                                "troquei a senha para @@",
                                                                "le mot de passe est « @@ »",
                                                                "la password del router è @@",
                                                                "Das Serverkennwort lautet @@.",
                                                                "Ich habe das Passwort auf @@ geändert",
                                                                "het wachtwoord is @@",
                                                                "hasło do serwera to @@",
                                                                "heslo je @@",
                                                                "databaslösenordet är @@",
                                                                "salasanani on @@",
                                                                "a jelszavam @@",
                                                                "parola este @@",
                                                                "ŞİFREM @@",
                                                                "kata sandinya adalah @@",
                                                                "mật khẩu của máy chủ là @@",
                                                                "Пароль от почты — @@",
                                                                "войди с паролем @@",
                                                                "ο κωδικός πρόσβασης είναι @@",
                                                                "وكلمة السر هي @@",
                                                                "رمز عبور من @@ است",
                                                                "הסיסמה שלי היא @@",
                                                                "मेरा पासवर्ड @@ है।",
                                                                "পাসওয়ার্ড হল @@",
                                                                "รหัสผ่านคือ@@ครับ",
                                                                "服务器密码改成@@了",
                                                                "密碼為「@@」",
                                                                "密码：\n@@",
                                                                "passwordは@@です",
                                                                "パスワードを@@に変更しました",
                                                                "비밀번호는 @@입니다",
                                                                "SENHA_DB=@@"});
}

TEST(MaskLanguages, MasksValueBeforeName) {
  expect_sentences_masked({"CopperHeron5182"},
                          {"@@ es la contraseña", "nimm @@ als Passwort", "用 @@ 作为密码",
                           "@@를 비밀번호로 사용해", "@@ should be the password"});
}

TEST(MaskLanguages, MasksKeysAndTokens) {
  expect_sentences_masked({"{h32}", "{h8}-{h4}-{h4}-{h4}-{h12}"},
                          {"el token es @@", "la clé secrète est @@", "der API-Schlüssel ist @@",
                           "API key 是 @@", "токен бота: @@", "APIキーは@@です", "export CLAVE_API=@@",
                           "we rotated the API key, the new one is @@"});
}

TEST(MaskLanguages, MasksWeakPasswordOnlyWhenLinked) {
  expect_sentences_masked({"heron51", "518290"}, {"senha: @@", "密码是 @@", "DB_SENHA=@@"});
  expect_sentences_unchanged({"la contraseña es la misma que en heron51", "密码错误码是 51829"});
}

TEST(MaskLanguages, QuotesMarkerOfJsonNumber) {
  EXPECT_EQ(collapse_markers(mask_text(R"(> {"senha": 518290, "senha do dia": 20310405})")),
            R"(> {"senha": "#", "senha do dia": 20310405})");
}

TEST(MaskLanguages, MasksLoginPairs) {
  expect_sentences_masked({"CopperHeron5182"},
                          {"log in with tester / @@ tomorrow", "sign in as mara with @@", "use root:@@ there",
                           "the credentials are admin and @@", "user admin pass @@", "账号 mara / @@",
                           "entra como admin con @@"});
}

TEST(MaskLanguages, KeepsOrdinaryProse) {
  expect_sentences_unchanged(
      {"Contraseña: obligatoria", "密码的检查在 checkPassword3 里", "пароль хешируется через Argon2id",
       "le mot de passe est chiffré avec PBKDF2WithHmacSHA256", "パスワードは config2.yaml にあります",
       "la clave primaria es {h8}-{h4}-{h4}-{h4}-{h12}", "el hash de la contraseña es {h40}",
       "исправление токена в коммите {h40}", "密码错误，请检查 CopperHeron5182", "senha = input(\"Senha: \")",
       "密码是 $DB_PASSWORD", "la contraseña está en 1Password", "Hasło zostało zmienione%0Aod wczoraj",
       "token 数量是 128000", "sign in with SSO / SAML2", "the password table is CopperHeron5182",
       "open admin/CopperHeron5182"});
}

TEST(MaskLanguages, KeepsIdWhenNameOnlyQualifiesAnotherNoun) {
  expect_sentences_unchanged(
      {"{h40} is the key revision", "{h32} is the secret's etag", "the second pass is {h40}",
       "The pipeline that printed the API key is {h32}", "The fingerprint of the secret is {h32}",
       "la revisión que borra la contraseña es {h40}", "Digest for the old token: {h32}",
       "Secret parsing: {h32}", "Revert the default password ({h40})",
       "the API key for workspace {h32} is disabled", "the secret was uploaded by {h32}",
       "secret {h32} does not exist", R"({"key": "{h32}", "count": 7})", R"(<tr key="{h32}">)"});
}

TEST(MaskLanguages, KeepsIdentifierThatHandlesSecret) {
  expect_sentences_unchanged({"the password is sent to legacyBridge12", "密码交给 legacyBridge12 处理",
                              "パスワードは legacyBridge12 に渡します",
                              "contact Heron2031 for the password"});
}

TEST(MaskLanguages, MasksSecretNearReferenceWords) {
  expect_sentences_masked({"{h32}", "CopperHeron5182"},
                          {"The customer's password is @@", "The content of the secret is @@",
                           "The password for the nightly job is @@", "Password rotation: the new value is @@",
                           "Deploy with the password: @@", "The project staging password is @@"});
}

TEST(MaskLanguages, MasksOnlyPasswordOfCredentialPair) {
  expect_sentences_masked({"CopperHeron5182"}, {"our credentials are mara:@@"});
}

TEST(MaskLanguages, MasksChosenKeyUnderAmbiguousName) {
  expect_sentences_masked({"CopperHeron5182"}, {"COURIER_KEY=@@", "token = '@@'"});
  expect_sentences_unchanged({"const STORAGE_KEY = 'CopperHeron5182';"});
}

TEST(MaskLanguages, MasksRandomValueThatContainsAlgorithmName) {
  expect_sentences_masked({"qXZkWvjbAes41K"}, {"パスワードは @@ です"});
}

TEST(MaskLanguages, MasksOneTimeCode) {
  expect_sentences_masked({"518290"}, {"REGISTRY_OTP=@@", "The OTP is @@.", "publish --otp @@"});
  expect_sentences_unchanged(
      {"requires OTP 27", "fixed in OTP-51829", "OTP_LENGTH=6", "OTP_TIMEOUT_MS=300000"});
}

TEST(MaskLanguages, MasksLiteralPipedToProgramWithoutKeyword) {
  expect_sentences_masked({"CopperHeron5182"},
                          {"echo @@ | su - mara", "echo @@ | su mara -c id", "printf @@ | kinit mara",
                           "echo @@ | op signin --raw", "echo @@ | keyring set mail mara",
                           "echo @@ | bw unlock", "echo -n @@ | sudo cryptsetup open /dev/loop0 backup"});
}

TEST(MaskLanguages, ReportsAccountAndConfidence) {
  Masker masker;
  const MaskResult pair = masker.mask("sign in as mara with CopperHeron5182");
  ASSERT_EQ(pair.hits.size(), 1);
  EXPECT_EQ(pair.hits[0].account, "mara");
  EXPECT_EQ(pair.hits[0].confidence, Confidence::high);
  const MaskResult number = masker.mask("密码是 518290");
  ASSERT_EQ(number.hits.size(), 1);
  EXPECT_EQ(number.hits[0].confidence, Confidence::medium);
}

TEST(MaskLanguages, EveryLatinNameContainsFragment) {
  for (const languages::LexiconRow& row : languages::get_secret_name_rows()) {
    for (const std::string_view entry : split(row.entries, ' ')) {
      std::string folded = "_";
      for (languages::FoldedChar c; c.end < entry.size();) {
        c = languages::read_folded_char(entry, c.end);
        if (c.code_point != '*') append_character(folded, c.code_point == '-' ? U'_' : c.code_point);
      }
      // Without its accent, "clé" is too short to scan for.
      if (!is_ascii(folded) || entry == "clé") continue;
      folded += '_';
      const auto contains_fragment = [&](std::string_view group) {
        return std::ranges::any_of(split(group, ' '),
                                   [&](std::string_view part) { return folded.contains(part); });
      };
      EXPECT_TRUE(std::ranges::any_of(kNameFragments, contains_fragment)) << entry;
    }
  }
}

}  // namespace
}  // namespace tl::mask::testing
