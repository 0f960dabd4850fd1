#include "api/client/endpoint.hpp"

#include <memory>
#include <stdexcept>

#include <curl/curl.h>

#include "api/host.hpp"

namespace weir::client {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

class Url {
 public:
  explicit Url(const std::string& text) {
    const std::string whole = text.find("://") == std::string::npos ? "http://" + text : text;
    if (const CURLUcode code = curl_url_set(url_.get(), CURLUPART_URL, whole.c_str(), 0)) {
      throw std::invalid_argument("expected a URL such as " + std::string(kDefaultUrl) + " (" +
                                  curl_url_strerror(code) + ")");
    }
  }

  std::optional<std::string> part(CURLUPart which) const {
    char* text = nullptr;
    if (curl_url_get(url_.get(), which, &text, 0) != CURLUE_OK) return std::nullopt;
    return CurlText(text, curl_free).get();
  }

 private:
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url_{curl_url(), curl_url_cleanup};
};

}  // namespace

std::string parse_url(std::string_view text) {
  const Url url{std::string(text)};
  if (const auto scheme = url.part(CURLUPART_SCHEME); scheme != "http" && scheme != "https") {
    throw std::invalid_argument("the URL must start with http:// or https://");
  }
  if (url.part(CURLUPART_USER)) {
    throw std::invalid_argument("the URL must hold no user or password; give the token in WEIR_TOKEN");
  }
  if (text.find_first_of("?#") != std::string_view::npos) {
    throw std::invalid_argument("the URL must hold no query or fragment");
  }
  std::string whole = url.part(CURLUPART_URL).value();
  whole.erase(whole.find_last_not_of('/') + 1);
  return whole;
}

bool is_local(const std::string& url) { return is_loopback_host(Url(url).part(CURLUPART_HOST).value()); }

std::string escape(std::string_view text) {
  // libcurl takes a length of 0 to mean a C string.
  if (text.empty()) return {};
  const CurlText escaped(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  if (!escaped) throw std::length_error("the text is too long for a URL");
  return escaped.get();
}

}  // namespace weir::client
