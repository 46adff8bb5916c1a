#include "mask/shell/programs.hpp"

#include <optional>
#include <ranges>

#include "base/text.hpp"
#include "mask/chars.hpp"
#include "mask/shell/parser.hpp"
#include "mask/shell/secret_names.hpp"
#include "mask/words.hpp"

namespace tl::mask::shell {
namespace {

using Arguments = std::vector<std::string_view>;

enum class PrintedData {
  nothing_secret,
  entry,  ///< An entry of a secret store. It is secret unless its name denotes metadata.
  password,
  token,
  generated_key,
  generated_password,
};

struct SecretCommand {
  std::string_view programs;
  std::string_view arguments;  ///< All are required, in any order. `|` separates alternatives.
  PrintedData data;
};

/// The first matching row applies. Commands such as `gh auth token` and `rails secret` need no row, because
/// `infer_from_words` covers them.
constexpr auto kSecretCommands = std::to_array<SecretCommand>({
    {"op", "read", PrintedData::entry},
    {"op", "item|document get", PrintedData::entry},
    {"op", "signin --raw", PrintedData::token},
    {"bw", "unlock|login --raw", PrintedData::token},
    {"bw rbw pass gopass diceware", "generate|gen", PrintedData::generated_password},
    {"bw rbw bws", "get", PrintedData::entry},
    {"dcli", "password|secret|read", PrintedData::entry},
    {"lpass keepassxc-cli", "show", PrintedData::entry},
    {"pass gopass passage", "git|grep|find|search|init", PrintedData::nothing_secret},
    {"pass gopass passage", "", PrintedData::entry},
    {"security", "find-generic-password|find-internet-password", PrintedData::password},
    {"secret-tool", "lookup", PrintedData::password},
    {"keyring", "get", PrintedData::password},
    {"kwallet-query", "-r|--read-password", PrintedData::password},
    {"keyctl", "print|pipe", PrintedData::entry},
    {"systemd-creds", "cat|decrypt", PrintedData::entry},
    {"vault bao", "get|read|unwrap", PrintedData::entry},
    {"vault bao", "login -token-only", PrintedData::token},
    {"vault bao", "write secret_id", PrintedData::token},
    {"aws", "get-secret-value|batch-get-secret-value|--with-decryption|decrypt", PrintedData::entry},
    {"aws", "create-secret|rotate-secret", PrintedData::nothing_secret},
    {"aws", "get-random-password", PrintedData::generated_password},
    {"gcloud", "secrets access", PrintedData::entry},
    {"gcloud", "get-key-string", PrintedData::token},
    {"az", "keyvault secret show|download", PrintedData::entry},
    {"az", "list-keys", PrintedData::token},
    {"az", "keys list|renew", PrintedData::token},
    {"kubectl oc k", "get secret|secrets yaml|json|jsonpath|go-template|template|--template",
     PrintedData::entry},
    {"kubectl oc k", "view-secret|extract", PrintedData::entry},
    {"kubectl oc k", "get|describe|logs", PrintedData::nothing_secret},
    {"oc", "whoami -t", PrintedData::token},
    {"docker podman", "secret|inspect|logs|ps|images|run|build|create|pull", PrintedData::nothing_secret},
    {"chamber credstash berglas conjur teller", "read|get|access", PrintedData::entry},
    {"sops gpg gpg2 age rage ejson", "-d|-dq|-qd|--decrypt|decrypt", PrintedData::entry},
    {"ansible-vault", "view", PrintedData::entry},
    {"gpg gpg2", "--gen-random", PrintedData::generated_key},
    {"openssl", "rand", PrintedData::generated_key},
    {"openssl", "enc -d", PrintedData::entry},
    {"gpg gpg2 age rage openssl ssh-keygen ssh-add keytool htpasswd", "", PrintedData::nothing_secret},
    {"wg", "genkey|genpsk", PrintedData::generated_key},
    {"pwgen apg xkcdpass diceware makepasswd pwmake pwqgen gpw", "", PrintedData::generated_password},
    {"mkpasswd", "-l", PrintedData::generated_password},
    {"consul nomad serf", "keygen", PrintedData::generated_key},
});

/// The programs of all `kSecretCommands`, concatenated so that one hash lookup rejects any other word.
constexpr auto kSecretProgramList = [] {
  std::array<char, 640> list{};
  list.fill(' ');
  auto* out = list.data();
  for (const SecretCommand& command : kSecretCommands) out = std::ranges::copy(command.programs, out).out + 1;
  return list;
}();
constexpr WordSet kSecretPrograms({kSecretProgramList.data(), kSecretProgramList.size()});

constexpr WordSet kReadVerbs(
    "get read show print reveal view fetch retrieve lookup decrypt display dump export output cat access "
    "open echo extract pull obtain request resolve query hget");
constexpr WordSet kGenerateVerbs(
    "gen generate new create make mint issue rotate regenerate refresh renew reset");
/// Verbs whose output describes a secret without containing it.
constexpr WordSet kNonPrintingVerbs(
    "list ls set put add insert store save write edit update delete del rm remove unset revoke destroy test "
    "tests check verify validate lint scan audit status describe count help hash digest fingerprint install "
    "ttl strlen uninstall build search grep find exists encrypt seal sign import upload push sync copy cp mv "
    "history");
constexpr WordSet kFieldFlags(
    "--query --field --fields -field --jq --extract --format --template --property --attribute --attributes "
    "--xpath --select -expandproperty jsonpath go-template template");
/// Flags whose value selects where to look, not what to print.
constexpr WordSet kScopeFlags(
    "-n --namespace --profile --project --region --vault --vault-name --app -a --context --env -e --config "
    "--account --user -u --host -h --output -o --resource-group -g");
constexpr WordSet kFormatNames("yaml yml text table tsv plain pretty");

/// Splits `--flag=value` and `-ojson` into two arguments.
Arguments split_flag_values(std::span<const std::string> words) {
  Arguments arguments;
  for (std::string_view word : words) {
    if (starts_with_any(word, {"-ojson", "-oyaml", "-ogo-"})) word.remove_prefix(2);
    for (std::size_t end = 0; get_char(word, end = kBase64Url.skip(word, 0)) == '=';) {
      if (!word.starts_with('-') && !kFieldFlags(word.substr(0, end))) break;
      arguments.push_back(word.substr(0, end));
      word.remove_prefix(end + 1);
    }
    arguments.push_back(word);
  }
  return arguments;
}

/// Returns the arguments that are subcommands or name the printed object.
Arguments select_operands(const Arguments& arguments) {
  Arguments operands;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const bool is_flag_value = i > 0 && (kScopeFlags(arguments[i - 1]) || kFieldFlags(arguments[i - 1]));
    const bool is_input_secret = i > 0 && arguments[i - 1].starts_with("--") &&
                                 classify_identifier(arguments[i - 1]) >= NameSensitivity::secret;
    const bool is_phrase = kBlank.matches_any(arguments[i]) && !arguments[i].starts_with("op://");
    if (!is_flag_value && !is_input_secret && !is_phrase && !has_any_at(arguments[i], 0, {"-", "$"}))
      operands.push_back(arguments[i]);
  }
  return operands;
}

std::optional<PrintedData> look_up_command(std::string_view program, const Arguments& arguments) {
  if (!kSecretPrograms(program)) return std::nullopt;
  const auto has_any_argument = [&](std::string_view alternatives) {
    return alternatives.empty() || std::ranges::any_of(arguments, [&](std::string_view argument) {
             // `secret/db` is short for `secret db`.
             return std::ranges::contains(split(alternatives, '|'), argument.substr(0, argument.find('/')));
           });
  };
  for (const SecretCommand& command : kSecretCommands) {
    if (std::ranges::contains(split(command.programs, ' '), program) &&
        std::ranges::all_of(split(command.arguments, ' '), has_any_argument))
      return command.data;
  }
  return std::nullopt;
}

OutputItem predict_entry(const Arguments& operands, const Arguments& arguments) {
  const auto is_secret_name = [](std::string_view operand) {
    return !is_one_of(operand, {"secret", "secrets", "get-secret-value"}) &&
           classify_identifier(operand) >= NameSensitivity::secret;
  };
  if (const auto name = std::ranges::find_last_if(operands, is_secret_name); !name.empty())
    return {OutputItem::Kind::response, classify_identifier(name.front()), std::string(name.front())};
  const auto is_metadata_flag = [](std::string_view flag) {
    return is_one_of(flag, {"--username", "--url", "--id"});
  };
  // The operands before the verb are subcommands: `secrets versions access`.
  const auto verb = std::ranges::find_if(operands, kReadVerbs);
  if (std::any_of(verb == operands.end() ? operands.begin() : verb, operands.end(), is_metadata_name) ||
      std::ranges::any_of(arguments, is_metadata_flag))
    return {};
  return {OutputItem::Kind::response, NameSensitivity::secret,
          std::string(operands.empty() ? std::string_view() : operands.back())};
}

OutputItem predict_listed_output(PrintedData data, const Arguments& operands, const Arguments& arguments) {
  using enum OutputItem::Kind;
  switch (data) {
    case PrintedData::nothing_secret: break;
    case PrintedData::entry: return predict_entry(operands, arguments);
    case PrintedData::password: return {response, NameSensitivity::password};
    case PrintedData::token: return {response, NameSensitivity::secret};
    case PrintedData::generated_key: return {generated, NameSensitivity::secret};
    case PrintedData::generated_password: return {generated, NameSensitivity::password};
  }
  return {};
}

/// Returns `word` without a script's extension or a verb: `key` for `show-key.sh`, `key:generate` and
/// `keygen`.
std::string_view get_object_name(std::string_view word) {
  for (const std::string_view suffix : {".sh", ".py", ".js", ".mjs", ".ts", ".rb", ".php", ".ps1", ".go"}) {
    if (word.ends_with(suffix)) word = get_base_name(word.substr(0, word.size() - suffix.size()));
  }
  if (const std::size_t verb_end = kLower.skip(word, 0);
      verb_end + 1 < word.size() && kNotAlnum(word[verb_end]) &&
      is_one_of(word.substr(0, verb_end), {"show", "output", "request"}))
    return word.substr(verb_end + 1);
  // In a URL, `password-reset` is a resource.
  if (word.contains('/') && !word.starts_with("./")) return word;
  std::string_view verb = get_last_word(word);
  if (verb.ends_with("gen")) verb = "gen";
  if (word.ends_with(verb) && (kReadVerbs(verb) || kGenerateVerbs(verb)))
    return word.substr(0, kNotAlnum.skip_back(word, word.size() - verb.size()));
  return word;
}

bool has_generate_verb(std::string_view word) {
  return has_matching_word(word, [](std::string_view part) {
    return kGenerateVerbs(part) || is_one_of(part, {"keygen", "genkey", "genpass", "passgen", "genpasswd"});
  });
}

/// The general rule: a verb that reads or generates, and an object that is a secret or a secret store.
OutputItem infer_from_words(const Arguments& operands, const Arguments& arguments) {
  constexpr static WordSet kStoreNouns("secret secrets vault keyvault keychain keyring credentials creds");
  const bool is_generating = std::ranges::any_of(operands, has_generate_verb);
  const bool is_reading = std::ranges::any_of(
      arguments, [](std::string_view argument) { return has_matching_word(argument, kReadVerbs); });
  const auto is_store = [](std::string_view operand) {
    return has_matching_word(get_base_name(operand), kStoreNouns) ||
           starts_with_any(operand, {"secret", "cred", "vault"}) || operand == "reveal";
  };
  const bool has_store = std::any_of(operands.begin(), operands.end() - 1, is_store);
  // `secret create NAME` stores a value and prints its id.
  if (has_store && has_word(operands, "create")) return {};
  if (has_store && is_reading && !is_generating) return predict_entry(operands, arguments);

  if (operands[0].contains("pwgen") || has_word(operands, "rand"))
    return {OutputItem::Kind::generated, NameSensitivity::secret};

  OutputItem item{is_generating ? OutputItem::Kind::generated : OutputItem::Kind::response};
  const auto consider_object = [&](std::string_view word) {
    const std::string_view name = get_object_name(word);
    NameSensitivity sensitivity = classify_identifier(name);
    const bool is_key = equals_ignore_case(slice_before(name, name.size(), 3), "key");
    if (is_generating &&
        (name == "genkey" || name == "tokens" || (is_key && sensitivity != NameSensitivity::none)))
      sensitivity = NameSensitivity::secret;
    if (name == "genpass" || name == "genpasswd") sensitivity = NameSensitivity::password;
    if (sensitivity == NameSensitivity::opaque && (!is_key || !is_reading || name == "key")) return;
    if (sensitivity == NameSensitivity::none || sensitivity < item.sensitivity) return;
    item.sensitivity = sensitivity;
    item.name = name;
  };
  for (const std::string_view operand : operands) {
    if (is_reading || is_generating || operand.data() == operands.back().data() ||
        operand.ends_with("-token"))
      consider_object(operand);
  }
  for (const std::string_view flag : arguments) {
    // `--show-token` and a final `--password` select the output, but `--token VALUE` is an input.
    const bool is_selector = flag.ends_with("-only") || has_matching_word(flag, kReadVerbs) ||
                             has_generate_verb(flag) ||
                             (is_reading && flag.data() == arguments.back().data());
    if (flag.starts_with("--") && is_selector) consider_object(slice(flag, 2, flag.rfind("-only")));
  }
  const bool selects_metadata = is_metadata_name(operands.back()) && operands.size() > 1 && !is_generating &&
                                item.name.size() == get_last_word(item.name).size();
  if (item.is_secret() && !selects_metadata) return item;
  // The response of a secret store is unknown, but a query can still select its payload.
  return {.sensitivity = has_store && !is_generating ? NameSensitivity::secret : NameSensitivity::none};
}

/// The operands of these commands are names of branches and repositories.
bool is_code_host_command(std::string_view program, const Arguments& operands) {
  return is_one_of(program, {"gh", "glab"}) && operands.size() > 1 &&
         !is_one_of(operands[1], {"auth", "config"});
}

bool has_non_printing_verb(const Arguments& operands) {
  for (const std::string_view operand : operands | std::views::take(4)) {
    const std::string_view base_name = get_base_name(operand);
    // What follows a verb is a name, which can contain any word.
    if (kReadVerbs(operand) || kGenerateVerbs(operand)) break;
    if (kNonPrintingVerbs(operand) || (operand.contains(':') && kNonPrintingVerbs(get_last_word(operand))) ||
        kNonPrintingVerbs(base_name.substr(0, kLower.skip(base_name, 0))))
      return true;
  }
  return false;
}

}  // namespace

OutputItem predict_program_output(std::string_view program, std::span<const std::string> words) {
  Arguments arguments = split_flag_values(words);
  if (has_word(arguments, "--help") || has_word(arguments, "--version")) return {};
  if (program.ends_with("sum") || program.contains("FileHash")) return {.has_ids = true};
  const std::optional<PrintedData> data = look_up_command(program, arguments);
  Arguments operands = select_operands(arguments);
  OutputItem item;
  if (data) {
    const bool is_listing = has_non_printing_verb(operands) && program.contains("pass");
    // These stores name an entry after its service, which would be a metadata field elsewhere.
    const bool is_service_entry =
        *data == PrintedData::entry && is_one_of(program, {"pass", "gopass", "passage"}) &&
        !operands.empty() &&
        is_one_of(get_last_word(operands.back()), {"email", "account", "server", "database"});
    if (!is_listing)
      item = predict_listed_output(is_service_entry ? PrintedData::password : *data, operands, arguments);
  } else {
    operands.insert(operands.begin(), program);
    arguments.insert(arguments.begin(), program);
    if (!has_non_printing_verb(operands) && !is_code_host_command(program, operands))
      item = infer_from_words(operands, arguments);
  }
  for (std::size_t i = arguments.size(); i-- > 1;) {
    const bool is_query = kFieldFlags(arguments[i - 1]) || (program == "gh" && arguments[i - 1] == "-q") ||
                          (arguments[i - 1] == "-f" && arguments[i].starts_with("{{"));
    if (is_query && !kFormatNames(arguments[i]) && !find_selected_field(arguments[i]).empty())
      return select_field(std::move(item), arguments[i]);
  }
  return item;
}

bool is_secret_program(std::string_view program) { return kSecretPrograms(program); }

OutputItem select_field(OutputItem input, std::string_view expression) {
  const std::string_view field = find_selected_field(expression);
  if (field.empty()) return input;
  const bool is_truncated = expression.contains("[:") || expression.contains("[0:");
  if (is_truncated || is_metadata_name(field) || is_one_of(field, {"keys", "keys_unsorted"}))
    return {.has_ids = true};
  const NameSensitivity sensitivity = classify_identifier(field);
  if (input.is_secret() && (input.kind != OutputItem::Kind::text || is_payload_name(field))) {
    if (input.kind == OutputItem::Kind::text) input.kind = OutputItem::Kind::value;
    if (!is_payload_name(field) || field == "data") input.name = field;
    input.sensitivity = std::max(sensitivity, NameSensitivity::secret);
    return input;
  }
  // An unqualified `key` is usually that of a map entry or an issue.
  if (sensitivity == NameSensitivity::none || equals_ignore_case(field, "key")) return {};
  return {OutputItem::Kind::value, sensitivity, std::string(field)};
}

}  // namespace tl::mask::shell
