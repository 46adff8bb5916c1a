#include "mask/shell/filters.hpp"

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/shell/parser.hpp"
#include "mask/shell/programs.hpp"
#include "mask/shell/scripts.hpp"
#include "mask/shell/secret_names.hpp"
#include "mask/words.hpp"

namespace tl::mask::shell {
namespace {

using Words = std::span<const std::string>;

/// A shorter prefix of a secret is a preview, which is printed to identify the secret.
constexpr std::int64_t kMinSecretPrefixBytes = 16;

constexpr WordSet kCopyingFilters(
    "cat bat batcat less more type gc Get-Content head tail tac nl tee base64 base32 basenc xxd od hexdump "
    "dd strings fold tr rev sort uniq shuf paste column cut xargs zcat gunzip iconv Out-String "
    "ConvertFrom-Json ConvertFrom-SecureString");
constexpr WordSet kSearchFilters("grep egrep rg ggrep Select-String findstr");
constexpr WordSet kEditingFilters("sed gsed awk gawk");
constexpr WordSet kQueryFilters("jq yq gojq jaq dasel jp tomlq xq Select-Object");
constexpr WordSet kDigestFilters(
    "md5 md5sum sha1sum sha224sum sha256sum sha384sum sha512sum shasum b2sum cksum");

bool has_short_flag(Words arguments, std::string_view letters) {
  return std::ranges::any_of(arguments, [&](std::string_view argument) {
    return argument.starts_with('-') && kLetter.matches_all(argument.substr(1)) &&
           argument.find_first_of(letters) != std::string_view::npos;
  });
}

/// Returns the pattern, program or query of a filter.
std::string_view find_expression(Words arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view argument = arguments[i];
    if (is_one_of(argument, {"--arg", "--argjson"})) {
      i += 2;
    } else if (is_one_of(argument, {"-A", "-B", "-C", "-m", "-f"}) ||
               (argument == "-F" && i + 1 < arguments.size() && arguments[i + 1].size() <= 3)) {
      ++i;
    } else if (!argument.starts_with('-') && !is_one_of(argument, {"e", "eval", "r", "read"})) {
      return argument;
    }
  }
  return {};
}

/// Matches `head -c 8` and `cut -c1-8`.
bool prints_preview(std::string_view program, Words arguments) {
  if (!is_one_of(program, {"head", "tail", "cut"})) return false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!starts_with_any(arguments[i], {"-c", "-b"})) continue;
    const std::string_view range =
        arguments[i].size() == 2 && i + 1 < arguments.size() ? arguments[i + 1] : arguments[i];
    return parse_integer(range.substr(kDigit.skip_back(range, range.size())))
               .value_or(kMinSecretPrefixBytes) < kMinSecretPrefixBytes;
  }
  return false;
}

/// Matches `cut -f1`, `awk '{print $1}'` and `sed 's/=.*//'`, which print a setting's name without its value.
bool removes_value(std::string_view program, Words arguments) {
  const std::string text = join(arguments, " ") + " ";
  if (program == "cut") return text.contains("-f1 ") || text.contains("-f 1 ");
  if (program.ends_with("sed"))
    return text.contains("=.*/") || text.contains("s/:.*/") || text.contains("s/ .*/");
  return program.ends_with("awk") && (text.contains("print $1") || text.contains("print length"));
}

OutputItems read_operand_files(std::string_view program, Words arguments) {
  OutputItems items;
  if (is_one_of(program, {"tee", "tr", "xargs"})) return items;
  for (std::string_view argument : arguments) {
    if (argument.starts_with("if=")) argument.remove_prefix(3);
    const bool is_path = kLetter.matches_any(argument) || argument.ends_with('*');
    if (is_path && !argument.starts_with('-') && argument.find_first_of("=%") == std::string_view::npos &&
        !is_one_of(argument, {"x", "x1", "x4", "x8", "n"}) && items.size() < 16)
      items.push_back(predict_file_content(argument));
  }
  return items;
}

OutputItems predict_query_filter(std::string_view expression, const OutputItem& input) {
  // `.user, .password` prints one line for each field.
  if (expression.find_first_of("{(") != std::string_view::npos || std::ranges::count(expression, ',') > 8)
    return {select_field(input, expression)};
  OutputItems items;
  for (const std::string_view part : split(expression, ',')) items.push_back(select_field(input, part));
  for (OutputItem& item : items) {
    if (items.size() > 1 && !item.is_secret()) item.kind = OutputItem::Kind::line;
  }
  return items;
}

/// Returns the secret that `grep`, `sed` or `awk` selects by its name, if any.
OutputItem predict_selection(std::string_view program, Words arguments) {
  const bool is_search = kSearchFilters(program);
  const bool is_replacing = program == "rg" && has_short_flag(arguments, "r");
  if (is_search && !is_replacing && has_short_flag(arguments, "rRlLcv")) return {};
  if (program.ends_with("sed") && !has_short_flag(arguments, "n")) return {};
  const std::string_view expression = find_expression(arguments);
  OutputItem item = find_secret_identifier(expression);
  // A search for several names also prints values that are not secret.
  if (is_search && expression.contains('|'))
    item.sensitivity = std::min(item.sensitivity, NameSensitivity::opaque);
  // Otherwise the match contains the name, and only a later filter can isolate the value.
  if (is_search && !is_replacing && !expression.contains("\\K") && !expression.contains("(?<="))
    item.kind = OutputItem::Kind::text;
  return item;
}

}  // namespace

bool is_filter(std::string_view program) {
  return kCopyingFilters(program) || kSearchFilters(program) || kEditingFilters(program) ||
         kQueryFilters(program) || kDigestFilters(program);
}

OutputItems predict_filter_output(std::string_view program, Words arguments, OutputItems input) {
  if (kCopyingFilters(program) && program != "cut") {
    if (OutputItems files = read_operand_files(program, arguments); !files.empty()) input = std::move(files);
  } else if (input.empty() && !arguments.empty()) {
    input = {predict_file_content(arguments.back())};
  }
  if (input.empty()) input.emplace_back();
  // Any part or digest of random bytes is a new key.
  if (input.front().kind == OutputItem::Kind::generated && !kQueryFilters(program)) return input;
  if (kDigestFilters(program)) return {{.kind = OutputItem::Kind::line, .has_ids = true}};
  if (prints_preview(program, arguments) || removes_value(program, arguments) ||
      (program == "xargs" && !arguments.empty() && !has_word(arguments, "echo")))
    return {{.has_ids = true}};
  if (kQueryFilters(program)) return predict_query_filter(find_expression(arguments), input.front());
  if (kSearchFilters(program) || kEditingFilters(program)) {
    OutputItem selection = predict_selection(program, arguments);
    if (selection.is_secret() &&
        (!input.front().is_listing || kConstantNameChars.matches_all(selection.name)))
      return {std::move(selection)};
    if (kSearchFilters(program) && is_metadata_name(find_selected_field(find_expression(arguments))))
      return {{.has_ids = true}};
  }
  const bool isolates_value = program == "cut" || kEditingFilters(program) || has_short_flag(arguments, "o");
  for (OutputItem& item : input) {
    if (isolates_value && item.is_secret() && item.kind == OutputItem::Kind::text)
      item.kind = OutputItem::Kind::value;
    if (isolates_value || program.starts_with("base")) item.pattern.clear();
  }
  return input;
}

OutputItem predict_file_content(std::string_view path) {
  if (is_one_of(path, {"/dev/urandom", "/dev/random"}))
    return {OutputItem::Kind::generated, NameSensitivity::secret};
  const NameSensitivity sensitivity = classify_path(path);
  if (sensitivity == NameSensitivity::none || path.ends_with("etc/passwd")) return {.has_ids = true};
  return {OutputItem::Kind::file, sensitivity, std::string(get_base_name(path))};
}

}  // namespace tl::mask::shell
