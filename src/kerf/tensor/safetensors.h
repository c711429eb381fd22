// The safetensors format: an 8-byte length, a JSON header of that length, and the tensors' bytes.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "kerf/base/files.h"
#include "kerf/tensor/tensor.h"

namespace kerf {

using NamedTensors = std::map<std::string, Tensor>;

struct TensorFile {
  NamedTensors tensors;
  std::map<std::string, std::string> metadata;
};

/// A tensor whose elements are made only when they are wanted, so that a file of many needs memory for one at a time.
struct LazyTensor {
  Shape shape;
  DType dtype = DType::f32;
  std::function<Tensor()> make;  ///< on the CPU

  LazyTensor(const Shape& shape, DType dtype, std::function<Tensor()> make)
      : shape(shape), dtype(dtype), make(std::move(make)) {}
  /// Of a tensor on either device.
  LazyTensor(const Tensor& tensor)
      : LazyTensor(tensor.shape(), tensor.dtype(), [tensor] { return tensor.to(Device::cpu); }) {}
};

using LazyTensors = std::map<std::string, LazyTensor>;

NamedTensors make_all(const LazyTensors& tensors);

/// The tensors arrive on the CPU, and fp16 ones as f32. A damaged file is refused, with its name and the fault.
TensorFile load_safetensors(const fs::path& path);
/// The same for a file's bytes. The refusal gives the fault alone.
TensorFile parse_safetensors(std::string_view bytes);
/// Refuses the same files as load_safetensors(), but reads no tensor.
std::map<std::string, std::string> load_safetensors_metadata(const fs::path& path);

/// Atomic and durable. The same contents always give the same bytes. The format's text is UTF-8: other bytes in names
/// and metadata become U+FFFD.
void save_safetensors(const fs::path& path, const TensorFile& contents);
void save_safetensors(const fs::path& path, const LazyTensors& tensors,
                      const std::map<std::string, std::string>& metadata);

}  // namespace kerf
