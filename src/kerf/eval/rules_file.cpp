#include "kerf/eval/rules_file.h"

#include "kerf/base/error.h"
#include "kerf/base/json.h"
#include "kerf/base/log.h"

namespace kerf {
namespace {

using Json = nlohmann::ordered_json;

fs::path file_name(const std::string& fingerprint) { return fmt::format("rules-{}.json", fingerprint.substr(0, 8)); }

StoredRules parse_rules(const Json& json, const Ensemble& ensemble, const std::string& fingerprint) {
  require(json.at("weights") == fingerprint,
          "these rules were tuned for another model or ensemble. Run `kerf tune` for this one, or pass --rules none");
  StoredRules stored{.images_digest = json.at("images_digest"), .tta = json.at("tta")};
  for (const Json& entry : json.at("rules")) {
    const Rule rule{entry.at("threshold"), entry.at("min_component"), entry.at("min_total")};
    require(rule.threshold > 0 && rule.threshold < 1, "the threshold {} is not between 0 and 1", rule.threshold);
    stored.rules.push_back(rule);
  }
  require(std::ssize(stored.rules) == ensemble.classes().size(), "it has rules for {} classes, and the model has {}",
          stored.rules.size(), ensemble.classes().size());
  return stored;
}

StoredRules load_rules(const fs::path& file, const Ensemble& ensemble, const std::string& fingerprint) {
  const std::string text = read_file(file);
  StoredRules stored;
  try {
    stored = parse_rules(Json::parse(text), ensemble, fingerprint);
  } catch (const Json::exception& error) {
    fail("{} is not a file of rules as `kerf tune` writes them: {}", file, error.what());
  } catch (const Error& error) {
    fail("{}: {}", file, error.what());
  }
  stored.file = file;
  note("applying the tuned rules in {}; --rules none leaves them out", file);
  if (stored.tta != ensemble.predictor().views().tta) warn("they were tuned {} --tta", stored.tta ? "with" : "without");
  return stored;
}

}  // namespace

fs::path default_rules_file(const Ensemble& ensemble) {
  return ensemble.runs().front().folder / file_name(ensemble.fingerprint());
}

void save_rules(const StoredRules& stored, const Ensemble& ensemble) {
  Json json{{"weights", ensemble.fingerprint()}, {"tta", stored.tta}, {"images_digest", stored.images_digest}};
  for (int index = 0; index < ensemble.classes().size(); ++index) {
    const Rule& rule = stored.rules[index];
    json["rules"].push_back({{"class", ensemble.classes().names[index]},
                             {"threshold", rule.threshold},
                             {"min_component", rule.min_component},
                             {"min_total", rule.min_total}});
  }
  write_file(stored.file, json_text(json, 2) + '\n');
}

bool is_rules_file(const fs::path& file) {
  const std::string text = read_file(file);
  return text.empty() || Json::parse(text, nullptr, false).contains("rules");
}

std::optional<StoredRules> find_rules(const Ensemble& ensemble, const fs::path& choice) {
  if (choice == "none" || (choice.empty() && ensemble.runs().front().model_file.empty())) return std::nullopt;
  const std::string fingerprint = ensemble.fingerprint();
  if (!choice.empty()) return load_rules(choice, ensemble, fingerprint);
  for (const StoredRun& run : ensemble.runs()) {
    const fs::path file = run.folder / file_name(fingerprint);
    if (fs::exists(file)) return load_rules(file, ensemble, fingerprint);
  }
  return std::nullopt;
}

void declare_rules_choice(Settings& settings, fs::path& choice) {
  settings.add("rules", choice, "FILE|none", "rules from `kerf tune` (default: those stored for these models)");
}

uint64_t digest_of(const Dataset& data, const std::vector<int>& indices) {
  uint64_t sum = 0;
  for (const int index : indices) sum += data.samples()[index].digest;
  return sum;
}

}  // namespace kerf
