#include "kerf/models/registry.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/models/decoders/decoders.h"
#include "kerf/models/encoders/encoders.h"

namespace kerf {
namespace {

template <class Entry>
using Table = std::vector<std::pair<std::string, Entry>>;

struct Architecture {
  MakeNetwork make;
  std::string usual_encoder;
};

Table<Architecture>& architectures() {
  static Table<Architecture> table{
      {"unet", {unet, "resnet34"}},
      {"unet-classic", {classic_unet, std::string(kNoEncoder)}},
      {"deeplabv3", {deeplab_v3, "resnet50"}},
      {"deeplabv3plus", {deeplab_v3_plus, "resnet34"}},
      {"pspnet", {pspnet, "resnet34"}},
      {"segformer", {segformer, "mit-b0"}},
      {"trans4trans", {trans4trans, "pvt-tiny"}},
      {"cct", {cct_network, "resnet50"}},
      {"u2pl", {u2pl_network, "resnet50"}},
  };
  return table;
}

std::unique_ptr<Encoder> no_encoder(const nn::Scope& /*scope*/, const EncoderOptions& /*options*/) {
  fail<UsageError>("this model needs an encoder, such as resnet34; only unet-classic has none");
}

const Table<MakeEncoder> kEncoders{
    {"resnet18", resnet({.depths = {2, 2, 2, 2}})},
    {"resnet34", resnet({.depths = {3, 4, 6, 3}})},
    {"resnet50", resnet({.depths = {3, 4, 6, 3}, .has_bottlenecks = true})},
    {"resnet101", resnet({.depths = {3, 4, 23, 3}, .has_bottlenecks = true})},
    {"resnet50-deep", resnet({.depths = {3, 4, 6, 3}, .has_bottlenecks = true, .has_deep_stem = true})},
    {"resnet101-deep", resnet({.depths = {3, 4, 23, 3}, .has_bottlenecks = true, .has_deep_stem = true})},
    {"efficientnet-b0", efficientnet({.width = 1.0, .depth = 1.0, .resolution = 224, .early_blocks = 2})},
    {"efficientnet-b1", efficientnet({.width = 1.0, .depth = 1.1, .resolution = 240})},
    {"efficientnet-b2", efficientnet({.width = 1.1, .depth = 1.2, .resolution = 260})},
    {"efficientnet-b3", efficientnet({.width = 1.2, .depth = 1.4, .resolution = 300})},
    {"efficientnet-b4", efficientnet({.width = 1.4, .depth = 1.8, .resolution = 380})},
    {"efficientnet-b5", efficientnet({.width = 1.6, .depth = 2.2, .resolution = 456})},
    {"pvt-tiny", pvt({.kind = PvtKind::v1, .depths = {2, 2, 2, 2}})},
    {"pvt-small", pvt({.kind = PvtKind::v1, .depths = {3, 4, 6, 3}})},
    {"pvt-medium", pvt({.kind = PvtKind::v1, .depths = {3, 4, 18, 3}})},
    {"pvtv2-b0", pvt({.kind = PvtKind::v2, .depths = {2, 2, 2, 2}, .head_width = 32})},
    {"pvtv2-b1", pvt({.kind = PvtKind::v2, .depths = {2, 2, 2, 2}})},
    {"pvtv2-b2", pvt({.kind = PvtKind::v2, .depths = {3, 4, 6, 3}})},
    {"pvtv2-b3", pvt({.kind = PvtKind::v2, .depths = {3, 4, 18, 3}})},
    {"mit-b0", pvt({.kind = PvtKind::mit, .depths = {2, 2, 2, 2}, .head_width = 32})},
    {"mit-b1", pvt({.kind = PvtKind::mit, .depths = {2, 2, 2, 2}})},
    {"mit-b2", pvt({.kind = PvtKind::mit, .depths = {3, 4, 6, 3}})},
    {"mit-b3", pvt({.kind = PvtKind::mit, .depths = {3, 4, 18, 3}})},
    {std::string(kNoEncoder), no_encoder},
};

template <class Entry>
std::vector<std::string> names_in(const Table<Entry>& table) {
  std::vector<std::string> names(table.size());
  std::ranges::transform(table, names.begin(), [](const auto& row) { return row.first; });
  return names;
}

template <class Entry>
const Entry& find_in(const Table<Entry>& table, std::string_view kind, const std::string& name) {
  const auto row = std::ranges::find_if(table, [&](const auto& candidate) { return candidate.first == name; });
  if (row == table.end()) fail<UsageError>("there is no {} '{}'; {}", kind, name, suggest(name, names_in(table)));
  return row->second;
}

}  // namespace

void register_architecture(const std::string& name, MakeNetwork make, std::string usual_encoder) {
  require<UsageError>(std::ranges::count(architecture_names(), name) == 0, "there is a model named {} already", name);
  architectures().push_back({name, {std::move(make), std::move(usual_encoder)}});
}

std::vector<std::string> architecture_names() { return names_in(architectures()); }
std::vector<std::string> encoder_names() { return names_in(kEncoders); }

const MakeNetwork& find_architecture(const std::string& name) { return find_in(architectures(), "model", name).make; }
const std::string& usual_encoder(const std::string& architecture) {
  return find_in(architectures(), "model", architecture).usual_encoder;
}
const MakeEncoder& find_encoder(const std::string& name) { return find_in(kEncoders, "encoder", name); }

}  // namespace kerf
