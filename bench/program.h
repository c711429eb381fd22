#pragma once

#include <cstdio>

#include "kerf/base/error.h"

namespace kerf {

/// What `program` returns. If it throws, this prints why, and gives 2 for a wrong call and otherwise 1.
template <class Program>
int exit_status_of(Program program) {
  try {
    return program();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace kerf
