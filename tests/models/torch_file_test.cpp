#include "kerf/models/weights/torch_file.h"

#include <cmath>

#include <gmock/gmock.h>

#include "support/damage.h"
#include "support/support.h"

namespace kerf {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::string bytes_of(const std::string& name) { return read_file(fixture("weight_files/" + name)); }

std::string refusal_of(std::string_view bytes) {
  return error_of([&] { parse_torch_file(bytes); });
}

/// A file in the older form around a pickle's instructions, with one storage, "s", of two zero floats.
std::string file_around(const std::string& instructions) {
  return "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.N.N." + instructions + ".]U\x01sa.\x02" +
         std::string(7 + 8, '\0');
}

/// The instructions for a tensor of one axis on that storage.
std::string vector_on_storage(char offset, char size, char stride) {
  return "ctorch._utils\n_rebuild_tensor\n((U\x07storagectorch\nFloatStorage\nU\x01sU\x03"
         "cpuK\x02NtQ"s +
         "\x8a\x01" + offset + "\x8a\x01" + size + "\x85\x8a\x01" + stride + "\x85tR";
}

TEST(TorchFile, BothFormsGiveEveryViewAndType) {
  for (const char* name : {"zip.pth", "zip_protocol_5.pth", "older.pth", "older_protocol_4.pth"}) {
    SCOPED_TRACE(name);
    const NamedTensors tensors = parse_torch_file(bytes_of(name));
    EXPECT_EQ(tensors.size(), 12);
    EXPECT_THAT(to_doubles(tensors.at("model.layer.weight")), ElementsAre(1));
    const auto tensor = [&](const std::string& key) { return tensors.at("model.state_dict." + key); };
    EXPECT_THAT(to_doubles(tensor("grid")), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
    EXPECT_THAT(to_doubles(tensor("transposed")), ElementsAre(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11));
    EXPECT_EQ(tensor("transposed").shape(), Shape({4, 3}));
    EXPECT_THAT(to_doubles(tensor("window")), ElementsAre(5, 7, 9, 11));
    EXPECT_THAT(to_doubles(tensor("repeated")), ElementsAre(2, 3, 2, 3));
    EXPECT_THAT(to_doubles(tensor("channels_last")), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
    EXPECT_EQ(tensor("empty").shape(), Shape({0, 3}));
    EXPECT_THAT(to_doubles(tensor("steps")), ElementsAre(-0x1p40));
    EXPECT_THAT(to_doubles(tensor("half")), ElementsAre(1.5, -65504, 0x1p-24, 0, INFINITY));
    EXPECT_THAT(to_doubles(tensor("brain")), ElementsAre(1.5, -0x1p100));
    EXPECT_THAT(to_doubles(tensor("double")), ElementsAre(0.1));
    EXPECT_THAT(to_doubles(tensor("flags")), ElementsAre(1, 0));
  }
}

TEST(TorchFile, ReadsTheOrderedDictsOfPython2) {
  const std::string pairs = "]](U\x01w" + vector_on_storage(0, 2, 1) + "ea";
  const NamedTensors tensors = parse_torch_file(file_around("ccollections\nOrderedDict\n" + pairs + "\x85R"));
  EXPECT_EQ(tensors.at("w").shape(), Shape({2}));
}

TEST(TorchFile, UnknownCodeIsRefusedByName) {
  EXPECT_THAT(refusal_of(bytes_of("whole_module.pth")),
              AllOf(HasSubstr("torch.nn.modules.activation.ReLU"), HasSubstr("state_dict()")));
  EXPECT_THAT(refusal_of(bytes_of("other_class.pth")), HasSubstr("fractions.Fraction"));
  EXPECT_THAT(refusal_of(file_around("\x8c\x04math\x8c\x04sqrt\x93K\x04\x85R")), HasSubstr("math.sqrt"));
  EXPECT_THAT(refusal_of(file_around("(imath\nsqrt\n")), HasSubstr("instruction 0x69"));
}

TEST(TorchFile, ViewsMustLieWithinTheirStorage) {
  const auto refusal = [](char offset, char size, char stride) {
    return refusal_of(file_around("}U\x01w" + vector_on_storage(offset, size, stride) + "s"));
  };
  EXPECT_EQ(refusal(1, 1, 100), "no error");
  EXPECT_THAT(refusal(0, 3, 1), HasSubstr("w [3] reaches outside"));
  EXPECT_THAT(refusal(1, 2, 1), HasSubstr("reaches outside"));
  EXPECT_THAT(refusal(0, 2, 2), HasSubstr("reaches outside"));
  EXPECT_THAT(refusal(-1, 1, 1), HasSubstr("reaches outside"));
  EXPECT_THAT(refusal(0, 2, -1), HasSubstr("reaches outside"));
  EXPECT_THAT(refusal(0, -1, 1), HasSubstr("negative size"));
}

TEST(TorchFile, ASmallFileCannotAskForMuchWork) {
  EXPECT_THAT(refusal_of(bytes_of("vast.pth")), HasSubstr("times its size"));
  const std::string storage = vector_on_storage(0, 2, 1);
  EXPECT_THAT(refusal_of(file_around(storage + "}q\x01U\x01kh\x01s")), HasSubstr("nested"));  // it holds itself

  std::string tower = storage + "}q\x01";  // each dictionary holds the one before it twenty times
  for (int level = 0; level < 12; ++level) {
    tower += "}";
    for (int i = 0; i < 20; ++i) tower += "U\x01kh\x01s";
    tower += "q\x01";
  }
  EXPECT_THAT(refusal_of(file_around(tower)), HasSubstr("times its size"));
}

TEST(TorchFile, EveryCutIsRefused) {
  for (const char* name : {"zip.pth", "older.pth"}) {
    const std::string whole = bytes_of(name);
    for (size_t size = 16; size < whole.size(); ++size) {
      ASSERT_THAT(refusal_of(whole.substr(0, size)), HasSubstr("cut short")) << name << " at " << size;
    }
  }
}

TEST(TorchFile, AChangedNumberFailsTheZipChecksum) {
  std::string bytes = bytes_of("zip.pth");
  const float last_of_grid[] = {10, 11};
  bytes.at(bytes.find(reinterpret_cast<const char*>(last_of_grid), 0, sizeof(last_of_grid))) ^= 1;
  EXPECT_THAT(refusal_of(bytes), HasSubstr("is damaged"));
}

TEST(TorchFile, DamagedFilesAreReadOrRefused) {
  for (const char* name : {"zip.pth", "older.pth", "older_protocol_4.pth"}) {
    const std::string whole = bytes_of(name);
    int refused = 0;
    for (int seed = 0; seed < 2000; ++seed) refused += refusal_of(damaged(whole, seed)) != "no error";
    EXPECT_GT(refused, 1000);  // error_of lets every other kind of exception through
  }
}

}  // namespace
}  // namespace kerf
