#include "mask/shell/output_matcher.hpp"

#include <optional>
#include <ranges>

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/entropy.hpp"
#include "mask/marker.hpp"
#include "mask/shell/output_lines.hpp"
#include "mask/shell/secret_names.hpp"
#include "mask/shell/value_forms.hpp"
#include "mask/values.hpp"
#include "mask/words.hpp"

namespace tl::mask::shell {
namespace {

using Kind = OutputItem::Kind;

constexpr std::size_t kMaxLineBytes = 16 << 10;
/// A longer output is a listing or a document, in which only generated values are secrets.
constexpr std::size_t kMaxShortOutputLines = 6;
/// Shorter random strings serve as suffixes of names.
constexpr std::size_t kMinGeneratedKeyBytes = 10;

/// Removes the quotes, the table borders or the trailing comma around a lone value.
std::string_view remove_delimiters(std::string_view line) {
  if (line.size() > 4 && line.starts_with("| ") && line.ends_with(" |"))
    return trim(slice(line, 2, line.size() - 2));
  if (line.starts_with("b'")) line.remove_prefix(1);
  if (line.size() > 2 && kQuote(line[0]) && line.ends_with(',')) line.remove_suffix(1);
  if (line.size() > 2 && kQuote(line[0]) && line.back() == line[0]) return slice(line, 1, line.size() - 1);
  return line;
}

/// If `line` has the form of `pattern`, returns the text at its `kSecretWildcard`, which can be empty.
std::optional<std::string_view> match_pattern(std::string_view pattern, std::string_view line) {
  constexpr static std::array kWildcardChars{kSecretWildcard, kTextWildcard};
  constexpr static CharSet kLiteralChars = ~CharSet({kWildcardChars.data(), kWildcardChars.size()});
  std::size_t pattern_position = kLiteralChars.skip(pattern, 0);
  if (!line.starts_with(pattern.substr(0, pattern_position))) return std::nullopt;
  line.remove_prefix(pattern_position);
  std::string_view secret;
  while (pattern_position < pattern.size()) {
    const char wildcard = pattern[pattern_position];
    const std::string_view literal =
        slice(pattern, pattern_position + 1, kLiteralChars.skip(pattern, pattern_position + 1));
    pattern_position += 1 + literal.size();
    const std::size_t end = pattern_position == pattern.size() ? line.rfind(literal) : line.find(literal);
    if (end == std::string_view::npos) return std::nullopt;
    if (wildcard == kSecretWildcard) secret = line.substr(0, end);
    line.remove_prefix(end + literal.size());
  }
  return line.empty() ? std::optional(secret) : std::nullopt;
}

bool has_id_form(std::string_view value) { return kHex.matches_all(value) || is_uuid(value); }

class OutputMatcher {
 public:
  OutputMatcher(const OutputItems& items, std::string_view call, std::string_view output,
                SecretFindings& findings)
      : items_(items), call_(call), output_(output), lines_(split_output_lines(output)), findings_(findings) {
    std::erase_if(lines_, [](std::string_view line) { return line.size() > kMaxLineBytes; });
  }

  void find_secrets() {
    const auto record = std::ranges::find_if(items_, [](const OutputItem& item) {
      return item.is_secret() && item.pattern.empty() && item.kind >= Kind::response;
    });
    if (record != items_.end()) find_record_fields(*record);
    match_patterns();
    // The lines that `echo` labels separate the output of the other commands.
    std::size_t item_begin = 0;
    std::size_t line_begin = 0;
    separators_.push_back({items_.size(), lines_.size()});
    for (const auto [item_end, line_end] : separators_) {
      match_section(std::span(items_).subspan(item_begin, item_end - item_begin),
                    std::span(lines_).subspan(line_begin, line_end - line_begin));
      item_begin = item_end + 1;
      line_begin = line_end + 1;
    }
  }

 private:
  struct Separator {
    std::size_t item_index;
    std::size_t line_index;
  };

  void match_patterns() {
    for (std::size_t item_index = 0; item_index < items_.size(); ++item_index) {
      const OutputItem& item = items_[item_index];
      for (std::size_t line_index = 0; line_index < lines_.size() && !item.pattern.empty(); ++line_index) {
        const std::optional<std::string_view> value = match_pattern(item.pattern, lines_[line_index]);
        if (!value) continue;
        if (item.is_secret()) add_value(item, *value, ValueForm::password, Confidence::high);
        if (separators_.empty() ||
            (separators_.back().line_index < line_index && separators_.back().item_index < item_index))
          separators_.push_back({item_index, line_index});
      }
    }
  }

  /// Assigns `lines` to `section_items`. The items with a pattern printed nothing here.
  void match_section(std::span<const OutputItem> section_items, std::span<const std::string_view> lines) {
    std::vector<const OutputItem*> items;
    for (const OutputItem& item : section_items) {
      if (item.pattern.empty()) items.push_back(&item);
    }
    const auto secret_count = static_cast<std::size_t>(std::ranges::count_if(items, &OutputItem::is_secret));
    if (secret_count == 0 || lines.empty()) return;
    const auto is_text = [](const OutputItem* item) { return item->kind == Kind::text; };
    const bool has_text = std::ranges::any_of(items, is_text);
    if (items.size() == lines.size() && !has_text) {
      for (const auto [item, line] : std::views::zip(items, lines))
        add_line(*item, line, ValueForm::words, Confidence::high);
    } else if (secret_count == items.size()) {
      const bool is_short = lines.size() <= kMaxShortOutputLines || items[0]->kind == Kind::generated;
      for (const std::string_view line : lines) {
        const bool is_certain =
            is_short && (line.data() == lines.front().data() || classify_value(line) == ValueForm::key);
        add_line(*items[0], line, is_short ? ValueForm::password : ValueForm::key,
                 is_certain ? Confidence::high : Confidence::medium);
      }
    } else {
      match_mixed_section(items, lines, secret_count);
    }
  }

  /// Handles output in which the number of lines of each command is unknown.
  void match_mixed_section(std::span<const OutputItem* const> items, std::span<const std::string_view> lines,
                           std::size_t secret_count) {
    const OutputItem& secret = **std::ranges::find_if(items, &OutputItem::is_secret);
    const bool has_ids = std::ranges::any_of(
        items, [](const OutputItem* item) { return item->has_ids && !item->is_secret(); });
    std::vector<std::string_view> candidates;
    for (const std::string_view line : lines) {
      const std::string_view value = remove_delimiters(line);
      const bool is_at_secret_position =
          lines.size() >= items.size() &&
          ((line.data() == lines.front().data() && items.front()->is_secret()) ||
           (line.data() == lines.back().data() && items.back()->is_secret()));
      const bool is_commit_hash = value.size() == 40 && kHex.matches_all(value);
      if (has_ids && has_id_form(value) && (!is_at_secret_position || is_commit_hash)) continue;
      if (classify_value(value) != ValueForm::key) continue;
      if (is_at_secret_position) {
        add_value(line.data() == lines.back().data() && items.back()->is_secret() ? *items.back() : secret,
                  value, ValueForm::key, Confidence::high);
        secret_count -= secret_count > 0 ? 1 : 0;
      } else {
        candidates.push_back(value);
      }
    }
    if (candidates.size() > secret_count) return;
    for (const std::string_view value : candidates)
      add_value(secret, value, ValueForm::key, Confidence::medium);
  }

  void add_line(const OutputItem& item, std::string_view line, ValueForm min_form, Confidence confidence) {
    if (!item.is_secret()) return;
    if (item.sensitivity != NameSensitivity::password) min_form = std::max(min_form, ValueForm::password);
    if (add_value(item, remove_delimiters(line), min_form, confidence) || item.kind != Kind::generated)
      return;
    // `pwgen` prints columns, and `md5sum` appends a dash.
    std::vector<std::string_view> columns = split(line, ' ');
    std::erase_if(columns, [](std::string_view column) { return column.size() <= 1; });
    if (std::ranges::all_of(columns,
                            [&](std::string_view column) { return column.size() == columns[0].size(); })) {
      for (const std::string_view column : columns) add_value(item, column, ValueForm::password, confidence);
    }
  }

  /// Finds the payload in JSON, YAML or a table: `"Value": "..."`, or any field under `data:`.
  void find_record_fields(const OutputItem& item) {
    constexpr static CharSet kLabelChars = kBase64Url + ".";
    constexpr static CharSet kSeparatorChars = kBlank + kQuote + ":=|\xE2\x94\x82";  // Includes U+2502.
    bool is_in_data = item.name == "data";
    bool is_metadata_record = false;
    for (const std::string_view line : lines_) {
      if (line.starts_with("==")) is_in_data = line.contains(" Data ");
      if (line.starts_with('}')) is_in_data = false;
      for (std::size_t end = 0; end < line.size();) {
        const std::size_t begin = kNotAlnum.skip(line, end);
        end = kLabelChars.skip(line, begin);
        const std::string_view label = slice(line, begin, end);
        const std::size_t separator_end = kSeparatorChars.skip(line, end);
        const std::string_view separator = slice(line, end, separator_end);
        if (separator.empty() || separator == " " || kQuote.matches_all(separator)) continue;
        if (is_one_of(label, {"data", "stringData"})) is_in_data = true;
        if (is_one_of(label, {"metadata", "kind"})) is_in_data = false;
        const CandidateValue field = read_value(line, kQuote.skip_back(line, separator_end, 1));
        if (field.text.empty() || field.text.starts_with('{') || field.text.starts_with('[')) continue;
        end = std::max(end, find_full_value_end(line, field));
        const std::string_view value = slice(line, field.begin, end);
        if (equals_ignore_case(label, "name")) is_metadata_record = is_metadata_name(value);
        const bool is_payload = is_payload_name(label) && !is_metadata_record;
        if (is_payload || classify_identifier(label) >= NameSensitivity::secret) {
          add_value(item, value, ValueForm::password, Confidence::high, is_payload ? "" : label);
        } else if (is_in_data ? !is_metadata_name(label)
                              : equals_ignore_case(label, "key") && !contains_ignore_case(line, "public")) {
          add_value(item, value, ValueForm::key, Confidence::medium, label);
        }
      }
    }
  }

  bool add_value(const OutputItem& item, std::string_view value, ValueForm min_form, Confidence confidence,
                 std::string_view label = {}) {
    const ValueForm form = classify_value(value);
    const bool is_weak_name = item.sensitivity == NameSensitivity::opaque;
    if (form < (is_weak_name ? ValueForm::key : min_form)) return false;
    // A default or a message that the command spells out is not its secret.
    if (form < ValueForm::key && call_.contains(value)) return false;
    if (item.kind == Kind::generated && item.sensitivity == NameSensitivity::secret &&
        value.size() < kMinGeneratedKeyBytes)
      return false;
    if (form == ValueForm::words || (is_weak_name && !kConstantNameChars.matches_all(item.name)))
      confidence = Confidence::medium;
    const std::string_view kind = item.kind == Kind::file        ? "secret-file"
                                  : item.kind == Kind::generated ? "generated-key"
                                                                 : "command-output";
    const auto begin = static_cast<std::size_t>(value.data() - output_.data());
    findings_.push_back({begin,
                         begin + value.size(),
                         {MarkerClass::assignment, kind, RulePriority::position, confidence},
                         filter_reported_name(get_non_empty(label, find_in_call(item.name)))});
    return true;
  }

  /// Returns `name` as a view of the call, which outlives the items.
  [[nodiscard]] std::string_view find_in_call(std::string_view name) const {
    const std::size_t position = call_.find(name);
    return position == std::string_view::npos ? std::string_view() : call_.substr(position, name.size());
  }

  const OutputItems& items_;
  std::string_view call_;
  std::string_view output_;
  std::vector<std::string_view> lines_;
  std::vector<Separator> separators_;
  SecretFindings& findings_;
};

}  // namespace

void find_predicted_secrets(const OutputItems& items, std::string_view call, std::string_view output,
                            SecretFindings& findings) {
  // The rules for key blocks decide which lines of a PEM file are secret.
  if (std::ranges::none_of(items, &OutputItem::is_secret) || output.contains(kMarkerPrefix) ||
      output.contains("-----BEGIN "))
    return;
  OutputMatcher(items, call, output, findings).find_secrets();
}

}  // namespace tl::mask::shell
