#include "server/handlers/command_line.hpp"

#include <re2/re2.h>

#include "api/text.hpp"
#include "server/config/load.hpp"
#include "server/handlers/payload_fields.hpp"
#include "server/handlers/script_arguments.hpp"

namespace weir {

// Braces around anything but a name are ordinary text, as in docker's {{.ID}}.
CommandLine::Argument CommandLine::parse(std::string_view text) {
  static const RE2 next_placeholder(R"((?s)(.*?)\{\{ *(\w[\w.-]*) *\}\})", RE2::Latin1);
  Argument argument;
  re2::StringPiece rest(text.data(), text.size());
  for (Placeholder found; RE2::Consume(&rest, next_placeholder, &found.text_before, &found.name);) {
    argument.placeholders.push_back(found);
  }
  argument.text_after.assign(rest.data(), rest.size());
  return argument;
}

CommandLine::CommandLine(const config::Command& settings)
    : parameters_(settings.params), is_wrapped_(is_wrapper(settings.arguments.front())) {
  for (const std::string& text : settings.arguments) arguments_.push_back(parse(text));
  check_placeholders(settings);
}

void CommandLine::check_placeholders(const config::Command& settings) const {
  const auto fault = [&settings](const Placeholder& placeholder, const std::string& cause) {
    return config::Error(settings.origin + ": {{" + placeholder.name + "}} " + cause);
  };
  if (const auto& in_program = arguments_.front().placeholders; !in_program.empty()) {
    throw fault(in_program.front(), "would let a client choose the program; declare a handler for each one");
  }
  for (const ScriptArgument& script : find_script_arguments(settings.arguments)) {
    const auto& in_script = arguments_[script.index].placeholders;
    if (in_script.empty()) continue;
    std::string safe_form(script.safe_form);
    RE2::Replace(&safe_form, R"(\{\{NAME\}\})", "{{" + in_script.front().name + "}}");
    throw fault(in_script.front(),
                "is inside a script, where a client's text would run as code; keep it out of "
                "the script, as in " +
                    safe_form);
  }
  for (const Argument& argument : arguments_) {
    for (const Placeholder& placeholder : argument.placeholders) {
      if (parameters_.index_of(placeholder.name)) continue;
      const std::string declared = has_parameters() ? " (those are " + join(parameters_.names()) + ")" : "";
      throw fault(placeholder, "is not a declared parameter" + declared + "; declare it, as in params." +
                                   placeholder.name + R"( = { type = "string" })");
    }
  }
  for (const auto& [variable, value] : settings.env) {
    for (const Placeholder& placeholder : parse(value).placeholders) {
      if (!parameters_.index_of(placeholder.name)) continue;
      throw fault(placeholder, "is in env." + variable + ", but placeholders are replaced only in arguments");
    }
  }
}

std::vector<std::string> CommandLine::expand(std::string_view payload) const {
  const std::vector<ParameterValue> values = parameters_.bind(payload);
  std::vector<std::string> expanded;
  bool options_ended = false;
  for (const Argument& argument : arguments_) {
    std::string& text = expanded.emplace_back();
    // The client's value that decides how the argument starts, if only by being empty.
    const Placeholder* leading = nullptr;
    for (const Placeholder& placeholder : argument.placeholders) {
      const ParameterValue& value = values[*parameters_.index_of(placeholder.name)];
      text += placeholder.text_before;
      if (text.empty() && !value.from_config) leading = &placeholder;
      text += value.text;
    }
    text += argument.text_after;
    if (leading != nullptr && text.starts_with('-') && !options_ended) {
      refuse_field(leading->name,
                   excerpt(text) + " starts with '-', so the command would read it as an option");
    }
    // A wrapper's own -- is followed by a program, which reads options afresh.
    if (argument.placeholders.empty()) options_ended = text == "--" || (options_ended && !is_wrapped_);
  }
  return expanded;
}

}  // namespace weir
