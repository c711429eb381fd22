#pragma once

#include <map>

#include "kerf/base/text.h"

#include "support/support.h"

namespace kerf {

/// A fixture in which each line is a key and its numbers.
inline std::map<std::string, Doubles> read_number_lines(const fs::path& name) {
  std::map<std::string, Doubles> lines;
  for (const std::string& line : split(trim(read_file(fixture(name))), '\n')) {
    const std::vector<std::string> words = split(line, ' ');
    for (size_t i = 1; i < words.size(); ++i) lines[words.front()].push_back(parse_number<double>(words[i]).value());
  }
  return lines;
}

}  // namespace kerf
