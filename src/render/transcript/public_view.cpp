#include "render/transcript/public_view.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "config/settings/settings.hpp"
#include "mask/marker.hpp"
#include "render/transcript/name_anonymizer.hpp"
#include "render/transcript/normalization.hpp"
#include "render/transcript/redactor.hpp"
#include "render/transcript/rewriter.hpp"

namespace tl::transcript {
namespace {

// If fewer bytes were truncated, they could be recovered from `cut_digest` by brute force.
constexpr std::int64_t kMinDigestedTruncationBytes = 256;

// `[masked:token:40:1a2b3c4d]` becomes `[masked:token]`.
void remove_fingerprints(std::string& text) {
  std::string out;
  std::string_view remaining = text;
  for (std::size_t position = 0;
       (position = remaining.find(mask::kMarkerPrefix, position)) != std::string_view::npos;) {
    const std::size_t size = mask::get_marker_size(remaining.substr(position));
    if (size == 0) {
      ++position;
      continue;
    }
    out.append(remaining.substr(0, remaining.find(':', position + mask::kMarkerPrefix.size()))) += ']';
    remaining.remove_prefix(std::exchange(position, 0) + size);
  }
  if (!out.empty()) text = out.append(remaining);
}

// Whether `name`, the text after an `@`, is a host (as in an email address or a login) rather than a version
// (as in `react@18.2` or `checkout@v4`).
bool is_host(std::string_view name) {
  if (name.empty() || contains_word(get_rule().version_tags, name)) return false;
  const std::string_view last_label = name.substr(name.rfind('.') + 1);
  if (last_label.size() < name.size() && last_label.size() > 1 && std::ranges::none_of(last_label, is_digit))
    return true;
  const bool starts_with_number =
      is_digit(name[0]) || (name.size() > 1 && name[0] == 'v' && is_digit(name[1]));
  // The first component of a version may also be a commit hash, or an image scale such as `2x`.
  const bool is_version = starts_with_number &&
                          name.substr(0, name.find_first_of(".-")).find_first_not_of("0123456789abcdefvx") ==
                              std::string_view::npos;
  return !is_version || std::ranges::count(name, '.') == 3;
}

// Two-byte UTF-8 characters are accepted, to cover addresses with accented letters.
bool is_host_byte(std::string_view text, std::size_t position) {
  const auto is_two_byte_lead = [](char c) { return (c & 0xE0) == 0xC0; };
  return is_word_byte(text[position]) || text[position] == '.' || is_two_byte_lead(text[position]) ||
         (position > 0 && is_two_byte_lead(text[position - 1]));
}

bool is_local_part_byte(std::string_view text, std::size_t position) {
  const bool is_apostrophe = text[position] == '\'' && position > 0 && is_alphanumeric(text[position - 1]) &&
                             is_alphanumeric(text[position + 1]) &&
                             (position < 2 || text[position - 2] != '\\');
  return is_host_byte(text, position) || text[position] == '+' || is_apostrophe;
}

// Scripts encoded in three UTF-8 bytes, such as Chinese, put no spaces around an address. Their letters are
// therefore included only if the local part or the host would otherwise be empty.
bool has_three_byte_letter_at(std::string_view text, std::size_t position) {
  std::string_view remaining = text.substr(position);
  if (remaining.empty() || (remaining[0] & 0xF0) != 0xE0) return false;
  const char32_t code_point = take_character(remaining);
  return code_point < 0x2000 ||
         (code_point >= 0x3040 && code_point < 0xD800);  // U+2000-303F is punctuation and symbols.
}

std::size_t find_local_part_start(std::string_view text, std::size_t separator_position,
                                  std::string_view host) {
  std::size_t local_part_start = separator_position;
  while (local_part_start > 0 && is_local_part_byte(text, local_part_start - 1)) --local_part_start;
  if (local_part_start < separator_position)
    return local_part_start > 0 && text[local_part_start - 1] == '\\' ? local_part_start + 1
                                                                      : local_part_start;
  // A quoted local part may contain any character: `"ann lee"@corp.example`.
  if (const std::string_view preceding_text =
          text.substr(0, separator_position)
              .substr(separator_position - std::min<std::size_t>(separator_position, 66));
      preceding_text.ends_with('"') && preceding_text.size() > 2) {
    const std::size_t opening_quote = preceding_text.find_last_of("\"\n", preceding_text.size() - 2);
    if (opening_quote != std::string_view::npos && preceding_text[opening_quote] == '"')
      return separator_position - preceding_text.size() + opening_quote;
  }
  // Require a known top-level domain, since prose can directly precede a file mention, as in `请看@main.py`.
  const std::size_t dot_position = host.rfind('.');
  const bool has_domain = dot_position != std::string_view::npos &&
                          is_one_of(host.substr(dot_position + 1),
                                    {"com", "net", "org", "edu", "cn", "hk", "tw", "jp", "kr", "th"});
  while (has_domain && local_part_start >= 3 && has_three_byte_letter_at(text, local_part_start - 3))
    local_part_start -= 3;
  return local_part_start;
}

std::string_view parse_host(std::string_view text, std::size_t start) {
  std::size_t end = start;
  while (has_three_byte_letter_at(text, end)) end += 3;
  const bool has_three_byte_letters = end > start;
  while (end < text.size() && is_host_byte(text, end)) ++end;
  while (end > start && text[end - 1] == '.') --end;
  const std::string_view host = text.substr(start, end - start);
  return has_three_byte_letters && !host.contains('.') ? "" : host;
}

void replace_addresses(std::string& text, std::string_view separator) {
  std::string out;
  std::string_view remaining = text;
  for (std::size_t position = 0;
       (position = remaining.find(separator, position)) != std::string_view::npos;) {
    const std::size_t host_start = position + separator.size();
    const std::string_view host = parse_host(remaining, host_start);
    const std::size_t local_part_start = find_local_part_start(remaining, position, host);
    const std::string_view local_part = remaining.substr(local_part_start, position - local_part_start);
    const bool has_user_name =
        std::ranges::any_of(local_part, [](char c) { return !std::string_view("+-.").contains(c); });
    if (!has_user_name || !is_host(host)) {
      position = host_start;
      continue;
    }
    out.append(remaining.substr(0, local_part_start)) += make_placeholder("address");
    remaining.remove_prefix(host_start + host.size());
    position = 0;
  }
  if (!out.empty()) text = out.append(remaining);
}

bool has_public_text(const Step& step) {
  return step.has_type("meta") ? contains_word(get_rule().public_kinds, step.row.kind)
                               : is_one_of(step.row.event_type, {"user", "assistant", "tool_call"});
}

// The stored rows may predate the current masking settings, if `remask` has not run since they changed.
void mask_with_current_rules(AgentRun& run) {
  mask::Masker masker(load_settings().masking);
  const auto mask_text = [&](std::string& text) {
    if (const mask::MaskResult result = masker.mask(text, SIZE_MAX); !result.hits.empty())
      text = result.text.get_view();
  };
  for (Step& step : run.steps) {
    if (has_public_text(step)) mask_text(step.row.text);
    mask_text(step.row.tool_name);
    mask_text(step.row.model);
    for (JsonField& detail : step.details) mask_text(detail.json);
  }
}

void remove_private_fields(Step& step) {
  if (step.has_type("thinking")) step.is_incidental = true;
  step.is_text_withheld = !step.row.text.empty() && !has_public_text(step);
  const auto cut_bytes_field =
      std::ranges::find(step.details, std::string_view("cut_bytes"), &JsonField::name);
  if (step.is_text_withheld || (cut_bytes_field != step.details.end() &&
                                parse_integer(cut_bytes_field->json) < kMinDigestedTruncationBytes))
    std::erase_if(step.details, [](const JsonField& detail) { return detail.name.starts_with("cut_"); });
  for (JsonField& detail : step.details) {
    if (!contains_word(get_rule().public_fields, detail.name))
      detail.json = json::quote_string(make_placeholder("left out"));
  }
  model::EventRow& row = step.row;
  row = {.event_type = std::move(row.event_type),
         .text = step.is_text_withheld || step.is_incidental ? std::string() : std::move(row.text),
         .tool_name = std::move(row.tool_name),
         .model = std::move(row.model),
         .tokens_in = row.tokens_in,
         .tokens_out = row.tokens_out,
         .kind = std::move(row.kind),
         .is_error = row.is_error,
         .is_inherited = row.is_inherited};
}

}  // namespace

PublicReview make_public(AgentRun& run, std::span<const std::string> redactions) {
  mask_with_current_rules(run);
  NameAnonymizer anonymizer(run);
  normalize_run(run);
  const auto anonymize_text = [&](std::string& text) {
    remove_fingerprints(text);
    for (const std::string_view separator : {"@", "%40", "%2540", "\\u0040", "&#64;"})
      replace_addresses(text, separator);
    anonymizer.replace_names(text);
  };
  Redactor redactor(redactions, [&](std::string& text) {
    if (run.project.size() > 1) text = replace_all(text, run.project, make_placeholder("cwd"));
    anonymize_text(text);
  });
  PublicReviewBuilder review_builder(anonymizer.get_ambiguous_names());
  const auto redact_and_review = [&](std::string& text) {
    redactor.redact_text(text);
    review_builder.add_text(text);
  };
  for (Step& step : run.steps) {
    remove_private_fields(step);
    edit_texts(step, [&](std::string_view, std::string_view text, std::string& edited) {
      anonymize_text(edited = text);
      redact_and_review(edited);
      return edited != text;
    });
    anonymize_text(step.row.tool_name);
    redact_and_review(step.row.tool_name);
    // A model name can be a path, so anonymize names, but skip addresses: `name@date` is a model version.
    remove_fingerprints(step.row.model);
    anonymizer.replace_names(step.row.model);
    redact_and_review(step.row.model);
  }
  PublicReview review = std::move(review_builder).build();
  review.unmatched_redactions = redactor.list_unmatched_texts();
  // Drop the title too: it is generated from the entire conversation, including omitted output.
  run = {.session = {.runtime = run.session.runtime}, .is_public = true, .steps = std::move(run.steps)};
  return review;
}

std::string format_omission_notice() {
  return concat({"Left out: ", join(get_rule().omission_descriptions, "; "), "."});
}

}  // namespace tl::transcript
