// Finding files. Hidden files and folders are passed over, and every list is sorted.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kerf/base/files.h"

namespace kerf {

/// The files at any depth, relative to the folder. Links are followed, except in circles.
std::vector<fs::path> list_files(const fs::path& folder);

struct FoundFile {
  fs::path path;
  fs::path name;  ///< relative to the folder that was searched, or to the glob's part before its first wildcard
  std::vector<std::string> wildcards;  ///< what each of a glob's wildcards matched
};

/// The images in a folder and its subfolders, or those that a glob matches, or one file. None at all is an Error.
std::vector<FoundFile> find_images(const fs::path& folder_or_glob);

/// What each wildcard matched, if `text` matches. `?` is one letter and `*` any number of them, within a name; `**`
/// crosses folders, and `**/` may stand for none. An extension matches in any letter case.
std::optional<std::vector<std::string>> match_glob(std::string_view pattern, std::string_view text);

}  // namespace kerf
