// Data as people have it, written to a folder and opened.
#include "kerf/data/dataset.h"

#include <gmock/gmock.h>

#include "kerf/base/text.h"
#include "kerf/data/check.h"
#include "kerf/data/colors.h"
#include "kerf/data/label_pair.h"

#include "data/data_folder.h"

namespace kerf {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using Strings = std::vector<std::string>;

constexpr Color kBlack = {0, 0, 0};
constexpr Color kWhite = {255, 255, 255};
constexpr Color kRed = {128, 0, 0};
constexpr Color kGreen = {0, 128, 0};

/// 32 x 32, with each row as `at` gives it.
Tensor columns(const std::function<int(int)>& at) {
  std::vector<uint8_t> values(32 * 32);
  for (size_t i = 0; i < values.size(); ++i) values[i] = at(i % 32);
  return Tensor::from(values, {32, 32, 1});
}

TEST_F(Data, EachLayoutPairsItsFiles) {
  const std::pair<Strings, std::string> layouts[] = {
      {{"images/@.JPG", "masks/@_mask.png"}, ""},
      {{"deep/er/images/val/@.png", "deep/er/annotations/val/@.png"}, "val"},
      {{"Validation/img/@.png", "Validation/labels/@.PNG"}, "val"},
      {{"train/@.jpg", "trainannot/@.png"}, "train"},
      {{"train_images/@.jpg", "train_masks/@.jpg.png"}, "train"},
      {{"images/@/part.jpg", "masks/@/part.png"}, ""},
      {{"images/img_@.jpg", "ground_truth/mask_@.png"}, ""},
      {{"@.jpg", "masks/@.png"}, ""},
      {{"@.jpg", "@_label.bmp"}, ""},
      {{"x/@_sat.jpg", "x/@_mask.png"}, ""},
      {{"@.jpg", "@.png"}, ""},
      {{"@/image.png", "@/mask.png"}, ""},
      {{"VOC/JPEGImages/@.jpg", "VOC/SegmentationClass/@.png"}, ""}};
  const Strings stems = {"1", "10", "1_2", "a.b", "wéed (272)"};
  for (const auto& [patterns, split] : layouts) {
    SCOPED_TRACE(patterns[1]);
    fs::remove_all(root_.path());
    images_ = 0;
    for (const std::string& stem : stems) {
      const auto name = [&](std::string pattern) { return pattern.replace(pattern.find('@'), 1, stem); };
      image(name(patterns[0]));
      mask(name(patterns[1]), {0, 0, 0, images_});
    }
    fs::create_directories(root_ / "images/empty");
    for (const char* litter : {".DS_Store", "images/._1.jpg", "__MACOSX/images/1.jpg"}) write(litter, "litter");
    const Dataset data = Dataset::open(root_.path(), {}, {.cache_bytes = 16});
    ASSERT_EQ(data.size(), 5);
    for (int i = 0; i < 5; ++i) EXPECT_EQ(data.mask(i).span<uint8_t>()[3], data.image(i).span<uint8_t>()[3]);
    EXPECT_EQ(data.samples()[0].given_split, split);
    EXPECT_EQ(data.split().val.size(), 1);
  }
}

TEST_F(Data, AllProblemsAreListedTogether) {
  pair("fine", {0, 1, 0, 0});
  pair("ten", {0, 10, 10, 0});
  pair("wide", {0, 1, 0, 0});
  image("images/wide.png", {2, 3});
  pair("empty", {0, 1, 0, 0});
  write("images/empty.png", "");
  image("images/alone.png");
  pair("twice", {0, 1, 0, 0});
  mask("masks/twice.bmp", {0, 1, 0, 0});
  EXPECT_THAT(
      refusal({.classes = {"10"}}),
      AllOf(HasSubstr("5 problems"), HasSubstr("ten.png holds the value 10 (2 pixels), outside the classes 0..9"),
            HasSubstr("wide.png is 2x2"), HasSubstr("wide.png is 3x2"), HasSubstr("empty.png: it is empty"),
            HasSubstr("alone.png has no mask; tried alone.*"), HasSubstr("twice.png has several masks")));
  EXPECT_EQ(check(root_.path(), {.data = {.classes = {"10"}}}).problems.size(), 5);

  fs::remove(root_ / "masks/twice.bmp");
  const Dataset data = open({.resize_masks = true, .skip_unreadable = true, .missing_masks = MissingMasks::clean});
  EXPECT_THAT(data.mask(0).to_vector<uint8_t>(), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(data.mask(4).to_vector<uint8_t>(), ElementsAre(0, 1, 1, 0, 0, 0));
  EXPECT_THAT(data.warnings(), Contains(HasSubstr("skipped 1 unreadable")));
}

TEST_F(Data, PaletteIndicesAreTheClasses) {
  std::vector<Color> palette(256, Color{224, 224, 192});
  palette[0] = kBlack;
  palette[1] = kRed;
  palette[15] = {192, 128, 128};
  pair("a", {0, 1, 15, 255}, palette);
  EXPECT_THAT(labels(0), ElementsAre(0, 1, 15, 255));
  pair("a", {0, 0, 0, 255}, {class_colors().begin(), class_colors().end()});
  pair("b", {0, 3, 0, 0}, {class_colors().begin(), class_colors().end()});
  EXPECT_THAT(labels(0), ElementsAre(0, 0, 0, 255));
}

TEST_F(Data, OneColourIsNeverTwoClasses) {
  pair("a", {0, 1, 1, 1}, {kWhite, kBlack});
  pair("b", {0, 2, 0, 0}, {kBlack, kRed, kWhite});
  EXPECT_THAT(labels(0), ElementsAre(1, 0, 0, 0));
  EXPECT_THAT(labels(1), ElementsAre(0, 1, 0, 0));
  pair("a", {0, 1, 2, 0}, {kBlack, kRed, kGreen});
  pair("b", {0, 2, 1, 0}, {kBlack, kGreen, kRed});
  EXPECT_EQ(labels(0), labels(1));
  pair("a", {0, 1, 0, 0}, {kBlack, kRed});
  pair("b", {0, 1, 0, 0}, {kBlack, kGreen});
  EXPECT_THAT(refusal(), AllOf(HasSubstr("--mask-values index"), HasSubstr("--mask-values color")));
}

TEST_F(Data, WhiteIsForegroundOnlyAmongTwoClasses) {
  pair("a", {0, 255, 0, 0});
  EXPECT_THAT(labels(0), ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(open().description(), Contains(HasSubstr("foreground, not void")));
  EXPECT_THAT(labels(0, {.classes = {"3"}}), ElementsAre(0, 255, 0, 0));
  pair("b", {0, 1, 0, 0});
  EXPECT_THAT(refusal(), AllOf(HasSubstr("--mask-values binary"), HasSubstr("--void 255")));
  EXPECT_EQ(labels(0, {.mask_values = MaskValues::binary}), labels(1, {.mask_values = MaskValues::binary}));
  pair("b", {0, 1, 255, 0});
  EXPECT_THAT(labels(0), ElementsAre(0, 255, 0, 0));
}

TEST_F(Data, SoftEdgesAreToldFromGreyClasses) {
  pair("a", columns([](int x) { return std::clamp((x - 13) * 50, 0, 255); }));
  EXPECT_THAT(open().samples()[0].pixels, ElementsAre(512, 512));
  write("masks/a.png", encode_jpeg(columns([](int x) { return x < 13 ? 0 : 255; }), 60));
  EXPECT_THAT(open().samples()[0].pixels, ElementsAre(13 * 32, 19 * 32));
  EXPECT_THAT(open().warnings(), Contains(HasSubstr("lossy")));
  const Tensor bands = columns([](int x) { return x < 8 ? 0 : x < 20 ? 128 : 255; });
  write("masks/a.png", encode_jpeg(bands, 90));
  EXPECT_THAT(refusal(), HasSubstr("is a JPEG"));
  pair("a", bands);
  EXPECT_THAT(refusal(), HasSubstr("--map 128:1,255:2"));
  EXPECT_THAT(open({.map = {"128:1", "255:2"}}).samples()[0].pixels, ElementsAre(256, 384, 384));
}

TEST_F(Data, ColoursNeedATableAndStraysARule) {
  pair("a", {0, 0, 0, 128, 0, 0, 128, 0, 0, 120, 3, 0});
  EXPECT_THAT(refusal(), AllOf(HasSubstr("#800000 (2 pixels)"), HasSubstr("--colors")));
  write("table.csv", "\xEF\xBB\xBFOur classes\r\nName;Color\r\n\r\nrust;#800000\r\nsteel;#000000\r\n");
  DataOptions options{.colors = root_ / "table.csv"};
  EXPECT_THAT(refusal(options), AllOf(HasSubstr("a.png has 1 pixel"), HasSubstr("#780300 at x 1, y 1")));
  options.stray_colors = StrayColors::nearest;
  EXPECT_THAT(labels(0, options), ElementsAre(1, 0, 0, 0));
  options.stray_colors = StrayColors::to_void;
  EXPECT_THAT(labels(0, options), ElementsAre(1, 0, 0, 255));
  EXPECT_THAT(open(options).classes(), ElementsAre("rust", "steel"));
  pair("a", {0, 0, 0, 2, 2, 2, 1, 1, 1, 0, 0, 0});
  EXPECT_THAT(labels(0), ElementsAre(0, 2, 1, 0));
}

TEST_F(Data, MapsMergeAndDropClasses) {
  pair("a", {0, 3, 4, 5});
  EXPECT_THAT(labels(0, {.map = {"4:3", "5:4"}}), ElementsAre(0, 3, 3, 4));
  EXPECT_THAT(labels(0, {.void_labels = {"5"}, .map = {"3-4:1"}}), ElementsAre(0, 1, 1, 255));
  EXPECT_THAT(labels(0, {.zero_is_void = true}), ElementsAre(255, 2, 3, 4));
  EXPECT_THAT(refusal({.void_labels = {"0-5"}}), HasSubstr("every pixel is void"));
  pair("a", {0, 1, 1, 0});
  EXPECT_THAT(refusal({.zero_is_void = true}), HasSubstr("the background is a class"));
  pair("a", Tensor::from(std::vector<uint16_t>{0, 1, 300, 2}, {2, 2, 1}));
  EXPECT_THAT(refusal({.classes = {"255"}}), HasSubstr("value 300"));
  EXPECT_THAT(refusal({.classes = {"301"}}), HasSubstr("limit is 1 to 255"));
}

TEST_F(Data, ImagesComeToOneFormat) {
  for (const char* stem : {"a", "b"}) pair(stem, {0, 1, 0, 0});
  png("images/a.png", Tensor::from(std::vector<uint16_t>{1000, 1001, 1000, 1001}, {2, 2, 1}));
  png("images/b.png", Tensor::from(Bytes(12, 1), {2, 2, 3}));
  const Dataset data = open();
  EXPECT_THAT(data.image(0).slice(0, 1).to_vector<uint16_t>(), ElementsAre(1000, 1000, 1000, 1001, 1001, 1001));
  EXPECT_EQ(data.image(1).span<uint16_t>()[0], 257);
  EXPECT_TRUE(is_close(data.format().mean, Doubles(3, 628.75), 1e-12));
  EXPECT_TRUE(is_close(data.format().deviation, Doubles(3, std::sqrt(371.75 * 371.75 + 0.125)), 1e-12));
}

TEST_F(Data, AFileForEachLabel) {
  image("images/a.png");
  mask("masks/crack/a.png", {255, 255, 0, 0});
  mask("masks/rust/a.png", {0, 1, 1, 0});
  EXPECT_THAT(open().classes(), ElementsAre("crack", "rust"));
  EXPECT_THAT(labels(0), ElementsAre(1, 0, 1, 1, 0, 1, 0, 0));
  EXPECT_THAT(refusal({.multilabel = false}), HasSubstr("crack and rust share 1 pixel"));
}

TEST_F(Data, ListsGlobsAndCityscapes) {
  for (const char* stem : {"a (1)", "b", "c"}) pair(stem, {0, 1, 0, images_});
  write("train.txt", "b\r\n");
  write("val.txt", "a (1)\r\n");
  EXPECT_EQ(open().size(), 2);
  EXPECT_THAT(open().split().val, ElementsAre(0));
  fs::remove(root_ / "train.txt");
  EXPECT_THAT(open().split().train, ElementsAre(1, 2));
  write("train.txt", "images/b.png masks/c.png\n");
  write("val.txt", "C:\\old\\images\\a (1).png\tC:\\old\\masks\\a (1).png\n");
  EXPECT_THAT(labels(1), ElementsAre(0, 1, 0, 2));
  EXPECT_EQ(open({.images = "**/images/*.PNG", .masks = "masks/*"}).size(), 3);

  image("city/leftImg8bit/val/ulm/ulm_1_leftImg8bit.png");
  mask("city/gtFine/val/ulm/ulm_1_gtFine_labelIds.png", {0, 7, 26, 33});
  mask("city/gtFine/val/ulm/ulm_1_gtFine_instanceIds.png", {0, 0, 0, 0});
  EXPECT_THAT(open({}, "city").mask(0).to_vector<uint8_t>(), ElementsAre(255, 0, 13, 18));
  EXPECT_EQ(open({}, "city").classes()[13], "car");
}

TEST_F(Data, RunLengthTablesAsPeopleSaveThem) {
  for (const char* name : {"train_images/a.png", "train_images/b.png", "train_images/c.png", "test_images/d.png"})
    image(name);
  for (const char* table : {"ImageId,ClassId,EncodedPixels\na.png,2,1 2\na.png,1,2 2\n",
                            "ImageId_ClassId, EncodedPixels\na.png_1,2 2\na.png_2,1 2\nb.png_1, -1\nb.png_2,NaN\n",
                            "\xEF\xBB\xBF"
                            "Defects\r\n;;\r\nIMAGE_ID;class_name;mask_rle\r\na;1.0;\"2 2\"\r\na;2;1 2\r\nc;; \r\n"}) {
    write("train.csv", table);
    const Dataset data = open({}, "train.csv");
    EXPECT_EQ(data.size(), 3);
    EXPECT_THAT(data.classes(), ElementsAre("1", "2"));
    EXPECT_THAT(data.mask(0).to_vector<uint8_t>(), ElementsAre(0, 1, 1, 0, 1, 1, 0, 0));
    EXPECT_THAT(data.warnings(), Contains(HasSubstr("test_images/d.png")));
    EXPECT_EQ(data.resolved().csv_bare_ids, std::string_view(table).find(".png") == std::string_view::npos);
  }
  write("train.csv", "ImageId,ClassId,EncodedPixels\na.png,1,1 2 3\nb.png,1,4 2\nc.png,1,1 1\nc.png,1,0b3\ne.png,1,\n");
  EXPECT_THAT(refusal(), AllOf(HasSubstr("line 2: a.png"), HasSubstr("line 3: train_images/b.png: the run '4 2'"),
                               HasSubstr("'0b3'"), HasSubstr("no image 'e.png'")));
  write("train.csv", "picture,what\na.png,1\n");
  EXPECT_THAT(refusal({}, "train.csv"), HasSubstr("headers are: picture, what"));
}

TEST_F(Data, NamesMatchHoweverUnicodeSpellsThem) {
  image("caf\u00e9.png");
  write("t.csv", "image,label,rle\rcafe\u0301.png,\u00c9clat,1 1\rcafe\u0301.png,e\u0301clat,2 1\r");
  EXPECT_THAT(open({}, "t.csv").samples()[0].pixels, ElementsAre(2));
}

TEST_F(Data, AListTakesAnyNamesAndAFaultInValidationAloneStops) {
  for (const char* stem : {"weed (272)", "雑草"}) pair(stem, {0, 1, 0, 0});
  write("train.txt", "images/weed (272).png masks/weed (272).png\n");
  write("val.txt", "images/雑草.png masks/雑草.png\n");
  EXPECT_EQ(open().samples()[open().split().val.at(0)].name, "images/雑草.png");
  image("images/雑草.png", {2, 3});
  EXPECT_THAT(refusal(), AllOf(HasSubstr("masks/雑草.png is 2x2"), HasSubstr("images/雑草.png is 3x2")));
}

TEST_F(Data, ImagesOutsideTheLayoutAreReported) {
  pair("a", {0, 1, 0, 0});
  image("more/b.png");
  EXPECT_THAT(open().warnings(), Contains(HasSubstr("more/b.png")));
}

TEST_F(Data, ReadingsThatAgreeAreOne) {
  pair("a", {0, 255, 0, 0});
  write("labels.csv", "id,rle\na.png,3 1\n");
  EXPECT_THAT(labels(0), ElementsAre(0, 1, 0, 0));
  write("labels.csv", "id,rle\na.png,2 1\n");
  EXPECT_THAT(refusal(), AllOf(HasSubstr("two ways"), HasSubstr("masks/"), HasSubstr("labels.csv")));
}

TEST_F(Data, ShapesPutTheSmallerOnTop) {
  image("coco/a.png");
  write("coco/all.json", R"({"images": [{"id": 1, "file_name": "a.png"}],
    "categories": [{"id": 9, "name": "dog"}, {"id": 3, "name": "cat"}], "annotations": [
    {"image_id": 1, "category_id": 9, "segmentation": {"size": [2, 2], "counts": "112"}},
    {"image_id": 1, "category_id": 9, "segmentation": {"size": [2, 2], "counts": [3, 1]}},
    {"image_id": 1, "category_id": 3, "segmentation": [[0, 0, 1, 0, 1, 2, 0, 2]]}]})");
  EXPECT_THAT(labels(0), ElementsAre(1, 0, 2, 2));
  EXPECT_THAT(open().description(), Contains(HasSubstr("overlap on 1 pixel")));
  EXPECT_THAT(labels(0, {.multilabel = true}), ElementsAre(1, 0, 0, 0, 1, 1, 0, 1));
  EXPECT_THAT(labels(0, {.classes = {"dog"}, .map = {"*:background"}}), ElementsAre(0, 0, 1, 1));

  write("coco/all.json", R"({"imagePath": "a.png", "shapes": [
    {"label": "__ignore__", "shape_type": "rectangle", "points": [[0, 0], [0, 0]]},
    {"label": "cat", "points": [[0, 0], [1, 0], [0, 1]]}]})");
  EXPECT_THAT(labels(0), ElementsAre(255, 1, 1, 0));
  write("coco/all.json", R"({"shapes": )" + std::string(100000, '['));
  EXPECT_THAT(refusal(), HasSubstr("limit of 64 levels"));
}

TEST_F(Data, StoredOptionsNumberOtherDataAlike) {
  image("one/a.png");
  write("one/t.csv", "img,label,rle\na.png,rust,1 1\na.png,crack,2 1\na.png,dirt,3 1\n");
  DataOptions stored = open({.map = {"dirt:rust"}}, "one").resolved();
  Settings saved;
  stored.declare(saved);
  write("config.toml", saved.to_toml());
  DataOptions loaded;
  Settings read;
  loaded.declare(read);
  read.load_toml(root_ / "config.toml");
  image("two/b.png");
  write("two/t.csv", "ImageId,ClassId,EncodedPixels\nb.png,Rust,1 4\n");
  EXPECT_THAT(open(loaded.for_other_data(), "two").samples()[0].pixels, ElementsAre(0, 4));
}

TEST_F(Data, PredictionsAndTruthShareTheirClasses) {
  const std::vector<Color> own(class_colors().begin(), class_colors().end());
  mask("truth/a_mask.png", {0, 255, 0, 0});
  mask("out/a.png", {0, 1, 2, 0}, own);
  LabelPair sides = open_label_pair(root_ / "out", root_ / "truth");
  EXPECT_THAT(sides.truth.samples()[0].pixels, ElementsAre(3, 1, 0));
  EXPECT_THAT(sides.predicted.samples()[0].pixels, ElementsAre(2, 1, 1));

  write("tables/t.csv", "ImageId,ClassId,EncodedPixels\na.jpg,3,1 2\n");
  write("tables/p.csv", "ImageId_ClassId,EncodedPixels\nb.jpg_1,1 1\na.jpg_3,1 3\n");
  sides = open_label_pair(root_ / "tables/p.csv", root_ / "tables/t.csv", {}, Size{2, 2});
  EXPECT_THAT(sides.truth.samples()[0].pixels, ElementsAre(0, 2));
  EXPECT_THAT(sides.predicted.samples()[1].pixels, ElementsAre(1, 0));
  EXPECT_THAT(error_of([&] { open_label_pair(root_ / "tables/p.csv", root_ / "tables/t.csv"); }), HasSubstr("--size"));

  mask("layers/a_3.png", {255, 0, 0, 0});
  mask("layers/a_4.png", {0, 0, 0, 0});
  sides = open_label_pair(root_ / "layers", root_ / "tables/t.csv", {}, Size{2, 2});
  EXPECT_THAT(sides.predicted.samples()[0].pixels, ElementsAre(1, 0));
}

TEST_F(Data, CheckCountsAndFindsCopiesAcrossSplits) {
  pair("train/a", {1, 0, 0, 1});
  pair("val/b", {0, 0, 255, 1});
  fs::copy(root_ / "images/train/a.png", root_ / "images/val/b.png", fs::copy_options::overwrite_existing);
  const CheckResult result = check(root_.path(), {.sheet = root_ / "sheet.png"});
  EXPECT_THAT(result.json(), AllOf(HasSubstr(R"("pixels":[4,3])"), HasSubstr(R"("void_pixels":1)")));
  EXPECT_EQ(result.classes[1].components.count, 2);
  EXPECT_THAT(result.text(), HasSubstr("train/a.png (train) = images/val/b.png (val)"));
  EXPECT_EQ(read_image_file(root_ / "sheet.png").pixels.nhwc().w, 1600);
}

TEST_F(Data, AGreyPhotographIsNoSoftMask) {
  pair("a", columns([](int x) { return x * 8; }));
  EXPECT_THAT(refusal(), HasSubstr("like photographs"));
  EXPECT_THAT(open({.mask_values = MaskValues::binary}).samples()[0].pixels, ElementsAre(512, 512));
}

TEST_F(Data, ClassNamesAreNeverOffByOne) {
  pair("a", {0, 1, 2, 0});
  write("labels.txt", "crack\nrust\n");
  EXPECT_THAT(refusal(), HasSubstr("reach only from 0 to 1"));
  EXPECT_THAT(open({.void_labels = {"2"}}).classes(), ElementsAre("crack", "rust"));
  for (const char* numbered : {"1 crack\n2 rust\n", "0: background\n1: crack\n2: rust\n"}) {
    write("labels.txt", numbered);
    EXPECT_THAT(open().classes(), ElementsAre("background", "crack", "rust"));
  }
  write("labels.txt", "a.png 0\nb.png 1\nc.png 1\n");
  EXPECT_THAT(open().classes(), ElementsAre("0", "1", "2"));
}

TEST_F(Data, AColourTablesHeaderIsHeeded) {
  pair("a", {0, 0, 0, 128, 0, 0, 0, 0, 128, 0, 0, 0});
  for (const char* table : {"name,B,G,R\nsteel,0,0,0\nrust,0,0,128\noil,128,0,0\n",
                            "name,red,green,blue,id\noil,0,0,128,2\nsteel,0,0,0,0\nrust,128,0,0,1\n",
                            "0 0 0\tsteel\n128 0 0\trust\n0 0 128\t\toil\n"}) {
    write("table.csv", table);
    EXPECT_THAT(open({.colors = root_ / "table.csv"}).classes(), ElementsAre("steel", "rust", "oil"));
    EXPECT_THAT(labels(0, {.colors = root_ / "table.csv"}), ElementsAre(0, 1, 2, 0));
  }
  write("table.csv", "name,r,g,b\nsteel,0,0,o\nrust,128,0,0\n");
  EXPECT_THAT(refusal({.colors = root_ / "table.csv"}), HasSubstr("table.csv, line 2"));
}

TEST_F(Data, AGivenTestSplitIsKeptHoweverItIsGiven) {
  for (const char* stem : {"Training Data/a", "dev/b", "TestDataset/c"}) pair(stem, {0, 1, 0, 0});
  EXPECT_THAT(open().split().test, ElementsAre(0));
  EXPECT_THAT(open().split().val, ElementsAre(2));

  const std::pair<std::string, std::string> lists[] = {
      {"@_files.txt", "@\n"},
      {"@.csv", "image\n@.png\n"},
      {"@.csv", "image_id\n@\n"},
      {"@.csv", ",mask_path,image_path\n0,masks/@.png,images/@.png\n"}};
  const auto filled = [](std::string text, const char* name) {
    while (text.find('@') != std::string::npos) text.replace(text.find('@'), 1, name);
    return text;
  };
  for (const auto& [file, text] : lists) {
    SCOPED_TRACE(text);
    fs::remove_all(root_.path());
    for (const auto& [stem, name] : {std::pair("a", "test"), std::pair("b", "train"), std::pair("c", "val")}) {
      image(filled("deeper/images/@.png", stem));
      mask(filled("deeper/masks/@.png", stem), {0, 1, 0, 0});
      write("deeper/" + filled(file, name), filled(text, stem));
    }
    EXPECT_THAT(open().split().test, ElementsAre(0));
    EXPECT_THAT(labels(0), ElementsAre(0, 1, 0, 0));
  }
}

TEST_F(Data, ImagesOfAnotherSplitsTableAreNotClean) {
  for (const char* name : {"a.png", "b.png", "c.png"}) image(name);
  write("train.csv", "id,rle\na,1 1\n");
  write("test.csv", "id,height\nc,2\n");
  EXPECT_EQ(open().size(), 2);
  EXPECT_THAT(open().warnings(), Contains(HasSubstr("1 unlabelled image: c.png")));
  write("train.csv", "id,rle,split\na,1 1,test\nb,1 1,train\nc,,valid\n");
  EXPECT_THAT(open().split().test, ElementsAre(0));
  EXPECT_THAT(open().split().val, ElementsAre(2));
}

TEST_F(Data, NothingIsLeftOutUnsaid) {
  pair("a", {0, 1, 0, 0});
  write("images/b.webp", "RIFF");
  EXPECT_THAT(open().warnings(), Contains(HasSubstr("does not read: images/b.webp")));
  write("train.txt", "images/b.pn masks/b.pn\nimages/a.png masks/a.png\n");
  EXPECT_THAT(refusal(), HasSubstr("train.txt, line 1"));
  fs::remove(root_ / "train.txt");
  fs::rename(root_ / "masks/a.png", root_ / "masks/a.gif");
  EXPECT_THAT(refusal(), HasSubstr("masks/a.gif"));

  const auto write_coco = [&](const std::string& polygon) {
    write("all.json", R"({"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "cat"}],
      "annotations": [{"image_id": 1, "category_id": 1, "keypoints": [], "segmentation": [)" +
                          polygon + "]}]}");
  };
  image("images/unlisted.png");
  write_coco("[0, 0, 2, 0, 2, 2]");
  EXPECT_THAT(open().warnings(), Contains(HasSubstr("images/unlisted.png")));
  write_coco("[0, 0, 2, 2]");
  EXPECT_THAT(refusal(), HasSubstr("fewer than 3 corners"));
  write_coco("[0.1, 0.1, 0.9, 0.1, 0.9, 0.9]");
  EXPECT_THAT(refusal(), HasSubstr("between 0 and 1"));
}

TEST_F(Data, CirclesPointsAndLinesCoverWhatPillowDraws) {
  image("a.png", {64, 64});
  const auto area = [&](const char* type, const char* points) {
    write("a.json", fmt::format(R"({{"shapes": [{{"label": "x", "shape_type": "{}", "points": {}}}]}})", type, points));
    return open().samples()[0].pixels[1];
  };
  EXPECT_EQ(area("circle", "[[30, 30], [40, 30]]"), 349);
  EXPECT_EQ(area("circle", "[[30.5, 30.5], [32.5, 31]]"), 21);
  EXPECT_EQ(area("point", "[[30.6, 20.3]]"), 97);
  EXPECT_EQ(area("line", "[[30, 10], [30, 50]]"), 410);
  EXPECT_EQ(area("line", "[[10.3, 12.8], [50.1, 41.6]]"), 462);
  EXPECT_EQ(area("linestrip", "[[10, 10], [50, 10], [50, 50]]"), 790);
}

TEST(RealData, BothSeverstalTablesAgree) {
  KERF_REAL_DATA(folder, "severstal_sample");
  const Dataset data = Dataset::open(folder);
  EXPECT_EQ(data.size(), 20);
  EXPECT_THAT(data.description(), Contains(HasSubstr("the same labels follow from run lengths in train_old_layout")));
}

TEST(RealData, ShapesCoverThePixelsThatTheirOwnToolsDraw) {
  const auto pixels_of = [](const fs::path& path, const DataOptions& options, const std::string& name) {
    const Dataset data = Dataset::open(path, options);
    const auto label = std::ranges::find(data.classes(), name) - data.classes().begin();
    int64_t pixels = 0;
    for (const Sample& sample : data.samples()) pixels += sample.pixels.at(label);
    return pixels;
  };
  KERF_REAL_DATA(labelme, "formats/labelme/data_annotated");
  KERF_REAL_DATA(coco, "coco_tiny");
  EXPECT_EQ(pixels_of(labelme, {}, "person"), 67835);  // by Pillow
  EXPECT_EQ(pixels_of(coco, {.classes = {"person"}, .multilabel = true, .map = {"*:background"}}, "person"),
            402844);  // by pycocotools
}

TEST(RealData, InstanceIdsArePointedOut) {
  KERF_REAL_DATA(folder, "formats/tiff16/nuclei");
  EXPECT_THAT(Dataset::open(folder).warnings(), Contains(HasSubstr("instance ids")));
}

}  // namespace
}  // namespace kerf
