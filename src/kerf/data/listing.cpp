#include "kerf/data/listing.h"

#include <algorithm>
#include <set>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/image_file.h"

namespace kerf {
namespace {

bool is_hidden(const fs::path& name) {
  return name.native().starts_with('.') || name == "__MACOSX" || name == "lost+found" || name == "@eaDir";
}

class Walk {
 public:
  std::vector<fs::path> files;

  void visit(const fs::path& folder, const fs::path& relative) {
    std::error_code error;
    const fs::path real = fs::canonical(folder, error);
    if (!ancestors_.insert(real).second) return;
    const fs::directory_iterator entries(folder, error);
    require(!error, "cannot read the folder {}: {}", folder, error.message());
    for (const fs::directory_entry& entry : entries) {
      const fs::path name = entry.path().filename();
      if (is_hidden(name)) continue;
      if (entry.is_directory(error)) {
        visit(entry.path(), relative / name);
      } else {
        files.push_back(relative / name);
      }
    }
    ancestors_.erase(real);
  }

 private:
  std::set<fs::path> ancestors_;
};

class GlobMatch {
 public:
  std::vector<std::string> wildcards;

  bool match(std::string_view pattern, std::string_view text) {
    const std::string_view literal = pattern.substr(0, pattern.find_first_of("*?"));
    if (literal.size() == pattern.size()) return same_ending(pattern, text);
    if (!text.starts_with(literal)) return false;
    return match_wildcard(pattern.substr(literal.size()), text.substr(literal.size()));
  }

 private:
  static bool same_ending(std::string_view pattern, std::string_view text) {
    const size_t dot = std::min(pattern.rfind('.'), pattern.size());
    return text.starts_with(pattern.substr(0, dot)) && lowercase(text.substr(dot)) == lowercase(pattern.substr(dot));
  }

  bool match_wildcard(std::string_view pattern, std::string_view text) {
    // Remembering dead ends keeps a pattern of many stars from taking exponential time.
    if (!tried_.emplace(pattern.size(), text.size()).second) return false;
    const bool whole_folders = pattern.starts_with("**/");
    const bool deep = pattern.starts_with("**");
    const bool single = pattern.starts_with('?');
    const std::string_view rest = pattern.substr(whole_folders ? 3 : deep ? 2 : 1);
    size_t longest = deep ? text.size() : std::min(text.find('/'), text.size());
    if (single) longest = std::min<size_t>(longest, 1);

    // The longest first, so that `*.*` parts a name at its last dot.
    for (int length = static_cast<int>(longest); length >= (single ? 1 : 0); --length) {
      if (whole_folders && length > 0 && text[length - 1] != '/') continue;
      wildcards.emplace_back(text.substr(0, length));
      if (match(rest, text.substr(length))) return true;
      wildcards.pop_back();
    }
    return false;
  }

  std::set<std::pair<size_t, size_t>> tried_;
};

std::vector<FoundFile> match_images(const fs::path& folder, std::string_view pattern) {
  std::vector<FoundFile> found;
  for (const fs::path& name : list_files(folder.empty() ? "." : folder)) {
    if (!is_image_name(name)) continue;
    if (auto wildcards = match_glob(pattern, name.native())) found.push_back({folder / name, name, *wildcards});
  }
  return found;
}

}  // namespace

std::vector<fs::path> list_files(const fs::path& folder) {
  Walk walk;
  walk.visit(folder, {});
  std::ranges::sort(walk.files, {}, &fs::path::native);
  return std::move(walk.files);
}

std::vector<FoundFile> find_images(const fs::path& folder_or_glob) {
  std::error_code error;
  if (fs::is_regular_file(folder_or_glob, error)) return {{folder_or_glob, folder_or_glob.filename()}};

  const std::string text = fs::is_directory(folder_or_glob, error) ? folder_or_glob / "**/*.*" : folder_or_glob;
  const size_t searched = fs::is_directory(folder_or_glob, error) ? text.rfind("**/") : text.find_first_of("*?");
  require(searched != std::string::npos, "{} does not exist", folder_or_glob);
  const size_t name_start = text.rfind('/', searched) + 1;  // 0 where there is no folder
  std::vector<FoundFile> found = match_images(text.substr(0, name_start), text.substr(name_start));
  require(!found.empty(), "no images in {}; expected PNG, JPEG, BMP or TIFF files", folder_or_glob);
  return found;
}

std::optional<std::vector<std::string>> match_glob(std::string_view pattern, std::string_view text) {
  GlobMatch glob;
  if (!glob.match(pattern, text)) return {};
  return std::move(glob.wildcards);
}

}  // namespace kerf
