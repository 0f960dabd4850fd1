#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

// Writes one line per event to standard error, from a thread of its own. When the reader stalls, the
// oldest lines are dropped and no caller waits. Safe from any thread.
namespace weir::log {

enum class Level { debug, info, warn, error };

// A value may be anybody's text: it is escaped, so it cannot end its field or its line.
struct Field {
  Field(std::string_view key, std::string_view text) : name(key), value(text) {}
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  Field(std::string_view key, Integer number) : name(key), value(static_cast<std::int64_t>(number)) {}
  // A template, because a string literal would convert to a plain bool.
  template <std::same_as<bool> Boolean>
  Field(std::string_view key, Boolean truth) : name(key), value(truth) {}

  std::string_view name;
  std::variant<std::string_view, std::int64_t, bool> value;
};

using Fields = std::initializer_list<Field>;

// Call once, before other threads log. Until then nothing is written.
void start(Level lowest, bool as_json);

// Waits briefly for the queued lines. False if the reader is stalled, and then a normal exit would hang.
bool flush();

std::uint64_t dropped_lines();

bool enabled(Level level);

// `message` is our own fixed text.
void write(Level level, std::string_view message, Fields fields);

inline void debug(std::string_view message, Fields fields = {}) { write(Level::debug, message, fields); }
inline void info(std::string_view message, Fields fields = {}) { write(Level::info, message, fields); }
inline void warn(std::string_view message, Fields fields = {}) { write(Level::warn, message, fields); }
inline void error(std::string_view message, Fields fields = {}) { write(Level::error, message, fields); }

}  // namespace weir::log
