// A comparison for people to read. Groups are numbered from 1, since their names can be long.
#pragma once

#include <string>

#include "kerf/eval/compare.h"

namespace kerf {

std::string as_text(const Comparison& comparison);

/// One self-contained page, with Tukey's intervals drawn. It replaces only an earlier one of its kind.
void save_page(const fs::path& file, const Comparison& comparison);
/// The refusal alone, for before the work.
void check_page_file(const fs::path& file);

}  // namespace kerf
