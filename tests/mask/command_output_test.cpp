// In each case, «...» annotates a secret. It must become exactly one marker, and the other text must be
// unchanged.
#include <gtest/gtest.h>

#include <ctime>

#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "mask/samples.hpp"

namespace tl::mask::testing {
namespace {

using CallRole = TextContext::Role;

struct CallCase {
  std::string_view call;
  std::string_view output = "«{h32}»";
};

std::string remove_annotations(std::string_view text) {
  return replace_all(replace_all(text, "«", ""), "»", "");
}

void expect_annotated_masking(const std::string& annotated_text, const TextContext& context = {}) {
  std::string expected = annotated_text;
  for (std::size_t begin = 0; (begin = expected.find("«")) != std::string::npos;)
    expected.replace(begin, expected.find("»") + std::string_view("»").size() - begin, "#");
  Masker masker;
  const std::string input = remove_annotations(annotated_text);
  const std::string masked_text(masker.mask(input, SIZE_MAX, {}, context).text.get_view());
  EXPECT_EQ(collapse_markers(masked_text), expected) << context.subject << "\n" << input;
  EXPECT_EQ(masker.mask(masked_text, SIZE_MAX, {}, context).text.get_view(), masked_text);
}

void expect_results(CallRole role, std::initializer_list<CallCase> cases) {
  SampleGenerator generator(1);
  for (const auto& [call, output] : cases)
    expect_annotated_masking(generator.expand_template(output), {role, call});
}

/// Checks each case in the result format of each client.
void expect_command_outputs(std::initializer_list<CallCase> cases) {
  SampleGenerator generator(1);
  for (const auto& [command, pattern] : cases) {
    const std::string output = generator.expand_template(pattern) + "\n";
    for (const std::string& result : {
             output,
             replace_all(output, "\n", "\r\n"),
             "Chunk ID: 4f2a9c\nWall time: 0.2 seconds\nProcess exited with code 0\nOutput:\n" + output,
             "{\"output\":" + json::quote_string(output) + ",\"metadata\":{\"exit_code\":0}}",
             "<untrusted_context>\nOutput: " + output + "Process Group PGID: 7\n</untrusted_context>",
             "Command: run\nDirectory: (root)\nOutput: " + output + "Error: (none)\nExit Code: 0",
             output + "<shellId: 3 completed with exit code 0>",
             output + "\n\n[Process exited with code 0]",
             output + "\n\nWall time: 0.08 seconds",
         })
      expect_annotated_masking(result, {CallRole::command_output, command});
  }
}

void expect_unmasked_outputs(std::initializer_list<std::string_view> commands) {
  for (const std::string_view command : commands)
    expect_command_outputs({{command, "{h32}"}, {command, "OtterPlum58"}});
}

void expect_command_literals(std::initializer_list<std::string_view> cases) {
  SampleGenerator generator(1);
  for (const std::string_view pattern : cases) {
    const std::string command = generator.expand_template(pattern);
    expect_annotated_masking(command);
    expect_annotated_masking("{\"command\":" + json::quote_string(command) + ",\"description\":\"Run it\"}");
  }
}

/// Returns "kind name account confidence" of the only hit.
std::string describe_only_hit(std::string_view text, std::string_view command = {}) {
  Masker masker;
  const auto hits = masker.mask(text, SIZE_MAX, {}, {CallRole::command_output, command}).hits;
  if (hits.size() != 1) return std::to_string(hits.size()) + " hits";
  return concat({hits[0].kind, " ", hits[0].name, " ", hits[0].account, " ",
                 kConfidenceNames[static_cast<std::size_t>(hits[0].confidence)]});
}

TEST(MaskCommandOutput, MasksVariablesAndFields) {
  expect_command_outputs({{"printenv LEDGER_SECRET"},
                          {R"(printf '%s\n' "${MAIL_PASSWORD:-}")", "«swordfish»"},
                          {"echo $BACKUP_PASSPHRASE", "«otter plum granite ladder»"},
                          {R"(echo "using $API_TOKEN as $USER")", "using «OtterPlum58» as sam"},
                          {"Write-Output $env:MAPS_KEY"},
                          {"node -p process.env.API_KEY"},
                          {"python3 - <<END\nimport os\nprint(os.environ['API_KEY'])\nEND"},
                          {"grep ^API_KEY= .env | cut -d= -f2"},
                          {"sed -n 's/^password: //p' app.yml"},
                          {"jq '.user, .password' app.json", "\"OtterPlum58\"\n\"«{a12}»\""},
                          {"psql -Atc 'select api_key from tenants'"}});
}

TEST(MaskCommandOutput, MasksFiles) {
  expect_command_outputs({{"head -1 ~/.ledger-token"},
                          {"base64 -d < config/app.key"},
                          {"cat \"$API_KEY_FILE\""},
                          {"for file in /run/secrets/*; do cat $file; done", "«{h32}»\n«{a16}»"}});
  expect_results(
      CallRole::file_content,
      {{"/srv/secrets/mail", "     1→«{a14}»\n     2→"},
       {"token.txt", "1\t«{h32}»"},
       {"app.key", "[app.key#A1B2]\n1:«{h32}»"},
       {"db_password", "<path>db_password</path>\n<content>\n1: «tiger42»\n\n(End of file)\n</content>"},
       {"db_password", "Path does not exist"},
       {"src/token.rs", "{h32}"},
       {"/srv/secrets/tenant_id", "{h32}"},
       {".git/refs/heads/fix-token", "{h40}"},
       {".review-pass", "{h32}"}});
}

TEST(MaskCommandOutput, MasksResponsesOfSecretManagers) {
  expect_command_outputs(
      {{"op read op://team/mail/credential"},
       {"pass show shop/mail", "«tiger42»\nuser: sam"},
       {"pass show home/server"},
       {"vault kv get -field=ledger secret/shop"},
       {"gcloud secrets versions access 2 --secret=mail"},
       {"kubectl get secret mail -ojsonpath='{.data.relay}' | base64 -d"},
       {"kubectl get secret mail -o yaml", "data:\n  relay: «{a16}»\nmetadata:\n  uid: {h32}"},
       {"aws ssm get-parameters --with-decryption",
        "\"Name\": \"/mail\",\n\"Value\": \"«{a14}»\"\n\"Name\": \"/tenant_id\",\n\"Value\": \"{h32}\""}});
}

TEST(MaskCommandOutput, MasksGeneratedKeys) {
  expect_command_outputs({{"openssl rand -hex 16"},
                          {"tr -dc a-f0-9 </dev/urandom | head -c 32"},
                          {"ruby -r securerandom -e 'puts SecureRandom.hex'"},
                          {"pwgen 10 2", "«eiph3Ohcha» «Quai7theeb»"},
                          {"value=$(openssl rand -hex 16); echo \"new: $value\"", "new: «{h32}»"},
                          {"openssl rand -hex 4", "{h8}"}});
}

TEST(MaskCommandOutput, InfersSecretsOfUnknownPrograms) {
  expect_command_outputs({{"shopctl auth token"},
                          {"shopctl config get mailPassword"},
                          {"shopctl secrets show ledger"},
                          {"shopctl user sam --show-password"},
                          {"./bin/generate-api-key.sh"}});
  expect_results(CallRole::tool_output, {{R"(mcp__store__get_secret {"name":"mail"})"},
                                         {R"(mcp__files__read_file {"path":"/run/secrets/mail"})"},
                                         {R"(exec tools.exec_command({cmd: "echo \"$API_KEY\""}))", R"(Output:
{"chunk_id":"4f2a9c","output":"«{h32}»\n"})"},
                                         {R"(mcp__store__get_order {"name":"keyboard"})", "{h32}"}});
}

TEST(MaskCommandOutput, UnwrapsNestedCommands) {
  expect_command_outputs({{"cd shop && sudo -u app env A=1 printenv API_KEY"},
                          {"'bash' '-lc' 'echo $API_KEY'"},
                          {"ssh -p 22 shop 'cat /etc/shop/token'"},
                          {"docker exec -it node printenv API_KEY"},
                          {"kubectl exec web -- sh -c 'cat /run/secrets/mail'"}});
}

TEST(MaskCommandOutput, PreservesOutputOfNeighbouringCommands) {
  expect_command_outputs({{"git rev-parse HEAD; printenv API_KEY", "{h40}\n«{h32}»"},
                          {"printenv API_KEY; git log --format=%H", "{h40}\n{h40}"},
                          {"ls; echo ---; cat .token; echo ---; ls", "{h32}\n---\n«{h32}»\n---\n{h32}"},
                          {"echo $BUILD_ID; echo $API_KEY", "{h32}\n«{h32}»"}});
}

TEST(MaskCommandOutput, PreservesDescriptionsOfSecrets) {
  expect_unmasked_outputs({"echo $API_KEY_ID", "echo $CACHE_KEY", "b3sum --no-names mail.key",
                           "vault kv get -field=tenant secret/shop", "printenv API_KEY | md5sum",
                           "cat .token > copy; ./build", "key=$(shopctl auth token); ./build",
                           "shopctl token list", "shopctl deploy --token $TOKEN",
                           "op read op://team/mail/username", "jq -r .id token.json", "gopass list",
                           "env | grep TOKEN | cut -d= -f1", "git log | grep token | awk '{print $2}'",
                           "kubectl get secrets -o name", "docker secret create mail -", "uuidgen",
                           "RUN_ID=$(openssl rand -hex 16); echo $RUN_ID"});
  expect_command_outputs({{"echo ${DB_PASSWORD:-absent}", "absent"},
                          {"echo ${API_KEY:0:8}", "{h8}"},
                          {"cat .token | head -c 8", "{h8}"},
                          {"cat db_password", "cat: db_password: Permission denied"},
                          {"pass show mail", "Unauthorized"},
                          {"shopctl secrets get mail", "smtp2.example.com"}});
}

TEST(MaskCommandOutput, ReportsKindNameAndConfidence) {
  EXPECT_EQ(describe_only_hit("OtterPlum58", "echo $MAIL_PASSWORD"), "command-output MAIL_PASSWORD  high");
  EXPECT_EQ(describe_only_hit("swordfish", "cat secrets/db_password"), "secret-file db_password  medium");
  EXPECT_EQ(describe_only_hit("eiph3Ohcha", "pwgen 10 1"), "generated-key   high");
  // The last operand could be another password, and the quoted name decodes to a sentinel byte.
  EXPECT_EQ(describe_only_hit("OtterPlum58", "shopctl secrets get mail -p Tiger42"), "command-output   high");
  EXPECT_EQ(describe_only_hit(R"(echo OtterPlum58 | shopctl secret put 'a\nb')"), "stored-secret   high");
}

TEST(MaskCommandLiterals, MasksStandardInput) {
  expect_command_literals({"printf %s '«{h32}»' | shopctl secret put LEDGER",
                           "echo \"«{a14}»\" | shopctl env add MAIL_PASSWORD staging",
                           "echo «{h32}» | shopctl setup --token-stdin",
                           "ssh shop \"echo «tiger42» | sudo -S reboot\"", "sudo -S id <<< '«tiger42»'",
                           R"(printf '«tiger42»\n«tiger42»\n' | passwd sam)", "echo «{h32}» > secrets/mail",
                           "cat > .ledger-token <<'END'\n«{h32}»\nEND", "echo {h32} | grep secret",
                           "echo eu-west-2 | shopctl secret put REGION",
                           "echo \"$VALUE\" | shopctl secret put LEDGER", "echo {h32} > docs/token.md"});
}

TEST(MaskCommandLiterals, MasksStoredArguments) {
  expect_command_literals(
      {"gh secret set LEDGER --body '«{h32}»' --env Staging2024", "shopctl secrets set LEDGER «{h32}»",
       "aws ssm put-parameter --name /mail --type SecureString --value «{a14}»",
       "kubectl create secret generic mail2 --from-literal=relay=«{h32}» --from-literal=user=Sam20241234",
       "git checkout secret -b topic2024", "cargo test login -p shop2-core",
       "docker run --name mongo -p 27017:27017 mongo"});
}

TEST(MaskCommandLiterals, ReportsAccount) {
  EXPECT_EQ(describe_only_hit("mysql -h db -pTiger42 -u sam"), "login-command  sam high");
  EXPECT_EQ(describe_only_hit("redis-cli -h cache -a Tiger42"), "login-command  cache high");
  EXPECT_EQ(describe_only_hit("sshpass -p Tiger42 ssh sam@shop"), "login-command  sam@shop high");
  EXPECT_EQ(describe_only_hit("curl -u sam:Tiger42 shop"), "login-command  sam high");
  EXPECT_EQ(describe_only_hit("echo sam:Tiger42 | chpasswd"), "login-command  sam high");
  EXPECT_EQ(describe_only_hit("curl -u tiger:tiger shop"), "login-command   high");
}

TEST(MaskCommandOutput, RunsInLinearTime) {
  const auto measure_seconds = [](std::string_view unit, std::size_t repeat_count) {
    std::string text;
    for (std::size_t i = 0; i < repeat_count; ++i) text += unit;
    const std::string command = "vault read secret/a; echo " + text;
    Masker masker;
    const std::clock_t start = std::clock();
    masker.mask(text + "\nOtterPlum58", SIZE_MAX, {}, {CallRole::command_output, command});
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
  for (const std::string_view unit :
       {"$(", "\"$TOKEN", "`", "a: '", "|login ", "secret set <<a\n", "value: x1\n"})
    EXPECT_LT(measure_seconds(unit, 32000), 24 * measure_seconds(unit, 4000) + 0.05) << unit;
}

}  // namespace
}  // namespace tl::mask::testing
