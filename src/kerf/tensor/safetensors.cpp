#include "kerf/tensor/safetensors.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>
#include <vector>

#include "kerf/base/error.h"
#include "kerf/base/json.h"
#include "kerf/tensor/fp16.h"

namespace kerf {
namespace {

using Json = nlohmann::json;

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

constexpr uint64_t kLengthBytes = sizeof(uint64_t);
constexpr uint64_t kMaxHeaderBytes = 16 << 20;  // room for 100,000 tensors
constexpr const char* kMetadataKey = "__metadata__";

struct StoredType {
  std::string_view name;
  DType dtype;
};

// The first row of a dtype is the one that it is saved as.
constexpr StoredType kStoredTypes[] = {{"U8", DType::u8},   {"U16", DType::u16},   {"I32", DType::i32},
                                       {"I64", DType::i64}, {"BF16", DType::bf16}, {"F32", DType::f32},
                                       {"F64", DType::f64}, {"F16", DType::u16},   {"BOOL", DType::u8}};

/// What the header says of one tensor.
struct Entry {
  std::string name;
  StoredType type;
  Shape shape;
  uint64_t begin = 0;
  uint64_t end = 0;
};

std::vector<int64_t> whole_numbers(const Json& list, const std::string& tensor) {
  const auto is_whole = [](const Json& item) { return item.is_number_unsigned() && item.get<int64_t>() >= 0; };
  require(list.is_array() && std::all_of(list.begin(), list.end(), is_whole),
          "the shape and offsets of {} are not lists of whole numbers", tensor);
  return list.get<std::vector<int64_t>>();
}

Entry parse_entry(const std::string& name, const Json& fields) {
  const auto type_name = fields.at("dtype").get<std::string>();
  const StoredType* type = std::ranges::find(kStoredTypes, type_name, &StoredType::name);
  require(type != std::end(kStoredTypes), "{} has the type {}, which kerf does not read", name, type_name);

  const std::vector<int64_t> sizes = whole_numbers(fields.at("shape"), name);
  const std::vector<int64_t> offsets = whole_numbers(fields.at("data_offsets"), name);
  require(sizes.size() <= Shape::kMaxRank, "{} has {} axes, and the limit is {}", name, sizes.size(), Shape::kMaxRank);
  require(offsets.size() == 2, "{} has {} offsets, not 2", name, offsets.size());

  const Shape shape(sizes);
  auto bytes = static_cast<int64_t>(size_of(type->dtype));
  for (const int64_t size : sizes) {
    require(!__builtin_mul_overflow(bytes, size, &bytes), "{} has the impossible shape {}", name, shape.text());
  }
  const int64_t given = offsets[1] - offsets[0];
  require(bytes == given, "{} has {} bytes, but its shape {} needs {}", name, given, shape.text(), bytes);
  return {name, *type, shape, static_cast<uint64_t>(offsets[0]), static_cast<uint64_t>(offsets[1])};
}

/// The format demands that the tensors tile the data, so a small file cannot ask for much memory.
void check_layout(std::vector<Entry>& entries, uint64_t data_bytes) {
  std::ranges::sort(entries, {}, [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
  uint64_t position = 0;
  for (const Entry& entry : entries) {
    require(entry.begin == position, "{} starts at byte {} of the data, not at {}", entry.name, entry.begin, position);
    position = entry.end;
  }
  require(position <= data_bytes, "it is cut short: {} of its tensors' {} bytes are there", data_bytes, position);
  require(position == data_bytes, "{} stray bytes follow its last tensor", data_bytes - position);
}

struct Header {
  std::vector<Entry> entries;
  std::map<std::string, std::string> metadata;
  uint64_t data_start = 0;
};

/// Where the header ends, from the file's first 9 bytes or more.
uint64_t end_of_header(std::string_view start, uint64_t file_bytes) {
  require(start.size() > kLengthBytes, "it is cut short, at {} bytes", start.size());
  require(start[kLengthBytes] == '{', "it is not a safetensors file");
  uint64_t header_bytes = 0;
  std::memcpy(&header_bytes, start.data(), kLengthBytes);
  require(header_bytes <= kMaxHeaderBytes, "its header claims {} bytes, and the limit is {}", header_bytes,
          kMaxHeaderBytes);
  require(kLengthBytes + header_bytes <= file_bytes, "it is cut short, within its header");
  return kLengthBytes + header_bytes;
}

/// `start` reaches at least to the end of the header.
Header parse_header(std::string_view start, uint64_t file_bytes) {
  Header header{.data_start = end_of_header(start, file_bytes)};
  try {
    const Json json = Json::parse(start.substr(kLengthBytes, header.data_start - kLengthBytes));
    for (const auto& [name, fields] : json.get_ref<const Json::object_t&>()) {
      if (name != kMetadataKey) {
        header.entries.push_back(parse_entry(name, fields));
      } else if (!fields.is_null()) {
        fields.get_to(header.metadata);
      }
    }
  } catch (const Json::exception& error) {
    fail("its header is damaged: {:.200}", error.what());
  }
  check_layout(header.entries, file_bytes - header.data_start);
  return header;
}

/// Calls read(bytes) to have each tensor filled, in the order in which they lie.
template <class Read>
TensorFile read_tensors(const Header& header, Read read) {
  TensorFile file{.metadata = header.metadata};
  for (const Entry& entry : header.entries) {
    const Tensor tensor = Tensor::empty(entry.shape, entry.type.dtype);
    read(std::span(reinterpret_cast<char*>(tensor.bytes()), tensor.byte_count()));
    file.tensors[entry.name] = entry.type.name == "F16" ? widen_fp16(tensor) : tensor;
  }
  return file;
}

/// Returns use(header, read), where read(bytes) goes on after the header. Errors get the file's name.
template <class Use>
auto with_header_of(const fs::path& path, Use use) {
  try {
    std::error_code error;
    const uint64_t file_bytes = fs::file_size(path, error);
    require(!error, "{}", error.message());
    std::ifstream stream(path, std::ios::binary);
    const auto read = [&](std::span<char> bytes) {
      if (stream.read(bytes.data(), std::ssize(bytes))) return;
      fail("{}", stream.eof() ? "it was cut short while it was read" : std::strerror(errno));
    };
    std::string start(std::min(file_bytes, kLengthBytes + 1), '\0');
    read(start);
    start.resize(end_of_header(start, file_bytes));
    stream.seekg(0);
    read(start);
    return use(parse_header(start, file_bytes), read);
  } catch (const Error& error) {
    fail("cannot read {}: {}", path, error.what());
  }
}

}  // namespace

TensorFile parse_safetensors(std::string_view bytes) {
  const Header header = parse_header(bytes, bytes.size());
  bytes.remove_prefix(header.data_start);
  return read_tensors(header, [&](std::span<char> to) { bytes.remove_prefix(bytes.copy(to.data(), to.size())); });
}

TensorFile load_safetensors(const fs::path& path) {
  return with_header_of(path, [](const Header& header, const auto& read) { return read_tensors(header, read); });
}

std::map<std::string, std::string> load_safetensors_metadata(const fs::path& path) {
  return with_header_of(path, [](const Header& header, const auto& /*read*/) { return header.metadata; });
}

NamedTensors make_all(const LazyTensors& tensors) {
  NamedTensors made;
  for (const auto& [name, tensor] : tensors) made[name] = tensor.make();
  return made;
}

void save_safetensors(const fs::path& path, const TensorFile& contents) {
  save_safetensors(path, {contents.tensors.begin(), contents.tensors.end()}, contents.metadata);
}

void save_safetensors(const fs::path& path, const LazyTensors& tensors,
                      const std::map<std::string, std::string>& metadata) {
  // With the widest types first, every tensor is aligned for readers that map the file.
  std::multimap<size_t, std::pair<std::string, LazyTensor>, std::greater<>> by_width;
  for (const auto& named : tensors) by_width.emplace(size_of(named.second.dtype), named);

  Json header = Json::object();
  if (!metadata.empty()) header[kMetadataKey] = metadata;
  uint64_t position = 0;
  for (const auto& [width, named] : by_width) {
    const auto& [name, tensor] = named;
    const uint64_t begin = std::exchange(position, position + width * tensor.shape.numel());
    header[name] = {{"dtype", std::ranges::find(kStoredTypes, tensor.dtype, &StoredType::dtype)->name},
                    {"shape", std::vector(tensor.shape.begin(), tensor.shape.end())},
                    {"data_offsets", {begin, position}}};
  }

  std::string text = json_text(header);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t header_bytes = text.size();
  const auto write = [&](const AppendBytes& append) {
    append({reinterpret_cast<const char*>(&header_bytes), kLengthBytes});
    append(text);
    for (const auto& [width, named] : by_width) {
      const Tensor tensor = named.second.make();
      append({reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_count()});
    }
  };
  stream_file(path, write, /*durable=*/true);
}

}  // namespace kerf
