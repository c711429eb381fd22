// Our side of the image libraries: TIFF's strips, tiles and packed samples, palettes, orientation and a mask's levels.

#include <unistd.h>

#include "kerf/base/error.h"
#include "kerf/data/labels/mask_file.h"

/// A header may ask for gigabytes and be within the limits, so this plays a machine that has little memory.
extern "C" const char* __asan_default_options() {  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
  return "allocator_may_return_null=1:max_allocation_size_mb=32";
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  const kerf::fs::path file = kerf::fs::temp_directory_path() / fmt::format("kerf-fuzz-{}", getpid());
  kerf::write_file(file, {reinterpret_cast<const char*>(bytes), count});
  try {
    to_picture(kerf::read_image_file(file));
    kerf::read_mask_file(file, /*ignore_exif=*/true);
  } catch (const kerf::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is the one way in which it may fail
  }
  kerf::fs::remove(file);
  return 0;
}
