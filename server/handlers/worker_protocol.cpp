#include "server/handlers/worker_protocol.hpp"

#include <algorithm>
#include <utility>

#include "api/json_reader.hpp"
#include "api/json_writer.hpp"
#include "server/config/values.hpp"
#include "server/handlers/payload_fields.hpp"

namespace weir::worker_protocol {
namespace {

constexpr std::size_t kLongestError = 8 * config::kKiB;

bool is_blank(std::string_view text) { return text.find_first_not_of(" \t\r\n") == std::string_view::npos; }

// JSON allows U+0085, U+2028 and U+2029 in a string, but some readers of lines end a line at them.
void append_as_one_line(std::string& line, std::string_view json) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kEscapes{
      {{"\u0085", "\\u0085"}, {"\u2028", "\\u2028"}, {"\u2029", "\\u2029"}}};
  std::size_t copied = 0;
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (json[at] != '\xC2' && json[at] != '\xE2') continue;
    for (const auto& [character, escape] : kEscapes) {
      if (!json.substr(at).starts_with(character)) continue;
      line.append(json.substr(copied, at - copied)).append(escape);
      copied = at + character.size();
    }
  }
  line.append(json.substr(copied));
}

// An error that is not a string is shown as its JSON.
std::string error_message(std::string_view value) {
  const auto text = json::type_of(value) == json::Type::string ? json::unquote(value) : std::nullopt;
  std::string message = text.value_or(std::string(value));
  shorten(message, kLongestError);
  return message;
}

}  // namespace

std::string request_line(const JobContext& job) {
  constexpr std::size_t kRoomForFields = 160;
  json::Writer fields(job.payload->size() + kRoomForFields);
  fields.begin_object().key("id").string(job.id.text()).key("attempt").integer(job.attempt);
  if (!job.traceparent.empty()) fields.key("traceparent").string(job.traceparent);
  std::string line = fields.key("payload").take();
  append_as_one_line(line, *job.payload);
  line += "}\n";
  return line;
}

void ReplyReader::add(std::string_view bytes) {
  while (!outcome_ && !bytes.empty()) {
    const std::size_t end = bytes.find('\n');
    line_ += bytes.substr(0, end);
    if (line_.size() > limits_.max_line_size) {
      return refuse(ErrorKind::output_too_large,
                    "the worker's reply is larger than max_body_size, which is " +
                        config::format_size(limits_.max_line_size));
    }
    if (end == std::string_view::npos) return;
    bytes.remove_prefix(end + 1);
    read_line(line_);
    line_.clear();
  }
  has_surplus_ |= !is_blank(bytes);
}

void ReplyReader::end() {
  if (outcome_) return;
  read_line(line_);
  if (std::exchange(is_broken_, false)) outcome_.reset();
}

void ReplyReader::read_line(std::string_view line) {
  if (is_blank(line)) return;
  const auto fault = [&](const std::string& cause) {
    refuse(ErrorKind::handler, "the worker wrote " + excerpt(line) + " to descriptor 3, " + cause);
  };
  try {
    read_fields(json::compact(line, limits_.max_json_depth + 1));
  } catch (const json::SyntaxError& error) {
    fault(std::string("which is not JSON (") + error.what() + ")");
  } catch (const std::invalid_argument& error) {
    fault(std::string("but ") + error.what());
  }
}

// A field that is null counts as missing, so that a worker may always write them all. If all are, the result
// is null.
void ReplyReader::read_fields(std::string_view object) {
  constexpr const char* kExpected = R"(a reply is an object with "result", "error" or "progress")";
  if (json::type_of(object) != json::Type::object) throw std::invalid_argument(kExpected);
  std::string_view result;
  std::string_view error = "null";
  std::string_view retry = "null";
  std::string_view progress = "null";
  json::Cursor fields(object);
  while (const auto field = fields.next()) {
    if (field->name == "result") result = field->value;
    if (field->name == "error") error = field->value;
    if (field->name == "retry") retry = field->value;
    if (field->name == "progress") progress = field->value;
  }
  if (progress != "null") {
    const auto fraction = parse_number(progress);
    if (!fraction) throw std::invalid_argument(R"("progress" is a number from 0 to 1)");
    reporter_->progress(std::clamp(*fraction, 0.0, 1.0));
  }
  if (error != "null") {
    if (retry != "null" && json::type_of(retry) != json::Type::boolean) {
      throw std::invalid_argument(R"("retry" is true or false)");
    }
    outcome_ = Failed{{ErrorKind::handler, error_message(error)}, retry != "false"};
  } else if (!result.empty() && (result != "null" || progress == "null")) {
    outcome_ = Succeeded{share(std::string(result))};
  } else if (progress == "null") {
    throw std::invalid_argument(kExpected);
  }
}

void ReplyReader::refuse(ErrorKind kind, std::string message) {
  outcome_ = Failed{{kind, std::move(message)}};
  is_broken_ = true;
}

}  // namespace weir::worker_protocol
