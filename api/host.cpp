#include "api/host.hpp"

#include <arpa/inet.h>

#include "api/text.hpp"

namespace weir {

bool is_loopback_host(std::string_view text) {
  const bool is_bracketed = text.starts_with('[') && text.ends_with(']');
  const std::string host(is_bracketed ? text.substr(1, text.size() - 2) : text);
  if (in_addr ipv4{}; ::inet_pton(AF_INET, host.c_str(), &ipv4) == 1) {
    return ntohl(ipv4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  if (in6_addr ipv6{}; ::inet_pton(AF_INET6, host.c_str(), &ipv6) == 1) return IN6_IS_ADDR_LOOPBACK(&ipv6);
  return equals_ignoring_case(host, "localhost");
}

}  // namespace weir
