#include "server/cli/commands.hpp"
#include "server/cli/display/cells.hpp"
#include "server/cli/session.hpp"

namespace weir::cli {
namespace {

// "file=path [level=1|9]"
std::string usage_of(const Value& parameters) {
  std::string usage;
  for (const auto& [name, parameter] : parameters.members()) {
    std::string values;
    for (const Value& choice : parameter["choices"].elements()) values += "|" + choice.text();
    const std::string word = name + "=" + (values.empty() ? parameter["type"].text() : values.substr(1));
    usage.append(usage.empty() ? "" : " ").append(parameter["required"] ? word : "[" + word + "]");
  }
  return usage;
}

void add_row(Table& table, const Value& handler, Cell kind) {
  const Value jobs = handler["jobs"];
  table.add({{handler["name"].text()},
             std::move(kind),
             {handler["pool"].text()},
             count_cell(jobs["running"].integer(), Style::cyan),
             count_cell(jobs["queued"].integer()),
             count_cell(jobs["scheduled"].integer()),
             count_cell(jobs["blocked"].integer()),
             {usage_of(handler["params"])}});
}

std::string format_handlers(const Value& list) {
  Table table({{"HANDLER"},
               {"KIND"},
               {"POOL"},
               {"RUNNING", Align::right},
               {"QUEUED", Align::right},
               {"SCHEDULED", Align::right},
               {"BLOCKED", Align::right},
               {"PARAMETERS"}},
              Table::Overflow::wrap);
  for (const Value& handler : list["handlers"].elements()) add_row(table, handler, {handler["kind"].text()});
  for (const Value& handler : list["missing_handlers"].elements())
    add_row(table, handler, {"missing", Style::red});
  return table.take();
}

std::string format_parameters(const Value& parameters) {
  if (parameters.members().empty()) return {};
  Table table({{"PARAMETER"}, {"TYPE"}, {"DEFAULT"}, {"ALLOWED"}}, Table::Overflow::wrap);
  for (const auto& [name, parameter] : parameters.members()) {
    table.add({{name},
               {parameter["type"].text()},
               parameter["required"] ? Cell{"required", Style::yellow}
                                     : Cell{std::string(parameter["default"].json())},
               {parameter[parameter["choices"] ? "choices" : "pattern"].text()}});
  }
  return '\n' + table.take();
}

Value find_handler(const Value& list, const std::string& name) {
  std::vector<std::string> names;
  for (const char* group : {"handlers", "missing_handlers"}) {
    for (const Value& handler : list[group].elements()) {
      if (names.emplace_back(handler["name"].text()) == name) return handler;
    }
  }
  const std::vector<std::string_view> known(names.begin(), names.end());
  throw std::runtime_error("there is no handler " + excerpt(name) +
                           (known.empty() ? "" : "; the nearest is " + excerpt(nearest(name, known))));
}

void show_handlers(Session& session, const Given& given) {
  const Value list = session.get("/v1/handlers");
  const Value shown = given.has("NAME") ? find_handler(list, *given.text("NAME")) : list;
  if (session.wants_json()) return print_json(shown.json());
  out().write(given.has("NAME") ? format_fields(shown, "params") + format_parameters(shown["params"])
                                : format_handlers(list));
}

}  // namespace

Command handlers_command() {
  return client_command({"handlers",
                         "List what jobs can do, with the parameters of each",
                         {{"NAME", "", "Show this handler's settings"}},
                         "weir handlers\nweir handlers checksum"},
                        show_handlers);
}

}  // namespace weir::cli
