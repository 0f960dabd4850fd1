#include "api/client/client.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "tests/support/checks.hpp"

namespace weir::client {
namespace {

// A listening socket on loopback, through which a test plays the server byte by byte.
class ClientTest : public ::testing::Test {
 protected:
  ClientTest() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    EXPECT_EQ(::bind(listener_, reinterpret_cast<sockaddr*>(&address), size), 0);
    ::listen(listener_, 8);
    ::getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
    client_.emplace(Endpoint{"http://127.0.0.1:" + std::to_string(ntohs(address.sin_port)), "secret"});
  }

  ~ClientTest() override {
    ::close(connection_);
    ::close(listener_);
  }

  template <typename Condition>
  void poll_until(Condition condition) {
    ASSERT_TRUE(eventually([&] {
      client_->poll(Clock::now());
      return condition();
    }));
  }

  void start(Request request) {
    outcome_.reset();
    client_->start(std::move(request), [this](Outcome outcome) { outcome_ = std::move(outcome); });
  }

  // Starts `request`, and returns what the server reads, up to `ending`.
  std::string arrive(Request request, std::string_view ending = "\r\n\r\n") {
    start(std::move(request));
    std::string text;
    poll_until([&] {
      if (connection_ < 0) connection_ = ::accept(listener_, nullptr, nullptr);
      std::array<char, 4096> bytes{};
      const ssize_t size = ::recv(connection_, bytes.data(), bytes.size(), MSG_DONTWAIT);
      if (size > 0) text.append(bytes.data(), static_cast<std::size_t>(size));
      return text.ends_with(ending);
    });
    return text;
  }

  void write(std::string_view bytes) const { ::send(connection_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

  Outcome answer(std::string_view bytes) {
    write(bytes);
    poll_until([this] { return outcome_.has_value(); });
    return outcome_.value();
  }

  const int listener_ = ::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  int connection_ = -1;
  std::optional<Client> client_;
  std::optional<Outcome> outcome_;
};

constexpr std::string_view kNoContent = "HTTP/1.1 204 No Content\r\n\r\n";
constexpr std::string_view kChunkedStart =
    "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\none\r\n";

TEST_F(ClientTest, ARequestCarriesItsMethodTokenHeadersAndBody) {
  const std::string seen = arrive({.method = "PATCH",
                                   .target = "/v1/pools/" + escape("a/b c?"),
                                   .body = share("{}"),
                                   .headers = {{"Idempotency-Key", "k-1"}}},
                                  "{}");
  EXPECT_TRUE(seen.starts_with("PATCH /v1/pools/a%2Fb%20c%3F HTTP/1.1\r\n")) << seen;
  EXPECT_CONTAINS(seen, "\r\nAuthorization: Bearer secret\r\n");
  EXPECT_CONTAINS(seen, "\r\nIdempotency-Key: k-1\r\n");
  EXPECT_CONTAINS(seen, "\r\nContent-Type: application/json\r\n");
}

TEST_F(ClientTest, RequestsOfEveryMethodShareOneConnection) {
  EXPECT_CONTAINS(arrive({.method = "POST", .target = "/a/../b"}), "POST /a/../b HTTP/1.1\r\n");
  EXPECT_TRUE(std::get<Reply>(answer(kNoContent)).ok());
  EXPECT_CONTAINS(arrive({.target = "/"}), "GET / ");
  EXPECT_EQ(std::get<Reply>(answer("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")).body, "{}");
  EXPECT_CONTAINS(arrive({.method = "DELETE", .target = "/"}), "Content-Length: 0\r\n");
}

TEST_F(ClientTest, AHeaderCannotForgeAnother) {
  EXPECT_THROW(start({.target = "/", .headers = {{"Idempotency-Key", "a\r\nHost: b"}}}),
               std::invalid_argument);
}

TEST_F(ClientTest, AChunkedReplyIsHandedOverBeforeItEnds) {
  std::string streamed;
  arrive({.target = "/", .on_body = [&](std::string_view piece) { streamed += piece; }});
  write(kChunkedStart);
  poll_until([&] { return streamed == "one"; });
  EXPECT_FALSE(outcome_);
  EXPECT_EQ(std::get<Reply>(answer("3\r\ntwo\r\n0\r\n\r\n")).body, "");
  EXPECT_EQ(streamed, "onetwo");
}

TEST_F(ClientTest, AStreamThatIsCutOffIsNoReply) {
  arrive({.target = "/", .on_body = [](std::string_view) {}});
  write(kChunkedStart);
  ::shutdown(connection_, SHUT_WR);
  EXPECT_CONTAINS(std::get<NoReply>(answer("")).what(), "lost the connection");
}

TEST_F(ClientTest, AnExceptionFromTheStreamsReaderEndsTheRequest) {
  arrive({.target = "/", .on_body = [](std::string_view) { throw std::range_error("full"); }});
  EXPECT_THROW(answer(kChunkedStart), std::range_error);
  EXPECT_EQ(client_->requests_under_way(), 0U);
}

TEST_F(ClientTest, ARefusalIsNotStreamedAndGivesItsDetailWithoutControlCharacters) {
  arrive({.target = "/", .on_body = [](std::string_view) { ADD_FAILURE(); }});
  const Reply reply =
      std::get<Reply>(answer("HTTP/1.1 429 Busy\r\nretry-after: 7\r\nContent-Length: 28\r\n\r\n"
                             R"({"detail":"a\u001bb\u009bc"})"));
  EXPECT_EQ(reply.retry_after(), 7s);
  EXPECT_EQ(reply.explain(), "the server answered 429: a b  c");
}

TEST_F(ClientTest, SilenceEndsAtTheTimeout) {
  start({.target = "/", .timeout = 20ms});
  poll_until([this] { return outcome_.has_value(); });
  EXPECT_CONTAINS(std::get<NoReply>(outcome_.value()).what(), "within 20ms");
}

TEST(Url, IsTakenAsPeopleTypeIt) {
  EXPECT_EQ(parse_url("localhost:8080"), "http://localhost:8080");
  EXPECT_EQ(parse_url("HTTPS://[::1]:1/weir/"), "https://[::1]:1/weir");
}

TEST(Url, ThatCannotLeadToWeirIsRefusedWithoutBeingRepeated) {
  for (const char* text : {"", "ftp://hidden", "http://me:hidden@a", "http://a/?hidden", "http://a:hidden"}) {
    const std::string message = message_of<std::invalid_argument>([&] { parse_url(text); });
    EXPECT_CONTAINS(message, "URL");
    EXPECT_LACKS(message, "hidden");
  }
}

TEST(Url, IsLocalOnlyOnLoopback) {
  for (const char* url : {"http://LocalHost", "http://127.0.0.2:1", "https://[::1]"})
    EXPECT_TRUE(is_local(url));
  for (const char* url : {"http://weir", "http://127.example"}) EXPECT_FALSE(is_local(url));
}

}  // namespace
}  // namespace weir::client
