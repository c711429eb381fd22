#include "kerf/models/registry.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/models/decoders/decoders.h"
#include "kerf/models/encoders/resnet.h"

namespace kerf {
namespace {

template <class Make>
using Table = std::vector<std::pair<std::string, Make>>;

const Table<MakeNetwork> kArchitectures{
    {"unet", unet},
};

const Table<MakeEncoder> kEncoders{
    {"resnet18", resnet({.depths = {2, 2, 2, 2}})},
    {"resnet34", resnet({.depths = {3, 4, 6, 3}})},
};

template <class Make>
std::vector<std::string> names_in(const Table<Make>& table) {
  std::vector<std::string> names(table.size());
  std::ranges::transform(table, names.begin(), [](const auto& row) { return row.first; });
  return names;
}

template <class Make>
const Make& find_in(const Table<Make>& table, std::string_view kind, const std::string& name) {
  const auto row = std::ranges::find_if(table, [&](const auto& candidate) { return candidate.first == name; });
  if (row == table.end()) fail<UsageError>("there is no {} '{}'; {}", kind, name, suggest(name, names_in(table)));
  return row->second;
}

}  // namespace

std::vector<std::string> architecture_names() { return names_in(kArchitectures); }
std::vector<std::string> encoder_names() { return names_in(kEncoders); }

const MakeNetwork& find_architecture(const std::string& name) { return find_in(kArchitectures, "model", name); }
const MakeEncoder& find_encoder(const std::string& name) { return find_in(kEncoders, "encoder", name); }

}  // namespace kerf
