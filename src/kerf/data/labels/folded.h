#pragma once

#include <string>
#include <string_view>

namespace kerf {

/// The same for names that differ only in letter case, or in how Unicode spells a letter, as macOS and Windows do.
std::string folded(std::string_view name);

}  // namespace kerf
