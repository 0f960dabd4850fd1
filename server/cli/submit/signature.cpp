#include "server/cli/submit/signature.hpp"

#include <algorithm>
#include <cctype>

#include "api/json_writer.hpp"
#include "server/handlers/builtins.hpp"
#include "server/handlers/parameters.hpp"

namespace weir::cli {
namespace {

using config::ParamType;

// People also write "+5", "007" and ".5", which JSON does not allow. The digits themselves are kept.
std::string number_from(const std::string& text, bool is_whole) {
  const bool is_negative = text.starts_with('-');
  std::string digits = text.substr(is_negative || text.starts_with('+') ? 1 : 0);
  if (digits.starts_with('.')) digits.insert(0, "0");
  const auto is_digit = [&digits](std::size_t at) {
    return std::isdigit(static_cast<unsigned char>(digits[at])) != 0;
  };
  while (digits.starts_with('0') && is_digit(1)) digits.erase(0, 1);
  try {
    if (is_digit(0) && (!is_whole || digits.find_first_not_of("0123456789") == std::string::npos)) {
      return json::compact((is_negative ? "-" : "") + digits, 1);
    }
  } catch (const json::SyntaxError&) {
    throw std::invalid_argument(excerpt(text) + " is not a number");
  }
  throw std::invalid_argument(excerpt(text) + (is_whole ? " is not a whole number" : " is not a number"));
}

std::string value_from(const std::string& text, ParamType type) {
  if (type == ParamType::integer || type == ParamType::number)
    return number_from(text, type == ParamType::integer);
  if (type == ParamType::boolean) return parse_boolean(text) ? "true" : "false";
  return to_json_string(text);
}

ParamType parse_type(const std::string& name) {
  return parse_name<ParamType>(name, config::kParamTypeNames).value_or(ParamType::string);
}

// The built-in handlers declare nothing, since they also take other fields.
ParamType type_of(const Value& handler, const std::string& name) {
  const std::string field = handler["name"].text() + "." + name;
  if (handler["kind"].text() == "builtin" && (field == "sleep.ms" || field == "spin.us"))
    return ParamType::number;
  return parse_type(handler["params"][name]["type"].text());
}

// Only the server can tell where a path leads, so here it is a string.
config::Param declaration_of(const std::string& name, const Value& listed) {
  config::Param param{.name = name, .type = parse_type(listed["type"].text())};
  if (!listed["required"]) param.default_value = listed["default"].json();
  for (const Value& choice : listed["choices"].elements()) param.choices.emplace_back(choice.json());
  if (listed["pattern"]) param.pattern = listed["pattern"].text();
  if (param.type == ParamType::path) param.type = ParamType::string;
  return param;
}

std::function<void(std::string_view)> check_of(const Value& handler) {
  if (handler["kind"].text() == "builtin") {
    const auto kind = parse_name<config::BuiltinKind>(handler["name"].text(), config::kBuiltinNames);
    return kind ? builtin_function(*kind).check : nullptr;
  }
  std::vector<config::Param> declared;
  for (const auto& [name, listed] : handler["params"].members())
    declared.push_back(declaration_of(name, listed));
  return [parameters = Parameters(declared)](std::string_view payload) { parameters.bind(payload); };
}

}  // namespace

Signature::Signature(Retrier& retrier, const std::string& handler) {
  try {
    for (const Value& listed : retrier.call({.target = "/v1/handlers"})["handlers"].elements()) {
      if (listed["name"].text() == handler) handler_ = listed;
    }
  } catch (const Refused& refused) {
    if (refused.status() != Status::forbidden) throw;
    is_hidden_ = true;
  }
  if (handler_) check_ = check_of(handler_);
}

std::string Signature::payload_from(const std::vector<std::string>& arguments) const {
  json::Writer payload;
  payload.begin_object();
  std::vector<std::string> names;
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.find('=');
    std::string name = argument.substr(0, equals);
    const bool is_json = name.ends_with(':');
    if (is_json) name.pop_back();
    if (equals == std::string::npos || name.empty() || !json::quote_exactly(name)) {
      throw UsageError(excerpt(argument) + " is not NAME=VALUE; for a whole payload, use --payload");
    }
    if (std::ranges::count(names, name) > 0) throw UsageError(excerpt(name) + " is given twice");
    payload.any_key(names.emplace_back(name))
        .raw(parse_from(name, argument.substr(equals + 1), [&](const std::string& text) {
          return is_json ? parse_json(text) : value_from(text, type_of(handler_, name));
        }));
  }
  return payload.end_object().take();
}

}  // namespace weir::cli
