#include "mask/token_patterns.hpp"

#include "mask/chars.hpp"
#include "mask/entropy.hpp"
#include "mask/key_blocks.hpp"
#include "mask/literals.hpp"
#include "mask/providers.hpp"
#include "mask/public_values.hpp"
#include "mask/random_text_rules.hpp"
#include "mask/scan.hpp"
#include "mask/values.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

constexpr MaskRule kJwtRule{MarkerClass::token, "jwt", RulePriority::provider};
constexpr MaskRule kBotTokenRule{MarkerClass::token, "bot-token", RulePriority::provider};
constexpr MaskRule kAzureRule{MarkerClass::token, "azure", RulePriority::provider};

constexpr std::size_t kMinBodyBytes = 20;
constexpr std::size_t kMinUnprefixedBytes = 40;
constexpr std::size_t kMaxPrefixBytes = 24;
constexpr std::size_t kMaxIdBytes = 90;
constexpr CharSet kPrefixSeparators("-_.~");
constexpr CharSet kLowerOrDigit = kLower + kDigit;

/// Prefixes of ids, which have the form of keys but are not secret.
constexpr WordSet kIdPrefixes(
    "toolu srvtoolu mcptoolu tooluse tool call msg msgbatch message req request resp response chatcmpl cmpl "
    "compl gen run step thread asst file batch ftjob conv conversation item event evt trace span txn tx "
    "transaction session sess ses prt part turn task job agent user usr org team proj prj project workspace "
    "wrkspc acct account cus customer sub price prod plan card src seti inv invoice order ord dpl deploy "
    "deployment build container cntr ctc mcp mcpl mcpr id uid uuid ulid cuid corr correlation ref doc node "
    "snapshot checkpoint upload tmp temp cache sha md blake pk trig "
    "trigger link");
/// Id prefixes that also occur before a dash.
constexpr WordSet kDashedIdPrefixes(
    "chatcmpl cmpl gen run file ftjob org user msg req request call trace span session tool tmp sha md");
/// Id prefixes that apply only before an underscore and a short or hexadecimal body.
constexpr WordSet kShortIdPrefixes("rs fc ws ig ci vs cs ch pi pm in il si po tr ba py cu wf pr");
/// Short words that commonly precede a commit hash or a digest.
constexpr WordSet kDigestPrefixes(
    "git rev main dev app web api db ci img tag hash sum etag blob tree obj pkg lib bin dist data log logs "
    "test pod vol pvc net veth br ns env fix feat wip old new base head pack out tar zip bak lock diff sig "
    "deps rc v g go js py css npm pip rust cri crio host work site page post row cell view http json sync");
constexpr WordSet kKeyPrefixWords("key apikey sk secret token tok pat live");
constexpr WordSet kEnvironmentWords("v api test prod dev sandbox");
/// Suffixes of names whose random values are ids or digests.
constexpr WordSet kIdNameSuffixes(
    "id ids uid uuid guid ulid cuid h sha md hash digest checksum etag integrity fingerprint traceparent "
    "cid");

bool is_mangled_name(std::string_view text) {
  constexpr static CharSet kUnderscore("_");
  constexpr static CharSet kMangledStartChars = kDigit + "NLSTGZIn";
  const std::size_t underscore_count = kUnderscore.skip(text, 0, 2);
  return underscore_count > 0 &&
         (get_char(text, underscore_count) == 'Z' || get_char(text, underscore_count) == 'R') &&
         kMangledStartChars(get_char(text, underscore_count + 1)) && !text.contains('-');
}

bool is_encoding_alphabet(std::string_view text) {
  return text.size() < 128 &&
         (text.contains("ABCDEFGHIJKLMNOPQRSTUV") || text.contains("abcdefghijklmnopqrstuv")) &&
         kUpper.count(text) >= 22 && kLower.count(text) >= 22;
}

/// Returns the offset of the body after a vendor prefix such as `acme_` or `acme_live_`, or 0 if there is no
/// prefix.
std::size_t skip_vendor_prefix(std::string_view random_part) {
  std::size_t body_begin = 0;
  for (int word_count = 0; word_count < 3; ++word_count) {
    const std::size_t end = kAlnum.skip(random_part, body_begin, 12);
    const std::string_view word = slice(random_part, body_begin, end);
    const bool is_prefix_word = kLowerOrDigit.matches_all(word) ||
                                (word_count == 0 && !kUpper.matches_any(word.substr(word.empty() ? 0 : 1))) ||
                                (word_count == 0 && kConstantNameChars.matches_all(word));
    if (word.empty() || !is_prefix_word || !kPrefixSeparators(get_char(random_part, end)) ||
        random_part.size() - end <= kMinBodyBytes)
      break;
    body_begin = end + 1;
  }
  return body_begin;
}

/// Matches the body of an id that starts with a version or a timestamp, as those of model providers do.
bool is_sortable_id(std::string_view body) {
  if (body.size() == 50) return body[0] == '0' && kHex.matches_all(body);
  return body.starts_with("01") && kAlnum.matches_all(body) &&
         (body.size() == 26 ? !is_mixed_case(body)
                            : body.size() == 24 && body.find_first_of("0OIl", 1) == std::string_view::npos &&
                                  !kHex.matches_all(body));
}

/// Fast path for the most common runs in metadata: UUIDs and prefixed ids.
bool is_common_id(std::string_view run) {
  const std::size_t separator_position = kLower.skip(run, 0, 10);
  if (get_char(run, separator_position) != '_') return is_uuid(run);
  return run.size() <= kMaxIdBytes && kIdPrefixes(run.substr(0, separator_position)) &&
         kAlnum.matches_all(run.substr(separator_position + 1));
}

/// Matches token patterns in one run of `kRunChars`, which can be a path or a name that contains a key.
class RunMatcher {
 public:
  RunMatcher(std::string_view text, std::size_t begin, std::size_t end, std::string_view field_name,
             SecretFindings& findings)
      : text_(text), run_(slice(text, begin, end)), field_name_(field_name), findings_(findings) {}

  void match_patterns() {
    if (is_public_id(run_.substr(0, kPeriod.skip_back(run_, run_.size())))) return;
    match_hex_token();
    if (!has_high_entropy_part(run_)) return;
    // Base64 can contain slashes, so match both across slashes and per path segment.
    for_each_span(kBase64, kMinUnprefixedBytes - 2, &RunMatcher::match_base64);
    for_each_span(kUrlUnreserved, kMinBodyBytes, &RunMatcher::match_path_segment);
    match_variable_value();
  }

 private:
  [[nodiscard]] std::size_t get_begin(std::string_view part) const { return part.data() - text_.data(); }
  [[nodiscard]] std::size_t get_end(std::string_view part) const { return get_begin(part) + part.size(); }

  /// Returns the end of `part` including base64 padding, unless the `=` is an assignment operator.
  [[nodiscard]] std::size_t find_padded_end(std::string_view part) const {
    const std::size_t end = kBase64Padding.skip(text_, get_end(part), 2);
    return kAlnum(get_char(text_, end)) ? get_end(part) : end;
  }

  void for_each_span(const CharSet& alphabet, std::size_t min_size,
                     void (RunMatcher::*match_span)(std::string_view)) {
    for (std::size_t begin = 0, end = 0; begin + min_size <= run_.size(); begin = end + 1) {
      end = alphabet.skip(run_, begin);
      if (end - begin >= min_size) (this->*match_span)(slice(run_, begin, end));
    }
  }

  /// Returns the name that the run is assigned to, or else the word before the run.
  [[nodiscard]] std::string_view read_assigned_name() const {
    constexpr static CharSet kAssignmentChars = kQuote + kBlank + ":=";
    const std::size_t end = kAssignmentChars.skip_back(text_, get_begin(run_), 8);
    return slice(text_, kBase64Url.skip_back(text_, end, 64), end);
  }

  /// Adds a finding for random text that no name or provider identifies.
  void add_random_text(std::size_t begin, std::size_t end, MarkerClass marker_class) {
    const std::string_view name = run_.size() == text_.size() ? field_name_ : read_assigned_name();
    const std::string_view value = slice(text_, begin, end);
    findings_.push_back({begin, end, select_random_text_rule(text_, run_, value, name, marker_class)});
  }

  [[nodiscard]] bool has_id_name(std::string_view prefix) const {
    if (run_.size() == text_.size())
      return !prefix.ends_with('-') && kIdNameSuffixes(get_last_word(field_name_));
    if (slice_before(text_, get_begin(run_) - 1, 2) == "W/") return true;  // A weak ETag.
    return kIdNameSuffixes(get_last_word(read_assigned_name()));
  }

  [[nodiscard]] bool is_id(std::string_view prefix, std::string_view body) const {
    if (has_matching_word(prefix, kKeyPrefixWords) && !prefix.starts_with("cache")) return false;
    const std::string_view first_word = prefix.substr(0, kLetter.skip(prefix, 0));
    if (prefix.size() == first_word.size() + 1 && prefix.ends_with('_') && is_sortable_id(body)) return true;
    if (kShortIdPrefixes(first_word) && kLower.matches_all(first_word) &&
        get_char(prefix, first_word.size()) == '_' && (body.size() < 30 || kHex.matches_all(body))) {
      return true;
    }
    const std::string_view final_word =
        get_last_word(prefix.substr(0, kPrefixSeparators.skip_back(prefix, prefix.size())));
    const WordSet& id_prefixes =
        prefix.ends_with('-') && !kHexAndDashes.matches_all(body) ? kDashedIdPrefixes : kIdPrefixes;
    return body.size() <= kMaxIdBytes &&
           (id_prefixes(first_word) || id_prefixes(final_word) || has_id_name(prefix));
  }

  /// Hexadecimal is masked only with supporting context: a prefix from `kKeyPrefixWords`, or a vendor prefix
  /// that is not a word.
  void match_hex_token() {
    const std::string_view run = run_.substr(0, kPeriod.skip_back(run_, run_.size()));
    if (run.size() < 32) return;
    if (kHex.skip(run, 0) == 32) return match_leading_hex_token(run);
    const bool has_uuid_suffix = is_uuid(slice_before(run, run.size(), 36));
    const std::size_t body_begin = has_uuid_suffix ? run.size() - 36 : kHex.skip_back(run, run.size());
    if (run.size() - body_begin < 24 || body_begin == 0 || body_begin > kMaxPrefixBytes) return;
    const std::string_view prefix = run.substr(0, body_begin);
    const std::string_view body = run.substr(body_begin);
    if (!kUrlUnreserved.matches_all(prefix) || !kLetter(prefix[0]) || !has_diverse_chars(body)) return;
    const bool is_unseparated_key = prefix == "SK" && body.size() == 32;
    if (!is_unseparated_key && (!kPrefixSeparators(prefix.back()) || is_id(prefix, body))) return;
    if (has_matching_word(prefix, kKeyPrefixWords) || (!has_uuid_suffix && is_vendor_prefix(prefix, body))) {
      add_random_text(get_begin(run), get_end(run), MarkerClass::token);
    }
  }

  static bool is_vendor_prefix(std::string_view prefix, std::string_view body) {
    if (const EntropyStats stats = compute_entropy_stats(prefix); stats.max_token_size >= 12)
      return stats.entropy_score > -12;
    const std::string_view vendor = prefix.substr(0, kLetter.skip(prefix, 0));
    if (kDigestPrefixes(vendor) ||
        has_matching_word(prefix.substr(vendor.size()), [](auto word) { return !kEnvironmentWords(word); })) {
      return false;
    }
    const bool is_digest_like = prefix.ends_with('-') && (body.size() == 40 || body.size() == 64);
    return vendor.size() <= 4 || compute_entropy_stats(vendor).entropy_score > (is_digest_like ? 4 : -8);
  }

  /// Matches 32 hex digits that are followed by a data center (`-us12`) or a random suffix, or preceded by
  /// `ACCOUNT:`.
  void match_leading_hex_token(std::string_view run) {
    const std::string_view suffix = run.substr(32);
    const bool has_data_center_suffix =
        suffix.starts_with("-us") && suffix.size() > 3 && kDigit.matches_all(suffix.substr(3));
    const bool has_random_suffix = suffix.size() >= 17 && suffix[0] == '.' &&
                                   kAlnum.matches_all(suffix.substr(1)) && is_mixed_case(suffix) &&
                                   compute_entropy_stats(suffix).entropy_score > 0;
    std::size_t begin = get_begin(run);
    if (suffix.empty() && get_char(text_, begin - 1) == ':') {
      if (is_uuid(slice_before(text_, begin - 1, 36))) begin -= 37;
      const std::size_t number_begin = kDigit.skip_back(text_, begin - 1, 20);
      if (begin - number_begin > 15 && get_char(text_, number_begin - 1) == '/') begin = number_begin;
    }
    if (has_data_center_suffix || has_random_suffix || begin < get_begin(run))
      findings_.push_back({begin, get_end(run), kTokenRule});
  }

  void match_base64(std::string_view span) {
    std::string_view random_part = trim_word_tokens(span);
    // Undo a small trim if the padding shows that the whole span is base64, or if the trimmed letters may
    // have formed a word by chance.
    if (const std::size_t trimmed_size = span.size() - random_part.size();
        trimmed_size > 0 && trimmed_size <= 16) {
      const std::size_t padded_size = find_padded_end(span) - get_begin(span);
      const bool is_trim_insignificant =
          span.size() == run_.size() &&
          compute_entropy_stats(random_part).entropy_score - compute_entropy_stats(span).entropy_score < 32;
      if (is_trim_insignificant || (padded_size > span.size() && padded_size % 4 == 0)) random_part = span;
    }
    const std::size_t end = find_padded_end(random_part);
    if (end - get_begin(random_part) < kMinUnprefixedBytes || !is_mixed_case(random_part)) return;
    if (!is_random(random_part) &&
        (end == get_end(random_part) || compute_entropy_stats(random_part).entropy_score <= 0))
      return;
    // In a path, a slash separates two ids and is not a base64 digit.
    const bool is_in_path = slice(text_, get_begin(run_), get_begin(random_part)).contains('/') ||
                            compute_entropy_stats(random_part).min_token_score < -30;
    if (is_in_path && random_part.size() < 120 && end == get_end(random_part) && !random_part.contains('+'))
      return;
    const std::size_t segment_begin =
        kUrlUnreserved.skip_back(text_, get_begin(random_part), kMaxPrefixBytes + 1);
    const std::string_view prefix =
        slice(text_, std::max(segment_begin, get_begin(run_)), get_begin(random_part));
    if (is_encoding_alphabet(random_part) || is_id(prefix, random_part) ||
        (kAlnum.matches_all(random_part) && random_part.size() < run_.size()))
      return;
    const bool has_prefix = !prefix.empty() && prefix.size() <= kMaxPrefixBytes;
    add_random_text(get_begin(has_prefix ? prefix : random_part), end,
                    has_prefix ? MarkerClass::token : MarkerClass::entropy);
    if (const std::size_t line_width = random_part.size();
        line_width == 64 || line_width == 70 || line_width == 76) {
      const std::string_view last_line = find_short_last_line(text_, end);
      if (!last_line.empty())
        findings_.push_back({get_begin(last_line), get_end(last_line), kHighEntropyRule});
    }
  }

  /// Returns `segment` without surrounding periods and a file extension.
  static std::string_view get_stem(std::string_view segment) {
    segment = slice(segment, kPeriod.skip(segment, 0), kPeriod.skip_back(segment, segment.size()));
    const std::size_t extension_begin = kLowerOrDigit.skip_back(segment, segment.size(), 5);
    return get_char(segment, extension_begin - 1) == '.' ? segment.substr(0, extension_begin - 1) : segment;
  }

  void match_path_segment(std::string_view segment) {
    if (is_mangled_name(segment) || is_public_id(segment)) return;
    std::string_view stem = get_stem(segment);
    // Strip Markdown emphasis, `_text_`.
    if (stem.size() > 2 && stem.front() == '_' && stem.back() == '_') stem = stem.substr(1, stem.size() - 2);
    const std::string_view random_part = trim_word_tokens(stem);
    const std::string_view body = random_part.substr(skip_vendor_prefix(random_part));
    const std::size_t end = find_padded_end(random_part);
    if (end - get_begin(body) < kMinBodyBytes || !is_random(body) || is_encoding_alphabet(body)) return;
    const std::string_view prefix = slice(text_, get_begin(stem), get_begin(body));
    if (body.starts_with("eyJ") && body.contains('.'))
      return findings_.push_back({get_begin(body), end, kJwtRule});
    const std::string_view preceding_path = slice_before(text_, get_begin(segment), 9);
    if (is_id(prefix, body) || preceding_path.ends_with("/d/") || preceding_path == "/folders/")
      return;  // The two paths precede Google Drive ids.

    // File and host names often contain hashes, which are single-case and rarely long.
    const bool has_suffix = kAlnum.matches_any(slice(text_, get_end(random_part), get_end(segment)));
    const char previous_char = get_char(text_, get_begin(segment) - 1);
    const bool is_in_path = has_suffix || previous_char == '/' || previous_char == '\\' ||
                            previous_char == '@' || get_char(text_, end) == '/';
    if (is_in_path && (!is_mixed_case(body) || (has_suffix && body.size() < 32))) return;

    if (random_part.size() >= 34 && has_at(random_part, 4, "Q~")) {
      findings_.push_back({get_begin(random_part), end, kAzureRule});
    } else if (const std::size_t account_begin = find_account_begin(random_part);
               account_begin < get_begin(random_part)) {
      findings_.push_back({account_begin, end, kBotTokenRule});
    } else if (!prefix.empty() && prefix.size() <= kMaxPrefixBytes && kAlnum.matches_any(prefix)) {
      add_random_text(get_begin(stem), end, MarkerClass::token);
    } else if (end - get_begin(random_part) >= kMinUnprefixedBytes) {
      add_random_text(get_begin(random_part), end,
                      random_part.contains('.') ? MarkerClass::token : MarkerClass::entropy);
    }
  }

  /// Returns the start of `ACCOUNT:` before `random_part`, as in a bot token, or else the start of
  /// `random_part`.
  [[nodiscard]] std::size_t find_account_begin(std::string_view random_part) const {
    const std::size_t colon_position = get_begin(random_part) - 1;
    if (get_char(text_, colon_position) != ':' || random_part.size() < 24) return get_begin(random_part);
    const std::size_t account_begin = kBase64Url.skip_back(text_, colon_position, 64);
    if (is_opaque(slice(text_, account_begin, colon_position)) && is_mixed_case(random_part))
      return account_begin;
    const std::size_t number_begin = kDigit.skip_back(text_, colon_position, 20);
    return colon_position - number_begin >= 6 ? number_begin : get_begin(random_part);
  }

  /// Matches a random value assigned to any uppercase variable: `ANY_NAME=VALUE`.
  void match_variable_value() {
    std::string_view variable_name = read_assigned_name();
    variable_name.remove_prefix(kConstantNameChars.skip_back(variable_name, variable_name.size()));
    if (kLower(get_char(text_, get_begin(variable_name) - 1))) return;
    if (variable_name.size() < 2 || !kUpper(variable_name[0]) ||
        !kConstantNameChars.matches_all(variable_name))
      return;
    const std::string_view separator = slice(text_, get_end(variable_name), get_begin(run_));
    if (!separator.contains('=') && !separator.contains(':')) return;
    if (kNewline(get_char(text_, get_end(variable_name))) || kIdNameSuffixes(get_last_word(variable_name)))
      return;
    const std::string_view random_part = trim_word_tokens(run_);
    const std::size_t body_begin = skip_vendor_prefix(random_part);
    if (random_part.size() + 5 < run_.size() ||
        is_id(random_part.substr(0, body_begin), random_part.substr(body_begin)) || !is_random(random_part))
      return;

    if (is_encoding_alphabet(random_part) || is_mangled_name(random_part) ||
        (!kAlnum.matches_all(random_part) && !is_mixed_case(random_part)))
      return;
    if (get_stem(run_).size() + 1 < run_.size() || is_path_or_url(run_) ||
        get_char(text_, get_end(run_)) == '(')
      return;
    findings_.push_back({get_begin(run_), find_unquoted_value_end(text_, get_begin(run_), SIZE_MAX),
                         select_variable_rule(text_, run_, variable_name, separator), variable_name});
  }

  std::string_view text_;
  std::string_view run_;
  std::string_view field_name_;
  SecretFindings& findings_;
};

}  // namespace

std::size_t find_token_patterns(std::string_view text, std::size_t end, std::string_view field_name,
                                SecretFindings& findings) {
  std::size_t begin = kRunChars.skip_back(text, end);
  // Fast path: nearly every run is a name or a path that consists of words.
  if (!can_contain_key(slice(text, begin, end)) || is_common_id(slice(text, begin, end))) return end;
  // Skip the two hex digits of a percent escape, which encode the character before the run.
  if (get_char(text, begin - 1) == '%' && text[begin] >= '0' && text[begin] <= '7' && kHex(text[begin + 1]))
    begin += 2;
  const std::size_t initial_finding_count = findings.size();
  find_provider_tokens(text, begin, end, findings);

  // An apparent diff sign or line number can be the first characters of base64. Keep it in that case.
  const std::size_t content_begin = skip_line_prefix(text, begin, end);
  const std::string_view content = slice(text, content_begin, end);
  const bool is_valid_base64_length =
      (kBase64Padding.skip(text, end, 2) - begin) % 4 != 1 && content_begin - begin <= 4;
  if (!is_valid_base64_length || !is_mixed_case(content) || findings.size() > initial_finding_count ||
      skip_vendor_prefix(content) > 0 || has_any_at(content, 0, {"eyJ", "_Z"}))
    begin = content_begin;

  if (end - begin >= kMinRunBytes) RunMatcher(text, begin, end, field_name, findings).match_patterns();
  const bool is_variable_value =
      findings.size() > initial_finding_count && findings.back().rule.marker_class == MarkerClass::assignment;
  return is_variable_value ? findings.back().end : end;
}

}  // namespace tl::mask
