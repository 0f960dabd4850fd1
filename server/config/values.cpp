#include "server/config/values.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <system_error>

#include "api/json_writer.hpp"
#include "api/parse.hpp"

namespace weir::config {
namespace {

namespace fs = std::filesystem;

struct SizeUnit {
  std::string_view name;
  std::uint64_t bytes;
};

// format_size() takes the first that is exact, so it never reaches the decimal ones.
constexpr std::array<SizeUnit, 9> kSizeUnits{{{"TiB", 1024 * kGiB},
                                              {"GiB", kGiB},
                                              {"MiB", kMiB},
                                              {"KiB", kKiB},
                                              {"B", 1},
                                              {"kB", 1'000},
                                              {"MB", 1'000'000},
                                              {"GB", 1'000'000'000},
                                              {"TB", 1'000'000'000'000}}};

// Stops a wrong path, such as a log's or a device's, from filling the memory.
constexpr std::size_t kMaxFileSize = 16 * kMiB;

bool is_host_name(std::string_view host) {
  return !host.empty() && std::ranges::all_of(host, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_';
  });
}

bool is_ipv6(std::string_view host) {
  const std::string without_zone(host.substr(0, host.find('%')));
  in6_addr address{};
  return ::inet_pton(AF_INET6, without_zone.c_str(), &address) == 1;
}

}  // namespace

Address parse_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (colon == std::string_view::npos || !(bracketed ? is_ipv6(host) : is_host_name(host))) {
    throw std::invalid_argument(excerpt(text) +
                                " is not HOST:PORT, such as 127.0.0.1:8080, 0.0.0.0:8080 or [::1]:8080");
  }
  const auto port = parse_integer(text.substr(colon + 1));
  if (!port || *port < 0 || *port > std::numeric_limits<std::uint16_t>::max()) {
    throw std::invalid_argument("the port in " + excerpt(text) + " is not a number from 0 to 65535");
  }
  return {std::string(host), static_cast<std::uint16_t>(*port)};
}

std::uint64_t parse_size(std::string_view text) {
  const Quantity size = split_quantity(text);
  const auto* unit = std::ranges::find_if(
      kSizeUnits, [&size](const SizeUnit& known) { return equals_ignoring_case(size.unit, known.name); });
  if (unit == kSizeUnits.end()) {
    throw std::invalid_argument(excerpt(text) +
                                " is not a size: one number and one unit (B, KiB, MiB, GiB, TiB, kB, MB, GB "
                                "or TB), such as \"64MiB\"");
  }
  const double bytes = std::round(size.amount * static_cast<double>(unit->bytes));
  if (bytes >= 0x1p63) throw std::invalid_argument(excerpt(text) + " is too large");
  return static_cast<std::uint64_t>(bytes);
}

std::string format_size(std::uint64_t bytes) {
  if (bytes == 0) return "0B";
  const auto* unit =
      std::ranges::find_if(kSizeUnits, [bytes](const SizeUnit& known) { return bytes % known.bytes == 0; });
  return std::to_string(bytes / unit->bytes) + std::string(unit->name);
}

fs::path parse_path(std::string_view text, const fs::path& base) {
  if (text.empty()) throw std::invalid_argument("the path is empty");
  if (text == "~" || text.starts_with("~/")) {
    throw std::invalid_argument("\"~\" is not expanded; write the whole path");
  }
  fs::path path;
  for (const fs::path& part : base / text) {
    if (part == "..") {
      // The parent of a link is its target's parent. Other links stay, as they may be repointed.
      std::error_code error;
      path = fs::weakly_canonical(path, error).parent_path();
      if (error) throw std::invalid_argument("cannot follow " + excerpt(text) + ": " + error.message());
    } else if (part != "." && !part.empty()) {
      path /= part;
    }
  }
  return path;
}

Rate parse_rate(std::string_view text) {
  constexpr std::int64_t kMostStarts = 1'000'000'000;
  std::string bare(text);
  std::erase(bare, ' ');
  const std::size_t slash = bare.find('/');
  const std::int64_t count = parse_integer(bare.substr(0, slash)).value_or(0);
  const std::string time = slash == std::string::npos ? "" : bare.substr(slash + 1);
  if (count < 1 || count > kMostStarts || time.empty()) {
    throw std::invalid_argument(excerpt(text) +
                                R"( is not a rate: a whole number and a time, such as "10/s" or "5/30m")");
  }
  const bool is_unit = std::isalpha(static_cast<unsigned char>(time.front())) != 0;
  const Rate rate{count, parse_duration(is_unit ? "1" + time : time)};
  if (rate.period == Duration::zero()) throw std::invalid_argument("a rate's time must be longer than zero");
  return rate;
}

// A URL may hold a password, so no message shows any of it.
StoreLocation parse_store(std::string_view text, const fs::path& base) {
  const std::size_t end_of_scheme = text.find("://");
  if (end_of_scheme == std::string_view::npos && text.find("password=") == std::string_view::npos) {
    return {.folder = parse_path(text, base)};
  }
  const std::string_view scheme = text.substr(0, end_of_scheme);
  if (!equals_ignoring_case(scheme, "postgres") && !equals_ignoring_case(scheme, "postgresql")) {
    throw std::invalid_argument("a store is a folder, or a URL that starts with postgres://");
  }
  // A secret that was read from a file often ends in a line break.
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  return {.url = "postgres" + std::string(text.substr(end_of_scheme))};
}

std::string parse_token(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::string_view kSpace = " \t\r\n";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) throw std::invalid_argument("the token is empty");
  text = text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
  if (!std::ranges::all_of(text, [](unsigned char c) { return c > ' ' && c <= '~'; })) {
    throw std::invalid_argument(
        "the token must be one line of printable ASCII without spaces, and not UTF-16");
  }
  return std::string(text);
}

std::string read_file(const fs::path& path) {
  const auto unreadable = [&path](const std::string& cause) {
    return std::invalid_argument("cannot read " + json::quote(path.native()) + ": " + cause);
  };
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 4 * kKiB> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) {
    text.append(block.data(), static_cast<std::size_t>(file.gcount()));
    if (text.size() > kMaxFileSize) throw unreadable("it is larger than " + format_size(kMaxFileSize));
  }
  if (!file.eof()) throw unreadable(std::generic_category().message(errno));
  return text;
}

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace weir::config
