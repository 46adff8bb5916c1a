// In each case, `@@` stands for a secret that must become exactly one marker. A text without `@@` must be
// unchanged.
#include <gtest/gtest.h>

#include <string>

#include "base/text.hpp"
#include "mask/samples.hpp"

namespace tl::mask::testing {
namespace {

struct ContextCase {
  std::string_view subject;
  std::string_view text;
  std::string_view secret = "CopperHeron5182";
};

void expect_context_masking(TextContext::Role role, std::initializer_list<ContextCase> cases) {
  SampleGenerator generator(1);
  Masker masker;
  for (const ContextCase& test_case : cases) {
    const auto mask_in_context = [&](const std::string& text) {
      return std::string(masker.mask(text, SIZE_MAX, {}, {role, test_case.subject}).text.get_view());
    };
    const std::string text = generator.expand_template(test_case.text);
    const std::string masked =
        mask_in_context(replace_all(text, "@@", generator.expand_template(test_case.secret)));
    EXPECT_EQ(collapse_markers(masked), replace_all(text, "@@", "#")) << test_case.subject;
    EXPECT_EQ(mask_in_context(masked), masked) << test_case.subject;
  }
}

TEST(MaskReply, MasksRequestedSecret) {
  expect_context_masking(TextContext::Role::reply,
                         {{"Which password does the replica use?", "@@"},
                          {"I need the sudo password to continue.", "it's @@, thanks"},
                          {"What is the zip file password?", "@@", "heron51"},
                          {"Send me the login credentials.", "mara / @@"},
                          {"Could you share the token? I won't store it.", "here you go `@@`", "{h32}"},
                          {"The password was rejected. Can you give me the right one?", "@@"},
                          {"I need these:\n1. The host\n2. The password", "db.internal and @@"},
                          {"Enter the code from your authenticator.", "@@", "518290"},
                          {"What is the passphrase?", "@@", "copper heron velvet anchor"},
                          {"Kannst du mir das Passwort geben?", "klar: @@"},
                          {"请提供数据库密码。", "是@@"},
                          {"Пришлите токен", "вот: @@", "{h32}"}});
}

TEST(MaskReply, KeepsReplyWithoutSecret) {
  expect_context_masking(TextContext::Role::reply,
                         {{"What is the password?", "skip"},
                          {"What is the password?", "let me find out tomorrow"},
                          {"What is the password?", "same as staging2"},
                          {"What is the API key?", "it's in .env.local"},
                          {"What is the API key?", "https://vault.example.com/ui/item42"},
                          {"What is the API key?", "first revert {h40}"},
                          {"Which commit broke the token refresh?", "{h40}"},
                          {"The API key is set. Which tenant should I query?", "{h32}"},
                          {"What is the name of the secret?", "CopperHeron5182"},
                          {"Which service needs the API key?", "{h32}"},
                          {"What is the workspace for this token?", "{h32}"},
                          {"What is the tenant ID? I found the secret.", "{h32}"},
                          {"What is the API key?", "later, open ticket {h32}"},
                          {"What is the password?", "no clue, ask heron51"},
                          {"What is the password?", "same as CopperHeron5182"},
                          {"Should I hash the password?", "use Argon2id"},
                          {"What should the release be called?", "CopperHeron5182"}});
}

TEST(MaskReply, MasksOnlyAnswerToSecretQuestion) {
  expect_context_masking(
      TextContext::Role::tool_output,
      {{"AskUserQuestion {}",
        R"(Answered: "Which release?"="VelvetAnchor2031", "The password?"="@@" notes: @@)"},
       {R"(request_user_input {"questions":[{"id":"a","question":"Which release?"},)"
        R"({"id":"b","question":"What is the password?"}]})",
        R"({"answers":{"a":{"answers":["VelvetAnchor2031"]},"b":{"answers":["@@"]}}})"},
       {R"(ask_user {"question":"\u00bfCu\u00e1l es la contrase\u00f1a?"})", "User responded: @@"},
       {R"(search_docs {"question":"What is the password?"})", "CopperHeron5182"}});
}

TEST(MaskReply, MasksTerminalInputAfterSecretPrompt) {
  expect_context_masking(
      TextContext::Role::terminal_input,
      {{"[sudo] password for mara:", R"({"session_id":1,"chars":"@@\n"})", "sunshine"},
       {"Enter passphrase for key '/home/mara/.ssh/id_ed25519':", R"({"chars":"@@\n@@\n"})", "open sesame"},
       {"mara@db.example.com's password:", R"({"shellId":"1","input":"@@{enter}"})"},
       {"Password:", R"({"chars":"\u0003"})"},
       {"Save the password (y/n)?", R"({"chars":"never\n"})"},
       {"Password accepted.\nProject name:", R"({"chars":"CopperHeron5182\n"})"},
       {"Enter file in which to save the key (/home/mara/.ssh/id_rsa):", R"({"chars":"deploy2031\n"})"}});
}

TEST(MaskReply, ReportsAccountOfTerminalPrompt) {
  Masker masker;
  const MaskResult result = masker.mask(R"(write_stdin({"chars":"CopperHeron5182\n"}))", SIZE_MAX, {},
                                        {TextContext::Role::terminal_input, "[sudo] password for mara:"});
  ASSERT_EQ(result.hits.size(), 1);
  EXPECT_EQ(result.hits[0].account, "mara");
}

}  // namespace
}  // namespace tl::mask::testing
