#include "kerf/data/labels/folded.h"

#include <cstdlib>
#include <memory>

#include <utf8proc.h>

#include "kerf/base/text.h"

namespace kerf {

std::string folded(std::string_view name) {
  const std::string text(name);
  const std::unique_ptr<uint8_t, void (*)(void*)> result(
      utf8proc_NFKC_Casefold(reinterpret_cast<const uint8_t*>(text.c_str())), std::free);
  return result ? reinterpret_cast<const char*>(result.get()) : lowercase(name);  // a name need not be UTF-8
}

}  // namespace kerf
