#pragma once

#include <string>

#include <nlohmann/json.hpp>

namespace kerf {

/// On one line unless `indent` is given. A name need not be UTF-8, as JSON demands, so bad bytes become U+FFFD.
template <class Json = nlohmann::ordered_json>
std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace kerf
