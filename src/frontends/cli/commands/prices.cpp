#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <set>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/json_writer.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "config/pricing/download.hpp"
#include "config/pricing/genai_prices.hpp"
#include "config/pricing/price_list.hpp"
#include "frontends/cli/command.hpp"

namespace tl::cli {
namespace {

constexpr std::string_view kDefaultPricesUrl =
    "https://raw.githubusercontent.com/pydantic/genai-prices/refs/heads/main/prices/new_data/v2/data.json";
// The genai-prices data is about 1 MB.
constexpr std::size_t kMaxPriceDataBytes = 32'000'000;

// Reads sequentially, since `path` may be a pipe.
std::string read_price_data(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) throw Error(std::strerror(errno));
  std::string text;
  text.resize_and_overwrite(kMaxPriceDataBytes + 1, [&](char* data, std::size_t size) {
    return std::fread(data, 1, size, file.get());
  });
  if (std::ferror(file.get()) != 0) throw Error(std::strerror(errno));
  if (text.size() > kMaxPriceDataBytes)
    throw Error(tl::format("the file is larger than the limit of {}", format_byte_size(kMaxPriceDataBytes)));
  return text;
}

// Returns `url` without its user information and query string, which may contain credentials.
std::string redact_price_url(std::string url) {
  const std::size_t host_begin = url.find("://") + 3;
  const std::size_t at_sign_position = url.rfind('@', url.find('/', host_begin));
  if (at_sign_position != std::string::npos && at_sign_position >= host_begin)
    url.erase(host_begin, at_sign_position + 1 - host_begin);
  return url.substr(0, url.find('?'));
}

int run_prices_update(const Invocation& invocation) {
  const std::string source =
      invocation.get_operands().empty() ? std::string(kDefaultPricesUrl) : invocation.get_operands()[0];
  const bool is_url = source.contains("://");
  std::vector<pricing::PriceRow> rows;
  try {
    if (is_url && !starts_with_any(to_ascii_lowercase(source), {"http://", "https://"}))
      throw Error("a URL must start with http:// or https://");
    rows = pricing::convert_genai_prices(is_url ? pricing::download_url(source, kMaxPriceDataBytes)
                                                : read_price_data(source));
  } catch (const Error& error) {
    throw Error(tl::format("cannot load genai-prices data from {}: {}; the prices are unchanged",
                           is_url ? redact_price_url(source) : source, error.what()));
  }
  std::set<std::string> model_names;
  for (const pricing::PriceRow& row : rows) model_names.insert(row.models.begin(), row.models.end());
  const std::string path = pricing::save_loaded_prices(std::move(rows));
  const auto name_count = static_cast<std::int64_t>(model_names.size());
  if (invocation.is_json_requested()) {
    json::Writer out;
    tl::println(
        "{}",
        out.begin_object().add_field("path", path).add_field("model_names", name_count).end().get_text());
  } else {
    tl::println("Loaded prices for {} model name{} into {}.", name_count, name_count == 1 ? "" : "s",
                term::to_single_line(path));
  }
  return 0;
}

int run_prices_export(const Invocation& /*invocation*/) {
  write_text(stdout, pricing::format_price_table(pricing::load_prices()));
  return 0;
}

}  // namespace

Command make_prices_update_command() {
  return {
      .name = "prices update",
      .operands = "[FILE|URL]",
      .summary = "Load current prices from genai-prices",
      .options = {kJsonOption},
      .run = run_prices_update,
      .details =
          "Without an argument it downloads the data of github.com/pydantic/genai-prices. The prices are\n"
          "stored as prices.tsv beside the settings file; delete that to return to the built-in table.\n"
          "Models that the data lacks keep their built-in rates. Prices in the settings file take "
          "precedence."};
}

Command make_prices_export_command() {
  return {.name = "prices export",
          .summary = "Print the prices in effect as a tab-separated table",
          .run = run_prices_export};
}

}  // namespace tl::cli
