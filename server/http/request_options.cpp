#include "server/http/request_options.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include <openssl/sha.h>

#include "api/parse.hpp"

namespace weir::http {
namespace {

constexpr std::int64_t kLongestPage = 1000;
constexpr std::size_t kLongestIdempotencyKey = 255;

[[noreturn]] void refuse(std::string_view name, const std::string& cause) {
  throw Problem(Status::bad_request, std::string(name) + ": " + cause);
}

template <typename Parse>
auto read_parsed(const Target& target, std::string_view name, Parse parse) {
  try {
    const auto text = target.parameter(name);
    return text ? std::optional(parse(*text)) : std::nullopt;
  } catch (const std::invalid_argument& error) {
    refuse(name, error.what());
  }
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kPadding = " \t\"";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kPadding)));
  return text.substr(0, text.find_last_not_of(kPadding) + 1);
}

// RFC 7240 has a server ignore the preferences that it does not understand.
std::string preferred_wait(std::string_view prefer) {
  for (const auto part : std::views::split(prefer, ',')) {
    std::string_view preference(part.begin(), part.end());
    preference = preference.substr(0, preference.find(';'));
    const std::size_t equals = preference.find('=');
    if (equals == std::string_view::npos ||
        !equals_ignoring_case(trimmed(preference.substr(0, equals)), "wait"))
      continue;
    const std::string_view seconds = trimmed(preference.substr(equals + 1));
    if (!seconds.empty() && seconds.find_first_not_of("0123456789") == std::string_view::npos) {
      return std::string(seconds) + "s";
    }
  }
  return "0s";
}

}  // namespace

Duration read_wait(const Target& target, const Request& request, Duration longest) {
  const auto wait = target.parameter("wait");
  if (!wait && request.prefer.empty()) return {};
  try {
    return std::min(longest, wait ? parse_duration(*wait) : parse_duration(preferred_wait(request.prefer)));
  } catch (const DurationTooLong&) {
    return longest;
  } catch (const std::invalid_argument& error) {
    refuse("wait", error.what());
  }
}

JobFilter read_filter(const Target& target) {
  JobFilter filter;
  for (const std::string_view name : kJobFilterParameters) {
    try {
      if (const auto value = target.parameter(name)) filter.set(name, *value);
    } catch (const std::invalid_argument& error) {
      refuse(name, error.what());
    }
  }
  return filter;
}

bool read_boolean(const Target& target, std::string_view name) {
  constexpr std::array<std::string_view, 2> kBooleans{"false", "true"};
  const std::string_view text = target.parameter(name).value_or("false");
  const auto value = parse_name<bool>(text, kBooleans);
  if (!value) refuse(name, excerpt(text) + " is not true or false");
  return *value;
}

std::optional<std::int64_t> read_integer(const Target& target, std::string_view name, std::int64_t least,
                                         std::int64_t most) {
  return read_parsed(target, name,
                     [=](std::string_view text) { return parse_integer_within(text, least, most); });
}

std::optional<Time> read_time(const Target& target, std::string_view name) {
  return read_parsed(target, name, parse_time_in_query);
}

ListQuery read_list_query(const Target& target) {
  ListQuery query{read_filter(target)};
  if (const auto limit = read_integer(target, "limit", 1, kLongestPage))
    query.limit = static_cast<std::size_t>(*limit);
  if (const auto text = target.parameter("cursor"); text && !text->empty()) {
    query.before_key = parse_integer(*text).value_or(0);
    if (query.before_key <= 0) refuse("cursor", excerpt(*text) + " is not the next_cursor of a page");
  }
  query.detail = read_boolean(target, "full") ? Detail::full : Detail::summary;
  return query;
}

std::shared_ptr<const IdempotencyKey> read_idempotency_key(const Request& request) {
  if (!request.idempotency_key) return nullptr;
  const std::string& key = *request.idempotency_key;
  if (key.empty() || key.size() > kLongestIdempotencyKey) {
    refuse("Idempotency-Key", "the key must have 1 to " + std::to_string(kLongestIdempotencyKey) + " bytes");
  }
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(request.body.data()), request.body.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return std::make_shared<const IdempotencyKey>(key, std::move(digest));
}

std::string_view read_traceparent(const Request& request) {
  constexpr std::string_view kShape = "00-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
  const std::string_view text = request.traceparent;
  const bool has_shape = std::ranges::equal(kShape, text, [](char wanted, char found) {
    return wanted == 'x' ? (found >= '0' && found <= '9') || (found >= 'a' && found <= 'f') : found == wanted;
  });
  const auto is_zero = [text](std::size_t from, std::size_t length) {
    return text.substr(from, length).find_first_not_of('0') == std::string_view::npos;
  };
  return has_shape && !is_zero(3, 32) && !is_zero(36, 16) ? text : std::string_view();
}

}  // namespace weir::http
