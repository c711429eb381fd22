#include "data/label_readers.h"

#include <set>

#include <nlohmann/json.hpp>

#include "support/damage.h"
#include "support/support.h"

namespace kerf {
namespace {

TEST(LabelReaders, KeepTheirPromisesOnDamagedBytes) {
  const TemporaryFolder folder;
  for (const label_readers::Reader& reader : label_readers::kAll) {
    SCOPED_TRACE(reader.sample);
    const std::string sample = read_file(fixture("label_files") / reader.sample);
    EXPECT_TRUE(reader.accepts(sample, folder.path()));
    for (int seed = 0; seed < 200; ++seed) {
      ASSERT_NO_THROW(reader.accepts(damaged(sample, seed), folder.path())) << "seed " << seed;
    }
  }
}

// Damaged bytes seldom leave valid JSON, so this reaches further into the readers.
TEST(LabelReaders, KeepTheirPromisesWhateverAJsonValueIs) {
  using nlohmann::json;
  const json strangers = json::parse(R"([null, true, -1, 0.5, 1e300, "", "x", [], [[]], {}, {"counts": 1}])");
  const TemporaryFolder folder;
  for (const label_readers::Reader& reader : label_readers::kAll) {
    if (!std::string_view(reader.sample).ends_with(".json")) continue;
    const json sample = json::parse(read_file(fixture("label_files") / reader.sample));
    const json leaves = sample.flatten();
    std::set<std::string> places;
    for (const auto& leaf : leaves.items()) {
      for (json::json_pointer place(leaf.key()); !place.empty(); place.pop_back()) places.insert(place.to_string());
    }
    for (const std::string& place : places) {
      for (const json& stranger : strangers) {
        json changed = sample;
        changed[json::json_pointer(place)] = stranger;
        ASSERT_NO_THROW(reader.accepts(changed.dump(), folder.path())) << place << " = " << stranger.dump();
      }
    }
  }
}

}  // namespace
}  // namespace kerf
