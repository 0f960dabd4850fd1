#include "server/handlers/parameters.hpp"

#include <algorithm>

#include <re2/re2.h>

#include "api/json_reader.hpp"
#include "api/json_writer.hpp"
#include "api/problem.hpp"
#include "api/text.hpp"
#include "server/config/load.hpp"
#include "server/handlers/confined_path.hpp"
#include "server/handlers/payload_fields.hpp"

namespace weir {
namespace {

using config::ParamType;

std::string text_of_type(ParamType type, std::string_view value) {
  const auto expect = [value](bool met, const std::string& expected) {
    if (!met) throw std::invalid_argument("expected " + expected + ", not " + describe_value(value));
    return std::string(value);
  };
  switch (type) {
    case ParamType::integer:
      return expect(value.find_first_not_of("-0123456789") == std::string_view::npos, "a whole number");
    case ParamType::number: return expect(json::type_of(value) == json::Type::number, "a number");
    case ParamType::boolean: return expect(json::type_of(value) == json::Type::boolean, "true or false");
    case ParamType::string:
    case ParamType::path: break;
  }
  auto text = json::unquote(expect(json::type_of(value) == json::Type::string, "a string"));
  if (!text) throw std::invalid_argument("the string holds half a surrogate pair");
  if (text->find('\0') != std::string::npos) throw std::invalid_argument("the string holds a NUL character");
  return std::move(*text);
}

}  // namespace

std::string Parameters::Declared::text_of(std::string_view value) const {
  std::string text = text_of_type(settings.type, value);
  if (pattern && !RE2::FullMatch(text, *pattern)) {
    throw std::invalid_argument(excerpt(text) + " does not match the pattern " + pattern->pattern());
  }
  return text;
}

ParameterValue Parameters::Declared::bind(std::string_view value) const {
  ParameterValue bound{text_of(value), value == settings.default_value};
  if (!settings.choices.empty()) {
    const auto choice = std::ranges::find_if(settings.choices, [&](const std::string& candidate) {
      if (settings.type == ParamType::number) return parse_number(candidate) == parse_number(value);
      return text_of_type(settings.type, candidate) == bound.text;
    });
    if (choice == settings.choices.end()) {
      const std::vector<std::string_view> choices(settings.choices.begin(), settings.choices.end());
      throw std::invalid_argument(excerpt(bound.text) + " is not one of " + join(choices));
    }
    bound = {text_of_type(settings.type, *choice), true};
  }
  if (settings.type == ParamType::path) bound.text = resolve_under(settings.under, bound.text);
  return bound;
}

Parameters::Declared Parameters::declare(const config::Param& settings) {
  const auto fault = [&settings](const std::string& key, const std::string& cause) {
    return config::Error(settings.origin + "." + key + ": " + cause);
  };
  Declared declared{settings};
  if (settings.pattern) {
    declared.pattern = std::make_shared<const RE2>(*settings.pattern, RE2::Quiet);
    if (!declared.pattern->ok())
      throw fault("pattern", "not an RE2 expression: " + declared.pattern->error());
  }
  if (std::error_code ignored; settings.type == ParamType::path && !is_directory(settings.under, ignored)) {
    throw fault("under", "there is no folder " + json::quote(settings.under.native()));
  }
  const auto try_value = [&](const std::string& key, const std::string& value) {
    try {
      declared.bind(value);
    } catch (const std::invalid_argument& error) {
      throw fault(key, error.what());
    }
  };
  for (const std::string& choice : settings.choices) try_value("choices", choice);
  if (settings.default_value) try_value("default", *settings.default_value);
  return declared;
}

Parameters::Parameters(const std::vector<config::Param>& declared) {
  for (const config::Param& settings : declared) declared_.push_back(declare(settings));
}

std::vector<std::string_view> Parameters::names() const {
  std::vector<std::string_view> names;
  names.reserve(declared_.size());
  for (const Declared& declared : declared_) names.emplace_back(declared.settings.name);
  return names;
}

std::optional<std::size_t> Parameters::index_of(std::string_view name) const {
  for (std::size_t i = 0; i < declared_.size(); ++i) {
    if (declared_[i].settings.name == name) return i;
  }
  return std::nullopt;
}

std::vector<ParameterValue> Parameters::bind(std::string_view payload) const {
  if (empty()) return {};
  require_object(payload);
  std::vector<std::string_view> given(declared_.size());
  json::Cursor members(payload);
  while (const auto member = members.next()) {
    const auto index = index_of(member->name);
    if (!index) {
      throw Problem(Status::unprocessable, "payload: unknown parameter " + excerpt(member->name) +
                                               "; the handler takes " + join(names()));
    }
    // The command also reads the payload itself, and might take the one that was not checked.
    if (!given[*index].empty()) refuse_field(member->name, "the parameter is given twice");
    given[*index] = member->value;
  }

  std::vector<ParameterValue> values;
  for (std::size_t i = 0; i < declared_.size(); ++i) {
    const config::Param& settings = declared_[i].settings;
    // Generated clients send null for an optional field that is not set.
    if (settings.default_value && (given[i].empty() || given[i] == "null"))
      given[i] = *settings.default_value;
    if (given[i].empty()) refuse_field(settings.name, "the parameter is missing");
    try {
      values.push_back(declared_[i].bind(given[i]));
    } catch (const std::invalid_argument& error) {
      refuse_field(settings.name, error.what());
    }
  }
  return values;
}

}  // namespace weir
