// Tuned rules are kept as JSON, with the fingerprint of the weights that they are for.
#pragma once

#include <optional>

#include "kerf/eval/ensemble.h"
#include "kerf/eval/rules.h"

namespace kerf {

struct StoredRules {
  fs::path file;
  Rules rules;
  uint64_t images_digest = 0;  ///< of the images that they were tuned on
  bool tta = false;            ///< whether with flips
};

/// Where find_rules looks by itself: beside the first model, under a name made from the fingerprint.
fs::path default_rules_file(const Ensemble& ensemble);

void save_rules(const StoredRules& stored, const Ensemble& ensemble);
bool is_rules_file(const fs::path& file);

/// `choice` is a file, "none", or empty for the rules that were stored for this ensemble, if any. Logs which are used.
/// A file that is for other weights is an Error.
std::optional<StoredRules> find_rules(const Ensemble& ensemble, const fs::path& choice);
void declare_rules_choice(Settings& settings, fs::path& choice);

/// Tells one set of images from another by their pixels.
uint64_t digest_of(const Dataset& data, const std::vector<int>& indices);

}  // namespace kerf
