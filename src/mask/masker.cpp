#include "mask/masker.hpp"

#include <deque>
#include <functional>
#include <tuple>

#include "base/unicode.hpp"
#include "mask/chars.hpp"
#include "mask/context/context_rules.hpp"
#include "mask/entropy.hpp"
#include "mask/escapes.hpp"
#include "mask/findings.hpp"
#include "mask/json_guard.hpp"
#include "mask/known/lake_secrets.hpp"
#include "mask/known/session_secrets.hpp"
#include "mask/marker.hpp"
#include "mask/rules.hpp"
#include "mask/truncation.hpp"
#include "mask/user_rules.hpp"

namespace tl::mask {
namespace {

/// Inserting a marker changes the context of adjacent text, so masking repeats until a pass finds nothing.
/// Two passes nearly always suffice; the limit keeps the time linear on adversarial input.
constexpr int kMaxPassCount = 8;

void merge_overlapping_findings(SecretFindings& findings) {
  std::ranges::sort(findings, {}, [](const SecretFinding& finding) {
    return std::tuple(finding.begin, finding.end, finding.rule.priority, finding.rule.kind, finding.name);
  });
  std::size_t merged_count = 0;
  for (const SecretFinding& next_finding : findings) {
    if (merged_count == 0 || next_finding.begin >= findings[merged_count - 1].end) {
      findings[merged_count++] = next_finding;
      continue;
    }
    SecretFinding& merged = findings[merged_count - 1];
    merged.end = std::max(merged.end, next_finding.end);
    const Confidence confidence = std::max(merged.rule.confidence, next_finding.rule.confidence);
    if (next_finding.rule.priority > merged.rule.priority) merged.rule = next_finding.rule;
    merged.rule.confidence = confidence;
    if (merged.account.empty()) merged.account = next_finding.account;
    if (merged.name.empty()) merged.name = next_finding.name;
    if (merged.quote == 0) merged.quote = next_finding.quote;
  }
  findings.resize(merged_count);
}

/// Appends to `parts` the subranges of `finding` that are outside the existing markers in `text`.
void add_unmasked_parts(std::string_view text, SecretFinding finding, SecretFindings& parts) {
  const std::size_t end = finding.end;
  for (std::size_t i = rewind_to_marker_start(text, finding.begin); i < end; ++i) {
    const std::size_t size = text[i] == '[' ? get_marker_size(text.substr(i)) : 0;
    if (size == 0) continue;
    finding.end = i;
    if (finding.begin < finding.end) parts.push_back(finding);
    finding.begin = i + size;
  }
  finding.end = end;
  if (finding.begin < finding.end) parts.push_back(finding);
}

bool contains_view(std::string_view outer, std::string_view inner) {
  const std::less<> is_before;
  return !is_before(inner.data(), outer.data()) && is_before(inner.data(), outer.data() + outer.size());
}

void append_quote(std::string& out, char quote) {
  if (quote != 0) out.append((std::size_t{1} << get_escape_depth(quote)) - 1, '\\').push_back('"');
}

bool is_inside_character(std::string_view text, std::size_t position) {
  return is_continuation_byte(get_char(text, position));
}

/// Widens `finding` to UTF-8 character boundaries, because a rule with a byte limit can stop inside a
/// character.
void widen_to_characters(std::string_view text, SecretFinding& finding) {
  while (finding.begin > 0 && is_inside_character(text, finding.begin)) --finding.begin;
  while (is_inside_character(text, finding.end)) ++finding.end;
}

/// Abbreviations such as `JWT` score as random, but are too short to be keys.
bool may_be_key(std::string_view name) {
  constexpr std::size_t kMaxAbbreviationBytes = 10;
  const EntropyStats stats = compute_entropy_stats(name);
  return stats.max_hex_token_size > 0 ||
         ((stats.max_token_size > kMaxAbbreviationBytes || kDigit.count(name) > 2) &&
          has_high_entropy_part(name));
}

/// Whether `value` has a provider's prefix or structure, and is therefore masked in any context.
bool is_self_identifying(std::string_view value) {
  SecretFindings findings;
  std::vector<std::size_t> run_ends;
  apply_built_in_rules(value, {}, findings, run_ends);
  return std::ranges::any_of(findings, [&](const SecretFinding& finding) {
    return finding.rule.priority == RulePriority::provider && finding.end - finding.begin == value.size();
  });
}

Scope choose_scope(const MaskRule& rule, std::string_view value) {
  if (rule.confidence != Confidence::high || rule.priority == RulePriority::user ||
      value.size() > SessionSecrets::kMaxBytes || is_self_identifying(value))
    return Scope::none;
  if (LakeSecrets::can_match(value)) return Scope::lake;
  return SessionSecrets::can_match(value) ? Scope::session : Scope::none;
}

}  // namespace

struct Masker::State {
  explicit State(const MaskingConfig& config) : user_rules(config) {}

  /// Fills `findings` with sorted, disjoint ranges. Returns the text that they index: `raw` or its decoded
  /// form.
  std::string_view find_secrets(std::string_view raw, std::string_view field_name) {
    findings.clear();
    scanned_raw_text = raw;
    std::string_view text = decoded_text = decode_escapes(raw, decode_buffer);
    apply_built_in_rules(text, field_name, findings, run_ends);
    apply_context_rules(text, context, findings);
    if (user_rules.has_rules()) user_rules.find_matches(text, findings);
    normalize_findings(raw, text);
    // Outside JSON a backslash can be literal: decoding `CORP\tom` turns `\t` into a tab and hides the user's
    // secret `tom`. Retry on `raw`.
    if (findings.empty() && user_rules.has_rules() && text.data() != raw.data()) {
      user_rules.find_matches(text = raw, findings);
      if (!findings.empty() && is_json(raw)) findings.clear();
      normalize_findings(raw, text);
    }
    return text;
  }

  void normalize_findings(std::string_view raw, std::string_view text) {
    if (findings.empty()) return;
    user_rules.remove_allowlisted(text, findings);
    for (SecretFinding& finding : findings) widen_to_characters(text, finding);
    merge_overlapping_findings(findings);
    scratch_findings.clear();
    for (const SecretFinding& finding : findings) add_unmasked_parts(text, finding, scratch_findings);
    findings.clear();
    if (!scratch_findings.empty() && is_json(raw))
      return confine_to_json_values(text, scratch_findings, findings);
    findings.swap(scratch_findings);
  }

  /// Returns whether `name` can be stored in a hit: it has low entropy, matches no user rule and overlaps no
  /// finding.
  [[nodiscard]] bool is_safe_to_store(std::string_view field_name, std::string_view text) const {
    if (field_name.empty() || may_be_key(field_name) || user_rules.matches_name(field_name)) return false;
    if (!contains_view(text, field_name)) return true;
    const auto begin = static_cast<std::size_t>(field_name.data() - text.data());
    const auto next_finding = std::ranges::upper_bound(findings, begin, {}, &SecretFinding::end);
    return next_finding == findings.end() || next_finding->begin >= begin + field_name.size();
  }

  std::string_view copy_if_safe(std::string_view label, std::string_view value, std::string_view text) {
    return is_safe_to_store(label, text) && (!label.contains(value) || !SessionSecrets::can_match(value))
               ? hit_strings.emplace_back(label)
               : std::string_view();
  }

  /// Returns `raw` with a marker in place of each finding, and appends to `hits`. The findings index `text`.
  std::string_view replace_findings(std::string_view raw, std::string_view text,
                                    const LakeSecrets* lake_secrets = nullptr) {
    scanned_raw_text = {};
    std::string& out = contains_view(output_buffers[0], raw) ? output_buffers[1] : output_buffers[0];
    out.clear();
    RawPositionMapper position_mapper(text.data() == raw.data() ? std::string_view() : raw);
    std::size_t copied_end = 0;
    for (const SecretFinding& finding : findings) {
      out.append(slice(raw, copied_end, position_mapper.map_begin(finding.begin)));
      copied_end = position_mapper.map_end(finding.end);
      const MaskRule& rule = finding.rule;
      append_quote(out, finding.quote);
      const std::string_view value = replace_sentinels(slice(text, finding.begin, finding.end), value_buffer);
      const auto fingerprint = append_marker(out, rule.marker_class, value);
      append_quote(out, finding.quote);
      Scope scope = should_assign_scopes ? choose_scope(rule, value) : Scope::none;
      // The lake then still knows the secret if the event that named it is forgotten.
      if (lake_secrets != nullptr && lake_secrets->contains(LakeSecrets::make_id(
                                         {fingerprint.data(), fingerprint.size()}, value.size())))
        scope = Scope::lake;
      values.push_back(scope == Scope::none ? std::string_view() : hit_strings.emplace_back(value));
      hits.push_back({.marker_class = rule.marker_class,
                      .kind = rule.kind,
                      .name = copy_if_safe(finding.name, value, text),
                      .account = copy_if_safe(finding.account, value, text),
                      .fingerprint = fingerprint,
                      .length = count_characters(value),
                      .confidence = rule.confidence,
                      .scope = scope,
                      .has_symbols = scope == Scope::lake && LakeSecrets::has_symbols(value)});
    }
    return out.append(raw.substr(copied_end));
  }

  /// Returns the size, at most `max_bytes`, to truncate the masked `text` to. A truncated word can match a
  /// rule that the full word did not, so the size shrinks until the retained text has no findings.
  std::size_t compute_retained_size(std::string_view text, std::size_t max_bytes,
                                    std::string_view field_name) {
    if (text.size() <= max_bytes) return text.size();
    std::size_t size = find_truncation_point(text, max_bytes);
    for (int pass_index = 0; pass_index < kMaxPassCount; ++pass_index) {
      const std::string_view retained_text = text.substr(0, size);
      const std::string_view scanned_text = find_secrets(retained_text, field_name);
      if (findings.empty()) break;
      RawPositionMapper position_mapper(scanned_text.data() == retained_text.data() ? std::string_view()
                                                                                    : retained_text);
      size = position_mapper.map_begin(findings.back().begin);
    }
    return size;
  }

  std::string_view apply_rules(std::string_view text, std::string_view field_name) {
    for (int pass_index = 0; pass_index < kMaxPassCount && !text.empty(); ++pass_index) {
      const std::string_view scanned_text = find_secrets(text, field_name);
      if (findings.empty()) break;
      text = replace_findings(text, scanned_text);
    }
    return text;
  }

  /// Fills `findings`, which index `decoded_text`, with the occurrences of `known_secrets` in `raw`.
  void find_known_secrets(std::string_view raw, const KnownSecrets& known_secrets) {
    if (raw.data() != scanned_raw_text.data() || raw.size() != scanned_raw_text.size()) find_secrets(raw, {});
    findings.clear();
    if (known_secrets.lake != nullptr) known_secrets.lake->find_occurrences(decoded_text, run_ends, findings);
    if (known_secrets.session != nullptr)
      known_secrets.session->find_occurrences(decoded_text, value_buffer, findings);
    normalize_findings(raw, decoded_text);
  }

  void mask_known_secrets(MaskResult& result, std::size_t max_bytes, const KnownSecrets& known_secrets) {
    std::string_view text = result.text.get_view();
    const auto truncate = [&](std::size_t size) {
      result.truncated_bytes += text.size() - size;
      text = text.substr(0, size);
    };
    find_known_secrets(text, known_secrets);
    const bool has_occurrences = !findings.empty();
    if (has_occurrences || known_secrets.session != nullptr) result.truncated_text = {};
    if (has_occurrences) {
      should_assign_scopes = false;
      text = apply_rules(replace_findings(text, decoded_text, known_secrets.lake), {});
      truncate(compute_retained_size(text, measure_with_masked_values(text, max_bytes), {}));
    }
    if (known_secrets.session != nullptr && (result.truncated_bytes > 0 || known_secrets.is_text_truncated)) {
      while (const std::size_t partial_size = known_secrets.session->find_partial_secret(text))
        truncate(compute_retained_size(text, text.size() - partial_size, {}));
    }
    result.text = MaskedText(text);
    if (known_secrets.session == nullptr) return;
    for (MaskHit& hit : hits) known_secrets.session->remove_from_labels(hit);
  }

  UserRules user_rules;
  SecretFindings findings;
  SecretFindings scratch_findings;
  std::string decode_buffer;
  std::string value_buffer;
  std::array<std::string, 2> output_buffers;
  std::vector<MaskHit> hits;
  std::deque<std::string> hit_strings;  ///< Owns the strings that `hits` refer to.
  std::vector<std::string_view> values;
  TextContext context;
  bool should_assign_scopes = false;

  // The input and the intermediate results of the last call to `find_secrets`.
  std::string_view scanned_raw_text, decoded_text;
  std::vector<std::size_t> run_ends;
};

Masker::Masker(const MaskingConfig& config) : state_(std::make_unique<State>(config)) {}
Masker::Masker(Masker&&) noexcept = default;
Masker& Masker::operator=(Masker&&) noexcept = default;
Masker::~Masker() = default;

MaskResult Masker::mask(std::string_view text, std::size_t max_bytes, std::string_view field_name,
                        const TextContext& context, const KnownSecrets* known_secrets) {
  State& state = *state_;
  state.hits.clear();
  state.values.clear();
  state.hit_strings.clear();
  state.context = context;
  state.should_assign_scopes = known_secrets != nullptr;
  text = state.apply_rules(text, field_name);
  state.context = {};
  const std::size_t retained_size = state.compute_retained_size(text, max_bytes, field_name);
  MaskResult result{.text = MaskedText(text.substr(0, retained_size)),
                    .truncated_bytes = text.size() - retained_size,
                    .truncated_text = text.substr(retained_size)};
  if (known_secrets != nullptr && retained_size > 0)
    state.mask_known_secrets(result, max_bytes, *known_secrets);
  result.hits = state.hits;
  result.values = state.values;
  return result;
}

}  // namespace tl::mask
