// The page of `kerf inspect`.
#pragma once

#include <string>

#include "kerf/eval/inspect/inspect.h"
#include "kerf/eval/page/html.h"

namespace kerf {

/// The whole file.
std::string inspection_page(const Inspection& inspection);

/// Its last section. Empty for a model without BatchNorm.
Html norms_section(const Inspection& inspection);

}  // namespace kerf
