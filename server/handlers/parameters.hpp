#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/config/config.hpp"

namespace re2 {
class RE2;
}

namespace weir {

// What a parameter stands for in one job.
struct ParameterValue {
  std::string text;
  bool from_config = false;  // Its default or one of its choices, rather than a client's own text.
};

// A handler's declared parameters.
class Parameters {
 public:
  // Throws config::Error for a bad pattern, default or choice, and for a missing `under` folder.
  explicit Parameters(const std::vector<config::Param>& declared);

  bool empty() const { return declared_.empty(); }
  std::vector<std::string_view> names() const;
  std::optional<std::size_t> index_of(std::string_view name) const;

  // One value for each parameter, in their order. With none declared, any payload will do.
  // Throws a 422 Problem that names the field.
  std::vector<ParameterValue> bind(std::string_view payload) const;

 private:
  struct Declared {
    config::Param settings;
    std::shared_ptr<const re2::RE2> pattern;

    // Both take compact JSON, and throw std::invalid_argument with the cause.
    std::string text_of(std::string_view value) const;
    ParameterValue bind(std::string_view value) const;
  };

  static Declared declare(const config::Param& settings);

  std::vector<Declared> declared_;
};

}  // namespace weir
