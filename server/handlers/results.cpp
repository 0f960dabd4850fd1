#include "server/handlers/results.hpp"

#include "api/json_writer.hpp"

namespace weir {

Succeeded text_result(std::string_view bytes) {
  if (bytes.size() > kMaxResultSize) return {.result_omitted = ResultOmitted::too_large};
  auto text = json::quote_exactly(bytes);
  if (!text) return {.result_omitted = ResultOmitted::binary};
  return {share(std::move(*text))};
}

}  // namespace weir
