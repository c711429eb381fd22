#include "kerf/tensor/safetensors.h"

#include "kerf/base/error.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  try {
    kerf::parse_safetensors({reinterpret_cast<const char*>(bytes), count});
  } catch (const kerf::Error&) {
    return 0;  // a refusal is the one way in which it may fail
  }
  return 0;
}
