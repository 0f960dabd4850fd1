#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <toml++/toml.h>

#include "api/parse.hpp"
#include "server/config/values.hpp"

namespace weir::config {

// The config file, parsed. With no file it is empty, and its folder is the current directory.
struct Document {
  std::string name;
  std::filesystem::path folder;
  toml::table root;
};

// Reads the keys of one TOML table. Each getter returns nothing for a missing key, and throws an Error with
// file, line and key for a bad value. The keys that were asked for are the known ones, so that each is
// written once.
class Table {
 public:
  static constexpr std::int64_t kUnbounded = std::numeric_limits<std::int64_t>::max();

  explicit Table(const Document& document) : Table(document, document.root, "") {}

  std::optional<std::string> string(std::string_view key);
  std::optional<bool> boolean(std::string_view key);
  std::optional<std::int64_t> integer(std::string_view key, std::int64_t least, std::int64_t most);
  std::optional<std::uint64_t> size(std::string_view key, std::uint64_t least,
                                    std::uint64_t most = kUnbounded);
  std::optional<Duration> duration(std::string_view key, Duration least = Duration::zero(),
                                   Duration most = kLongestDuration);
  std::optional<std::filesystem::path> path(std::string_view key);
  std::optional<std::vector<std::string>> strings(std::string_view key);

  // A string, number or boolean as compact JSON, and an array of them.
  std::optional<std::string> json_scalar(std::string_view key);
  std::optional<std::vector<std::string>> json_scalars(std::string_view key);

  // Any value as compact JSON.
  std::optional<std::string> json_value(std::string_view key);

  // The whole table, in one form however the file writes it.
  std::string text() const;

  // Empty if the key is missing.
  Table table(std::string_view key);

  // A string passed through `parse`, which throws std::invalid_argument.
  template <typename Parse>
  auto parsed(std::string_view key, Parse parse) -> std::optional<decltype(parse(std::string()))> {
    const auto text = string(key);
    if (!text) return std::nullopt;
    return blaming(key, [&] { return parse(*text); });
  }

  template <typename Enum>
  std::optional<Enum> choice(std::string_view key, std::span<const std::string_view> names) {
    return parsed(key, [names](std::string_view text) { return parse_choice<Enum>(text, names); });
  }

  // Runs `action`, and reports its std::invalid_argument as a fault of the key.
  template <typename Action>
  auto blaming(std::string_view key, Action action) const {
    try {
      return action();
    } catch (const std::invalid_argument& error) {
      fail(key, error.what());
    }
  }

  // For a table whose keys the user chooses, in the file's order. names() also checks that each is valid.
  std::vector<std::string> keys() const;
  std::vector<std::string> names() const;

  // Call after the last getter and before reporting a missing key, which may only be misspelt.
  void refuse_unknown_keys() const;

  const std::filesystem::path& folder() const { return document_->folder; }

  // "FILE:LINE: KEY". The line is the table's own if the key is missing.
  std::string origin(std::string_view key) const;
  [[noreturn]] void fail(std::string_view key, const std::string& cause) const;

 private:
  Table(const Document& document, const toml::table& table, std::string prefix)
      : document_(&document), table_(&table), prefix_(std::move(prefix)) {}

  const toml::node* find(std::string_view key);
  template <typename Type>
  const auto* find_as(std::string_view key, std::string_view expected);
  std::string to_string(std::string_view key, const toml::node& node) const;
  std::string to_json(std::string_view key, const toml::node& node) const;
  void write_json(json::Writer& out, std::string_view key, const toml::node& node) const;
  [[noreturn]] void fail_type(std::string_view key, const toml::node& node, std::string_view expected) const;

  const Document* document_;
  const toml::table* table_;
  std::string prefix_;  // "pools.default."
  std::vector<std::string> known_;
};

// Replaces a default with the value that was given, if any.
template <typename Setting, typename Value>
void set(Setting& setting, std::optional<Value> value) {
  if (value) setting = static_cast<Setting>(std::move(*value));
}

}  // namespace weir::config
