#include "kerf/models/weights/names.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/text.h"

namespace kerf {
namespace {

/// Replaces a run of a name's dot-separated parts. In `from`, # stands for a number. In `to`, each # is the next of
/// those numbers, and each + is that number plus one.
struct Rule {
  std::string_view from;
  std::string_view to;
};

/// One library's names for one network. A file speaks it if one of its names ends in the `mark`.
struct Dialect {
  std::string_view mark;
  std::vector<Rule> rules;
  std::string_view caveat;
};

const Dialect kDialects[] = {
    // transformers' ResNet
    {"embedder.embedder.convolution.weight",
     {{"embedder.embedder.convolution", "conv1"},
      {"embedder.embedder.normalization", "bn1"},
      {"encoder.stages.#.layers.#", "layer+.#"},
      {"layer.#.convolution", "conv+"},
      {"layer.#.normalization", "bn+"},
      {"shortcut.convolution", "downsample.0"},
      {"shortcut.normalization", "downsample.1"}}},
    // CCT's authors
    {"encoder.base.0.0.conv1.weight",
     {{"base.0.0.conv1", "conv1.0"},
      {"base.0.0.bn1", "conv1.1"},
      {"base.0.0.conv2", "conv1.3"},
      {"base.0.0.bn2", "conv1.4"},
      {"base.0.0.conv3", "conv1.6"},
      {"base.0.0.bn3", "bn1"},
      {"base.#", "layer#"},
      {"encoder.psp", "psp"}}},
    // timm's PVTv2
    {"stages.1.downsample.proj.weight",
     {{"patch_embed", "patch_embed1"},
      {"stages.#.downsample", "patch_embed+"},
      {"stages.#.blocks", "block+"},
      {"stages.#.norm", "norm+"},
      {"mlp.dwconv", "mlp.dwconv.dwconv"}}},
    // transformers' MiT, as save_pretrained writes it
    {"patch_embeddings.0.proj.weight",
     {{"patch_embeddings.#.proj", "patch_embed+.proj"},
      {"patch_embeddings.#.layer_norm", "patch_embed+.norm"},
      {"layer_norm.#", "norm+"},
      {"block.#", "block+"},
      {"layer_norm_#", "norm#"},
      {"attention.self.query", "attn.q"},
      {"attention.self.layer_norm", "attn.norm"},
      {"attention.self", "attn"},
      {"attention.output.dense", "attn.proj"},
      {"mlp.dense#", "mlp.fc#"}}},
    // transformers' MiT, as state_dict() gives it in version 5
    {"stages.0.patch_embeddings.proj.weight",
     {{"stages.#.patch_embeddings.proj", "patch_embed+.proj"},
      {"stages.#.patch_embeddings.layer_norm", "patch_embed+.norm"},
      {"stages.#.layer_norm", "norm+"},
      {"stages.#.blocks", "block+"},
      {"layernorm_before", "norm1"},
      {"layernorm_after", "norm2"},
      {"attention.q_proj", "attn.q"},
      {"attention.k_proj", "attn.key"},
      {"attention.v_proj", "attn.value"},
      {"attention.o_proj", "attn.proj"},
      {"attention.sequence_reduction.sequence_reduction", "attn.sr"},
      {"attention.sequence_reduction.layer_norm", "attn.norm"}}},
    // transformers' SegFormer head, in either form
    {"decode_head.batch_norm.weight",
     {{"decode_head.linear_c.#", "decode_head.linear_c+"},
      {"decode_head.linear_projections.#", "decode_head.linear_c+"},
      {"decode_head.linear_fuse", "decode_head.linear_fuse.conv"},
      {"decode_head.batch_norm", "decode_head.linear_fuse.bn"},
      {"decode_head.classifier", "decode_head.linear_pred"}},
     "transformers gives every LayerNorm an epsilon of 1e-5. kerf follows SegFormer's authors, who give most 1e-6, "
     "so results differ slightly"},
};

/// `text` with the rule applied at its very start, if it matches there.
std::optional<std::string> renamed_at_start(const Rule& rule, std::string_view text) {
  std::vector<int> numbers;
  for (const char wanted : rule.from) {
    const size_t length = wanted == '#' ? std::min(text.find('.'), text.size()) : 1;
    const std::optional<uint16_t> number = parse_number<uint16_t>(text.substr(0, length));
    if (wanted == '#' ? !number : !text.starts_with(wanted)) return std::nullopt;
    if (wanted == '#') numbers.push_back(*number);
    text.remove_prefix(length);
  }
  if (!text.starts_with('.')) return std::nullopt;

  std::string replaced;
  auto number = numbers.begin();
  for (const char next : rule.to) {
    replaced += next == '#' || next == '+' ? std::to_string(*number++ + (next == '+' ? 1 : 0)) : std::string(1, next);
  }
  return replaced.append(text);
}

std::string renamed(const Rule& rule, const std::string& name) {
  for (size_t start = 0; start < name.size(); ++start) {
    if (start > 0 && name[start - 1] != '.') continue;
    if (const auto rest = renamed_at_start(rule, std::string_view(name).substr(start)))
      return name.substr(0, start) + *rest;
  }
  return name;
}

bool has_name_ending(const NamedTensors& tensors, std::string_view end) {
  return std::ranges::any_of(tensors, [&](const auto& named) { return named.first.ends_with(end); });
}

NamedTensors translate(const NamedTensors& tensors, const Dialect& dialect) {
  NamedTensors translated;
  for (const auto& [original, tensor] : tensors) {
    std::string name = original;
    for (const Rule& rule : dialect.rules) name = renamed(rule, name);
    translated[name] = tensor;
  }
  return translated;
}

/// transformers makes keys and values by two layers. Here they are the two halves of one.
void join_keys_and_values(NamedTensors& tensors) {
  for (const auto& [name, keys] : NamedTensors(tensors)) {
    const std::string values_name = renamed({"attn.key", "attn.value"}, name);
    if (values_name == name || !tensors.contains(values_name)) continue;
    const Tensor values = tensors.extract(values_name).mapped();
    const int64_t rows = keys.shape()[0];
    const Tensor both = Tensor::empty(keys.shape().with(0, 2 * rows), keys.dtype());
    both.slice(0, rows).copy_from(keys);
    both.slice(rows, rows).copy_from(values);
    tensors.erase(name);
    tensors[renamed({"attn.key", "attn.kv"}, name)] = both;
  }
}

/// Counters that nothing reads, and MoCo's second encoder, which only trails the first.
bool is_bookkeeping(const std::string& name) {
  return name.ends_with(".num_batches_tracked") || ("." + name).find(".encoder_k.") != std::string::npos;
}

}  // namespace

NamedTensors translate_names(NamedTensors tensors) {
  require(!has_name_ending(tensors, "blocks.1.0.conv_pwl.weight"),
          "it holds timm's EfficientNet, which pads and normalises differently from kerf's, so the same weights would "
          "give other features. Use those of segmentation_models_pytorch, as --weights imagenet does");
  std::erase_if(tensors, [](const auto& named) { return is_bookkeeping(named.first); });
  for (const Dialect& dialect : kDialects) {
    if (!has_name_ending(tensors, dialect.mark)) continue;
    tensors = translate(tensors, dialect);
    if (!dialect.caveat.empty()) note("{}", dialect.caveat);
  }
  join_keys_and_values(tensors);
  return tensors;
}

}  // namespace kerf
