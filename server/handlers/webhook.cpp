#include "server/handlers/webhook.hpp"

#include <algorithm>

#include <re2/re2.h>

#include "api/json_reader.hpp"
#include "server/config/load.hpp"
#include "server/config/values.hpp"
#include "server/handlers/failed_start.hpp"
#include "server/handlers/idle_sessions.hpp"
#include "server/handlers/results.hpp"
#include "server/handlers/webhook_signer.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;
using End = HttpReply::End;

constexpr Duration kLongestRetryAfter = 1h;  // Or max_backoff, if that is longer.
constexpr std::size_t kErrorBodySize = 64 * config::kKiB;

std::optional<WebhookSigner> signer_for(const config::Url& url) {
  if (!url.secret_env) return std::nullopt;
  // What should be a variable's name may be the secret itself.
  if (!RE2::FullMatch(*url.secret_env, R"([A-Za-z_]\w*)") || url.secret_env->starts_with("whsec_")) {
    throw config::Error(url.secret_origin + ": expected the name of the variable that holds the secret");
  }
  try {
    const auto secret = config::variable(url.secret_env->c_str());
    if (!secret) throw std::invalid_argument("is not set");
    return WebhookSigner(*secret);
  } catch (const std::invalid_argument& error) {
    throw config::Error(url.secret_origin + ": the variable " + *url.secret_env + " " + error.what());
  }
}

// In libcurl's form, where "Name;" sends an empty value and "Name:" sends nothing.
std::vector<std::string> header_lines(const config::Url& url) {
  std::vector<std::string> lines{"Expect:"};  // Waiting for 100 Continue can cost a second.
  bool needs_type = url.method != config::Method::get;
  for (const auto& [name, value] : url.headers) {
    const bool is_empty = value.find_first_not_of(" \t") == std::string::npos;
    lines.emplace_back(name).append(is_empty ? ";" : ": " + value);
    needs_type &= !equals_ignoring_case(name, "content-type");
  }
  if (needs_type) lines.emplace_back("Content-Type: application/json");
  return lines;
}

bool is_json_type(std::string_view type) {
  type = type.substr(0, type.find_first_of("; \t"));
  constexpr std::string_view kSuffix = "+json";
  return equals_ignoring_case(type, "application/json") ||
         (type.size() > kSuffix.size() &&
          equals_ignoring_case(type.substr(type.size() - kSuffix.size()), kSuffix));
}

class Webhook final : public Handler {
 public:
  Webhook(const config::Url& url, const config::Handler& settings, const config::Limits& limits,
          std::shared_ptr<IdleSessions> idle)
      : endpoint_(url, settings.idempotent),
        signer_(signer_for(url)),
        headers_(header_lines(url)),
        longest_retry_after_(std::max(kLongestRetryAfter, settings.max_backoff)),
        max_json_depth_(limits.max_json_depth),
        idle_(std::move(idle)) {}

  ~Webhook() override {
    while (idle_->take(endpoint_)) {
    }
  }

  Outcome run(const JobContext& job) override {
    if (job.stop.stop_requested()) return Stopped{};
    HttpReply reply;
    try {
      std::unique_ptr<HttpSession> session = idle_->take(endpoint_);
      if (!session) session = std::make_unique<HttpSession>(endpoint_, kMaxResultSize);
      reply = send(*session, job);
      idle_->keep(endpoint_, std::move(session));
    } catch (const std::system_error&) {
      return outcome_of_failed_start();
    }
    return outcome_of(reply, job);
  }

 private:
  HttpReply send(HttpSession& session, const JobContext& job) const {
    const std::string_view body = endpoint_.method == config::Method::get ? std::string_view() : *job.payload;
    const std::string id = job.id.text();
    const std::string timestamp = std::to_string(now().time_since_epoch() / 1s);
    std::vector<std::string> own{"webhook-id: " + id, "webhook-timestamp: " + timestamp};
    if (signer_) own.push_back("webhook-signature: " + signer_->sign(id, timestamp, body));
    if (!job.traceparent.empty()) own.push_back("traceparent: " + std::string(job.traceparent));

    std::vector<const char*> lines;
    lines.reserve(headers_.size() + own.size());
    for (const std::string& line : headers_) lines.push_back(line.c_str());
    for (const std::string& line : own) lines.push_back(line.c_str());
    return session.send(lines, body, job.stop);
  }

  Outcome outcome_of(const HttpReply& reply, const JobContext& job) const {
    if (reply.end == End::stopped) return Stopped{};
    if (reply.status >= 300) return refusal(reply, job);
    if (reply.end == End::failed) return Failed{{ErrorKind::http, "the request failed: " + reply.fault}};
    if (reply.status < 200) return refusal(reply, job);
    if (reply.end == End::too_large) return Succeeded{.result_omitted = ResultOmitted::too_large};
    if (!is_json_type(reply.content_type)) return text_result(reply.body);
    try {
      return Succeeded{share(json::compact(reply.body, max_json_depth_))};
    } catch (const json::SyntaxError&) {
      return text_result(reply.body);  // The delivery worked, so it must not be repeated.
    }
  }

  // An error page may repeat the request's path or headers, so it stays out of the message, which is logged.
  Failed refusal(const HttpReply& reply, const JobContext& job) const {
    const long status = reply.status;
    if (!reply.body.empty())
      job.reporter->write(Stream::err, std::string_view(reply.body).substr(0, kErrorBodySize));
    Failed failed{{ErrorKind::http, "the endpoint answered with status " + std::to_string(status)}};
    if (status / 100 == 3) failed.error.message += ", and redirects are not followed";
    failed.retry = status == 408 || status == 429 || status / 100 == 5;
    failed.retry_after = std::chrono::seconds(
        std::clamp<std::int64_t>(reply.retry_after_seconds, 0, longest_retry_after_ / 1s));
    return failed;
  }

  const Endpoint endpoint_;
  const std::optional<WebhookSigner> signer_;
  const std::vector<std::string> headers_;
  const Duration longest_retry_after_;
  const std::size_t max_json_depth_;
  const std::shared_ptr<IdleSessions> idle_;
};

}  // namespace

std::unique_ptr<Handler> make_webhook(const config::Url& url, const config::Handler& settings,
                                      const config::Limits& limits, std::shared_ptr<IdleSessions> idle) {
  return std::make_unique<Webhook>(url, settings, limits, std::move(idle));
}

}  // namespace weir
