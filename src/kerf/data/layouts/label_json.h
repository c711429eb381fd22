// What the layouts with JSON files share.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "kerf/data/layouts/reading.h"

namespace kerf {

inline constexpr int kMaxJsonDepth = 64;

/// Parses each JSON file of the tree that has `key`, and hands it to `read`. Whatever that throws becomes a problem
/// that names the file. Returns the paths of the other JSON files.
std::vector<fs::path> for_each_json(const Tree& tree, std::string_view key, Findings& findings,
                                    const std::function<void(const fs::path&, const nlohmann::json&)>& read);

/// A file that is not JSON, such as one cut short before its key, may have held labels, and is a problem.
void report_damaged_json(std::span<const fs::path> files, Findings& findings);

/// Runs `read`, and turns its Error, or a JSON value of the wrong type, into a problem at `origin`.
void gather_problems(const std::string& origin, Findings& findings, const std::function<void()>& read);

/// A string as it is, and anything else as JSON spells it: ids and labels come as both.
std::string text_of(const nlohmann::json& value);

/// A number, or a string that spells one.
double number_of(const nlohmann::json& value);

/// The size that two members give, if both are there and positive.
std::optional<Size> size_in(const nlohmann::json& object, const char* height, const char* width);

}  // namespace kerf
