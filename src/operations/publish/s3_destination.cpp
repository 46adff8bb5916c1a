// A destination in an S3-compatible object store, accessed through DuckDB's httpfs extension.

#include <array>

#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "operations/publish/destination.hpp"
#include "operations/publish/destination_layout.hpp"
#include "query/sql/duckdb.hpp"
#include "query/sql/result_set.hpp"
#include "query/sql/syntax.hpp"

namespace tl::publishing {
namespace {

constexpr std::array kCredentialVariables{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"};

const char* select_variable_name(const char* preferred, const char* fallback) {
  return get_env(preferred).empty() ? fallback : preferred;
}

const char* get_endpoint_variable() {
  return select_variable_name("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
}

std::string get_endpoint_host() {
  const std::string url = get_env(get_endpoint_variable());
  if (url.empty()) return "";
  if (!starts_with_any(url, {"http://", "https://"}) || url.contains('@'))
    throw Error(
        tl::format("{} must have the form https://HOST or http://HOST:PORT", get_endpoint_variable()));
  return std::string(split(url, '/').at(2));
}

// The script reads the credentials with `getenv`, so they never appear in a file or on a command line.
std::string build_s3_setup_script() {
  const std::string extension_path = get_installed_file_path("httpfs.duckdb_extension");
  if (!exists(extension_path))
    throw Error(tl::format("s3:// needs DuckDB's httpfs extension, but {} does not exist", extension_path));
  std::string script = tl::format(
      R"(LOAD {}; SET allow_unsigned_extensions = false; SET allow_persistent_secrets = false;
SET s3_access_key_id = getenv('{}'); SET s3_secret_access_key = getenv('{}'); SET s3_session_token = getenv('{}');
SET s3_region = coalesce(nullif(getenv('{}'), ''), 'us-east-1');
)",
      sql::quote_literal(extension_path), kCredentialVariables[0], kCredentialVariables[1],
      kCredentialVariables[2], select_variable_name("AWS_REGION", "AWS_DEFAULT_REGION"));
  if (get_endpoint_host().empty()) return script;
  return script + tl::format(R"(SET s3_endpoint = rtrim(split_part(getenv('{0}'), '://', 2), '/');
SET s3_use_ssl = starts_with(getenv('{0}'), 'https'); SET s3_url_style = 'path';
)",
                             get_endpoint_variable());
}

std::string redact_s3_settings(std::string message) {
  const auto redact_value = [&](const std::string& value, std::string_view variable) {
    if (!value.empty()) message = replace_all(message, value, concat({"$", variable}));
  };
  for (const char* variable : kCredentialVariables) redact_value(get_env(variable), variable);
  redact_value(get_endpoint_host(), get_endpoint_variable());
  return message;
}

class S3Destination final : public Destination {
 public:
  explicit S3Destination(std::string_view address) : Destination(std::string(address)) {}

  [[nodiscard]] std::string compute_key() const override {
    return Key::from_parts({get_address(), get_endpoint_host()}).to_hex();
  }

  [[nodiscard]] PublishedFileSizes list_parquet_files(
      const std::vector<std::string>& directories) const override {
    std::string script = ".mode list\n.headers off\n";
    for (const std::string& directory : directories) {
      script += tl::format("SELECT json_object('name', filename, 'size', size) FROM read_blob({});\n",
                           sql::quote_literal(get_path(directory) + "/**/*.parquet"));
    }
    PublishedFileSizes listing;
    const std::size_t prefix_size = get_path("").size();
    for (const json::Value file : sql::ResultSet(sql::to_json_array(run_script("list", script))))
      listing[std::string(file["name"].get_text().substr(prefix_size))] = file["size"].get_integer();
    return listing;
  }

  // List `labels` because it has exactly one file per lake.
  [[nodiscard]] std::vector<std::string> list_lake_ids() const override {
    const std::string prefix = get_labels_directory("");
    std::vector<std::string> ids;
    for (const auto& [name, size] : list_parquet_files({"labels"})) {
      if (name.starts_with(prefix)) ids.emplace_back(get_parent_path(name).substr(prefix.size()));
    }
    return ids;
  }

  // Uploads finished files as blobs. If DuckDB wrote Parquet directly to the store, a failed conversion could
  // leave a partial object.
  void upload_files(std::span<const FileUpload> uploads) override {
    std::string script;
    for (const FileUpload& upload : uploads) {
      script += tl::format("COPY (SELECT content FROM read_blob({})) TO {} (FORMAT blob);\n",
                           sql::quote_literal(sql::escape_glob(upload.local_path)),
                           sql::quote_literal(get_path(upload.name)));
    }
    run_script("write to", script);
  }

  void erase_files(std::span<const std::string> names, const std::string& empty_file_path) override {
    std::vector<FileUpload> empty_uploads;
    for (const std::string& name : names) empty_uploads.push_back({empty_file_path, name});
    upload_files(empty_uploads);
  }

  [[nodiscard]] ProcessResult run_duckdb(std::string_view script,
                                         const std::vector<std::string>& commands) const override {
    ProcessResult result =
        sql::run_duckdb(concat({build_s3_setup_script(), script}), commands, sql::DuckdbBuild::bundled);
    result.stderr_text = redact_s3_settings(std::move(result.stderr_text));
    return result;
  }

 private:
  // NOLINTNEXTLINE(modernize-use-nodiscard): an upload prints nothing.
  std::string run_script(std::string_view action, std::string_view script) const {
    ProcessResult result = run_duckdb(script, {});
    if (result.exit_status == 0) return std::move(result.stdout_text);
    const sql::DuckdbError failure(result);
    std::string_view reason = failure.what();
    throw Error(tl::format("cannot {} {}: {}; check the address and the AWS_* variables, and try again",
                           action, get_address(), trim(take_line(reason))));
  }
};

}  // namespace

std::unique_ptr<Destination> make_s3_destination(std::string_view address) {
  constexpr std::string_view kScheme = "s3://";
  while (address.ends_with('/')) address.remove_suffix(1);
  const std::string_view bucket_and_prefix = address.substr(std::min(address.size(), kScheme.size()));
  const std::string_view bucket = bucket_and_prefix.substr(0, bucket_and_prefix.find('/'));
  // Reject characters that DuckDB parses as a glob or as URL parameters, and URLs with embedded credentials.
  if (bucket.empty() || bucket.find_first_of(":@") != std::string_view::npos ||
      bucket_and_prefix.contains("//") ||
      bucket_and_prefix.find_first_of("*?[\\#\r\n") != std::string_view::npos) {
    throw Error(
        "an S3 address has the form s3://BUCKET/PREFIX, without * ? [ \\ or #; credentials and the endpoint "
        "come from the AWS_* variables");
  }
  return std::make_unique<S3Destination>(address);
}

}  // namespace tl::publishing
