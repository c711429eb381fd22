#include "kerf/tensor/safetensors.h"

#include <cmath>

#include <gmock/gmock.h>

#include "kerf/base/error.h"
#include "kerf/base/random.h"

#include "support/damage.h"
#include "support/support.h"

namespace kerf {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

fs::path library_file() { return fixture("weight_files/dense.safetensors"); }

std::string refusal_of(std::string_view bytes) {
  return error_of([&] { parse_safetensors(bytes); });
}

std::string file_of(const std::string& header, size_t data_bytes) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + header + std::string(data_bytes, '\0');
}

TEST(Safetensors, ReadsWhatTheLibraryWrote) {
  const auto [tensors, metadata] = load_safetensors(library_file());
  EXPECT_THAT(metadata, ElementsAre(Pair("format", "pt")));
  EXPECT_EQ(tensors.at("window").shape(), Shape({2, 2}));
  EXPECT_THAT(tensors.at("window").to_vector<float>(), ElementsAre(5, 7, 9, 11));
  EXPECT_THAT(tensors.at("half").to_vector<float>(), ElementsAre(1.5, -65504, 0x1p-24, 0, INFINITY));
  EXPECT_THAT(to_doubles(tensors.at("brain")), ElementsAre(1.5, -0x1p100));
  EXPECT_THAT(tensors.at("steps").to_vector<int64_t>(), ElementsAre(-(int64_t{1} << 40)));
  EXPECT_EQ(tensors.at("empty").shape(), Shape({0, 3}));
}

TEST(Safetensors, TheMetadataAloneIsReadOrRefusedAsTheWholeFileIs) {
  EXPECT_THAT(load_safetensors_metadata(library_file()), ElementsAre(Pair("format", "pt")));
  const TemporaryFolder folder;
  const auto expect_same_refusal = [](const fs::path& path) {
    EXPECT_EQ(error_of([&] { load_safetensors_metadata(path); }), error_of([&] { load_safetensors(path); }));
  };
  expect_same_refusal(folder / "missing");
  const std::string whole = read_file(library_file());
  for (int seed = 0; seed < 100; ++seed) {
    write_file(folder / "a", seed < 20 ? whole.substr(0, seed) : damaged(whole, seed));
    expect_same_refusal(folder / "a");
  }
}

TEST(Safetensors, WritesThePublishedLayout) {
  const TemporaryFolder folder;
  save_safetensors(folder / "a", {{{"a", Tensor::zeros({3}, DType::u8)}, {"b", Tensor::zeros({}, DType::f32)}}});
  EXPECT_EQ(read_file(folder / "a"), file_of(R"({"a":{"data_offsets":[4,7],"dtype":"U8","shape":[3]},)"
                                             R"("b":{"data_offsets":[0,4],"dtype":"F32","shape":[]}}       )",
                                             7));
}

TEST(Safetensors, ATensorThatCannotBeMadeLeavesTheOldFile) {
  const TemporaryFolder folder;
  write_file(folder / "a", "old");
  LazyTensors tensors{{"a", Tensor::zeros({1 << 20}, DType::f32)}};
  tensors.try_emplace("b", Shape{3}, DType::f32, []() -> Tensor { fail("no memory"); });
  EXPECT_THAT(error_of([&] { save_safetensors(folder / "a", tensors, {}); }), testing::HasSubstr("/a: no memory"));
  EXPECT_EQ(read_file(folder / "a"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(Safetensors, AnyContentsReadBackTheSame) {
  const TemporaryFolder folder;
  for (int seed = 0; seed < 20; ++seed) {
    Random random(seed);
    TensorFile saved{.metadata = {{"classes", "\"glass\"\n\u00e9"}}};
    for (int i = random.below(8); i > 0; --i) {
      std::vector<int64_t> sizes(random.below(Shape::kMaxRank + 1));
      for (int64_t& size : sizes) size = random.below(4);
      const Target target{Device::cpu, static_cast<DType>(random.below(7))};
      saved.tensors[std::to_string(random.bits())] = random_integers(Shape(sizes), target, seed, 0, 200);
    }
    save_safetensors(folder / "a", saved);
    const TensorFile loaded = load_safetensors(folder / "a");
    EXPECT_EQ(loaded.metadata, saved.metadata);
    ASSERT_EQ(loaded.tensors.size(), saved.tensors.size());
    for (const auto& [name, tensor] : saved.tensors) {
      EXPECT_EQ(loaded.tensors.at(name).dtype(), tensor.dtype());
      EXPECT_EQ(loaded.tensors.at(name).shape(), tensor.shape());
      EXPECT_EQ(to_doubles(loaded.tensors.at(name)), to_doubles(tensor));
    }
  }
}

TEST(Safetensors, EveryCutIsRefused) {
  const std::string whole = read_file(library_file());
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_THAT(refusal_of(whole.substr(0, size)), HasSubstr("cut short"));

  const TemporaryFolder folder;
  write_file(folder / "last.safetensors", whole + "x");
  EXPECT_THAT(error_of([&] { load_safetensors(folder / "last.safetensors"); }),
              AllOf(HasSubstr("last.safetensors"), HasSubstr("1 stray bytes")));
}

TEST(Safetensors, FalseHeadersAreRefusedBeforeMemoryIsTaken) {
  const auto refusal = [](const std::string& dtype, const std::string& shape, const std::string& offsets) {
    return refusal_of(
        file_of(fmt::format(R"({{"a":{{"dtype":"{}","shape":{},"data_offsets":{}}}}})", dtype, shape, offsets), 4));
  };
  EXPECT_EQ(refusal("F32", "[1]", "[0,4]"), "no error");
  EXPECT_THAT(refusal("F32", "[2]", "[0,4]"), HasSubstr("needs 8"));
  EXPECT_THAT(refusal("F32", "[1]", "[4,8]"), HasSubstr("starts at byte 4"));
  EXPECT_THAT(refusal("U8", "[1000000000000]", "[0,1000000000000]"), HasSubstr("cut short"));
  EXPECT_THAT(refusal("F32", "[4611686018427387905]", "[0,4]"), HasSubstr("impossible shape"));
  EXPECT_THAT(refusal("F32", "[-1,-1]", "[0,4]"), HasSubstr("whole numbers"));
  EXPECT_THAT(refusal("F8_E4M3", "[4]", "[0,4]"), HasSubstr("F8_E4M3"));
  EXPECT_THAT(refusal("F32", std::string(100'000, '[') + std::string(100'000, ']'), "[0,4]"),
              HasSubstr("whole numbers"));
  EXPECT_THAT(refusal_of("\xff\xff\xff\xff\xff\xff\xff\xff{}"), HasSubstr("the limit is"));
}

TEST(Safetensors, DamagedFilesAreReadOrRefused) {
  const std::string whole = read_file(library_file());
  int refused = 0;
  for (int seed = 0; seed < 3000; ++seed) refused += refusal_of(damaged(whole, seed)) != "no error";
  EXPECT_GT(refused, 2000);  // error_of lets every other kind of exception through
}

}  // namespace
}  // namespace kerf
