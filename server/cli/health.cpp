#include "server/cli/commands.hpp"
#include "server/cli/display/terminal.hpp"
#include "server/cli/session.hpp"

namespace weir::cli {
namespace {

void check_health(Session& session, const Given& given) {
  const client::Reply reply = session.send({.target = "/readyz", .timeout = std::chrono::seconds(5)});
  if (reply.string_member("status") != "ok") throw Refused(reply);
  if (session.wants_json()) return print_json(Value(reply.body).json());
  out().write(find_endpoint(given).url + " is ready.\n");
}

}  // namespace

Command health_command() {
  return client_command({.name = "health",
                         .summary = "Succeed if a server is ready to take jobs",
                         .examples = "weir health\nuntil weir health; do sleep 1; done"},
                        check_health);
}

}  // namespace weir::cli
