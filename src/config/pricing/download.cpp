#include "config/pricing/download.hpp"

#include <curl/curl.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace tl::pricing {
namespace {

#ifdef __APPLE__
constexpr const char* kCurlLibrary = "libcurl.4.dylib";
#else
constexpr const char* kCurlLibrary = "libcurl.so.4";
#endif

constexpr long kConnectTimeoutSeconds = 20;
constexpr long kStallTimeoutSeconds = 30;
constexpr long kTotalTimeoutSeconds = 300;
constexpr long kMaxRedirects = 10;

// libcurl is loaded on first use, since linking it would slow the start of every command.
template <class Function>
Function* load_curl_function(const char* name) {
  static void* const library = ::dlopen(kCurlLibrary, RTLD_NOW | RTLD_LOCAL);
  void* const address = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (address == nullptr) throw Error(tl::format("cannot load libcurl: {}", ::dlerror()));
  return reinterpret_cast<Function*>(address);
}

// The path that is compiled into the bundled libcurl exists only on the machine that built it.
std::string find_certificate_file() {
  if (std::string path = get_env("SSL_CERT_FILE"); !path.empty()) return path;
  for (const char* path :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (::access(path, R_OK) == 0) return path;
  }
  return "/etc/ssl/cert.pem";
}

struct ResponseBody {
  std::size_t max_bytes = 0;
  std::string bytes;
};

// Returning less than `size` makes libcurl fail with CURLE_WRITE_ERROR.
std::size_t append_to_body(char* data, std::size_t /*item_size*/, std::size_t size, void* context) {
  ResponseBody& body = *static_cast<ResponseBody*>(context);
  if (body.bytes.size() + size > body.max_bytes) return 0;
  body.bytes.append(data, size);
  return size;
}

}  // namespace

std::string download_url(const std::string& url, std::size_t max_bytes) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(
      load_curl_function<decltype(curl_easy_init)>("curl_easy_init")(),
      load_curl_function<decltype(curl_easy_cleanup)>("curl_easy_cleanup"));
  const auto describe_code = load_curl_function<decltype(curl_easy_strerror)>("curl_easy_strerror");
  const auto set_option = [&](CURLoption option, auto value) {
    const CURLcode code =
        load_curl_function<decltype(curl_easy_setopt)>("curl_easy_setopt")(handle.get(), option, value);
    if (code != CURLE_OK) throw Error(tl::format("cannot configure libcurl: {}", describe_code(code)));
  };
  ResponseBody body{.max_bytes = max_bytes};
  std::array<char, CURL_ERROR_SIZE> message{};
  set_option(CURLOPT_URL, url.c_str());
  set_option(CURLOPT_PROTOCOLS_STR, "http,https");
  set_option(CURLOPT_REDIR_PROTOCOLS_STR,
             to_ascii_lowercase(url).starts_with("https:") ? "https" : "http,https");
  set_option(CURLOPT_FOLLOWLOCATION, 1L);
  set_option(CURLOPT_MAXREDIRS, kMaxRedirects);
  set_option(CURLOPT_FAILONERROR, 1L);
  set_option(CURLOPT_ACCEPT_ENCODING, "");
  set_option(CURLOPT_USERAGENT, "transcript-lake");
  set_option(CURLOPT_CAINFO, find_certificate_file().c_str());
  set_option(CURLOPT_CONNECTTIMEOUT, kConnectTimeoutSeconds);
  set_option(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set_option(CURLOPT_LOW_SPEED_TIME, kStallTimeoutSeconds);
  set_option(CURLOPT_TIMEOUT, kTotalTimeoutSeconds);
  set_option(CURLOPT_MAXFILESIZE_LARGE, static_cast<curl_off_t>(max_bytes));
  set_option(CURLOPT_ERRORBUFFER, message.data());
  set_option(CURLOPT_WRITEFUNCTION, append_to_body);
  set_option(CURLOPT_WRITEDATA, &body);
  const CURLcode code = load_curl_function<decltype(curl_easy_perform)>("curl_easy_perform")(handle.get());
  set_option(CURLOPT_ERRORBUFFER, static_cast<char*>(nullptr));  // `handle` outlives `message`.
  if (code == CURLE_WRITE_ERROR || code == CURLE_FILESIZE_EXCEEDED) {
    throw Error(tl::format("the response body is larger than the limit of {}", format_byte_size(max_bytes)));
  }
  if (code != CURLE_OK) throw Error(std::string(get_non_empty(message.data(), describe_code(code))));
  return std::move(body.bytes);
}

}  // namespace tl::pricing
