#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "api/time.hpp"

// Each subcommand describes itself with these, so that only parser.cpp pays for compiling CLI11.
namespace weir::cli {

// The command line, or a file that it names, is wrong. Nothing has been changed.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Gives `parse(text)`. Its std::invalid_argument becomes a UsageError that names `origin`.
template <typename Parse>
auto parse_from(std::string_view origin, const std::string& text, Parse parse) {
  try {
    return parse(text);
  } catch (const std::invalid_argument& error) {
    throw UsageError(std::string(origin) + ": " + error.what());
  }
}

// What was typed, by the name of each option. Asking for one that the command lacks throws.
class Given {
 public:
  using Values = std::map<std::string, std::vector<std::string>, std::less<>>;

  explicit Given(Values values) : values_(std::move(values)) {}

  const std::vector<std::string>& all(const std::string& name) const { return values_.at(name); }
  bool has(const std::string& name) const { return !all(name).empty(); }
  std::optional<std::string> text(const std::string& name) const;

  template <typename Parse>
  auto parsed(const std::string& name, Parse parse) const {
    return has(name) ? std::optional(parse_from(name, all(name).back(), parse)) : std::nullopt;
  }

  std::optional<std::int64_t> integer(const std::string& name, std::int64_t least, std::int64_t most) const;
  std::optional<Duration> positive_duration(const std::string& name) const;

  // Throws a UsageError if both were given.
  void forbid_together(const std::string& one, const std::string& other) const;

 private:
  Values values_;
};

enum class Occurs { maybe, once, any, at_least_once };

struct Option {
  std::string name;   // "--limit", or "ID" for a positional argument.
  std::string value;  // What the help calls a flag's value. Empty if it takes none.
  std::string help;
  Occurs occurs = Occurs::maybe;
  char letter = '\0';  // For a short form.
};

using Options = std::vector<Option>;

struct Command {
  std::string name;
  std::string summary;
  Options options;
  std::string examples;                   // One a line.
  std::function<void(const Given&)> run;  // Throws if it fails.
  std::vector<Command> subcommands;
};

// Commands that the help lists under one heading.
struct CommandGroup {
  std::string heading;
  std::vector<Command> commands;
};

Options concatenate(Options first, const Options& second);

// These throw std::invalid_argument.
std::string parse_json(std::string_view text);  // Makes it compact.
std::string to_json_string(std::string_view text);
bool parse_boolean(std::string_view text);

}  // namespace weir::cli
