#pragma once

#include <string>
#include <vector>

#include "kerf/models/model_spec.h"
#include "kerf/models/registry.h"

namespace kerf {

struct ExportCase {
  std::string name;
  ModelSpec spec;
};

/// Every architecture, every family of encoders, and every way of preparing an image.
inline std::vector<ExportCase> export_cases() {
  std::vector<ExportCase> cases;
  const auto add = [&](const std::string& architecture, const std::string& encoder, const std::string& remark = "") {
    const ModelSpec spec{.architecture = architecture, .encoder = encoder, .classes = {"road", "\"sky\"", "Straße"}};
    return &cases.emplace_back(ExportCase{fmt::format("{}_{}{}", architecture, encoder, remark), spec}).spec;
  };
  for (const std::string& architecture : architecture_names()) {
    const std::string& usual = usual_encoder(architecture);
    add(architecture, usual.starts_with("resnet") ? "resnet18" : usual);
  }
  add("deeplabv3", "resnet50");
  add("unet", "efficientnet-b1");
  add("unet", "mit-b0");
  add("pspnet", "efficientnet-b2");
  add("pspnet", "mit-b0");
  add("segformer", "pvtv2-b0");
  add("trans4trans", "mit-b1");

  ModelSpec* stretched = add("pspnet", "resnet18", "_stretched");
  stretched->size = Size{40, 72};
  stretched->normalization = {.mean = {100}, .deviation = {50}};
  add("pspnet", "resnet18", "_shrunk")->shrink = 2;
  add("pspnet", "resnet18", "_in_windows")->window = Size{40, 32};
  return cases;
}

}  // namespace kerf
