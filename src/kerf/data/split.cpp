#include "kerf/data/split.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <regex>
#include <set>

#include "kerf/base/error.h"
#include "kerf/base/random.h"
#include "kerf/base/text.h"
#include "kerf/data/findings.h"

namespace kerf {
namespace {

using Indices = std::vector<int>;

/// Shares that add up to 1.
std::vector<double> parse_fractions(const std::string& text) {
  std::vector<double> shares;
  for (const std::string& part : split(text, '/')) shares.push_back(parse_number<double>(part).value_or(-1));
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  const bool is_whole = std::abs(sum - 100) <= 1 || std::abs(sum - 1) <= 0.011;
  require<UsageError>(
      (shares.size() == 2 || shares.size() == 3) && shares[0] > 0 && std::ranges::min(shares) >= 0 && is_whole,
      "--fractions: expected train/val or train/val/test adding up to 100, such as 50/10/40, got '{}'", text);
  for (double& share : shares) share /= sum;
  return shares;
}

std::regex parse_pattern(const std::string& pattern, std::string_view option) {
  try {
    return std::regex(pattern);
  } catch (const std::regex_error& error) {
    fail<UsageError>("{}: expected 'folder' or a regular expression, got '{}': {}", option, pattern, error.what());
  }
}

/// Groups by name, joined where they hold copies of one image.
std::vector<Indices> make_groups(std::span<const Sample> samples, const Indices& pool, const std::string& rule) {
  const std::vector<std::string> names = group_names(samples, rule, "--group");
  std::set<uint64_t> digests;
  for (const int index : pool) digests.insert(samples[index].digest);
  const bool are_copies_rare = 2 * digests.size() > pool.size();  // or else nothing would be left to split

  Indices leader(samples.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto leader_of = [&](int index) {
    while (leader[index] != index) index = leader[index] = leader[leader[index]];
    return index;
  };
  std::map<std::string, int> first_of_name;
  std::map<uint64_t, int> first_of_digest;
  for (const int index : pool) {
    leader[index] = leader_of(first_of_name.emplace(names[index], index).first->second);
    const int twin = leader_of(first_of_digest.emplace(samples[index].digest, index).first->second);
    if (are_copies_rare) leader[leader_of(index)] = twin;
  }

  std::vector<Indices> groups(samples.size());
  for (const int index : pool) groups[leader_of(index)].push_back(index);
  std::erase(groups, Indices());
  return groups;
}

struct Group {
  Indices members;
  std::vector<bool> has_class;  ///< from the rarest class to the commonest
};

/// Shuffles the groups, then lines up those with the same classes, the rarest first.
std::vector<Group> line_up(std::span<const Sample> samples, std::vector<Indices> members, Random random) {
  const size_t classes = samples.front().pixels.size();
  std::vector<int> images_with(classes);
  for (const Sample& sample : samples) {
    for (size_t label = 0; label < classes; ++label) images_with[label] += sample.pixels[label] > 0 ? 1 : 0;
  }
  Indices by_rarity(classes);
  std::iota(by_rarity.begin(), by_rarity.end(), 0);
  std::ranges::stable_sort(by_rarity, {}, [&](int label) { return images_with[label]; });

  random.shuffle(members);
  std::vector<Group> groups;
  for (Indices& indices : members) {
    Group& group = groups.emplace_back(Group{.members = std::move(indices)});
    for (const int label : by_rarity) {
      group.has_class.push_back(
          std::ranges::any_of(group.members, [&](int i) { return samples[i].pixels[label] > 0; }));
    }
  }
  std::ranges::stable_sort(groups, std::greater(), &Group::has_class);
  return groups;
}

/// Deals the line out: each group goes to the part that is furthest behind its share, so every stretch of the line,
/// and with it every combination of classes, is shared out in proportion. With `first_sees_all`, a class's first group
/// goes to the first part, so that no class is missing from training.
std::vector<Indices> deal(const std::vector<Group>& groups, const std::vector<double>& shares, bool first_sees_all) {
  std::vector<std::vector<const Group*>> hands(shares.size());
  std::vector<double> owed(shares.size());
  std::vector<bool> is_seen(groups.front().has_class.size());
  for (const Group& group : groups) {
    for (size_t part = 0; part < shares.size(); ++part) owed[part] += shares[part] * group.members.size();
    // Rounded, so that ties fall the same way with and without fused multiply-adds.
    size_t part =
        std::ranges::max_element(owed, {}, [](double debt) { return std::llround(debt * 1e6); }) - owed.begin();
    for (size_t label = 0; label < is_seen.size() && first_sees_all; ++label) {
      if (group.has_class[label] && !is_seen[label]) part = 0;
      is_seen[label] = is_seen[label] || group.has_class[label];
    }
    owed[part] -= group.members.size();
    hands[part].push_back(&group);
  }

  for (size_t part = 0; part < shares.size(); ++part) {
    auto& fullest = *std::ranges::max_element(hands, {}, &std::vector<const Group*>::size);
    if (!hands[part].empty() || shares[part] == 0 || fullest.size() < 2) continue;
    hands[part].push_back(fullest.back());
    fullest.pop_back();
  }
  std::vector<Indices> parts(shares.size());
  for (size_t part = 0; part < shares.size(); ++part) {
    for (const Group* group : hands[part])
      parts[part].insert(parts[part].end(), group->members.begin(), group->members.end());
    std::ranges::sort(parts[part]);
  }
  return parts;
}

Indices united(Indices first, const Indices& second) {
  first.insert(first.end(), second.begin(), second.end());
  std::ranges::sort(first);
  return first;
}

Split given_split(std::span<const Sample> samples) {
  Split split{.origin = "as given"};
  for (int index = 0; index < std::ssize(samples); ++index) {
    const std::string& name = samples[index].given_split;
    (name == "val" ? split.val : name == "test" ? split.test : split.train).push_back(index);
  }
  return split;
}

}  // namespace

std::vector<std::string> group_names(std::span<const Sample> samples, const std::string& rule,
                                     std::string_view option) {
  const std::regex pattern = parse_pattern(rule, option);
  std::vector<std::string> names;
  for (const Sample& sample : samples) {
    if (rule.empty() || rule == "folder") {
      names.push_back(rule.empty() ? sample.name : fs::path(sample.name).parent_path().native());
      continue;
    }
    // The file's own name first, so that ^ anchors there.
    const std::string file = fs::path(sample.name).filename();
    std::smatch match;
    require(std::regex_search(file, match, pattern) || std::regex_search(sample.name, match, pattern),
            "{} '{}' matches nothing in the name {}", option, rule, sample.name);
    names.push_back(match[match.size() > 1 ? 1 : 0]);
  }
  return names;
}

std::vector<int> Split::named(std::string_view name) const {
  if (lowercase(name) == "all") return united(united(train, val), test);
  const std::string meant = split_meant_by(name);
  require<UsageError>(!meant.empty(), "there is no split '{}'; choose from train, val, test, all", name);
  return meant == "train" ? train : meant == "val" ? val : test;
}

void check_split_options(const SplitOptions& options) {
  const int ways = (options.fractions.empty() ? 0 : 1) + (options.folds ? 1 : 0) + (options.train_on_all ? 1 : 0);
  require<UsageError>(ways <= 1, "give only one of --fractions, --folds and --train-on-all");
  if (!options.fractions.empty()) parse_fractions(options.fractions);
  require<UsageError>(options.folds.value_or(2) >= 2, "--folds: expected at least 2");
  require<UsageError>(options.fold >= 0 && options.fold < options.folds.value_or(1),
                      "--fold: expected 0 to one less than --folds, got {}", options.fold);
  require<UsageError>(options.repeat >= 0, "--repeat: expected a number from 0, got {}", options.repeat);
  parse_pattern(options.group, "--group");
}

Split make_split(std::span<const Sample> samples, const SplitOptions& options, uint64_t seed) {
  check_split_options(options);
  Split split = given_split(samples);
  if (options.train_on_all) return {.train = split.named("all"), .origin = "nothing held out"};
  const bool is_asked_for = !options.fractions.empty() || options.folds || options.repeat > 0 || !options.group.empty();
  if (samples.empty() || (!is_asked_for && !split.train.empty() && !split.val.empty())) return split;

  // A given test split stays out of the draw, unless a new one is asked for or it is all there is.
  std::vector<double> shares = parse_fractions(options.fractions.empty() ? "80/20" : options.fractions);
  Indices pool = united(split.train, split.val);
  if (shares.size() == 3 || pool.empty()) pool = united(pool, std::exchange(split.test, {}));
  seed = options.seed.value_or(seed);
  const std::vector<Group> groups =
      line_up(samples, make_groups(samples, pool, options.group), Random(seed).fork(options.repeat));
  const int needed = options.folds.value_or(static_cast<int>(shares.size() - std::ranges::count(shares, 0)));
  require(!is_asked_for || std::ssize(groups) >= needed, "cannot split {} into {} parts",
          count_of(std::ssize(groups), options.group.empty() ? "image" : "group"), needed);

  split.origin =
      fmt::format("stratified, seed {}{}{}", seed, options.group.empty() ? "" : ", grouped by " + options.group,
                  split.test.empty() ? "" : ", test as given");
  if (options.folds) {
    split.val = deal(groups, std::vector(needed, 1.0 / needed), false)[options.fold];
    split.train.clear();
    std::ranges::set_difference(pool, split.val, std::back_inserter(split.train));
    split.origin = fmt::format("fold {} of {}, {}", options.fold, needed, split.origin);
    return split;
  }
  std::vector<Indices> parts = deal(groups, shares, true);
  split.train = std::move(parts[0]);
  split.val = std::move(parts[1]);
  if (parts.size() == 3) split.test = std::move(parts[2]);
  return split;
}

std::string split_meant_by(std::string_view word) {
  std::string name = lowercase(word.substr(0, word.find_last_not_of("0123456789") + 1));
  for (const std::string_view filler : {"set", "data", "split", "list", "files", "names", "ids"}) {
    if (name.ends_with(filler)) name.resize(name.size() - filler.size());
    name.erase(name.find_last_not_of("_- ") + 1);
  }
  if (name == "train" || name == "training") return "train";
  if (name == "val" || name == "valid" || name == "validation" || name == "dev" || name == "eval") return "val";
  return name == "test" || name == "testing" || name == "holdout" ? "test" : "";
}

}  // namespace kerf
