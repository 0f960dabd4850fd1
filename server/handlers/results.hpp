#pragma once

#include <string>
#include <string_view>

#include "server/config/config.hpp"
#include "server/handlers/handler.hpp"

namespace weir {

// The most bytes of a command's stdout or of a response's body that become a result.
constexpr std::size_t kMaxResultSize = config::kMiB;

// The bytes as a string, or an omitted result if they are too many or not UTF-8.
Succeeded text_result(std::string_view bytes);

}  // namespace weir
