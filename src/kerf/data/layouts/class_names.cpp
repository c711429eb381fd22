// Files such as class_names.txt: a name on each line, perhaps numbered, perhaps under a header.
#include <algorithm>
#include <map>

#include "kerf/base/text.h"
#include "kerf/data/csv.h"
#include "kerf/data/image_file.h"
#include "kerf/data/layouts/reading.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

using Strings = std::vector<std::string>;

constexpr std::string_view kAfterNumber = " \t,;:";

/// Such as "Classes" or "id,class_name". A lone "label" may be a class.
bool is_class_header(const std::string& line) {
  constexpr std::string_view kWords[] = {"",     "#",     "id",    "index",   "value", "pixel",
                                         "name", "names", "class", "classes", "label", "labels"};
  std::string text = lowercase(line);
  std::ranges::replace_if(
      text, [](char letter) { return letter == '_' || kAfterNumber.find(letter) != std::string_view::npos; }, ' ');
  const auto is_known = [&](const std::string& word) { return std::ranges::count(kWords, word) > 0; };
  return text != "label" && std::ranges::all_of(split(text, ' '), is_known);
}

/// The names of lines such as "0 road" and "1: car" by their numbers; none unless each line has a number of its own.
std::map<int, std::string> numbered_names(const Strings& lines) {
  std::map<int, std::string> names;
  for (const std::string& line : lines) {
    const size_t digits = line.find_first_of(kAfterNumber);
    const size_t name = line.find_first_not_of(kAfterNumber, digits);
    const std::optional<int> number = parse_number<int>(line.substr(0, digits));
    if (!number || name == std::string::npos || !names.emplace(*number, line.substr(name)).second) return {};
  }
  return names;
}

/// The names from class 0; none if their numbers have gaps. Numbers from 1 leave out the background.
Strings in_class_order(const Strings& lines) {
  std::map<int, std::string> numbered = numbered_names(lines);
  if (numbered.empty()) return lines;
  numbered.erase(kVoid);
  numbered.emplace(0, "background");
  Strings names;
  for (auto& [number, name] : numbered) {
    if (number != std::ssize(names)) return {};
    names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

Strings read_class_names(const Tree& tree, Findings& findings) {
  constexpr std::string_view kFiles[] = {"class_names.txt", "classes.txt", "labels.txt"};
  const auto names_an_image = [](const std::string& line) {
    return is_image_name(line.substr(0, line.find_first_of(" \t,;")));
  };
  for (const fs::path& file : tree.others) {
    if (std::ranges::count(kFiles, lowercase(file.native())) == 0) continue;
    Strings lines = read_lines(tree.label_root / file);
    std::erase_if(lines, [](const std::string& line) { return line.empty() || line == "__ignore__"; });
    if (!lines.empty() && is_class_header(lines.front())) lines.erase(lines.begin());
    Strings names = in_class_order(lines);
    if (names.empty() && !lines.empty()) findings.warn("took no class names from {}, whose numbers have gaps", file);
    if (names.size() < 2 || names.size() > kMaxClasses || std::ranges::any_of(names, names_an_image)) continue;
    findings.note("class names from {}", file);
    return names;
  }
  return {};
}

}  // namespace kerf
