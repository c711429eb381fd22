#include "kerf/base/files.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include <unistd.h>

#include "kerf/base/error.h"

namespace kerf {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

bool write_pieces(const fs::path& path, std::span<const std::string_view> pieces, bool durable) {
  const File file(std::fopen(path.c_str(), "wb"));
  if (!file) return false;
  for (const std::string_view piece : pieces) {
    if (!piece.empty() && std::fwrite(piece.data(), piece.size(), 1, file.get()) != 1) return false;
  }
  return std::fflush(file.get()) == 0 && (!durable || fsync(fileno(file.get())) == 0);
}

}  // namespace

std::string read_file(const fs::path& path) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  require(!error, "cannot read {}: {}", path, error.message());
  std::string contents(size, '\0');
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file || std::fread(contents.data(), 1, size, file.get()) != size) {
    fail("cannot read {}: {}", path, std::strerror(errno));
  }
  return contents;
}

void write_file(const fs::path& path, std::span<const std::string_view> pieces, bool durable) {
  const fs::path folder = fs::absolute(path).parent_path();
  std::error_code error;
  fs::create_directories(folder, error);
  require(!error, "cannot make the folder {}: {}", folder, error.message());

  const fs::path draft = folder / fmt::format(".{}.part", path.filename());
  if (!write_pieces(draft, pieces, durable) || std::rename(draft.c_str(), path.c_str()) != 0) {
    const std::string cause = std::strerror(errno);
    fs::remove(draft, error);
    fail("cannot write {}: {}", path, cause);
  }
  // The new name is part of the folder, which has to be synced by itself.
  if (const File entries(durable ? std::fopen(folder.c_str(), "r") : nullptr); entries) fsync(fileno(entries.get()));
}

void write_file(const fs::path& path, std::string_view contents, bool durable) {
  write_file(path, std::span(&contents, 1), durable);
}

}  // namespace kerf
