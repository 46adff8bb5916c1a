#include "render/transcript/public_review.hpp"

#include <algorithm>

#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/transcript/rewriter.hpp"
#include "render/transcript/tokens.hpp"
#include "render/transcript/word_lists.hpp"

namespace tl::transcript {
namespace {

constexpr std::size_t kMaxUrlCharacters = 200;

bool is_loopback_host(std::string_view host) {
  return is_one_of(host, {"localhost", "0.0.0.0", "[::1]"}) || host.starts_with("127.");
}

void add_urls(std::string_view text, PublicReview& review) {
  for (std::size_t position = 0; (position = text.find("://", position)) != std::string_view::npos;) {
    std::size_t start = position;
    while (!starts_word(text, start)) --start;
    const std::size_t end = std::min(text.find_first_of(" \t\r\n\"'`<>\\|", position), text.size());
    std::string_view url = text.substr(start, end - start);
    url = url.substr(0, url.find("]("));
    url = url.substr(0, url.find_last_not_of(".,;:!?)]}*") + 1);
    const std::size_t host_start = std::min(url.size(), position - start + 3);
    const std::string_view authority = url.substr(host_start, url.find('/', host_start) - host_start);
    const std::string_view host_and_port = authority.substr(authority.rfind('@') + 1);
    const std::string_view host = host_and_port.substr(0, host_and_port.find_first_of(":?#,"));
    const bool is_remote = start < position && !url.starts_with("file:");
    position = std::max(position + 3, start + url.size());
    if (!is_remote || host.empty() || is_loopback_host(host)) continue;
    review.urls.emplace(truncate_to_characters(url, kMaxUrlCharacters));
    if (is_alphanumeric(host[0]) && !host.contains('$')) review.hosts.insert(to_ascii_lowercase(host));
  }
}

bool is_ip_address(std::span<const std::string_view> labels) {
  return labels.size() == 4 && std::ranges::all_of(labels, [](std::string_view label) {
           const auto number = parse_integer(label);
           return number && *number <= 255;
         });
}

// Suffixes that are mostly file extensions or members, such as `.sh` and `.info`, do not count.
bool is_bare_host(std::string_view token, std::string_view preceding_text, std::string_view following_text) {
  if (!token.contains('.') || token.contains('_') || preceding_text.ends_with('.') ||
      following_text.starts_with('(') || is_loopback_host(token))
    return false;
  const std::vector<std::string_view> labels = split(token, '.');
  if (is_ip_address(labels)) return true;
  return !token.contains("env.") && !is_one_of(labels.front(), {"this", "self", "process", "window"}) &&
         is_one_of(labels.back(),
                   {"ai",   "app",   "au",  "br",  "ca", "cc",      "ch", "cloud", "cn",       "co", "com",
                    "corp", "de",    "dev", "edu", "eu", "example", "fr", "gov",   "internal", "io", "jp",
                    "lan",  "local", "me",  "net", "nl", "org",     "ru", "se",    "tech",     "uk", "xyz"});
}

bool is_title_case_word(std::string_view word) {
  const std::string_view remainder = word.substr(truncate_to_characters(word, 1).size());
  return is_capitalized(word) && !remainder.empty() &&
         (to_lowercase(remainder) == remainder || word.contains('\''));
}

// Returns the likely name at the start of `text`, or "".
std::string_view find_likely_name(std::string_view text) {
  const std::string_view first_word = read_word(text);
  if (!is_title_case_word(first_word) || first_word.contains('-')) return "";
  const std::string_view following_text = text.substr(first_word.size());
  if (!following_text.empty() && is_word_byte(following_text[0])) return "";
  const std::string_view second_word =
      following_text.starts_with(' ') ? read_word(following_text.substr(1)) : "";
  const bool has_surname = is_title_case_word(second_word) && !second_word.contains('-') &&
                           (!is_common_word(second_word) || is_listed_name(second_word));
  if (has_surname && (is_listed_name(first_word) || !is_common_word(first_word)))
    return text.substr(0, first_word.size() + 1 + second_word.size());
  return is_listed_name(first_word) && !is_common_word(first_word) ? first_word : "";
}

// Package scopes, decorators and file references also start with `@`.
bool is_mention(std::string_view token, std::string_view preceding_text, std::string_view following_text) {
  return (preceding_text == "@" || preceding_text.ends_with(" @")) && !token.contains('.') &&
         !starts_with_any(following_text, {"/", "("}) && is_letter(token[0]) &&
         !std::ranges::all_of(split_name(token), is_common_word);
}

}  // namespace

void PublicReviewBuilder::add_text(std::string_view text) {
  add_urls(text, review_);
  for_each_token(text, [&](std::string_view token, std::size_t position) {
    const std::string_view preceding_text = text.substr(0, position);
    const std::string_view following_text = text.substr(position + token.size());
    if (preceding_text.ends_with("⟨") && following_text.starts_with("⟩")) return;
    if (is_bare_host(token, preceding_text, following_text)) review_.hosts.insert(to_ascii_lowercase(token));
    if (is_mention(token, preceding_text, following_text)) review_.names.insert(concat({"@", token}));
    if (const std::string_view name = find_likely_name(text.substr(position)); !name.empty()) {
      capitalized_phrases_.emplace(name);
    } else if (preceding_text.ends_with(' ') && !is_capitalized(token) && read_word(token) == token) {
      lowercase_words_.emplace(token);
    }
    if (ambiguous_names_.empty()) return;
    for (const std::string_view part : split_name(token)) {
      if (std::string word = to_lowercase(part); ambiguous_names_.contains(word))
        review_.names.insert(std::move(word));
    }
  });
}

PublicReview PublicReviewBuilder::build() && {
  for (const std::string& phrase : capitalized_phrases_) {
    const std::vector<std::string_view> words = split(phrase, ' ');
    // A heading capitalizes words that the text also has in lower case.
    const bool is_heading = std::ranges::any_of(
        words, [&](std::string_view word) { return lowercase_words_.contains(to_lowercase(word)); });
    if (is_listed_name(words.front()) || !is_heading) review_.names.insert(phrase);
  }
  return std::move(review_);
}

std::string PublicReview::to_json() const {
  json::Writer out;
  out.begin_object();
  const auto add_list = [&](std::string_view key, const auto& items) {
    out.add_key(key).begin_array();
    for (const std::string& item : items) out.add_value(item);
    out.end();
  };
  add_list("urls", urls);
  add_list("hosts", hosts);
  add_list("names", names);
  add_list("unmatched", unmatched_redactions);
  return out.end().take_text();
}

}  // namespace tl::transcript
