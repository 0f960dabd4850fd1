#pragma once

#include <string>

namespace weir {

// True for "localhost" and the loopback IP addresses, written without brackets. No name is looked up.
bool is_loopback_host(const std::string& host);

}  // namespace weir
