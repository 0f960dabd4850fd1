#include "server/handlers/http_session.hpp"

#include <sys/socket.h>

#include <system_error>
#include <vector>

#include <curl/curl.h>

#include "api/host.hpp"
#include "server/config/load.hpp"
#include "server/config/values.hpp"
#include "server/handlers/failed_start.hpp"

namespace weir {
namespace {

constexpr int kLongestPollMs = 60'000;  // libcurl shortens it to its next timer.

// Empty if the URL has no such part.
std::string part_of(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (::curl_url_get(url, part, &text, 0) != CURLUE_OK) return "";
  const std::unique_ptr<char, void (*)(void*)> owner(text, ::curl_free);
  return text;
}

template <typename Value>
void set(CURL* easy, CURLoption option, Value value) {
  const CURLcode code = ::curl_easy_setopt(easy, option, value);
  if (code != CURLE_OK) throw std::runtime_error(std::string("libcurl: ") + ::curl_easy_strerror(code));
}

template <typename Value>
Value info(CURL* easy, CURLINFO which) {
  Value value{};
  ::curl_easy_getinfo(easy, which, &value);
  return value;
}

}  // namespace

Endpoint::Endpoint(const config::Url& settings, bool idempotent)
    : url(settings.url), method(settings.method), ca_file(settings.ca_file), may_resend(idempotent) {
  [[maybe_unused]] static const CURLcode initialised = ::curl_global_init(CURL_GLOBAL_DEFAULT);
  const auto fault = [&settings](const std::string& cause) {
    return config::Error(settings.origin + ": " + cause);
  };

  if (url.find("{{") != std::string::npos) throw fault("a URL has no placeholders; the payload is the body");
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(::curl_url(), ::curl_url_cleanup);
  const CURLUcode code = ::curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0);
  const std::string scheme = part_of(parsed.get(), CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") {
    const std::string cause = code == CURLUE_OK ? "" : std::string(" (") + ::curl_url_strerror(code) + ")";
    throw fault("expected a URL that starts with http:// or https://" + cause);
  }
  is_loopback = is_loopback_host(part_of(parsed.get(), CURLUPART_HOST));

  try {
    if (ca_file && config::read_file(*ca_file).find("CERTIFICATE-----") == std::string::npos) {
      throw std::invalid_argument("the file holds no certificate in PEM form");
    }
  } catch (const std::invalid_argument& error) {
    throw fault(std::string("its ca_file: ") + error.what());
  }
}

HttpSession::HttpSession(const Endpoint& endpoint, std::size_t max_body_size)
    : endpoint_(endpoint),
      max_body_size_(max_body_size),
      detail_(CURL_ERROR_SIZE, '\0'),
      multi_(::curl_multi_init(), [](void* multi) { ::curl_multi_cleanup(multi); }),
      easy_(::curl_easy_init(), ::curl_easy_cleanup) {
  if (!multi_ || !easy_) throw std::bad_alloc();
  // libcurl goes on without the sockets that wake it if it cannot have them, and a stop would then wait.
  if (::curl_multi_wakeup(multi_.get()) != CURLM_OK) {
    throw std::system_error(EMFILE, std::generic_category(), "cannot make a socket");
  }
  CURL* easy = easy_.get();
  set(easy, CURLOPT_URL, endpoint.url.c_str());
  set(easy, CURLOPT_CUSTOMREQUEST,
      std::string(config::kMethodNames.at(static_cast<std::size_t>(endpoint.method))).c_str());
  set(easy, CURLOPT_USERAGENT, "weir");
  set(easy, CURLOPT_ERRORBUFFER, detail_.data());
  set(easy, CURLOPT_NOSIGNAL, 1L);
  set(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  set(easy, CURLOPT_QUICK_EXIT, 1L);  // A stop does not wait for the thread that looks up the host.
  if (endpoint.is_loopback) set(easy, CURLOPT_PROXY, "");  // A proxy would reach its own loopback.
  if (endpoint.ca_file) {
    set(easy, CURLOPT_CAINFO, endpoint.ca_file->c_str());
    set(easy, CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  set_callbacks();
}

void HttpSession::set_callbacks() {
  const curl_write_callback add_to_body = [](char* bytes, std::size_t, std::size_t size,
                                             void* self) -> std::size_t {
    auto& session = *static_cast<HttpSession*>(self);
    if (session.reply_.body.size() + size > session.max_body_size_) {
      session.reply_.end = HttpReply::End::too_large;
      return CURL_WRITEFUNC_ERROR;
    }
    session.reply_.body.append(bytes, size);
    return size;
  };
  const curl_prereq_callback count_request = [](void* self, char*, char*, int, int) {
    auto& session = *static_cast<HttpSession*>(self);
    return ++session.requests_sent_ == 1 || session.endpoint_.may_resend ? CURL_PREREQFUNC_OK
                                                                         : CURL_PREREQFUNC_ABORT;
  };
  const curl_opensocket_callback open_socket = [](void* self, curlsocktype, curl_sockaddr* address) {
    const int socket = ::socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    static_cast<HttpSession*>(self)->socket_error_ = socket < 0 ? errno : 0;
    return socket;
  };
  CURL* easy = easy_.get();
  set(easy, CURLOPT_WRITEFUNCTION, add_to_body);
  set(easy, CURLOPT_PREREQFUNCTION, count_request);
  set(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
  for (const CURLoption data : {CURLOPT_WRITEDATA, CURLOPT_PREREQDATA, CURLOPT_OPENSOCKETDATA})
    set(easy, data, this);
}

HttpReply HttpSession::send(std::span<const char* const> headers, std::string_view body,
                            const std::stop_token& stop) {
  // libcurl only reads the list, so it needs no copies of the lines.
  std::vector<curl_slist> list(headers.size());
  for (std::size_t i = 0; i < list.size(); ++i) {
    list[i] = {const_cast<char*>(headers[i]), i + 1 < list.size() ? &list[i + 1] : nullptr};
  }
  CURL* easy = easy_.get();
  set(easy, CURLOPT_HTTPHEADER, list.data());
  if (endpoint_.method != config::Method::get) {
    set(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    set(easy, CURLOPT_POSTFIELDS, body.begin());
  }
  reply_ = {};
  requests_sent_ = socket_error_ = 0;

  const auto code = transfer(stop);
  if (!code) return {.end = HttpReply::End::stopped};
  if (*code != CURLE_OK && reply_.end != HttpReply::End::too_large) {
    if (requests_sent_ == 0 && is_shortage(socket_error_)) {
      throw std::system_error(socket_error_, std::generic_category(), "cannot make a socket");
    }
    reply_.end = HttpReply::End::failed;
    reply_.fault = describe_fault(*code);
  }
  reply_.status = info<long>(easy, CURLINFO_RESPONSE_CODE);
  reply_.retry_after_seconds = info<curl_off_t>(easy, CURLINFO_RETRY_AFTER);
  if (const char* type = info<const char*>(easy, CURLINFO_CONTENT_TYPE)) reply_.content_type = type;
  return std::move(reply_);
}

// libcurl's code for the transfer, or nothing if it was stopped.
std::optional<int> HttpSession::transfer(const std::stop_token& stop) {
  CURLM* multi = multi_.get();
  const std::stop_callback wake(stop, [multi] { ::curl_multi_wakeup(multi); });
  CURLMcode fault = ::curl_multi_add_handle(multi, easy_.get());
  std::optional<int> code;
  while (fault == CURLM_OK) {
    int count = 0;
    fault = ::curl_multi_perform(multi, &count);
    if (const CURLMsg* done = ::curl_multi_info_read(multi, &count)) code = done->data.result;
    if (fault != CURLM_OK || code || stop.stop_requested()) break;
    fault = ::curl_multi_poll(multi, nullptr, 0, kLongestPollMs, nullptr);
  }
  ::curl_multi_remove_handle(multi, easy_.get());  // It closes the connection of an unfinished transfer.
  if (fault != CURLM_OK) throw std::runtime_error(std::string("libcurl: ") + ::curl_multi_strerror(fault));
  return code;
}

// libcurl's own account can quote a URL, such as a proxy's with its password, so it serves only for TLS.
std::string HttpSession::describe_fault(int code) const {
  if (code == CURLE_ABORTED_BY_CALLBACK) return "the connection was closed before an answer came";
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CONNECT_ERROR)
    return detail_.substr(0, detail_.find('\0'));
  std::string text = ::curl_easy_strerror(static_cast<CURLcode>(code));
  const long error = info<long>(easy_.get(), CURLINFO_OS_ERRNO);
  if (code == CURLE_COULDNT_CONNECT && error != 0)
    text += " (" + std::generic_category().message(static_cast<int>(error)) + ")";
  return text;
}

}  // namespace weir
