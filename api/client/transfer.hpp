#pragma once

#include <array>
#include <exception>
#include <memory>

#include <curl/curl.h>

#include "api/client/endpoint.hpp"
#include "api/client/message.hpp"

namespace weir::client {

// A connection that has been idle this long is closed rather than reused, so that those which a burst
// opened are given back, and none is reused just as the server closes it.
constexpr std::chrono::seconds kLongestIdle{5};

// One request as libcurl sees it. Private to the client. libcurl keeps its address, so it cannot move.
class Transfer {
 public:
  // `endpoint` must outlive it. Throws std::invalid_argument for a header that could forge another.
  Transfer(const Endpoint& endpoint, bool bypass_proxy, Request request);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  CURL* handle() const { return handle_.get(); }

  // Call once, when libcurl has ended the transfer with `code`. Throws what the request's on_body threw.
  Outcome finish(CURLcode code);

 private:
  template <typename Value>
  void set(CURLoption option, Value value);
  void add_header(std::string_view name, std::string_view value);
  void set_method_and_body();
  Status status() const;
  std::string explain(CURLcode code) const;

  static std::size_t receive(char* bytes, std::size_t one, std::size_t size, void* self) noexcept;

  const Endpoint& endpoint_;
  const Request request_;
  std::string body_;
  std::exception_ptr thrown_;
  std::array<char, CURL_ERROR_SIZE> cause_{};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  // Last, because it points at the others.
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace weir::client
