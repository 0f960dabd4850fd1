#include "server/http/request_options.hpp"
#include "server/http/responses.hpp"
#include "server/jobs/engine.hpp"

namespace weir::http {
namespace {

constexpr std::int64_t kTimesByDefault = 3;
constexpr std::int64_t kMostTimes = 1000;

// The payload is left out, since it may hold a secret.
void write_schedule(json::Writer& out, const config::Schedule& schedule, Time after, std::int64_t count) {
  const config::Calendar& calendar = schedule.calendar;
  out.begin_object().key("name").string(schedule.name);
  out.key("handler").string(schedule.handler);
  if (calendar.expression.empty()) {
    out.key("every").duration(calendar.interval);
  } else {
    out.key("cron").string(calendar.expression).key("time_zone").string(calendar.time_zone);
  }
  out.key("priority").string(name_of(schedule.priority));
  if (!schedule.key.empty()) out.key("key").string(schedule.key);
  out.key("missed").string(name_in(config::kMissedNames, schedule.missed));
  out.key("overlap").string(name_in(config::kOverlapNames, schedule.overlap));
  out.key("next").begin_array();
  for (const Time time : calendar.next(after, static_cast<std::size_t>(count))) out.time(time);
  out.end_array().end_object();
}

void list(const Services& services, const Call& call) {
  json::Writer out;
  out.begin_object().key("schedules").begin_array();
  for (const config::Schedule& schedule : services.engine.schedules())
    write_schedule(out, schedule, now(), kTimesByDefault);
  call.exchange.respond({Status::ok, out.end_array().end_object().take()});
}

void read(const Services& services, const Call& call) {
  const Time after = read_time(call.target, "after").value_or(now());
  const std::int64_t count = read_integer(call.target, "count", 1, kMostTimes).value_or(kTimesByDefault);
  for (const config::Schedule& schedule : services.engine.schedules()) {
    if (schedule.name != call.argument) continue;
    json::Writer out;
    write_schedule(out, schedule, after, count);
    return call.exchange.respond({Status::ok, out.take()});
  }
  throw no_such_schedule(call.argument);
}

void run(const Services& services, const Call& call) {
  Request& request = call.exchange.request();
  request.body = call.target.path;  // What a repeat of the key must match.
  services.engine.run_schedule(std::string(call.argument), read_idempotency_key(request),
                               responder<JobPtr>(call.exchange, submission_response));
}

}  // namespace

void add_schedule_routes(std::vector<Route>& routes, const Services& services) {
  routes.insert(
      routes.end(),
      {{"GET", "/v1/schedules", Permission::full, {}, serving(services, list)},
       {"GET", "/v1/schedules/{name}", Permission::full, {"after", "count"}, serving(services, read)},
       {"POST",
        "/v1/schedules/{name}/run",
        Permission::full,
        {},
        serving(services, run),
        {Status::ok, Status::accepted}}});
}

}  // namespace weir::http
