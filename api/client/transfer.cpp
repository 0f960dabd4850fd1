#include "api/client/transfer.hpp"

#include <algorithm>
#include <cctype>
#include <system_error>

namespace weir::client {
namespace {

bool has_control(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return std::iscntrl(c) != 0; });
}

}  // namespace

template <typename Value>
void Transfer::set(CURLoption option, Value value) {
  if (const CURLcode code = curl_easy_setopt(handle(), option, value)) {
    throw std::runtime_error(std::string("cannot prepare the request: ") + curl_easy_strerror(code));
  }
}

Transfer::Transfer(const Endpoint& endpoint, bool bypass_proxy, Request request)
    : endpoint_(endpoint), request_(std::move(request)) {
  set(CURLOPT_URL, (endpoint.url + request_.target).c_str());
  // Otherwise an id of ".." would name another route.
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_MAXAGE_CONN, long{kLongestIdle.count()});
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_ERRORBUFFER, cause_.data());
  set(CURLOPT_WRITEFUNCTION, &receive);
  set(CURLOPT_WRITEDATA, this);
  if (bypass_proxy) set(CURLOPT_PROXY, "");
  if (endpoint.ca_file) set(CURLOPT_CAINFO, endpoint.ca_file->c_str());
  // With a folder of certificates as well, libcurl would parse the whole file again for each connection.
  set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  if (request_.timeout) {
    // To libcurl, 0 means no limit.
    set(CURLOPT_TIMEOUT_MS,
        std::max<long>(1, std::chrono::ceil<std::chrono::milliseconds>(*request_.timeout).count()));
  }
  set_method_and_body();
  if (endpoint.token) add_header("Authorization", "Bearer " + *endpoint.token);
  for (const auto& [name, value] : request_.headers) add_header(name, value);
  set(CURLOPT_HTTPHEADER, headers_.get());
}

void Transfer::set_method_and_body() {
  set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  if (request_.method == "GET" && !request_.body) return;
  set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body ? request_.body->size() : 0));
  set(CURLOPT_POSTFIELDS, request_.body ? request_.body->c_str() : "");
  const auto is_type = [](const auto& header) { return equals_ignoring_case(header.first, "Content-Type"); };
  if (std::ranges::none_of(request_.headers, is_type)) add_header("Content-Type", "application/json");
}

void Transfer::add_header(std::string_view name, std::string_view value) {
  if (has_control(name) || has_control(value)) {
    throw std::invalid_argument("the header " + excerpt(name) + " cannot hold a control character");
  }
  const std::string line = std::string(name) + ": " + std::string(value);
  curl_slist* const list = curl_slist_append(headers_.get(), line.c_str());
  if (!list) throw std::bad_alloc();
  if (!headers_) headers_.reset(list);
}

std::size_t Transfer::receive(char* bytes, std::size_t /*one*/, std::size_t size, void* self) noexcept {
  auto& transfer = *static_cast<Transfer*>(self);
  try {
    if (transfer.request_.on_body && Reply{transfer.status()}.ok()) {
      transfer.request_.on_body({bytes, size});
    } else {
      transfer.body_.append(bytes, size);
    }
    return size;
  } catch (...) {
    transfer.thrown_ = std::current_exception();
    return CURL_WRITEFUNC_ERROR;
  }
}

Status Transfer::status() const {
  long code = 0;
  curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &code);
  return static_cast<Status>(code);
}

Outcome Transfer::finish(CURLcode code) {
  if (thrown_) std::rethrow_exception(thrown_);
  if (code != CURLE_OK) {
    long bytes_sent = 0;
    curl_easy_getinfo(handle(), CURLINFO_REQUEST_SIZE, &bytes_sent);
    return NoReply(explain(code), bytes_sent > 0);
  }
  Reply reply{.status = status(), .body = std::move(body_)};
  for (curl_header* header = nullptr; (header = curl_easy_nextheader(handle(), CURLH_HEADER, -1, header));) {
    reply.headers.emplace_back(header->name, header->value);
  }
  return reply;
}

std::string Transfer::explain(CURLcode code) const {
  const std::string& url = endpoint_.url;
  const std::string cause = cause_.front() ? cause_.data() : curl_easy_strerror(code);
  long error = 0;
  curl_easy_getinfo(handle(), CURLINFO_OS_ERRNO, &error);
  switch (code) {
    case CURLE_COULDNT_CONNECT:
      return "cannot connect to " + url + ": " +
             (error ? std::generic_category().message(static_cast<int>(error)) : cause) +
             "; start a server with `weir serve`, or name another with --url or WEIR_URL";
    case CURLE_COULDNT_RESOLVE_HOST: return "cannot find the host of " + url + "; check --url or WEIR_URL";
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return "cannot verify " + url + ": " + cause +
             "; use a name that its certificate holds, and give its authority with --ca-file or WEIR_CA_FILE";
    case CURLE_SSL_CONNECT_ERROR:
      return "cannot start TLS with " + url + ": " + cause + "; if the server has no tls_cert, use http://";
    case CURLE_OPERATION_TIMEDOUT:
      return "no reply from " + url +
             (request_.timeout ? " within " + format_duration(*request_.timeout) : "");
    default:
      const bool may_want_tls = url.starts_with("http:") && status() == Status{};
      return "lost the connection to " + url + ": " + cause +
             (may_want_tls ? "; if the server has a tls_cert, use https://" : "");
  }
}

}  // namespace weir::client
