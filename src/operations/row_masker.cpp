#include "operations/row_masker.hpp"

#include <utility>

#include "ingest/field_masker.hpp"
#include "mask/entropy.hpp"
#include "mask/marker.hpp"
#include "model/hit_list.hpp"

namespace tl::operations {
namespace {

// Truncation can leave a prefix of a secret at the end of a text. Shorter prefixes than this are not removed.
constexpr std::size_t kMinSecretPrefixBytes = 4;

// Transcript Lake 0.x had a higher size limit than `mask::kMaxTextBytes`, so do not truncate below the stored
// size.
std::size_t get_size_limit(std::string_view stored_text) {
  return std::max(mask::kMaxTextBytes, stored_text.size());
}

std::string get_substitute_digest(json::Value extra) { return to_hex(sha256(extra["event_id"].get_text())); }

}  // namespace

RowMasker::RowMasker(const mask::MaskingConfig& additions, ingest::SecretRegistry* secrets)
    : additions_(additions), secrets_(secrets), masker_(additions) {
  // Transcript Lake 0.x also fingerprinted low-entropy secrets, which allows a brute-force search.
  for (const std::string& secret : additions.secrets) {
    if (!mask::is_unguessable(secret))
      guessable_fingerprints_.push_back(concat({":", to_hex(sha256(secret)).substr(0, 8), "]"}));
  }
}

void RowMasker::begin_line() {
  out_ = json::Writer();
  out_.begin_object();
  is_changed_ = false;
  hits_.clear();
  hit_strings_.clear();
  truncated_bytes_ = 0;
  has_session_secrets_ = false;
}

std::optional<std::string> RowMasker::finish_line() {
  return is_changed_ ? std::optional(out_.end().take_text()) : std::nullopt;
}

std::string_view RowMasker::remove_secret_residue(std::string_view stored_text) {
  residue_bytes_ = 0;
  for (const std::string& fingerprint : guessable_fingerprints_) {
    if (stored_text.contains(fingerprint))
      stored_text = sanitized_text_ = replace_all(stored_text, fingerprint, ":00000000]");
  }
  for (bool is_truncated = stored_text.size() + mask::kMaxMarkerBytes >= mask::kMaxTextBytes;
       std::exchange(is_truncated, false);) {
    for (const std::string_view secret : additions_.secrets) {
      std::size_t prefix_size = stored_text.ends_with(secret) ? 0 : secret.size();
      while (prefix_size >= kMinSecretPrefixBytes && !stored_text.ends_with(secret.substr(0, prefix_size)))
        --prefix_size;
      if (prefix_size < kMinSecretPrefixBytes) continue;
      residue_bytes_ += prefix_size;
      stored_text.remove_suffix(prefix_size);
      is_truncated = true;
    }
  }
  return stored_text;
}

std::string_view RowMasker::record_result(const mask::MaskResult& result, std::string_view stored_text) {
  for (mask::MaskHit hit : result.hits) {
    hit.name = hit_strings_.emplace_back(hit.name);
    hit.account = hit_strings_.emplace_back(hit.account);
    hits_.push_back(hit);
  }
  const std::string_view masked = result.text.get_view();
  is_changed_ = is_changed_ || masked != stored_text;
  return masked;
}

std::string_view RowMasker::mask_text(std::string_view stored_text, std::string_view name) {
  return record_result(masker_.mask(remove_secret_residue(stored_text), get_size_limit(stored_text), name),
                       stored_text);
}

mask::MaskResult RowMasker::mask_event_text(json::Value fields, std::string_view text,
                                            const mask::TextContext& context) {
  std::optional<ingest::SecretRegistry::View> view;
  mask::KnownSecrets known_secrets;
  if (secrets_ != nullptr) {
    const std::string_view runtime = fields["runtime"].get_text();
    const std::string_view session = fields["session_id"].get_text();
    if (session != session_ || runtime != runtime_)
      session_key_ = storage::compute_session_key(runtime_ = runtime, session_ = session);
    known_secrets = view.emplace(*secrets_, session_key_).known_secrets;
  }
  has_session_secrets_ = known_secrets.session != nullptr;
  known_secrets.is_text_truncated = has_session_secrets_ && fields["extra"]["cut_bytes"];
  return masker_.mask(text, get_size_limit(fields["text"].get_text()), {}, context, &known_secrets);
}

void RowMasker::write_event_text(json::Value fields, const mask::TextContext& context) {
  const std::string_view stored_text = fields["text"].get_text();
  const mask::MaskResult result = mask_event_text(fields, remove_secret_residue(stored_text), context);
  truncated_bytes_ = residue_bytes_ + result.truncated_bytes;
  out_.add_field("text", record_result(result, stored_text));
  for (std::size_t index = 0; secrets_ != nullptr && index < result.hits.size(); ++index) {
    if (result.hits[index].scope == mask::Scope::session)
      secrets_->add_session_value(session_key_, result.values[index]);
  }
}

bool RowMasker::has_known_secret(json::Value fields) {
  const mask::MaskResult result = mask_event_text(fields, fields["text"].get_text(), {});
  if (std::ranges::contains(result.hits, mask::kRepeatedKind, &mask::MaskHit::kind)) return true;
  const json::Value digest = has_session_secrets_ ? fields["extra"]["cut_digest"] : json::Value();
  return digest &&
         (result.truncated_bytes > 0 || digest.get_text() != get_substitute_digest(fields["extra"]));
}

void RowMasker::write_masked_value(json::Value value, std::string_view name) {
  if (value.is_string()) {
    out_.add_value(mask_text(value.get_text(), name));
  } else if (value.is_array()) {
    out_.begin_array();
    for (const json::Value item : value.get_items()) write_masked_value(item, name);
    out_.end();
  } else if (value.is_object()) {
    out_.begin_object();
    for (const auto [key, member] : value.get_members()) {
      out_.add_key(mask_text(key));
      write_masked_value(member, key);
    }
    out_.end();
  } else {
    const std::string scalar = value.serialize();
    const std::string_view masked = value.is_number() ? mask_text(scalar, name) : scalar;
    masked == scalar ? out_.add_raw(scalar) : out_.add_value(masked);
  }
}

// Does not mask `key` or a numeric `value`: both belong to the row schema, not to the transcript.
void RowMasker::write_member(std::string_view key, json::Value value) {
  out_.add_key(key);
  const auto replacement_key =
      key == "usage_key" ? ingest::hash_sensitive_usage_key(value.get_text(), masker_) : std::nullopt;
  if (replacement_key) {
    is_changed_ = true;
    out_.add_value(*replacement_key);
  } else if (value.is_number() || is_one_of(key, {"ts", "runtime", "event_type", "adopted", "usage_key"})) {
    out_.add_value(value);
  } else {
    write_masked_value(value, {});
  }
}

void RowMasker::write_hits(json::Value stored_hits) {
  const std::vector<mask::MaskHit> new_hits = std::exchange(hits_, {});
  model::HitList merged_hits;
  for (const json::Value stored_hit : stored_hits.get_items()) {
    mask::MaskHit hit = model::parse_hit(stored_hit);
    for (std::string_view* label : {&hit.name, &hit.account}) {
      if (mask_text(*label) != *label) *label = {};
    }
    if (has_session_secrets_)
      ingest::SecretRegistry::View(*secrets_, session_key_).known_secrets.session->remove_from_labels(hit);
    merged_hits.add(hit);
  }
  for (const mask::MaskHit& hit : new_hits) merged_hits.add(hit);
  if (!merged_hits.empty()) out_.add_key("masked").add_raw(merged_hits.to_json());
}

void RowMasker::write_truncation_fields(json::Value extra, DigestTrust digest_trust) {
  const std::int64_t truncated_bytes = extra["cut_bytes"].get_integer();
  if (truncated_bytes == 0 && truncated_bytes_ == 0) return;
  // Replace an untrusted `cut_digest` with SHA-256(`event_id`). It cannot verify a guessed secret, and `diff`
  // still reports the events as different.
  const std::string_view stored_digest = extra["cut_digest"].get_text();
  const std::string digest = is_changed_ || has_session_secrets_ || digest_trust == DigestTrust::untrusted
                                 ? get_substitute_digest(extra)
                                 : std::string(stored_digest);
  is_changed_ = is_changed_ || digest != stored_digest;
  out_.add_field("cut_bytes", truncated_bytes + static_cast<std::int64_t>(truncated_bytes_));
  if (!digest.empty()) out_.add_field("cut_digest", digest);
}

void RowMasker::write_extra(json::Value extra, bool is_session_id_masked, DigestTrust digest_trust) {
  out_.add_key("extra").begin_object();
  for (const auto [key, value] : extra.get_members()) {
    if (!std::ranges::contains(kTrailingExtraKeys, key)) write_member(key, value);
  }
  write_hits(extra["masked"]);
  write_truncation_fields(extra, digest_trust);
  for (const std::string_view key : {"event_id", "seq", "source_line", "source_stem_hash"}) {
    // The source file stem usually contains the session id, so its hash could confirm a masked id.
    if (is_session_id_masked && key == "source_stem_hash") continue;
    if (const json::Value value = extra[key]) out_.add_field(key, value);
  }
  out_.end();
}

std::optional<std::string> RowMasker::mask_row(json::Value fields, DigestTrust digest_trust,
                                               const mask::TextContext& context) {
  begin_line();
  bool is_session_id_masked = false;
  const json::Value extra = fields["extra"];
  for (const auto [key, value] : fields.get_members()) {
    if (key == "extra" && extra.is_object()) continue;
    const std::size_t previous_hit_count = hits_.size();
    key == "text" && value.is_string() ? write_event_text(fields, context) : write_member(key, value);
    if (key == "session_id") is_session_id_masked = hits_.size() > previous_hit_count;
    if (key == "machine") hits_.resize(previous_hit_count);
  }
  if (extra.is_object()) write_extra(extra, is_session_id_masked, digest_trust);
  return finish_line();
}

std::optional<std::string> RowMasker::mask_record(json::Value record) {
  begin_line();
  for (const auto [key, value] : record.get_members()) write_member(key, value);
  return finish_line();
}

std::optional<std::string> RowMasker::mask_record_if_user_rule_matches(json::Value record) {
  if (!additions_.has_user_rules()) return std::nullopt;
  const std::optional<std::string> masked = mask_record(record);
  const bool has_user_rule_hit =
      std::ranges::any_of(hits_, [](const mask::MaskHit& hit) { return hit.kind.starts_with("user-"); });
  return has_user_rule_hit ? masked : std::nullopt;
}

std::optional<std::string> RowMasker::mask_malformed_line(std::string_view line) {
  const std::string utf8_line = to_valid_utf8(line);
  const mask::MaskResult result = masker_.mask(utf8_line, SIZE_MAX);
  return result.hits.empty() ? std::nullopt : std::optional(std::string(result.text.get_view()));
}

}  // namespace tl::operations
