#include "kerf/models/weights/sources.h"

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/models/model.h"
#include "kerf/models/weights/download.h"
#include "kerf/models/weights/names.h"
#include "kerf/models/weights/torch_file.h"

namespace kerf {
namespace {

std::string imagenet_source(const ModelSpec& model) {
  const std::string& encoder = model.encoder;
  const std::string size = encoder.substr(encoder.rfind('-') + 1);
  if (encoder.starts_with("resnet") && std::isdigit(encoder.back()) != 0)
    return fmt::format("hf:timm/{}.a1_in1k", encoder);
  if (encoder.ends_with("-deep")) return fmt::format("hf:timm/{}s.gluon_in1k", encoder.substr(0, encoder.find('-')));
  if (encoder.starts_with("efficientnet-")) return fmt::format("hf:smp-hub/{}.imagenet", encoder);
  if (encoder.starts_with("pvt-"))
    return fmt::format("https://github.com/whai362/PVT/releases/download/v2/pvt_{}.pth", size);
  if (encoder.starts_with("pvtv2-")) return fmt::format("hf:timm/pvt_v2_{}.in1k", size);
  if (encoder.starts_with("mit-")) {
    note("NVIDIA licenses MiT's weights for research and evaluation only; those of pvtv2-{} are free to use", size);
    return fmt::format("hf:nvidia/{}", encoder);
  }
  fail<UsageError>("there are no ImageNet weights for {} on {}. Give --weights FILE or --weights none",
                   model.architecture, encoder);
}

std::string coco_source(const ModelSpec& model) {
  // The digits in torchvision's file names are the start of their hashes.
  const std::map<std::string, std::string> hashes = {{"resnet50", "cd0a2569"}, {"resnet101", "586e9e4e"}};
  require<UsageError>(hashes.contains(model.encoder), "--weights coco is for --encoder resnet50 or resnet101, not {}",
                      model.encoder);
  note("torchvision's weights come under the terms of the data sets behind them, COCO and ImageNet");
  return fmt::format("https://download.pytorch.org/models/deeplabv3_{0}_coco-{1}.pth#sha256={1}", model.encoder,
                     hashes.at(model.encoder));
}

fs::path local_file(const fs::path& path) {
  require(fs::exists(path),
          "--weights: there is no file or run {}. It also takes imagenet, coco, none, a URL and hf:OWNER/NAME", path);
  for (const char* name : kHubWeightFiles) {  // a folder that save_pretrained wrote, or a clone of a repository
    if (fs::exists(path / name)) return path / name;
  }
  return Model::file_of(path);
}

TensorFile parse_tensor_file(std::string_view bytes) {
  if (is_torch_file(bytes)) return {.tensors = parse_torch_file(bytes)};
  require(!bytes.starts_with("version https://git-lfs"), "it only points to the weights. Fetch them with git lfs pull");
  require(bytes.size() <= 8 || bytes[8] == '{', "it is neither a safetensors file nor one from torch.save");
  return parse_safetensors(bytes);
}

TensorFile read_tensor_file(const fs::path& path) {
  const std::string bytes = read_file(path);
  try {
    TensorFile file = parse_tensor_file(bytes);
    file.tensors = translate_names(std::move(file.tensors));
    return file;
  } catch (const Error& error) {
    fail("cannot load {}: {}", path, error.what());
  }
}

}  // namespace

Weights read_weights(const std::string& source, const ModelSpec& model) {
  const size_t mark = source.rfind('#');
  const std::string prefix = mark == std::string::npos ? "" : source.substr(mark + 1);
  const bool has_prefix =
      !prefix.empty() && !prefix.starts_with("sha256=") && (is_remote(source) || !fs::exists(source));
  std::string origin = has_prefix ? source.substr(0, mark) : source;
  if (origin == "imagenet") origin = imagenet_source(model);
  if (origin == "coco") origin = coco_source(model);

  const fs::path path = is_remote(origin) ? download_weights(origin) : local_file(origin);
  TensorFile file = read_tensor_file(path);
  if (has_prefix)
    std::erase_if(file.tensors, [&](const auto& named) { return !named.first.starts_with(prefix + "."); });
  require(!file.tensors.empty(), "{} holds no named tensors{}", path, has_prefix ? " under " + prefix : "");
  // A URL's query may hold a signature, which is not to be printed.
  const bool has_query = is_remote(origin) && origin.find('?') != std::string::npos;
  return {has_query ? path.native() : origin, std::move(file.tensors), spec_in(file.metadata, path)};
}

}  // namespace kerf
