#include "server/cli/submit/order.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "api/problem.hpp"
#include "api/submission.hpp"
#include "server/cli/retrier.hpp"

namespace weir::cli {
namespace {

// The server takes 255 bytes, and each batch adds a number.
constexpr std::size_t kLongestKey = 230;

std::string parse_key(const std::string& text) {
  const bool has_control = std::ranges::any_of(text, [](unsigned char c) { return std::iscntrl(c) != 0; });
  if (text.find_first_not_of(' ') != std::string::npos && text.size() <= kLongestKey && !has_control)
    return text;
  throw std::invalid_argument(fmt::format("must have 1 to {} bytes, and no control character", kLongestKey));
}

// "max_attempts: …" becomes "--max-attempts: …".
std::string in_terms_of_flags(std::string detail) {
  std::replace(detail.begin(), std::ranges::find(detail, ':'), '_', '-');
  return "--" + detail;
}

}  // namespace

Options Order::options() {
  return {{"--priority", "LEVEL", "high, normal (the default) or low"},
          {"--key", "KEY", "What the handler's concurrency_per_key counts by"},
          {"--delay", "TIME", "Start no sooner than this long from now, such as 10m"},
          {"--run-at", "TIME", "Or no sooner than this, such as 2030-01-02T03:04:05Z"},
          {"--depends-on", "ID", "A job that must succeed first; may be repeated", Occurs::any},
          {"--timeout", "TIME", "Of each attempt, up to the handler's own"},
          {"--max-attempts", "N", "Up to the handler's own"},
          {"--on-finish", "HANDLER", "Gets the finished job as its payload"},
          {"--idempotency-key", "KEY", "The same command with the same key submits nothing twice"}};
}

Order::Order(const Given& given)
    : handler_(*given.text("HANDLER")),
      idempotency_key_(given.parsed("--idempotency-key", parse_key).value_or(random_key())) {
  given.forbid_together("--delay", "--run-at");
  json::Writer out;
  out.begin_object().key("handler").string(handler_);
  for (const auto& [flag, field] : {std::pair{"--priority", "priority"},
                                    {"--key", "key"},
                                    {"--delay", "delay"},
                                    {"--run-at", "run_at"},
                                    {"--timeout", "timeout"},
                                    {"--on-finish", "on_finish"}}) {
    if (const auto value = given.parsed(flag, to_json_string)) out.key(field).raw(*value);
  }
  if (const auto attempts = given.integer("--max-attempts", 1, INT32_MAX))
    out.key("max_attempts").integer(*attempts);
  if (given.has("--depends-on")) {
    out.key("depends_on").begin_array();
    for (const std::string& id : given.all("--depends-on")) out.string(id);
    out.end_array();
  }
  common_ = out.take();
  try {
    read_submission(submission({}));
  } catch (const Problem& problem) {
    throw UsageError(in_terms_of_flags(problem.what()));
  }
}

std::string Order::submission(std::string_view payload, std::string_view ref) const {
  std::string json = common_;
  if (!ref.empty()) json.append(R"(,"ref":)").append(json::Writer().string(ref).take());
  if (!payload.empty()) json.append(R"(,"payload":)").append(payload);
  return json += '}';
}

}  // namespace weir::cli
