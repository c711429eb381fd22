#include "kerf/base/shared_library.h"

#include <dlfcn.h>

#include "kerf/base/error.h"

namespace kerf {

// Global, because MPI and NCCL load plug-ins that look for their symbols.
SharedLibrary::SharedLibrary(const std::string& file, std::string title, std::string_view remedy)
    : title_(std::move(title)), handle_(dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL)) {
  if (handle_ == nullptr) fail("cannot load {}: {}. {}", title_, dlerror(), remedy);
}

void* SharedLibrary::symbol(const char* name) const {
  void* found = dlsym(handle_, name);
  require(found != nullptr, "this {} has no {}", title_, name);
  return found;
}

}  // namespace kerf
