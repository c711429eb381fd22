// What this copy of kerf was built with, and the files that came with it.
#pragma once

#include <string>

#include "kerf/base/files.h"

namespace kerf::cli {

/// For --version: the build, its back ends, and the devices that it sees.
std::string describe_installation();

/// For --config: the file of that name if there is one, or else the recipe.
fs::path find_config(const fs::path& name);

}  // namespace kerf::cli
