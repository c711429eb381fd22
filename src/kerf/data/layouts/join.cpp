// One set may lie in several label files or families of folders.
#include <algorithm>
#include <set>

#include "kerf/data/layouts/reading.h"

namespace kerf {
namespace {

/// The images that have labels, and the masks or other places that those come from.
std::set<std::string> labelled_files(const Reading& reading) {
  std::set<std::string> files;
  for (const Entry& entry : reading.entries) {
    if (entry.missing_mask.empty()) files.insert(entry.name);
    if (!entry.mask.empty()) files.insert(entry.mask);
    if (!entry.regions.empty()) files.insert(entry.regions.front().origin);
  }
  return files;
}

bool are_parts_of_one_set(const Reading& first, const Reading& second) {
  const std::set<std::string> taken = labelled_files(first);
  const auto is_taken = [&](const std::string& file) { return taken.contains(file); };
  return first.form == second.form && std::ranges::none_of(labelled_files(second), is_taken);
}

}  // namespace

void join(Reading& whole, Reading part) {
  if (whole.description.empty()) {
    whole = std::move(part);
    return;
  }
  whole.description += " and " + part.description;
  std::ranges::move(part.entries, std::back_inserter(whole.entries));
  for (std::string& name : part.names) {
    if (std::ranges::count(whole.names, name) == 0) whole.names.push_back(std::move(name));
  }
  whole.findings.append(part.findings);

  // One part may have found the mask that the other missed.
  const std::set<std::string> labelled = labelled_files(whole);
  std::erase_if(whole.entries, [&](const Entry& e) { return !e.missing_mask.empty() && labelled.contains(e.name); });
}

Readings join_parts(Readings parts) {
  Readings wholes;
  for (Reading& part : parts) {
    const auto whole = std::ranges::find_if(wholes, [&](const Reading& r) { return are_parts_of_one_set(r, part); });
    join(whole == wholes.end() ? wholes.emplace_back() : *whole, std::move(part));
  }
  return wholes;
}

}  // namespace kerf
