#include "kerf/models/weights/torch_file.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>

#include <zip.h>

#include "kerf/base/error.h"
#include "kerf/models/weights/pickle.h"
#include "kerf/tensor/fp16.h"

namespace kerf {
namespace {

using Kind = PickleValue::Kind;

constexpr std::string_view kZipSignature = "PK\x03\x04";
constexpr std::string_view kOlderFormSignature = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
constexpr int kMaxDepth = 16;

constexpr std::string_view kOrderedDict = "collections.OrderedDict";
constexpr std::string_view kParameter = "torch._utils._rebuild_parameter";
constexpr std::string_view kTensor = "torch._utils._rebuild_tensor";  // and with _v2, which only adds arguments
constexpr std::string_view kHalfStorage = "torch.HalfStorage";

struct StorageType {
  std::string_view name;
  DType dtype;
};

constexpr StorageType kStorageTypes[] = {
    {"torch.FloatStorage", DType::f32}, {"torch.DoubleStorage", DType::f64}, {"torch.BFloat16Storage", DType::bf16},
    {kHalfStorage, DType::u16},         {"torch.LongStorage", DType::i64},   {"torch.IntStorage", DType::i32},
    {"torch.ByteStorage", DType::u8},   {"torch.BoolStorage", DType::u8},
};

Pickle take_pickle(std::string_view& bytes) {
  std::vector<std::string_view> names = {
      kOrderedDict, kParameter, kTensor, "torch._utils._rebuild_tensor_v2",
      // Plain data that training scripts save beside the weights, such as options and the best score. It is skipped.
      "argparse.Namespace", "types.SimpleNamespace", "collections.Counter", "collections.defaultdict",
      "__builtin__.set", "__builtin__.dict", "builtins.dict", "__builtin__.list", "builtins.list", "_codecs.encode",
      "pathlib.PosixPath", "pathlib.WindowsPath", "pathlib._local.PosixPath", "pathlib._local.WindowsPath",
      "torch.Size", "torch.device", "numpy.dtype", "numpy.ndarray", "numpy.core.multiarray.scalar",
      "numpy._core.multiarray.scalar", "numpy.core.multiarray._reconstruct", "numpy._core.multiarray._reconstruct",
      "numpy.core.numeric._frombuffer", "numpy._core.numeric._frombuffer"};
  for (const StorageType& type : kStorageTypes) names.push_back(type.name);
  return read_pickle(bytes, names);
}

/// Views may repeat a storage, and dictionaries each other, without end. So the work is bounded by the file's size.
class Allowance {
 public:
  explicit Allowance(size_t file_bytes) : left_(kTimesFileSize * file_bytes + kSpareBytes) {}

  void spend(uint64_t count, uint64_t bytes_each = 1) {
    require(count <= left_ / bytes_each, "its contents unpack to more than {} times its size", kTimesFileSize);
    left_ -= count * bytes_each;
  }

 private:
  static constexpr uint64_t kTimesFileSize = 16;
  static constexpr uint64_t kSpareBytes = 4 << 20;

  uint64_t left_;
};

struct Storage {
  StorageType type;
  std::string_view key;
};

/// From ("storage", type, key, device, element count[, view]).
Storage storage_of(const PickleValue& reference) {
  require(reference.kind == Kind::persistent, "one of its tensors has no storage");
  const PickleValue& fields = *reference.arguments;
  const StorageType* type = std::ranges::find(kStorageTypes, fields.at(1).text, &StorageType::name);
  require(type != std::end(kStorageTypes), "one of its storages has no type");
  require(fields.items.size() < 6 || fields.at(5).kind == Kind::opaque,
          "it holds storage views, from before PyTorch 0.4. Load and save it with a newer PyTorch");
  return {*type, fields.at(2).as_text()};
}

std::vector<int64_t> counts_of(const PickleValue& list) {
  std::vector<int64_t> counts;
  for (const PickleValue* item : list.as_list()) counts.push_back(item->as_integer());
  return counts;
}

/// Which elements of a storage make up a tensor.
struct View {
  int64_t offset;
  Shape shape;
  std::vector<int64_t> strides;

  bool fits(int64_t storage_elements) const {
    if (std::ssize(strides) != shape.rank() || offset < 0) return false;
    int64_t last = offset;
    int64_t elements = 1;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      int64_t reach = 0;
      if (strides[axis] < 0 || __builtin_mul_overflow(elements, shape[axis], &elements) ||
          __builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach) ||
          __builtin_add_overflow(last, reach, &last)) {
        return false;
      }
    }
    return elements == 0 || last < storage_elements;
  }

  /// Copies the elements in row-major order. T is any type of their size.
  template <class T>
  void gather(const char* storage, int axis, std::byte*& next) const {
    if (axis == shape.rank()) {
      std::memcpy(next, storage, sizeof(T));
      next += sizeof(T);
      return;
    }
    for (int64_t i = 0, size = shape[axis]; i < size; ++i) {
      gather<T>(storage + i * strides[axis] * sizeof(T), axis + 1, next);
    }
  }
};

/// Finds the tensors among a pickle's values.
class Collector {
 public:
  using BytesOfStorage = std::function<std::string_view(std::string_view key)>;

  Collector(BytesOfStorage bytes_of, Allowance& allowance) : bytes_of_(std::move(bytes_of)), allowance_(allowance) {}

  NamedTensors collect(const PickleValue& root) && {
    visit(root, "", 0);
    return std::move(tensors_);
  }

 private:
  void visit(const PickleValue& value, const std::string& name, int depth) {
    require(depth <= kMaxDepth, "its dictionaries are nested more than {} deep", kMaxDepth);
    const std::string_view callee = value.kind == Kind::call ? value.text : "";
    if (callee.starts_with(kTensor)) tensors_[name] = rebuild_tensor(*value.arguments, name);
    if (callee == kParameter) visit(value.arguments->at(0), name, depth + 1);
    if (value.kind != Kind::dict && callee != kOrderedDict) return;

    const auto visit_entry = [&](const PickleValue& key, const PickleValue& entry) {
      allowance_.spend(name.size() + key.text.size() + sizeof(Tensor));
      if (key.kind != Kind::text) return;  // such as an optimiser's state, which is kept by number
      visit(entry, name.empty() ? std::string(key.text) : fmt::format("{}.{}", name, key.text), depth + 1);
    };
    for (size_t i = 0; i + 1 < value.items.size(); i += 2) visit_entry(*value.items[i], *value.items[i + 1]);
    if (callee == kOrderedDict && !value.arguments->as_list().empty()) {  // Python 2 passes a list of pairs
      for (const PickleValue* pair : value.arguments->at(0).as_list()) visit_entry(pair->at(0), pair->at(1));
    }
  }

  /// From (storage, offset, sizes, strides, ...).
  Tensor rebuild_tensor(const PickleValue& arguments, const std::string& name) {
    const Storage storage = storage_of(arguments.at(0));
    const View view{arguments.at(1).as_integer(), Shape(counts_of(arguments.at(2))), counts_of(arguments.at(3))};
    const std::string_view bytes = bytes_of_(storage.key);
    const size_t element_bytes = size_of(storage.type.dtype);
    require(view.fits(bytes.size() / element_bytes), "{} {} reaches outside its storage", name, view.shape.text());
    allowance_.spend(view.shape.numel(), element_bytes);

    const Tensor tensor = Tensor::empty(view.shape, storage.type.dtype);
    if (tensor.numel() > 0) {
      std::byte* next = tensor.bytes();
      dispatch<uint8_t, uint16_t, int32_t, int64_t, bf16, float, double>(
          tensor.dtype(), [&]<class T>() { view.gather<T>(&bytes[view.offset * sizeof(T)], 0, next); });
    }
    return storage.type.name == kHalfStorage ? widen_fp16(tensor) : tensor;
  }

  BytesOfStorage bytes_of_;
  Allowance& allowance_;
  NamedTensors tensors_;
};

/// A zip archive whose members all lie in one folder, of any name.
class Archive {
 public:
  Archive(std::string_view bytes, Allowance& allowance) : allowance_(allowance) {
    zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
    zip_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
    if (!zip_) zip_source_free(source);
    const char* first_name = zip_ ? zip_get_name(zip_.get(), 0, 0) : nullptr;
    require(first_name != nullptr, "it is cut short, or its zip directory is damaged");
    folder_ = std::string(first_name, std::strcspn(first_name, "/"));
  }

  bool contains(const std::string& name) const { return index_of(name) >= 0; }

  std::string_view member(const std::string& name) {
    if (const auto found = members_.find(name); found != members_.end()) return found->second;
    const int64_t index = index_of(name);
    zip_stat_t status{};
    require(index >= 0 && zip_stat_index(zip_.get(), index, 0, &status) == 0,
            "it is a zip archive without {}, so it is damaged or not from torch.save", name);
    allowance_.spend(status.size);

    // Asking for a byte too many makes libzip reach the end, where it checks the CRC.
    std::string& bytes = members_[name] = std::string(status.size + 1, '\0');
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(zip_.get(), index, 0), zip_fclose);
    const bool is_whole = file && zip_fread(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes) - 1 &&
                          zip_fread(file.get(), &bytes.back(), 1) == 0;
    require(is_whole, "its member {} is damaged", name);
    bytes.pop_back();
    return bytes;
  }

 private:
  int64_t index_of(const std::string& name) const {
    return zip_name_locate(zip_.get(), (folder_ + "/" + name).c_str(), 0);
  }

  Allowance& allowance_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> zip_{nullptr, zip_discard};
  std::string folder_;
  std::map<std::string, std::string> members_;
};

NamedTensors parse_zip_form(std::string_view bytes, Allowance& allowance) {
  Archive archive(bytes, allowance);
  require(!archive.contains("byteorder") || archive.member("byteorder") == "little",
          "it was saved on a big-endian machine. Save it as safetensors");
  std::string_view contents = archive.member("data.pkl");
  const Pickle pickle = take_pickle(contents);
  const auto bytes_of = [&](std::string_view key) { return archive.member(fmt::format("data/{}", key)); };
  return Collector(bytes_of, allowance).collect(*pickle.root);
}

/// Five pickles (a signature, a version, the platform, the contents, the storages' keys), then the storages.
NamedTensors parse_older_form(std::string_view bytes, Allowance& allowance) {
  for (int i = 0; i < 3; ++i) take_pickle(bytes);
  const Pickle contents = take_pickle(bytes);
  const Pickle keys = take_pickle(bytes);

  std::map<std::string_view, size_t> element_bytes;
  for (const PickleValue& value : contents.values) {
    if (value.kind != Kind::persistent) continue;
    const Storage storage = storage_of(value);
    element_bytes[storage.key] = size_of(storage.type.dtype);
  }
  std::map<std::string_view, std::string_view> storages;
  for (const PickleValue* key : keys.root->as_list()) {
    const uint64_t elements = take_number(bytes, 8);
    require(elements <= bytes.size(), "it is cut short");
    require(element_bytes.contains(key->as_text()), "it lists a storage that no tensor uses");
    storages[key->text] = take_bytes(bytes, elements * element_bytes[key->text]);
  }
  return Collector([&](std::string_view key) { return storages[key]; }, allowance).collect(*contents.root);
}

}  // namespace

bool is_torch_file(std::string_view bytes) {
  // The older form's signature comes after the pickle protocol's number, and a frame's length from protocol 4 on.
  return bytes.starts_with(kZipSignature) || bytes.substr(0, 24).find(kOlderFormSignature) != std::string_view::npos;
}

NamedTensors parse_torch_file(std::string_view bytes) {
  require(is_torch_file(bytes), "it is not a file from torch.save");
  Allowance allowance(bytes.size());
  return bytes.starts_with(kZipSignature) ? parse_zip_form(bytes, allowance) : parse_older_form(bytes, allowance);
}

}  // namespace kerf
