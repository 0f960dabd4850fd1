#include "server/config/pool_patch.hpp"

#include <algorithm>

#include "api/json_reader.hpp"
#include "api/parse.hpp"
#include "api/problem.hpp"

namespace weir::config {
namespace {

constexpr std::array<std::string_view, 8> kFields{"core_pool_size", "max_pool_size", "min_spare_threads",
                                                  "keep_alive",     "queue_size",    "work_stealing",
                                                  "overload",       "max_hold"};

std::size_t to_size(std::string_view value, std::int64_t least, std::int64_t most) {
  const std::int64_t size = parse_integer(value).value_or(-1);
  if (size >= least && size <= most) return static_cast<std::size_t>(size);
  throw std::invalid_argument("expected a whole number from " + std::to_string(least) + " to " +
                              std::to_string(most));
}

std::string_view of_type(std::string_view value, json::Type type) {
  if (json::type_of(value) == type) return value;
  throw std::invalid_argument("expected " + std::string(json::describe(type)) + ", not " +
                              std::string(json::describe(json::type_of(value))));
}

std::string to_text(std::string_view value) {
  return json::unquote(of_type(value, json::Type::string)).value_or("");
}

void set_field(Pool& pool, const std::string& name, std::string_view value) {
  if (name == "core_pool_size") pool.core_pool_size = to_size(value, 0, kMaxThreads);
  if (name == "max_pool_size") pool.max_pool_size = to_size(value, 1, kMaxThreads);
  if (name == "min_spare_threads") pool.min_spare_threads = to_size(value, 0, kMaxThreads);
  if (name == "keep_alive") pool.keep_alive = parse_duration(to_text(value));
  if (name == "queue_size") pool.queue_size = to_size(value, 1, kMaxQueueSize);
  if (name == "work_stealing") pool.work_stealing = of_type(value, json::Type::boolean) == "true";
  if (name == "overload") pool.overload = parse_choice<Overload>(to_text(value), kOverloadNames);
  if (name == "max_hold") pool.max_hold = parse_duration(to_text(value));
}

[[noreturn]] void refuse(const std::string& detail) { throw Problem(Status::unprocessable, detail); }

}  // namespace

Pool patched(Pool pool, std::string_view changes) {
  if (json::type_of(changes) != json::Type::object)
    refuse(R"(the body must be an object such as {"max_pool_size":8})");
  json::Cursor members(changes);
  while (const auto member = members.next()) {
    if (std::ranges::find(kFields, member->name) == kFields.end()) {
      refuse("unknown field " + excerpt(member->name) + "; a pool takes " + join(kFields));
    }
    try {
      if (json::type_of(member->value) != json::Type::null) set_field(pool, member->name, member->value);
    } catch (const std::invalid_argument& error) {
      refuse(member->name + ": " + error.what());
    }
  }
  if (const auto conflict = pool.find_conflict()) refuse(std::string(conflict->key) + ": " + conflict->cause);
  return pool;
}

}  // namespace weir::config
