#include "server/handlers/program.hpp"

#include <unistd.h>

#include <sstream>

#include "api/json_writer.hpp"
#include "server/config/load.hpp"
#include "server/config/values.hpp"
#include "server/handlers/failed_start.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

fs::file_type type_of(const fs::path& path) {
  std::error_code ignored;
  return fs::status(path, ignored).type();
}

bool is_executable(const fs::path& path) {
  return type_of(path) == fs::file_type::regular && ::access(path.c_str(), X_OK) == 0;
}

fs::path find_program(const config::Program& settings, const std::string& search_path) {
  const std::string& name = settings.arguments.front();
  const auto fault = [&](const std::string& cause) {
    return config::Error(settings.origin + ": the program " + json::quote(name) + " " + cause);
  };
  if (name.find('/') != std::string::npos) {
    fs::path path = settings.cwd / name;
    if (is_executable(path)) return path;
    throw fault(type_of(path) == fs::file_type::not_found ? "does not exist" : "is not an executable file");
  }
  std::istringstream folders(search_path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (fs::path path = settings.cwd / folder / name; is_executable(path)) return path;
  }
  if (name.find(' ') != std::string::npos) {
    throw fault(R"(is not in PATH; no shell splits it, so write each argument apart, as in ["ls", "-l"])");
  }
  if (is_executable(settings.cwd / name)) throw fault("is not in PATH; write " + json::quote("./" + name));
  throw fault("is not in PATH, which is " + search_path);
}

std::string explain_spawn_error(const Launch& launch, int error) {
  const std::string start = "cannot run " + json::quote(launch.program) + ": ";
  if (type_of(launch.cwd) != fs::file_type::directory) {
    return start + "its cwd, " + json::quote(launch.cwd) + ", is not a folder";
  }
  if (error == ENOENT && is_executable(launch.program)) {
    return start + "its interpreter was not found; check its #! line, and that the line does not end in CRLF";
  }
  if (error == ENOEXEC) return start + "it is not a program for this machine, nor does it start with #!";
  return start + std::generic_category().message(error);
}

}  // namespace

Launch prepare_launch(const config::Program& settings) {
  if (type_of(settings.cwd) != fs::file_type::directory) {
    throw config::Error(settings.origin + ": its cwd, " + json::quote(settings.cwd.native()) +
                        ", is not a folder");
  }
  std::map<std::string, std::string> environment = settings.env;
  for (const char* name : {"WEIR_JOB_ID", "WEIR_ATTEMPT", "TRACEPARENT"}) {
    if (environment.contains(name)) {
      throw config::Error(settings.origin + ": its env cannot hold " + name + ", which is set for each job");
    }
  }
  for (const char* name : {"PATH", "HOME", "LANG", "TZ"}) {
    if (const auto value = config::variable(name)) environment.try_emplace(name, *value);
  }
  environment.try_emplace("PATH", "/usr/local/bin:/usr/bin:/bin");

  Launch launch{.program = find_program(settings, environment["PATH"]),
                .cwd = settings.cwd,
                .arguments = settings.arguments,
                .kill_grace = settings.kill_grace};
  for (const auto& [name, value] : environment)
    launch.environment.emplace_back(name).append("=").append(value);
  return launch;
}

std::optional<Outcome> outcome_if_unstarted(const Launch& launch, const Exit& exit) {
  if (exit.refused != 0) return Postponed{kLeaseHasPassed};
  if (exit.spawn_error == 0) return std::nullopt;
  std::string cause = explain_spawn_error(launch, exit.spawn_error);
  if (is_shortage(exit.spawn_error)) return Postponed{std::move(cause)};
  return Failed{{ErrorKind::handler, std::move(cause)}};
}

}  // namespace weir
