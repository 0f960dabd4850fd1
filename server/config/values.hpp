#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "api/text.hpp"
#include "server/config/config.hpp"

// Settings written as text, whether in the file, a variable or a flag. Each function throws
// std::invalid_argument with the cause, and its caller adds where the text came from.
namespace weir::config {

// "HOST:PORT", or "[IPV6]:PORT".
Address parse_address(std::string_view text);

// One number and one unit, such as "64MiB".
std::uint64_t parse_size(std::string_view text);

// "64MiB", in the largest binary unit that is exact.
std::string format_size(std::uint64_t bytes);

// An absolute path without "." or "..". A relative one starts at `base`.
std::filesystem::path parse_path(std::string_view text, const std::filesystem::path& base);

// "10/s" or "5/30m".
Rate parse_rate(std::string_view text);

StoreLocation parse_store(std::string_view text, const std::filesystem::path& base);

// The token without what an editor or a shell adds around it. No message shows any of it.
std::string parse_token(std::string_view text);

std::string read_file(const std::filesystem::path& path);

// The value of an environment variable. An empty one counts as unset.
std::optional<std::string> variable(const char* name);

}  // namespace weir::config
