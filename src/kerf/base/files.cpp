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

void require_success(bool has_succeeded) {
  if (!has_succeeded) fail("{}", std::strerror(errno));
}

void write_draft(const fs::path& path, const std::function<void(const AppendBytes&)>& write, bool durable) {
  const File file(std::fopen(path.c_str(), "wb"));
  require_success(file != nullptr);
  write([&](std::string_view piece) {
    require_success(piece.empty() || std::fwrite(piece.data(), piece.size(), 1, file.get()) == 1);
  });
  require_success(std::fflush(file.get()) == 0 && (!durable || fsync(fileno(file.get())) == 0));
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

void stream_file(const fs::path& path, const std::function<void(const AppendBytes&)>& write, bool durable) {
  const fs::path folder = fs::absolute(path).parent_path();
  std::error_code error;
  fs::create_directories(folder, error);
  require(!error, "cannot make the folder {}: {}", folder, error.message());

  const fs::path draft = folder / fmt::format(".{}.part", path.filename());
  try {
    write_draft(draft, write, durable);
    require_success(std::rename(draft.c_str(), path.c_str()) == 0);
  } catch (const Error& cause) {
    fs::remove(draft, error);
    fail("cannot write {}: {}", path, cause.what());
  }
  // The new name is part of the folder, which has to be synced by itself.
  if (const File entries(durable ? std::fopen(folder.c_str(), "r") : nullptr); entries) fsync(fileno(entries.get()));
}

void write_file(const fs::path& path, std::string_view contents, bool durable) {
  stream_file(path, [&](const AppendBytes& append) { append(contents); }, durable);
}

}  // namespace kerf
