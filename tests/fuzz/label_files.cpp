// The readers of label files, lists, tables, files' names and options. Each of them gets every input, so the files
// in tests/fixtures/label_files seed the corpus as they are.

#include <unistd.h>

#include "data/label_readers.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  const kerf::fs::path folder = kerf::fs::temp_directory_path() / fmt::format("kerf-fuzz-{}", getpid());
  for (const kerf::label_readers::Reader& reader : kerf::label_readers::kAll) {
    reader.accepts({reinterpret_cast<const char*>(bytes), count}, folder);
  }
  kerf::fs::remove_all(folder);
  return 0;
}
