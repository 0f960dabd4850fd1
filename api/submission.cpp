#include "api/submission.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <limits>

#include "api/json_reader.hpp"
#include "api/parse.hpp"
#include "api/problem.hpp"

namespace weir {
namespace {

enum class Field {
  handler,
  payload,
  timeout,
  max_attempts,
  delay,
  run_at,
  priority,
  key,
  depends_on,
  ref,
  on_finish
};
constexpr std::array<std::string_view, 11> kFieldNames{"handler",    "payload", "timeout",  "max_attempts",
                                                       "delay",      "run_at",  "priority", "key",
                                                       "depends_on", "ref",     "on_finish"};

constexpr std::size_t kLongestLabel = 255;

[[noreturn]] void refuse(const std::string& detail) { throw Problem(Status::unprocessable, detail); }

std::string string_field(const json::Member& member) {
  const json::Type type = json::type_of(member.value);
  if (type != json::Type::string) {
    refuse(member.name + ": expected a string, not " + std::string(json::describe(type)));
  }
  auto text = json::unquote(member.value);
  if (!text) refuse(member.name + ": the string holds half a surrogate pair");
  return std::move(*text);
}

// `parse` throws std::invalid_argument.
template <typename Parse>
auto parsed_field(const json::Member& member, Parse parse) {
  try {
    return parse(string_field(member));
  } catch (const std::invalid_argument& error) {
    refuse(member.name + ": " + error.what());
  }
}

Duration parse_timeout(const std::string& text) {
  const Duration duration = parse_duration(text);
  if (duration == Duration::zero()) throw std::invalid_argument("must be longer than zero");
  return duration;
}

Priority parse_priority(const std::string& text) { return parse_choice<Priority>(text, kPriorityNames); }

std::vector<std::string> labels_field(const json::Member& member) {
  const json::Type type = json::type_of(member.value);
  if (type != json::Type::array) {
    refuse(member.name + ": expected an array of strings, not " + std::string(json::describe(type)));
  }
  std::vector<std::string> labels;
  json::Cursor elements(member.value);
  while (const auto element = elements.next()) {
    labels.push_back(parsed_field({member.name, element->value}, parse_label));
  }
  return labels;
}

int positive_integer_field(const json::Member& member) {
  const auto value = parse_integer(member.value);
  if (!value || *value < 1 || *value > std::numeric_limits<int>::max()) {
    refuse(member.name + ": expected a whole number from 1 up to the handler's own, not " +
           (json::type_of(member.value) == json::Type::number
                ? excerpt(member.value)
                : std::string(json::describe(json::type_of(member.value)))));
  }
  return static_cast<int>(*value);
}

void read_field(Submission& submission, Field field, const json::Member& member) {
  // Generated clients send null for an optional field that is not set.
  if (json::type_of(member.value) == json::Type::null && field > Field::payload) return;
  switch (field) {
    case Field::handler: submission.handler = string_field(member); break;
    case Field::payload: submission.payload = share(std::string(member.value)); break;
    case Field::timeout: submission.timeout = parsed_field(member, parse_timeout); break;
    case Field::max_attempts: submission.max_attempts = positive_integer_field(member); break;
    case Field::delay: submission.delay = parsed_field(member, parse_duration); break;
    case Field::run_at: submission.run_at = parsed_field(member, parse_time); break;
    case Field::priority: submission.priority = parsed_field(member, parse_priority); break;
    case Field::key: submission.key = parsed_field(member, parse_label); break;
    case Field::depends_on: submission.depends_on = labels_field(member); break;
    case Field::ref: submission.ref = parsed_field(member, parse_label); break;
    case Field::on_finish: submission.on_finish = parsed_field(member, parse_label); break;
  }
}

}  // namespace

std::string parse_label(std::string text) {
  if (text.empty() || text.size() > kLongestLabel || text.find('\0') != std::string::npos) {
    throw std::invalid_argument("must have 1 to " + std::to_string(kLongestLabel) + " bytes, and no NUL");
  }
  return text;
}

std::string compact_body(std::string_view body, std::size_t max_depth, std::string_view example) {
  if (body.empty())
    throw Problem(Status::bad_request, "the body is empty; send JSON such as " + std::string(example));
  try {
    return json::compact(body, max_depth);
  } catch (const json::SyntaxError& error) {
    throw Problem(Status::bad_request, std::string("cannot read the body as JSON: ") + error.what());
  }
}

Submission parse_submission(std::string_view body, std::size_t max_depth) {
  return read_submission(compact_body(body, max_depth, R"({"handler":"echo"})"));
}

Submission read_submission(std::string_view compact) {
  if (json::type_of(compact) != json::Type::object) {
    refuse(R"(a submission must be an object such as {"handler":"echo"}, not )" +
           std::string(json::describe(json::type_of(compact))));
  }
  Submission submission;
  std::bitset<kFieldNames.size()> seen;
  json::Cursor members(compact);
  while (const auto member = members.next()) {
    const auto index =
        static_cast<std::size_t>(std::ranges::find(kFieldNames, member->name) - kFieldNames.begin());
    if (index == kFieldNames.size()) {
      refuse("unknown field " + excerpt(member->name) + "; a submission takes " + join(kFieldNames));
    }
    if (seen[index]) refuse(member->name + ": the field is given twice");
    seen[index] = true;
    read_field(submission, static_cast<Field>(index), *member);
  }
  if (!seen[static_cast<std::size_t>(Field::handler)]) refuse("handler: the field is missing");
  if (submission.delay && submission.run_at) refuse("delay: give either delay or run_at, not both");
  return submission;
}

}  // namespace weir
