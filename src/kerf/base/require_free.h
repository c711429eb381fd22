#pragma once

#include "kerf/base/error.h"
#include "kerf/base/files.h"

namespace kerf {

/// Refuses to replace a file, unless the user has given --overwrite.
inline void require_free(const fs::path& file, bool overwrite) {
  require(overwrite || !fs::exists(file), "{} exists already. Write elsewhere, or add --overwrite", file);
}

}  // namespace kerf
