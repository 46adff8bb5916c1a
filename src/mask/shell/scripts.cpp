#include "mask/shell/scripts.hpp"

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/shell/secret_names.hpp"
#include "mask/words.hpp"

namespace tl::mask::shell {
namespace {

/// A longer script prints too much for a prediction to hold.
constexpr std::size_t kMaxScriptBytes = 800;

constexpr WordSet kRandomFunctions(
    "token_hex token_urlsafe token_bytes urandom randomBytes random_bytes getRandomValues SecureRandom "
    "SystemRandom generate_key generateKey get_random_secret_key get_random_string random_base32 "
    "strong_rand_bytes openssl_random_pseudo_bytes RandomNumberGenerator RNGCryptoServiceProvider "
    "GeneratePassword");
constexpr WordSet kPrintFunctions("print println puts echo log write say pprint printf");
/// Functions whose result describes their argument without revealing it.
constexpr WordSet kSummaryFunctions(
    "len length size strlen count bool Boolean type typeof keys slice substring substr startswith endswith "
    "hashlib hash hashpw hashSync hexdigest digest createHash createHmac md5 sha1 sha256 password_hash "
    "generate_password_hash uuid uuid4 randomUUID public_key publicKey");

bool is_summary(std::string_view statement) {
  return statement.contains("[:") || statement.contains("[0:") || statement.contains(" in os.environ") ||
         std::ranges::any_of(split_identifiers(statement), kSummaryFunctions);
}

bool calls_random_function(std::string_view code) {
  return code.contains("secrets.choice") || std::ranges::any_of(split_identifiers(code), kRandomFunctions);
}

/// Returns each call of a print function with the remainder of its statement.
std::vector<std::string_view> find_print_statements(std::string_view script) {
  std::vector<std::string_view> statements;
  std::size_t end = 0;
  for (const std::string_view identifier : split_identifiers(script)) {
    const auto begin = static_cast<std::size_t>(identifier.data() - script.data());
    if (begin < end || !kPrintFunctions(identifier)) continue;
    end = std::min(script.find_first_of(";\n", begin), script.size());
    statements.push_back(slice(script, begin, end));
  }
  return statements;
}

}  // namespace

OutputItems predict_script_output(std::string_view script) {
  if (script.size() > kMaxScriptBytes) return {{}};
  std::vector<std::string_view> statements = find_print_statements(script);
  if (statements.empty()) statements.push_back(script);
  const bool is_generator = statements.size() == 1 && calls_random_function(script) && !is_summary(script);
  OutputItems items;
  for (const std::string_view statement : statements) {
    if (is_summary(statement)) {
      items.push_back({.has_ids = true});
    } else if (is_generator || calls_random_function(statement)) {
      items.push_back({OutputItem::Kind::generated, NameSensitivity::secret});
    } else {
      // In `print(token.id)` the last name decides.
      const std::string_view field = find_selected_field(statement);
      const bool is_metadata = is_metadata_name(field) && field != "User";  // A scope in PowerShell.
      items.push_back(is_metadata ? OutputItem{.has_ids = true} : find_secret_identifier(statement));
    }
  }
  return items;
}

OutputItem predict_query_output(std::string_view query) {
  const std::size_t column_end = find_ignore_case(query.substr(0, kMaxScriptBytes), " from ");
  if (column_end == std::string_view::npos || !equals_ignore_case(query.substr(0, 7), "select ")) return {};
  const std::string_view column = slice(query, 7, column_end);
  if (column.find_first_of(",(") != std::string_view::npos) return {};
  return find_secret_identifier(is_payload_name(column) ? query.substr(column_end) : column);
}

OutputItem find_secret_identifier(std::string_view expression) {
  OutputItem item;
  for (const std::string_view identifier : split_identifiers(expression.substr(0, kMaxScriptBytes))) {
    const NameSensitivity sensitivity = classify_identifier(identifier);
    // In code, a name in lower case needs a qualifier: `key` and `pass` have other meanings.
    const bool is_ambiguous = identifier == "pass" || (sensitivity == NameSensitivity::opaque &&
                                                       !kConstantNameChars.matches_all(identifier));
    if (sensitivity > item.sensitivity && !is_ambiguous)
      item = {OutputItem::Kind::value, sensitivity, std::string(identifier)};
  }
  return item;
}

}  // namespace tl::mask::shell
