#include "mask/providers.hpp"

#include <array>
#include <cstdint>

#include "mask/chars.hpp"
#include "mask/entropy.hpp"

namespace tl::mask {
namespace {

struct TokenProvider {
  std::string_view kind;
  std::string_view prefixes;  ///< Space-separated; at least three characters each.
  const CharSet& alphabet;
  std::size_t
      min_body_size;  ///< Excludes the prefix. Below the real length, so that truncated keys match too.
};

constexpr CharSet kUpperAndDigits = kUpper + kDigit;

// The generic rules also mask most of these. This table identifies the provider, and detects keys that are
// hexadecimal, short, or have no separator after the prefix. The first matching entry applies.
constexpr auto kProviders = std::to_array<TokenProvider>({
    {"1password", "ops_", kBase64Url, 40},
    {"1password", "A3-", kBase64Url, 30},
    {"adobe", "p8e-", kBase64Url, 24},
    {"age", "AGE-SECRET-KEY-", kAlnum, 24},
    {"alibaba", "LTAI", kAlnum, 12},
    {"amazon", "amzn.mws.", kHexAndDashes, 32},
    {"anthropic", "sk-ant-", kBase64Url, 16},
    {"artifactory", "AKCp cmVmdGtu", kAlnum, 40},
    {"atlassian", "ATATT ATCTT ATBB", kBase64Url, 24},
    {"aws", "AKIA ASIA ABIA ACCA", kUpperAndDigits, 16},
    {"aws", "ABSK", kBase64, 60},
    {"brevo", "xkeysib- xsmtpsib-", kBase64Url, 24},
    {"buildkite", "bkua_ bkct_", kAlnum, 24},
    {"cerebras", "csk-", kAlnum, 24},
    {"circleci", "CCIPAT_ CCIPRJ_", kBase64Url, 24},
    {"cloudflare", "v1.0-", kHexAndDashes, 90},
    {"clojars", "CLOJARS_", kAlnum, 24},
    {"contentful", "CFPAT-", kBase64Url, 24},
    {"crates.io", "cio", kAlnum, 32},
    {"databricks", "dapi dose", kHexAndDashes, 24},
    {"digitalocean", "dop_v1_ doo_v1_ dor_v1_", kHex, 24},
    {"docker", "dckr_pat_ dckr_oat_", kBase64Url, 16},
    {"doppler", "dp.pt. dp.st. dp.sa. dp.ct.", kUrlUnreserved, 24},
    {"dropbox", "sl.", kUrlUnreserved, 60},
    {"dynatrace", "dt0c01. dt0s01.", kUrlUnreserved, 24},
    {"easypost", "EZAK EZTK", kAlnum, 32},
    {"facebook", "EAA", kAlnum, 60},
    {"figma", "figd_ figu_", kBase64Url, 24},
    {"firecrawl", "fc-", kHex, 32},
    {"flutterwave", "FLWSECK- FLWSECK_TEST-", kBase64Url, 24},
    {"fly", "fo1_ fm1r_ fm1a_ fm2_", kRunChars, 24},
    {"github", "ghp_ gho_ ghu_ ghs_ ghr_", kAlnum, 16},
    {"github", "github_pat_", kIdentifierChars, 20},
    {"gitlab", "glpat- gldt- glrt- glptt- glcbt- glft- gloas- glsoat- glagent- GR1348941", kBase64Url, 16},
    {"google", "AIza GOCSPX-", kBase64Url, 20},
    {"google", "ya29. 1//0", kUrlUnreserved, 20},
    {"grafana", "glc_ glsa_", kIdentifierChars, 24},
    {"groq", "gsk_", kAlnum, 20},
    {"heroku", "HRKU-", kBase64Url, 24},
    {"hubspot", "pat-na1- pat-na2- pat-eu1-", kHexAndDashes, 24},
    {"huggingface", "hf_ api_org_", kAlnum, 24},
    {"langsmith", "lsv2_pt_ lsv2_sk_ ls__", kIdentifierChars, 24},
    {"launchdarkly", "sdk-", kHexAndDashes, 36},
    {"linear", "lin_api_ lin_oauth_", kAlnum, 24},
    {"mailgun", "key-", kHex, 32},
    {"mapbox", "sk.eyJ", kUrlUnreserved, 24},
    {"netlify", "nfp_", kAlnum, 24},
    {"newrelic", "NRAK- NRAA- NRII- NRIQ-", kBase64Url, 20},
    {"notion", "ntn_ secret_", kAlnum, 32},
    {"npm", "npm_", kAlnum, 24},
    {"nuget", "oy2", kAlnum, 40},
    {"nvidia", "nvapi-", kBase64Url, 24},
    {"openrouter", "sk-or-", kBase64Url, 20},
    {"openai", "sk-proj- sk-svcacct- sk-admin-", kBase64Url, 16},
    {"perplexity", "pplx-", kAlnum, 24},
    {"pinecone", "pcsk_", kIdentifierChars, 24},
    {"planetscale", "pscale_tkn_ pscale_pw_ pscale_oauth_", kUrlUnreserved, 24},
    {"posthog", "phx_", kAlnum, 24},
    {"postman", "PMAK-", kHexAndDashes, 24},
    {"pulumi", "pul-", kHex, 24},
    {"pypi", "pypi-Ag", kBase64Url, 24},
    {"render", "rnd_", kAlnum, 24},
    {"replicate", "r8_", kAlnum, 24},
    {"rubygems", "rubygems_", kHex, 24},
    {"sendgrid", "SG.", kUrlUnreserved, 40},
    {"sentry", "sntrys_ sntryu_", kRunChars, 24},
    {"shippo", "shippo_live_ shippo_test_", kHex, 24},
    {"shopify", "shpat_ shpca_ shppa_ shpss_", kHex, 20},
    {"slack", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxd- xoxe- xoxe. xapp-", kUrlUnreserved, 16},
    {"sonar", "sqp_ squ_ sqa_", kHex, 24},
    {"sourcegraph", "sgp_", kIdentifierChars, 24},
    {"square", "sq0atp- sq0csp-", kBase64Url, 20},
    {"stripe", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", kAlnum, 16},
    {"supabase", "sbp_ sb_secret_", kBase64Url, 20},
    {"tailscale", "tskey-", kBase64Url, 20},
    {"tavily", "tvly-", kBase64Url, 20},
    {"tencent", "AKID", kAlnum, 28},
    {"vault", "hvs. hvb. hvr.", kBase64Url, 20},
    {"wakatime", "waka_", kHexAndDashes, 32},
    {"xai", "xai-", kAlnum, 24},
    {"api-key", "sk- sk_", kBase64Url, 20},
});

struct ProviderPrefix {
  std::string_view text;
  const TokenProvider* provider = nullptr;
};

constexpr std::size_t hash_prefix(std::string_view text) {
  const auto get_byte = [&](std::size_t i) {
    return static_cast<std::uint32_t>(static_cast<std::uint8_t>(text[i]));
  };
  return ((get_byte(0) << 16 | get_byte(1) << 8 | get_byte(2)) * 0x9E3779B1U) >> 22;
}

/// A hash table of all prefixes, keyed by their first three characters, with linear probing.
struct PrefixTable {
  std::array<ProviderPrefix, 256> prefixes{};
  std::array<std::uint8_t, 1024 + 32> slots{};
};

constexpr PrefixTable kPrefixTable = [] {
  PrefixTable table;
  std::uint8_t prefix_count = 0;
  for (const TokenProvider& provider : kProviders) {
    for (std::size_t begin = 0, end = 0; begin < provider.prefixes.size(); begin = end + 1) {
      end = kRunChars.skip(provider.prefixes, begin);
      table.prefixes.at(++prefix_count) = {slice(provider.prefixes, begin, end), &provider};
      std::size_t slot = hash_prefix(table.prefixes[prefix_count].text);
      while (table.slots.at(slot) != 0) ++slot;
      table.slots.at(slot) = prefix_count;
    }
  }
  return table;
}();

/// Distinguishes `npm_` followed by a key from `npm_config_cache`. A `prefix` of more than three characters
/// lowers the required entropy score.
bool is_provider_key_body(std::string_view prefix, std::string_view body) {
  const EntropyStats stats = compute_entropy_stats(body);
  const bool is_distinctive = prefix.size() > 3 && stats.max_token_size >= 12;
  const int min_entropy_score = is_distinctive ? -static_cast<int>(body.size() + 3 * kDigit.count(body)) : 8;
  return (stats.entropy_score >= min_entropy_score || is_opaque(body) ||
          (is_distinctive && has_high_entropy_part(body))) &&
         has_diverse_chars(body);
}

MaskRule select_provider_rule(std::string_view text, std::size_t begin, const TokenProvider& provider) {
  constexpr std::size_t kSampleBytes = 64;
  MaskRule rule{MarkerClass::token, provider.kind, RulePriority::provider};
  const std::string_view preceding_run = slice(text, kRunChars.skip_back(text, begin, kSampleBytes), begin);
  // Every short prefix occurs by chance in an image or a ciphertext.
  if (preceding_run.size() == kSampleBytes && !preceding_run.contains('.') && is_mixed_case(preceding_run) &&
      is_random(preceding_run))
    return {MarkerClass::entropy, "base64", RulePriority::entropy, Confidence::low};
  // The prefix can be the last word of a name that ends in a digest: `cache-key-DIGEST`.
  if (preceding_run.size() > 2 && preceding_run.ends_with('-') && !provider.alphabet('z') &&
      kLetter(preceding_run[preceding_run.size() - 2]))
    rule.confidence = Confidence::medium;
  return rule;
}

/// Adds a finding for the provider token at `begin` and returns its end. Returns `begin` if no provider
/// matches.
std::size_t match_provider_token(std::string_view text, std::size_t begin, SecretFindings& findings) {
  constexpr std::size_t kMaxBodySampleBytes = 96;
  const std::string_view remaining_text = text.substr(begin);
  for (std::size_t slot = hash_prefix(remaining_text); kPrefixTable.slots[slot] != 0; ++slot) {
    const auto& [prefix, provider] = kPrefixTable.prefixes[kPrefixTable.slots[slot]];
    if (!remaining_text.starts_with(prefix)) continue;
    const std::string_view body =
        slice(remaining_text, prefix.size(),
              provider->alphabet.skip(remaining_text, prefix.size(), kMaxBodySampleBytes));
    if (body.size() < provider->min_body_size || !is_provider_key_body(prefix, body)) continue;
    const std::size_t token_size =
        kAlnum.skip(remaining_text, provider->alphabet.skip(remaining_text, prefix.size()));
    const std::size_t end = begin + kPeriod.skip_back(remaining_text, token_size);
    findings.push_back({begin, end, select_provider_rule(text, begin, *provider)});
    return end;
  }
  return begin;
}

}  // namespace

void find_provider_tokens(std::string_view text, std::size_t begin, std::size_t end,
                          SecretFindings& findings) {
  constexpr std::size_t kMinTokenBytes = 16;
  for (begin = kNotAlnum.skip(text, begin, end - begin); begin + kMinTokenBytes <= end;) {
    begin = kAlnum.skip(text, match_provider_token(text, begin, findings));
    begin = kNotAlnum.skip(text, begin, end - std::min(begin, end));
  }
}

void find_braintree_token(std::string_view text, std::size_t position, SecretFindings& findings) {
  constexpr static CharSet kBraintreeTokenChars = kAlnum + "$";
  constexpr std::string_view kPrefix = "access_token";
  if (slice_before(text, position, kPrefix.size()) != kPrefix ||
      !has_any_at(text, position, {"$production$", "$sandbox$"}))
    return;
  const std::size_t end = kBraintreeTokenChars.skip(text, position, 128);
  if (const std::string_view key = slice(text, kAlnum.skip_back(text, end), end);
      key.size() >= 16 && has_diverse_chars(key))
    findings.push_back(
        {position - kPrefix.size(), end, {MarkerClass::token, "braintree", RulePriority::provider}});
}

}  // namespace tl::mask
