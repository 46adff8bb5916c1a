// Fuzz targets for the masker, the settings and saved transcripts. The input is the text.

#include "config/settings/parse.hpp"
#include "mask/known/lake_secrets.hpp"
#include "mask/known/session_secrets.hpp"
#include "mask/samples.hpp"
#include "mask/shell/prediction.hpp"
#include "render/transcript/diff.hpp"
#include "target.hpp"
#include "test_home.hpp"

namespace tl::fuzz {
namespace {

void fuzz_masker(std::string_view input) {
  static mask::Masker masker({.secrets = {"letmein"}, .allowlist = {"hunter2!"}});
  static json::Parser parser;
  const std::string text = to_valid_utf8(input);
  mask::LakeSecrets lake_secrets;
  mask::SessionSecrets session_secrets;
  const mask::KnownSecrets known_secrets{&lake_secrets, &session_secrets};
  const mask::MaskResult result = masker.mask(text, SIZE_MAX, {}, {}, &known_secrets);
  for (std::size_t index = 0; index < result.hits.size(); ++index) {
    const mask::MaskHit& hit = result.hits[index];
    if (hit.scope == mask::Scope::session) session_secrets.add(result.values[index]);
    if (hit.scope == mask::Scope::lake)
      lake_secrets.add(mask::LakeSecrets::make_id(hit.get_fingerprint(), hit.length), hit.has_symbols);
  }
  // Copies the text into an exactly sized buffer, so that ASan detects an access past either end.
  const auto mask_copy = [&](std::string_view unmasked, std::size_t max_bytes) {
    const std::vector<char> exact_size_buffer(unmasked.begin(), unmasked.end());
    return std::string(
        masker.mask({exact_size_buffer.data(), exact_size_buffer.size()}, max_bytes, {}, {}, &known_secrets)
            .text.get_view());
  };
  for (const std::size_t max_bytes : {text.size() * 2 / 3, std::size_t{SIZE_MAX}}) {
    const std::string masked_text = mask_copy(text, max_bytes);
    check_invariant(masked_text.size() <= max_bytes, "masked text is at most max_bytes long", masked_text);
    check_invariant(to_valid_utf8(masked_text) == masked_text, "masked text is UTF-8", masked_text);
    check_invariant(mask_copy(masked_text, max_bytes) == masked_text, "masking is idempotent", masked_text);
    if (max_bytes == SIZE_MAX && parser.parse(text).get_type() >= json::Type::string)
      check_invariant(static_cast<bool>(parser.parse(masked_text)), "JSON stays valid", masked_text);
  }
}

Inputs make_secret_seeds() {
  mask::testing::SampleGenerator generator(1);
  Inputs seeds;
  for (
      const std::string_view pattern :
      {"token ghp_{a36} and sk-ant-api03-{u90} é", "AKIA{C16} {b40}", "export DB_PASSWORD='{a12}' letmein",
       R"({"password":{d8},"env":["API_KEY={h32}"],"text":"a\n\u00e9 \"secret\": \"{a14}\""})",
       R"(["curl -u admin:{a10} -H 'Authorization: Bearer {u40}' https://h/?token={h32}&x=1"])",
       "postgres://app:{a12}@db/shop mysql -p{a10} --token {a20} sshpass -p {a9} ssh h",
       "-----BEGIN RSA PRIVATE KEY-----\n{b64}\n{b64}\n-----END RSA PRIVATE KEY-----",
       "eyJ{u30}.eyJ{u40}.{u43} \x1b[31mpassword\x1b[0m: {a11} hunter2!", "Cookie: sid={h32}; theme=dark",
       "| user | password |\n|---|---|\n| sam | {a10} |", "<password>{a10}</password> the password is {a10}",
       "- name: API_TOKEN\n  value: \"{a24}\"\nsecret: |\n  {a30}\n", "pwd=[masked:token:40:0123abcd] x",
       R"(["API_KEY=9f86d081884c7d659a2f","9f86d081884c7d659a2f","PASSWORD=Walnut7Harbor Walnut7Harbor"])"}) {
    seeds.push_back(generator.expand_template(pattern));
  }
  return seeds;
}

/// The input is a call, a NUL byte, and the call's result.
void fuzz_command_output(std::string_view input) {
  using Role = mask::TextContext::Role;
  static mask::Masker masker;
  static json::Parser parser;
  const std::size_t call_size = std::min(input.find('\0'), input.size());
  const std::string valid_call = to_valid_utf8(input.substr(0, call_size));
  const std::vector<char> exact_size_call(valid_call.begin(), valid_call.end());
  const std::string_view call(exact_size_call.data(), exact_size_call.size());
  const std::string output = to_valid_utf8(input.substr(std::min(call_size + 1, input.size())));
  // The prefilter would keep most inputs from the parser.
  for (const mask::shell::OutputItem& item : mask::shell::predict_output(call)) {
    check_invariant(item.is_secret() || !item.pattern.contains(mask::shell::kSecretWildcard),
                    "only the pattern of a secret item has a secret wildcard", item.pattern);
  }
  for (const Role role : {Role::command_output, Role::file_content, Role::tool_output}) {
    const auto mask_output = [&](std::string_view text) {
      const mask::MaskResult result = masker.mask(text, SIZE_MAX, {}, {role, call});
      for (const mask::MaskHit& hit : result.hits) {
        const std::string labels = concat({hit.name, " ", hit.account});
        check_invariant(to_valid_utf8(labels) == labels, "the name and the account of a hit are UTF-8", text);
      }
      return std::string(result.text.get_view());
    };
    const std::string masked_text = mask_output(output);
    check_invariant(to_valid_utf8(masked_text) == masked_text, "masked output is UTF-8", masked_text);
    check_invariant(mask_output(masked_text) == masked_text, "masking output is idempotent", masked_text);
    if (parser.parse(output).get_type() >= json::Type::string)
      check_invariant(static_cast<bool>(parser.parse(masked_text)), "JSON output stays valid", masked_text);
  }
}

Inputs make_command_output_seeds() {
  mask::testing::SampleGenerator generator(1);
  Inputs seeds;
  for (const auto& [call, output] : std::initializer_list<std::pair<std::string_view, std::string_view>>{
           {"cd app && sudo -u app printenv API_KEY 2>&1; git rev-parse HEAD", "{h32}\n{h40}"},
           {R"(T=$(op read op://a/b/token); printf 'token: %s\n' "${T:-none}" `id`)", "token: {a20}"},
           {"ssh h 'grep DB_PASSWORD .env | cut -d= -f2'", R"({"output":"{a12}\n","metadata":{}})"},
           {"kubectl get secret db -o yaml | tee >(wc -c)", "data:\n  url: {b24}\nkind: Secret"},
           {"aws ssm get-parameter --name=/a --with-decryption", R"({"Name": "/a", "Value": "{a16}"})"},
           {"python3 - <<'END'\nimport secrets\nprint(secrets.token_hex())\nEND", "Output: {h64}"},
           {"for f in secrets/*; do (jq -r '.a, .password' < $f); done", "sam\n{a14}"},
           {"/run/secrets/db_password", "     1→{a14}\n"},
           {R"(exec tools.exec_command({cmd: "pwgen 12 2"}))", "{a12} {a12}"},
           {"true", "echo -n '{a20}' | gh secret set A\ncat > .token <<E\n{h32}\nE\nsudo -S id <<< {a9}"}}) {
    seeds.push_back(std::string(call) + '\0' + generator.expand_template(output));
  }
  return seeds;
}

void fuzz_settings(std::string_view input) {
  Settings settings;
  try {
    settings = parse_settings(input, "config.toml");
  } catch (const Error& error) {
    check_invariant(std::string_view(error.what()).starts_with("config.toml"), "an error names the file",
                    error.what());
    return;
  }
  mask::Masker masker(settings.masking);
  const std::string_view masked_text =
      masker.mask("pin: 1234 für ACME-12345678 correct horse battery").text.get_view();
  check_invariant(to_valid_utf8(masked_text) == masked_text, "text masked with user rules is valid UTF-8",
                  masked_text);
}

Inputs make_settings_seeds() {
  return {"[sources]\nclaude = [\"/backups/projects\"]\n[projects]\nignore = [\"/work/private\"]\n",
          "[masking]\nsecrets = [\"correct horse battery\"]\nkeep = [\"example-1234\"]\n"
          "patterns = ['ACME-[0-9]{8}', 'pin: (?P<secret>\\d+)']\n",
          "[oko]\nexport = false\nindex = \"/oko.sqlite\"\n[prices.\"local\"]\ninput = 0.5\noutput = 1\n"};
}

const transcript::Transcript& get_valid_transcript() {
  static const transcript::Transcript valid_transcript = [] {
    TestHome home;
    home.write_sample_sessions();
    home.backfill();
    return make_transcript(transcript::load_run(query::IndexSnapshot(home.layout), "first"));
  }();
  return valid_transcript;
}

void fuzz_saved_transcript(std::string_view input) {
  static test::TempDirectory temp_directory;
  transcript::Transcript saved_transcript;
  try {
    saved_transcript = transcript::read_transcript(temp_directory.write_file("saved", input));
  } catch (const Error&) {
    return;
  }
  check_invariant(
      transcript::read_transcript(temp_directory.write_file("saved", saved_transcript.to_json_lines()))
              .to_json_lines() == saved_transcript.to_json_lines(),
      "a transcript survives a write and read round trip", saved_transcript.to_json_lines());
  if (saved_transcript.rule_version != get_valid_transcript().rule_version || saved_transcript.is_public)
    return;
  for (const auto scope : {transcript::ComparisonScope::behaviour, transcript::ComparisonScope::actions}) {
    check_invariant(compare_transcripts(saved_transcript, saved_transcript, scope).is_equal(),
                    "a transcript equals itself");
    const transcript::Comparison comparison =
        compare_transcripts(get_valid_transcript(), saved_transcript, scope);
    const std::string rendered_text = format_comparison_text(comparison, "a", "b", {.width = 60});
    check_invariant(!rendered_text.contains('\x1b'), "a comparison contains no terminal escape sequence",
                    rendered_text);
    const std::string document = format_comparison_json(comparison);
    check_invariant(json::Parser().parse(document).is_object(), "a comparison is JSON", document);
  }
}

}  // namespace

std::vector<FuzzTarget> make_text_targets() {
  return {
      {"masker", fuzz_masker, make_secret_seeds, false},
      {"command-output", fuzz_command_output, make_command_output_seeds, false},
      {"settings", fuzz_settings, make_settings_seeds, false},
      {"transcript", fuzz_saved_transcript, [] { return Inputs{get_valid_transcript().to_json_lines()}; }}};
}

}  // namespace tl::fuzz
