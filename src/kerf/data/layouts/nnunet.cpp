// nnU-Net's flat images: imagesTr/CASE_0000.png with labelsTr/CASE.png, likewise imagesTs/ and labelsTs/, and the names
// of the classes in dataset.json.
#include <nlohmann/json.hpp>

#include "kerf/base/error.h"
#include "kerf/data/layouts/label_json.h"
#include "kerf/data/layouts/pairing.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

/// From {"background": 0, "road": 1}. A name for several values, such as [1, 2], is no class.
std::vector<std::string> names_by_value(const nlohmann::json& labels) {
  std::vector<std::string> names;
  for (const auto& [name, value] : labels.items()) {
    if (value.is_array()) continue;
    const double number = number_of(value);
    require(number >= 0 && number < kMaxClasses, "the label '{}' is {}; expected 0 to {}", name, number,
            kMaxClasses - 1);
    while (std::ssize(names) <= static_cast<int>(number)) names.push_back(fmt::to_string(names.size()));
    names[static_cast<int>(number)] = name == "ignore" ? "void" : name;
  }
  return names;
}

bool is_in_test_folder(const fs::path& file) { return file.parent_path().native().ends_with("Ts"); }

}  // namespace

Readings read_nnunet(const Tree& tree, const DataOptions& options) {
  constexpr std::string_view kFirstChannel = "_0000";
  std::vector<NamedFile> images;
  std::vector<NamedFile> masks;
  std::vector<std::string> other_channels;
  for (const fs::path& file : tree.images) {
    const fs::path folder = file.parent_path().filename();
    const fs::path part = file.parent_path().parent_path() / (is_in_test_folder(file) ? "test" : "train");
    if (folder == "labelsTr" || folder == "labelsTs") masks.push_back(named_file(tree.root, file, part));
    if (folder != "imagesTr" && folder != "imagesTs") continue;
    if (file.stem().native().ends_with(kFirstChannel)) {
      std::string& stem = images.emplace_back(named_file(tree.root, file, part)).stem;
      stem.resize(stem.size() - kFirstChannel.size());
    } else {
      other_channels.push_back(file);
    }
  }
  std::optional<Reading> reading = pair_files(images, masks, options);
  if (!reading) return {};
  reading->description = "nnU-Net";

  for (Entry& entry : reading->entries) entry.split = is_in_test_folder(entry.name) ? "test" : "train";
  if (!other_channels.empty()) {
    reading->findings.problem(
        "each case must be one file, CASE_0000, but there are also {}. Save its channels as one TIFF",
        list_some(other_channels, 3));
  }
  for_each_json(tree, "labels", reading->findings, [&](const fs::path& file, const nlohmann::json& document) {
    if (file.filename() != "dataset.json") return;
    const std::vector<std::string> names = names_by_value(document["labels"]);
    require(reading->names.empty() || reading->names == names, "another dataset.json has other labels. Give one set");
    reading->names = names;
  });
  return {std::move(*reading)};
}

}  // namespace kerf
