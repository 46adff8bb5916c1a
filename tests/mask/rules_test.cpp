// In each case, «...» annotates a secret. It must become exactly one marker, and the other text must be
// unchanged, in every format of `kTextWrappers`.
#include <gtest/gtest.h>

#include <functional>
#include <vector>

#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "mask/samples.hpp"

namespace tl::mask::testing {
namespace {

std::string prefix_lines(const std::string& text, const std::string& prefix) {
  return prefix + replace_all(text, "\n", "\n" + prefix) + "\n";
}

const std::vector<std::function<std::string(const std::string&)>> kTextWrappers{
    [](const std::string& text) { return text; },
    [](const std::string& text) { return "Before.\r\n" + replace_all(text, "\n", "\r\n") + "\r\nAfter."; },
    [](const std::string& text) { return prefix_lines(text, "    12→"); },
    [](const std::string& text) { return prefix_lines(text, "config/app.env:12:"); },
    [](const std::string& text) {
      return "{\"content\":" + json::quote_string("a\n" + text + "\n") + ",\"n\":1}";
    },
    [](const std::string& text) {
      return json::quote_string("[" + json::quote_string("a\n" + text + "\n") + "]");
    },
};

std::string collapse_annotated_secrets(std::string text) {
  for (std::size_t begin = 0; (begin = text.find("«")) != std::string::npos;) {
    text.replace(begin, text.find("»") + std::string_view("»").size() - begin, "#");
  }
  return text;
}

void expect_masking(std::initializer_list<std::string_view> cases) {
  SampleGenerator generator(1);
  for (const std::string_view pattern : cases) {
    for (const auto& wrap_text : kTextWrappers) {
      const std::string annotated_text = wrap_text(generator.expand_template(pattern));
      const std::string input = replace_all(replace_all(annotated_text, "«", ""), "»", "");
      EXPECT_EQ(collapse_markers(mask_text(input)), collapse_annotated_secrets(annotated_text)) << input;
    }
  }
}

TEST(MaskRules, MasksProviderTokens) {
  expect_masking({"«AKIA{C16}»", "«ghp_{l36}»", "é«sk-{a26}»", "(«glpat-{u20}»)", "«dapi{h32}»",
                  "«ya29.{u90}x».", "«xoxb-{d12}-{d13}-{a24}»", "«SG.{u22}.{u43}»", "«dop_v1_{h64}»",
                  "«{h32}-us12»", "«{a3}8Q~{u34}»", "«ghp_{a18}» cut short", "\x1b[32m«npm_{a36}»\x1b[0m"});
}

TEST(MaskRules, MasksUnknownVendorAndStructuredTokens) {
  expect_masking({"«acme-{a32}»", "«zq_live_{a24}»", "«abcdefg-abcdefghij0123456789»", "«vendor.{a32}»",
                  "«qzx_{h40}»", "«shop_secret_{h32}»", "«eyJ{u30}.eyJ{u50}.{u43}»", "«M{a23}.{a6}.{u38}»",
                  "https://api.example.com/bot«{d10}:AA{u33}»/sendMessage",
                  "https://hooks.example.com/services/«{a24}»",
                  "https://example.com/api/webhooks/{d18}/«{u68}»"});
}

TEST(MaskRules, PreservesDiffAndGrepLinePrefixes) {
  const std::string text = SampleGenerator(1).expand_template(
      "+AIza{u35}\n-mysql -pTiger42\ndocs/notes.txt-12-acme-{a32}\n+{b43}=");
  EXPECT_EQ(collapse_markers(mask_text(text)), "+#\n-mysql -p#\ndocs/notes.txt-12-#\n+#");
}

TEST(MaskRules, MasksUnprefixedRandomText) {
  expect_masking({"«{b40}»", "«{b43}=»", "see «{u64}», then", "/home/sam/exports/«{a48}»/report.txt",
                  "ANY_NAME=«{a28}»", "export OTHER=\"«{u32}»\""});
}

TEST(MaskRules, MasksPrivateKeyBodies) {
  expect_masking(
      {"-----BEGIN RSA PRIVATE KEY-----\n«{b64}\n{b64}\nAbc=»\n-----END RSA PRIVATE KEY-----",
       "-----BEGIN PRIVATE KEY-----\n«{b64}\n{b20}»\nThe rest is lost.",
       "-----BEGIN PRIVATE KEY----- «{b64} {b64} {b8}» -----END PRIVATE KEY-----",
       "key: |\n  -----BEGIN EC PRIVATE KEY-----\n  «{b64}\n  ab==»\nnext: 1",
       "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n«{b64}»\n-----END RSA PRIVATE KEY-----",
       R"({"private_key": "-----BEGIN PRIVATE KEY-----\n«{b64}\n{b12}»\n-----END PRIVATE KEY-----\n"})",
       "PuTTY-User-Key-File-3: ssh-ed25519\nPrivate-Lines: 2\n«{b64}\n{b8}»\nPrivate-MAC: {h64}",
       "A file that starts with -----BEGIN PRIVATE KEY----- is in PKCS8 form."});
}

TEST(MaskRules, MasksValuesAssignedToSecretNames) {
  expect_masking({"API_KEY=\"«abcdefghij0123456789»\"",
                  "PW=«{a20}»",
                  "DB_PASS=«abcdefghij012345!tail6789»\nPORT=80",
                  "SECRET_KEY_BASE=«{h40}.{h8}.x1»",
                  "db:\n  password: «swordfish»\n  port: 5432",
                  "password: >-\n  «tiger42»",
                  "{\"apiKey\": \"«{h8}-{h4}-{h4}-{h4}-{h12}»\", \"retries\": 3}",
                  "connect(user=\"sam\", password='«it is a fine day»')",
                  "token := \"«{h40}»\"",
                  "'client_secret' => '«{l20}»',",
                  "const apiKey: string = `«{a24}»`;",
                  "client.setPassword(\"«letmein»\");",
                  "os.getenv(\"DB_PASSWORD\", \"«letmein»\")",
                  "<password>«tiger42»</password>",
                  "<add key=\"ApiKey\" value=\"«{h32}»\"/>",
                  "- name: DB_PASSWORD\n  value: «letmein»",
                  "ENV ADMIN_PASSWORD «letmein»",
                  "tool --password «letmein» --verbose",
                  "[\"tool\", \"--api-key\", \"«{h32}»\"]",
                  "Server=db;Pwd=«letmein»;Database=shop",
                  "PASSWORD=${PASSWORD:-«letmein»}",
                  "CREATE USER app IDENTIFIED BY '«letmein»';",
                  "**Password:** «Tiger42!»",
                  "| user | password |\n|---|---|\n| sam | «Tiger42!» |",
                  "mnemonic: «oak elm ash fir yew box bay fig gum lime pine teak»"});
}

TEST(MaskRules, MasksSecretsInProse) {
  expect_masking({"The root password is «amber-badger-canyon» if you need it.",
                  "Log in with password «Tiger42!» please.", "I changed the password to «Tiger42».",
                  "Use «Tiger42» as the password.", "Use «{h32}» as the Datadog API key.",
                  "The token (`«{h40}»`) expired.", "Try _«acme-{a32}»_.",
                  "The API key for staging is «{h32}».", "Here is the token:\n```\n«{h40}»\n```",
                  "The login is admin / «Tiger42»", "The password is case-sensitive.",
                  "The password is incorrect.", "The password is hashed with argon2id.",
                  "The token was added in {h40}."});
}

TEST(MaskRules, MasksSecretsInUrlsHeadersAndCommands) {
  expect_masking(
      {"postgres://app:«letmein»@db.example.com:5432/shop", "mysql://root:«p@ss#{a6}»@10.0.0.5/shop",
       "https://«{h40}»@git.example.com/shop.git", "to=redis%3A%2F%2Fapp%3A«Tiger42»%40cache",
       "app:«letmein»@tcp(db:3306)/shop", "db.example.com:5432:shop:app:«letmein»",
       "https://example.com/a.zip?X-Amz-Signature=«{h64}»&x-id=Get",
       "next=%2Fback%3Faccess_token%3D«{h32}»%26page%3D2",
       "curl -H \"Authorization: Bearer «{h32}»\" https://example.com",
       "Authorization: Basic «c2FtOmxldG1laW4=»", "Cookie: theme=dark; sessionid=«{l32}»; lang=en",
       "machine example.com login sam password «letmein»", "requests.get(url, auth=(\"sam\", \"«letmein»\"))",
       "curl -u sam:«letmein» https://example.com", "mysql -u root -p«letmein» shop",
       "sshpass -p '«letmein»' ssh -p 2222 host", "redis-cli -h cache -a «letmein» ping",
       "echo «letmein» | docker login -u sam --password-stdin", "echo 'sam:«letmein»' | chpasswd"});
}

TEST(MaskRules, MasksPositionalPasswordArguments) {
  expect_masking({"DriverManager.getConnection(url, \"root\", \"«letmein»\");",
                  "DriverManager.getConnection(\"jdbc:h2:mem:a,b\" + name, user,\n    \"«Tiger42!»\")",
                  "mysqli_connect('localhost', 'shop', '«letmein»', 'orders');",
                  "DBI->connect($dsn, 'sam', '«Tiger42!»')", "rabbitmqctl add_user sam «letmein»",
                  "sudo rabbitmqctl -n a change_password sam '«letmein»'", "net user sam «letmein» /add",
                  "net user Administrator «Tiger42!»",
                  "net use Z: \\\\files\\share /user:CORP\\sam «letmein» /persistent:yes",
                  "net use \\\\files\\share «Tiger42!» /USER:sam",
                  "gateway(\"«access_token$production${l16}${h32}»\")"});
  expect_masking({"DriverManager.getConnection(url, user, password);",
                  "DriverManager.getConnection(url, \"sa\", \"\")",
                  "mysqli_connect($host, 'shop', '<password>')",
                  "bus.connect(button, \"clicked\", \"on_save\")", "rabbitmqctl add_user sam $PASSWORD",
                  "net user sam /delete", "net user sam * /add", "Net user growth slowed in March",
                  "net use Z: \\\\files\\share /user:sam /savecred", "call add_user with care"});
}

TEST(MaskRules, MasksPasswordsContainingPlaceholderWordsOrSlashes) {
  expect_masking(
      {"DB_PASSWORD=\"«YourMom1987»\"", "DB_PASSWORD=\"«Wish-you-were-here-1975»\"",
       "DB_PASSWORD=\"«xK9 vq2Lm here»\"", "password = \"«hiddenDragon»\"", "DB_PASSWORD=«enter-sandman»",
       "POSTGRES_PASSWORD=«postgres»", "DB_PASSWORD=«admin»", "GRAFANA_PASSWORD=«grafana»",
       "postgres://app:«pass/w0rd1»@db/x", "postgres://app:«Xk9@q2/Lm7z»@db.internal/x",
       "git+https://sam:«letmein»@git.example.com/org/repo@main",
       "https://sam:«letmein»@registry/@scope/tool", "git+https://sam:«letmein»@gitea/org/repo@main"});
  expect_masking({"DB_PASSWORD=your-password-here", "DB_PASSWORD=changeme", "API_KEY=\"your-api-key-12345\"",
                  "password = \"replace_me\"", "DB_PASSWORD=\"YOUR_VALUE\"",
                  "git+ssh://git@github.com:org/repo@main", "http://localhost:${PORT}/users/a@b.com",
                  "http://host:port/users/a@b.com", "docker://image:tag/x@sha256:{h64}"});
}

TEST(MaskRules, PreservesPathsNamesAndIds) {
  expect_masking({"/Users/sam/Projects/shop/src/components/CartTotal.tsx", "fix-rounding-in-the-cart-total",
                  "/nix/store/{l32}-openssl-3.0.1/lib/x86_64-linux-gnu",
                  "C:\\Users\\sam\\source\\repos\\ShopBackend\\bin\\Debug\\net8.0",
                  "https://example.com/Acme/shop/commit/{h40}",
                  "_ZNSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEE6appendEPKcm",
                  "AbstractSingletonProxyFactoryBeanV2ConfigurationLoader",
                  "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "npm_config_registry_cache_folder",
                  "meta-llama/Llama-3.1-70B-Instruct-GGUF",
                  "{h40} sha256:{h64} 0x{h40} {h8}-{h4}-{h4}-{h4}-{h12}",
                  "toolu_01{a22} call_{a24} msg_01{a22} req_011C{a20} resp_{h48} chatcmpl-{a29} fc_{h48}",
                  "GIT_COMMIT={h40}", "REQUEST_ID={a24}",
                  "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"});
}

TEST(MaskRules, PreservesReferencesAndPlaceholders) {
  expect_masking({"API_KEY=$OTHER_KEY",
                  "token: ${{ secrets.DEPLOY_TOKEN }}",
                  "api_key = os.environ[\"SHOP_API_KEY\"]",
                  "const secret = config.oauth.clientSecret;",
                  "self.password = password",
                  "connect(password=given)",
                  "password: string;",
                  "API_KEY=your-api-key-here",
                  "Authorization: Bearer <TOKEN>",
                  "postgres://user:password@localhost/shop",
                  "DB_PASSWORD=\nDB_HOST=db1",
                  "DB_PASSWORD_FILE=/run/secrets/db",
                  "secretName: shop-tls",
                  "max_tokens=4096",
                  "cache_key = \"{h32}\"",
                  "\"password\": \"Enter your password\"",
                  "\"auth-token\": \"^5.1.1\"",
                  "--- PASS: TestCheckout2 (0.00s)",
                  "mkdir -p build2 && docker run -p 8080:80 -u 1000:1000 shop",
                  "mysql -u root -p shop"});
}

TEST(MaskRules, PreservesPassAsVerdictOrVerb) {
  expect_masking({"mark = total > 50 ? \"pass\" : \"retake\"", "type Outcome = 'pass' | 'flaky';",
                  "<input type={revealed ? 'password' : 'search'} />", "{\"pass\": \"green\"}",
                  "pass=1204 fail=0", "--pass: #22aa55;", "| upload | pass | run-48213 |",
                  "| Tax rounding | Pass | `roundHalfEven` is used |", "cart | 90% PASS | 310/955ms",
                  "These must pass: `make check`", "Then pass item42 to the handler.",
                  "Each row is `pass` or `queued`.", "The cleanup pass (`4be17c09a`) removed it.",
                  "**Pin:** `store_block`"});
  expect_masking({"{ user: 'sam', pass: '«letmein»' }", "pass: «Tiger42!»", "user sam pass «tiger42»",
                  "| pass | «Tiger42» |", "**Pass:** `«Tiger42!»`", "PASS=«Tiger42»", "PIN «4816»"});
}

TEST(MaskRules, PreservesSearchPatterns) {
  expect_masking({"rg 'DB_PASSWORD|dbUser2|port_5432' deploy", "egrep \"(passwd|shadow99)\" audit",
                  "rg \"HOST|APP_SECRET\" suites/e2e/run", "grep -r \"password\" lib/oauth2/",
                  "rg 'Bearer [A-Za-z0-9]+'", "sed -E 's/(API_KEY=).*/gone/'", "^mysql://\\w+:\\w+@db$",
                  "pgrep -f \"reset-password\" 2>/dev/null"});
  expect_masking({"password|«Tiger42»", "|api_key|«{h32}»|staging|", " password | «Tiger42!»"});
}

TEST(MaskRules, PreservesTypesAndCalls) {
  expect_masking({"open(secretKey: Int32Array): void {", "  signingKey: Secp256k1Key",
                  "client_secret: Ed448Secret,", "api_key: Box&lt;str&gt;,", "password: FormFieldState;",
                  "let secret = fill(0x2B);", "const secret = makeBytes(16).encode('hex');",
                  "masterKey = KDF-SHA512(seed, info)", "e.password=null;return e",
                  "line = 'API_KEY='+settings['name']", "selectAuth(state, 'github')",
                  "**Client secret:** `load_from_vault`", "\"apiKey\": \"!vault read --field key shop\""});
  expect_masking({"DB_PASSWORD=«null;Tiger42»", "Password: `«hiddenDragon»`", "Password: `«Tiger.Lily»`",
                  "password: «sha256Tiger42»", "The password is «amber_badger_canyon» now.",
                  "HTTPBasicAuth(name, '«letmein»')"});
}

TEST(MaskRules, PreservesLinksLocationsAndMessagesAboutFlags) {
  expect_masking({"[Change your password now2](https://example.com/help)", "[API key quotas-2024](docs/q.md)",
                  "The secret (`lib/store/vault.rs:14-32,80`) is wiped.", "--password expects one value",
                  "error: --access-token authenticates requests to the server",
                  "  --password    Database password", "scp -i ~/.ssh/deploy-key admin@192.0.2.17:",
                  "export GH_TOKEN=github_pat_... first", "1Password \"Shop (staging)\" entry"});
  expect_masking({"tool --password «kittens» and wait", "tool --api-key «swordfish» deploy"});
}

TEST(MaskRules, PreservesPublicIds) {
  expect_masking(
      {"serviceAccount:builder-{d12}@shop.iam.gserviceaccount.com", "group:ops-2024@example.com",
       "{d12}-{l32}.apps.googleusercontent.com", "NODE=IC_kwDO{a20}", "bafybei{l52}",
       "STRIPE_KEY=pk_live_{a32}", "USDC_TOKEN=0x{h40}", "job xyz_01{C24}", "xyz_0{h49}",
       "ETag: W/\"3f-{a27}\"", "Restored from key: linux-build-cache-{h64}", "gpg --recv-keys {h40}",
       "<agent sessionID=\"ses_{a26}\">", "row_lookup = {\"safe_key\": \"sha256:{h64}\"}",
       "It stores no password (acme/shop#1204).", "The old key (`SHA256:{a16}+{a12}`) remains.",
       "\"@acme/password\": [\"@acme/password@2.0.1\"]", "kms_key = \"{h8}-{h4}-{h4}-{h4}-{h12}\""});
}

/// Returns `KIND CONFIDENCE` for each hit in `pattern`, separated by commas.
std::string describe_hits(std::string_view pattern) {
  const std::string text = SampleGenerator(1).expand_template(pattern);
  std::string description;
  Masker masker;
  for (const MaskHit& hit : masker.mask(text).hits) {
    description += concat({description.empty() ? "" : ", ", hit.kind, " ",
                           kConfidenceNames[static_cast<std::size_t>(hit.confidence)]});
  }
  return description;
}

void expect_confidence(std::string_view confidence, std::initializer_list<std::string_view> patterns) {
  for (const std::string_view pattern : patterns) {
    const std::string description = describe_hits(pattern);
    EXPECT_EQ(description.substr(description.find(' ') + 1), confidence) << pattern;
  }
}

TEST(MaskConfidence, LiteralUnderClearNameOrPositionIsHigh) {
  for (const std::string_view value : {"{h32}", "{h8}-{h4}-{h4}-{h4}-{h12}", "{a14}", "CopperHeron{d4}"}) {
    for (const std::string_view prefix :
         {"APP_SECRET=", "INDEX_ADMIN_KEY=", "API_TOKEN=", "the db password is ", "Authorization: Bearer ",
          "tool --password "})
      expect_confidence("high", {concat({prefix, value})});
  }
  expect_confidence("high", {"SIGNATURE_KEY={h32}", "my token is {h32}", "ghp_{a36}",
                             "redis://:letmein@cache", "Cookie: sid={l32}", "/a;JSESSIONID={h32}",
                             "Log in with password Tiger42!", "JWT_SECRET=shop-dev-signing"});
}

TEST(MaskConfidence, ValueWithAnotherPlausibleMeaningIsMedium) {
  expect_confidence("medium",
                    {"acme-{a32}", "ANY_NAME={a28}", "{\"key\": \"{h32}\"}", "The token ({h40}) expired",
                     "Created the item PRIVATE_KEY ({a26})", "api_key: \"local-model\"",
                     "APP_SECRET=0123abcd0123abcd0123abcd", "cache-key-{h32}",
                     "viewKey = \"{h8}-{h4}-{h4}-{h4}-{h12}\"", "AKIAEXAMPLE,{b40}"});
}

TEST(MaskConfidence, MerelyRandomOrPublicValueIsLow) {
  expect_confidence(
      "low", {"{b64}", "qzx_{h40}", "/srv/exports/acme-{a32}/a.txt", "REQUEST_NONCE={a28}",
              "Cookie: visitor={a28}", "/chat?sessionId={h8}-{h4}-{h4}-{h4}-{h12}", "\"view_key\": \"{h16}\"",
              "salt = \"{h32}\"", "\"password\": \"Mot de passe\"", "{u100}-EAA{a80}-{u100}"});
  EXPECT_EQ(describe_hits("data:image/png;base64,iVBORw0KGgo{b300}"), "image low");
  EXPECT_EQ(describe_hits("ssh-ed25519 AAAAC3NzaC1{b57} sam@laptop"), "public-key low");
  EXPECT_EQ(describe_hits("-----BEGIN CERTIFICATE-----\n{b64}"), "certificate low");
  EXPECT_EQ(describe_hits("{\"signature\": \"{b88}\"}"), "signature low");
  EXPECT_EQ(describe_hits("gAAAAAB{u300}"), "encrypted low");
  EXPECT_EQ(describe_hits("encryptedPrivateKey: {h64}"), "encrypted low");
}

/// Returns `NAME ACCOUNT` of the only hit in `pattern`.
std::string describe_account(std::string_view pattern) {
  const std::string text = SampleGenerator(1).expand_template(pattern);
  Masker masker;
  const auto hits = masker.mask(text).hits;
  return hits.size() == 1 ? concat({hits[0].name, " ", hits[0].account}) : "not one hit";
}

TEST(MaskAccounts, HitNamesUserAndHost) {
  for (const std::string_view text :
       {"postgres://sam:letmein@db.example.com:5432/shop", R"({"url":"amqp://sam:letmein@db.example.com"})",
        "sam:letmein@tcp(db.example.com:3306)/shop", "u=redis%3A%2F%2Fsam%3ATiger42%40db.example.com",
        "db.example.com:5432:shop:sam:letmein", "machine db.example.com\n login sam\n password letmein",
        "mysqli_connect('db.example.com', 'sam', 'letmein')",
        R"(DriverManager.getConnection("jdbc:mysql://db.example.com/shop", "sam", "letmein"))"})
    EXPECT_EQ(describe_account(text), "sam db.example.com") << text;
  EXPECT_EQ(describe_account("https://files.example.com/a?to=a@b.org&sig={h64}"), "sig files.example.com");
  EXPECT_EQ(describe_account("https://hooks.example.com/services/{a24}"), " hooks.example.com");
  EXPECT_EQ(describe_account("rabbitmqctl add_user sam letmein"), " sam");
}

TEST(MaskAccounts, AccountNeverDisclosesSecret) {
  EXPECT_EQ(describe_account("postgres://grafana:grafana@db/shop"), " db");
  EXPECT_EQ(describe_account("postgres://sam:grafana@Grafana-db/shop"), " sam");
  EXPECT_EQ(describe_account("https://{h40}:x-oauth-basic@git.example.com/a"), " git.example.com");
  EXPECT_EQ(describe_account("https://{a16}:letmein@git.example.com/a"), " git.example.com");
}

}  // namespace
}  // namespace tl::mask::testing
