#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "api/problem.hpp"
#include "api/text.hpp"
#include "api/time.hpp"

namespace weir::client {

using Headers = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method = "GET";  // Not HEAD, whose reply would be waited on for a body.
  std::string target;          // The path and query, such as "/v1/jobs?wait=5s". See escape().
  SharedText body;             // Sent as application/json unless `headers` says otherwise.
  Headers headers;
  std::optional<Duration> timeout = std::chrono::seconds(30);  // For the whole exchange.

  // If set, it gets a 2xx reply's body piece by piece as that arrives, and Reply::body stays empty.
  // An exception from it ends the request, and comes out of Client::poll().
  std::function<void(std::string_view)> on_body;
};

struct Reply {
  Status status{};  // Any number, since a proxy may answer too.
  Headers headers;
  std::string body;

  bool ok() const { return static_cast<int>(status) / 100 == 2; }

  // `name` may be in any letter case.
  std::optional<std::string_view> header(std::string_view name) const;

  // Retry-After, in the form that Weir sends: seconds.
  std::optional<Duration> retry_after() const;

  // The text of a member of the body, if that is a JSON object and the member a string.
  std::optional<std::string> string_member(std::string_view name) const;

  // Why the request was refused and what to try, as one line that is safe for a terminal.
  std::string explain() const;
};

// No whole reply came. what() says why and what to try.
class NoReply : public std::runtime_error {
 public:
  NoReply(const std::string& cause, bool was_sent) : std::runtime_error(cause), was_sent_(was_sent) {}

  // If not, the request has certainly had no effect.
  bool was_sent() const { return was_sent_; }

 private:
  bool was_sent_;
};

using Outcome = std::variant<Reply, NoReply>;

}  // namespace weir::client
