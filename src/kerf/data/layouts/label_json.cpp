#include "kerf/data/layouts/label_json.h"

#include <cmath>

#include <nlohmann/json.hpp>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/layouts/names.h"

namespace kerf {
namespace {

/// Copying or printing a JSON value recurses, so depth is limited before there is one.
void require_shallow(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (!quoted && (text[i] == '[' || text[i] == '{')) {
      require(++depth <= kMaxJsonDepth, "it is nested deeper than the limit of {} levels", kMaxJsonDepth);
    } else if (!quoted && (text[i] == ']' || text[i] == '}')) {
      --depth;
    }
  }
}

nlohmann::json parse_label_json(const std::string& text) {
  require(text.find('\0') == std::string::npos, "it is UTF-16, or not text at all. Save it as UTF-8");
  require_shallow(text);
  return nlohmann::json::parse(text);
}

}  // namespace

std::vector<fs::path> for_each_json(const Tree& tree, std::string_view key, Findings& findings,
                                    const std::function<void(const fs::path&, const nlohmann::json&)>& read) {
  const std::string quoted_key = fmt::format("\"{}\"", key);
  std::vector<fs::path> others;
  for (const fs::path& file : tree.others) {
    if (!has_extension(file, ".json")) continue;
    const fs::path path = tree.label_root / file;
    const std::string text = read_file(path);
    if (text.find(quoted_key) == std::string::npos) {
      others.push_back(path);
      continue;
    }
    gather_problems(path, findings, [&] {
      const nlohmann::json document = parse_label_json(text);
      if (document.contains(key)) read(file, document);
    });
  }
  return others;
}

void report_damaged_json(std::span<const fs::path> files, Findings& findings) {
  for (const fs::path& file : files) {
    const std::string origin = fmt::format("{} may hold labels, so mend it or move it away", file);
    gather_problems(origin, findings, [&] { parse_label_json(read_file(file)); });
  }
}

void gather_problems(const std::string& origin, Findings& findings, const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    findings.problem("{}: {}", origin, error.what());
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();
    findings.problem("{}: {}", origin, trim(message.substr(message.find(']') + 1, 300)));  // past the error's id
  }
}

std::string text_of(const nlohmann::json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

double number_of(const nlohmann::json& value) {
  const std::optional<double> number = value.is_number() ? value.get<double>() : parse_number<double>(text_of(value));
  if (!number || !std::isfinite(*number)) fail("expected a number, got '{}'", text_of(value).substr(0, 30));
  return *number;
}

std::optional<Size> size_in(const nlohmann::json& object, const char* height, const char* width) {
  const auto side = [&](const char* name) {
    const double value = object.contains(name) ? parse_number<double>(text_of(object[name])).value_or(0) : 0;
    return value >= 1 && value < 2e9 ? static_cast<int>(value) : 0;
  };
  const Size size{side(height), side(width)};
  return size.area() > 0 ? std::optional(size) : std::nullopt;
}

}  // namespace kerf
