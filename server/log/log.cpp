#include "server/log/log.hpp"

#include <algorithm>
#include <array>
#include <thread>

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "api/json_writer.hpp"

namespace weir::log {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kQueuedLines = 4096;
constexpr std::array<std::string_view, 4> kLevelNames{"debug", "info", "warn", "error"};

struct Output {
  Level lowest = Level::error;
  bool as_json = false;
  std::shared_ptr<spdlog::details::thread_pool> queue;
  std::shared_ptr<spdlog::logger> logger;
};

Output output;  // Written only by start().

std::string_view name_of(Level level) { return kLevelNames.at(static_cast<std::size_t>(level)); }

// A number or a boolean, which both formats write alike.
std::string literal_value(const Field& field) {
  if (const auto* truth = std::get_if<bool>(&field.value)) return *truth ? "true" : "false";
  return std::to_string(std::get<std::int64_t>(field.value));
}

std::string json_line(Level level, std::string_view message, Fields fields) {
  json::Writer out;
  out.begin_object().key("time").time(now()).key("level").string(name_of(level));
  out.key("message").string(message);
  for (const Field& field : fields) {
    const auto* text = std::get_if<std::string_view>(&field.value);
    out.key(field.name);
    text ? out.string(*text) : out.raw(literal_value(field));
  }
  return out.end_object().take();
}

std::string text_value(const Field& field) {
  const auto* text = std::get_if<std::string_view>(&field.value);
  if (!text) return literal_value(field);
  const bool one_word = !text->empty() && std::ranges::all_of(*text, [](unsigned char byte) {
    return byte > ' ' && byte < 0x7F && byte != '"' && byte != '=';
  });
  return one_word ? std::string(*text) : json::quote(*text);
}

std::string text_line(Level level, std::string_view message, Fields fields) {
  std::string line = fmt::format("{} {:<5} {}", format_time(now()), name_of(level), message);
  for (const Field& field : fields) line.append(" ").append(field.name).append("=").append(text_value(field));
  return line;
}

}  // namespace

void start(Level lowest, bool as_json) {
  output.lowest = lowest;
  output.as_json = as_json;
  output.queue = std::make_shared<spdlog::details::thread_pool>(
      kQueuedLines, 1, [] { ::pthread_setname_np(::pthread_self(), "log"); });
  output.logger =
      std::make_shared<spdlog::async_logger>("weir", std::make_shared<spdlog::sinks::stderr_sink_st>(),
                                             output.queue, spdlog::async_overflow_policy::overrun_oldest);
  output.logger->set_pattern("%v");
}

bool flush() {
  if (!output.logger) return true;
  // This only queues a request. Once the request has left the queue, every line before it is written.
  output.logger->flush();
  const auto deadline = std::chrono::steady_clock::now() + 500ms;
  while (output.queue->queue_size() > 0) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

std::uint64_t dropped_lines() { return output.queue ? output.queue->overrun_counter() : 0; }

bool enabled(Level level) { return level >= output.lowest && output.logger; }

void write(Level level, std::string_view message, Fields fields) {
  if (!enabled(level)) return;
  const std::string line = (output.as_json ? json_line : text_line)(level, message, fields);
  output.logger->log(spdlog::level::info, spdlog::string_view_t(line));
}

}  // namespace weir::log
