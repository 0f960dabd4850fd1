#pragma once

#include <string_view>

namespace weir {

// True for "localhost" and the loopback IP addresses, with or without the brackets of a URL. No name is
// looked up.
bool is_loopback_host(std::string_view host);

}  // namespace weir
