#include "server/config/config.hpp"

#include <algorithm>
#include <cctype>

#include "api/host.hpp"

namespace weir::config {

std::string Address::text() const {
  const bool ipv6 = host.find(':') != std::string::npos;
  return (ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

bool Address::is_loopback() const { return is_loopback_host(host); }

const Program* Handler::program() const {
  if (const auto* command = std::get_if<Command>(&work)) return command;
  return std::get_if<Worker>(&work);
}

bool Handler::declares_parameters() const {
  const auto* command = std::get_if<Command>(&work);
  return command != nullptr && !command->params.empty();
}

std::string Rate::text() const {
  const std::string time = format_duration(period);
  const bool is_one_unit = time.front() == '1' && std::isalpha(time[1]) != 0;
  return std::to_string(count) + "/" + time.substr(is_one_unit ? 1 : 0);
}

std::optional<Pool::Conflict> Pool::find_conflict() const {
  const std::string threads = std::to_string(max_pool_size);
  const std::string too_many = "must be at most max_pool_size, which is " + threads;
  if (core_pool_size > max_pool_size) return Conflict{"core_pool_size", too_many};
  if (min_spare_threads > max_pool_size) return Conflict{"min_spare_threads", too_many};
  if (queue_size <= kMaxQueueSlots / max_pool_size) return std::nullopt;
  return Conflict{"queue_size", "must be at most " + std::to_string(kMaxQueueSlots / max_pool_size) +
                                    " in a pool of " + threads + " threads; further jobs wait in the store"};
}

bool is_valid_name(std::string_view name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  };
  return !name.empty() && name.size() <= kMaxNameLength && name.front() != '-' && name.front() != '.' &&
         std::ranges::all_of(name, allowed);
}

std::string name_rule() {
  return "a name is 1 to " + std::to_string(kMaxNameLength) +
         " letters, digits, '_', '-' and '.', and starts with neither '-' nor '.'";
}

}  // namespace weir::config
