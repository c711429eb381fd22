#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include <fmt/format.h>

namespace kerf {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path);

/// Replaces the file in one step, making its folder if need be: whenever the process dies, the old file or the new
/// one is there, whole. A `durable` file has also reached the disk, so it survives a power cut.
void write_file(const fs::path& path, std::string_view contents, bool durable = false);

using AppendBytes = std::function<void(std::string_view)>;
/// The same for contents that write(append) gives piece by piece.
void stream_file(const fs::path& path, const std::function<void(const AppendBytes&)>& write, bool durable = false);

}  // namespace kerf

template <>
struct fmt::formatter<std::filesystem::path> : fmt::formatter<fmt::string_view> {
  auto format(const std::filesystem::path& path, format_context& context) const {
    return formatter<fmt::string_view>::format(path.native(), context);
  }
};
