// Folders and label files that could be misread without a word.
#include <gmock/gmock.h>

#include "kerf/data/colors.h"
#include "kerf/data/run_length.h"

#include "data/data_folder.h"

namespace kerf {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

/// A COCO file that gives each image the same annotation.
std::string coco_of(const std::vector<std::string>& images, std::string_view segmentation = "[[0, 0, 2, 0, 2, 2]]") {
  std::vector<std::string> listed;
  std::vector<std::string> annotations;
  for (const std::string& image : images) {
    annotations.push_back(
        fmt::format(R"({{"image_id": {}, "category_id": 1, "segmentation": {}}})", listed.size(), segmentation));
    listed.push_back(fmt::format(R"({{"id": {}, "file_name": "{}"}})", listed.size(), image));
  }
  return fmt::format(R"({{"images": [{}], "categories": [{{"id": 1, "name": "cat"}}], "annotations": [{}]}})",
                     fmt::join(listed, ","), fmt::join(annotations, ","));
}

std::vector<std::string> given_splits(const Dataset& data) {
  std::vector<std::string> splits;
  for (const Sample& sample : data.samples()) splits.push_back(sample.given_split);
  return splits;
}

TEST_F(Data, MasksInAFolderOfAnyNameAreARivalReading) {
  for (const auto& [split, number] : {std::pair("test", "01"), std::pair("training", "21")}) {
    image(fmt::format("{0}/images/{1}_{0}.tif", split, number));
    mask(fmt::format("{0}/mask/{1}_{0}_mask.png", split, number), {255, 255, 255, 0});
    mask(fmt::format("{0}/1st_manual/{1}_manual1.png", split, number), {0, 255, 0, 0});
  }
  EXPECT_THAT(refusal(), AllOf(HasSubstr("two ways"), HasSubstr("--masks 'mask'"), HasSubstr("--masks '1st_manual'")));
  EXPECT_THAT(labels(1, {.masks = "1st_manual/"}), ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(labels(1, {.masks = "mask"}), ElementsAre(1, 1, 1, 0));
  EXPECT_THAT(given_splits(open({.masks = "1st_manual"})), ElementsAre("test", "train"));
  EXPECT_THAT(refusal({.masks = "manual"}), HasSubstr("no folder named 'manual'"));
}

TEST_F(Data, DepthMapsPredictionsAndCopiesAreNoRivals) {
  pair("a", {0, 1, 0, 0});
  png("depth/a.png", random_integers({16, 16, 1}, {Device::cpu, DType::u8}, 1, 0, 255));
  mask("out/a.png", {1, 1, 0, 0}, {class_colors().begin(), class_colors().end()});
  mask("backup/a.png", {0, 1, 0, 0});
  EXPECT_THAT(labels(0), ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(open().description(), Contains(HasSubstr("the same labels follow from images/ with masks in backup/")));
}

TEST_F(Data, AMaskServesOneImage) {
  pair("1", {0, 1, 0, 0});
  image("unlabeled_images/1.png");
  EXPECT_THAT(refusal(), AllOf(HasSubstr("as images/ with"), HasSubstr("as unlabeled_images/ with")));

  for (const char* batch : {"north", "south"}) {
    image(fmt::format("sites/{}_images/1.png", batch));
    mask(fmt::format("sites/{}_masks/1.png", batch), {0, 0, 0, images_});
  }
  const Dataset data = open({}, "sites");
  ASSERT_EQ(data.size(), 2);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(data.mask(i).span<uint8_t>()[3], data.image(i).span<uint8_t>()[3]);
}

TEST_F(Data, AJsonFileThatGivesNoLabelsBesideAGoodOneStops) {
  for (const char* name : {"images/a.png", "images/b.png"}) image(name);
  write("annotations/train.json", coco_of({"a.png"}));
  const std::string good = coco_of({"b.png"});
  for (const std::string& text : {good.substr(0, 30), good.substr(0, good.size() - 5), std::string(),
                                  std::string("\xFF\xFE{\0}\0", 6), coco_of({"b.png"}, "[]"), std::string("{}")}) {
    write("annotations/val.json", text);
    EXPECT_THAT(refusal(), HasSubstr("annotations/val.json")) << text;
  }
  write("annotations/val.json", good);
  write("annotations/captions_val.json", R"({"images": [], "annotations": [{"caption": "a cat"}]})");
  EXPECT_THAT(given_splits(open()), ElementsAre("train", "val"));
  write("annotations/val.json", good.substr(0, 30));
  EXPECT_THAT(refusal({}, "annotations/val.json"), HasSubstr("parse error"));

  for (const char* name : {"drawn/a.png", "drawn/b.png"}) image(name);
  write("drawn/a.json", R"({"shapes": [{"label": "cat", "points": [[0, 0], [1, 0], [0, 1]]}]})");
  write("drawn/b.json", R"({"version": "5.)");
  EXPECT_THAT(refusal({.missing_masks = MissingMasks::clean}, "drawn"), HasSubstr("b.json"));
}

TEST_F(Data, AValidationFolderThatNoFileLabelsStops) {
  for (const char* name : {"train/a.png", "val/b.png"}) image(name);
  write("all.json", coco_of({"a.png"}));
  EXPECT_THAT(refusal(), HasSubstr("no file labels the val split"));
  EXPECT_EQ(open({.missing_masks = MissingMasks::skip}).size(), 1);
}

TEST_F(Data, ImagesOfATableThatCannotBeReadAreNotClean) {
  for (const char* name : {"a.png", "b.png"}) image(name, {4, 4});
  write("part1.csv", "id,rle\na.png,1 1\n");
  for (const std::string& text : {std::string("id,rle\nb.png,\"1 1\n"), std::string("\xFF\xFEi\0d\0", 6),
                                  std::string("Bild,Maske\nb.png,1 1 5 1 9 1\n")}) {
    write("part2.csv", text);
    EXPECT_THAT(refusal(), HasSubstr("part2.csv")) << text;
  }
}

TEST_F(Data, RunsInTheOtherOrderAreNoticed) {
  image("a.png", {100, 150});
  const Tensor square = Tensor::zeros({100, 150, 1}, DType::u8);
  for (int y = 30; y < 70; ++y) std::ranges::fill(square.span<uint8_t>().subspan(y * 150 + 50, 40), 1);
  for (const auto& [order, other] :
       {std::pair(RunOrder::rows, RunOrder::columns), std::pair(RunOrder::columns, RunOrder::rows)}) {
    write("train.csv", "id,rle\na.png," + encode_runs(square, 0, 1, order));
    EXPECT_EQ(labels(0, {.run_order = order}), square.to_vector<uint8_t>());
    EXPECT_THAT(refusal({.run_order = other}), HasSubstr("Pass --run-order " + to_text(order)));
  }
}

TEST_F(Data, SplitsAreFoundInLongerNamesOnlyBesideTraining) {
  using Names = std::vector<std::string>;
  const std::pair<Names, Names> cases[] = {{{"holdout", "testA", "train"}, {"test", "test", "train"}},
                                           {{"ISIC_Test_Input", "ISIC_Training_Input"}, {"test", "train"}},
                                           {{"training_data/train", "training_data/val"}, {"train", "val"}},
                                           {{"test_rig/extra", "test_rig/train"}, {"", "train"}},
                                           {{"flasks", "test tubes"}, {"", ""}}};
  for (const auto& [folders, splits] : cases) {
    fs::remove_all(root_.path());
    for (const std::string& folder : folders) pair(folder + "/1", {0, 1, 0, 0});
    EXPECT_EQ(given_splits(open()), splits) << folders.front();
  }
  pair("train/1", {0, 1, 0, 0});
  EXPECT_THAT(open().warnings(), Contains(HasSubstr("no named split for training: images/flasks/1.png")));
}

TEST_F(Data, ASplitIsKeptWhetherFoldersOrLabelFilesGiveIt) {
  for (const char* name : {"one/train_images/a.png", "one/train_images/b.png", "two/train/a.png", "two/val/b.png"}) {
    image(name);
  }
  write("one/train.csv", "id,rle\na,1 1\n");
  write("one/val.csv", "id,rle\nb,1 1\n");
  EXPECT_THAT(given_splits(open({}, "one")), ElementsAre("train", "val"));
  write("two/train.csv", "id,rle\na,1 1\nb,1 1\n");
  EXPECT_THAT(given_splits(open({}, "two")), ElementsAre("train", "val"));
  write("two/train.json", coco_of({"a.png", "b.png"}));
  EXPECT_THAT(given_splits(open({}, "two/train.json")), ElementsAre("train", "val"));
}

TEST_F(Data, NoOtherNumberInAColourTableBecomesAColour) {
  pair("a", {0, 0, 0, 128, 0, 0, 0, 0, 0, 0, 0, 0});
  const DataOptions options{.colors = root_ / "table.csv"};
  for (const char* table :
       {"name,color,pixels\nsoil,#000000,123456\nweed,#800000,654321\n", "soil,#000000,123456\nweed,#800000,654321\n",
        "soil,0,0,0,0\nweed,1,128,0,0\n", "name,r,g,b,a\nsoil,0,0,0,255\nweed,128,0,0,255\n",
        "name,rgb\nsoil,0,0,0\nweed,128,0,0\n"}) {
    write("table.csv", table);
    EXPECT_THAT(open(options).resolved().palette, ElementsAre("#000000", "#800000")) << table;
    EXPECT_THAT(open(options).classes(), ElementsAre("soil", "weed")) << table;
  }
  for (const char* table : {"soil,0,0,0\nweed,128,0,0\nTotal:,128,0,9\n", "soil,0,0,0\nweed,128,0,0\n,128,0,9\n",
                            "soil,#000000\nweed,#800000\nGesamt,123456\n", "\n\nsoil,0,0,9,255\nweed,128,0,0,255\n"}) {
    write("table.csv", table);
    EXPECT_THAT(refusal(options), HasSubstr("table.csv, line 3")) << table;
  }
}

TEST_F(Data, AHeaderOrAnOrderInTheClassNamesShiftsNothing) {
  pair("a", {0, 1, 0, 0});
  for (const char* text : {"id,class_name\n0,soil\n1,weed\n", "Classes:\nsoil\nweed\n", "1 weed\n255 void\n0 soil\n"}) {
    write("classes.txt", text);
    EXPECT_THAT(open().classes(), ElementsAre("soil", "weed")) << text;
  }
  write("classes.txt", "0 soil\n7 weed\n");
  EXPECT_THAT(open().classes(), ElementsAre("0", "1"));
}

TEST_F(Data, MvtecsGoodImagesAreCleanAndItsSplitIsDrawnAnew) {
  for (const char* folder : {"test/bent", "test/cut", "test/good", "train/good"})
    image(fmt::format("nut/{}/000.png", folder));
  mask("nut/ground_truth/bent/000_mask.png", {255, 0, 0, 0});
  EXPECT_THAT(refusal(), HasSubstr("test/cut/000.png has no mask"));
  mask("nut/ground_truth/cut/000_mask.png", {0, 255, 0, 0});
  EXPECT_THAT(labels(1), ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(labels(2), ElementsAre(0, 0, 0, 0));
  EXPECT_EQ(open().split().train.size(), 3);
}

TEST_F(Data, NnUnetsCasesHaveOneFileAndItsLabelsNames) {
  for (const char* name : {"imagesTr/img-1_0000.png", "imagesTs/img-2_0000.png"}) image(name);
  mask("labelsTr/img-1.png", {0, 1, 2, 0});
  write("dataset.json", R"({"labels": {"background": 0, "road": 1, "ignore": 2}})");
  EXPECT_THAT(labels(0), ElementsAre(0, 1, 255, 0));
  EXPECT_THAT(open().classes(), ElementsAre("background", "road"));
  mask("labelsTs/img-2.png", {0, 1, 0, 0});
  EXPECT_THAT(given_splits(open()), ElementsAre("train", "test"));
  image("imagesTr/img-1_0001.png");
  EXPECT_THAT(refusal(), HasSubstr("img-1_0001.png"));
}

TEST_F(Data, ALabelMeMaskLiesInItsBox) {
  image("a.png", {3, 3});
  const auto write_mask = [&](const char* corners) {
    // By Pillow, of the rows 1 0 1 and 0 1 1.
    const char* png =
        "iVBORw0KGgoAAAANSUhEUgAAAAMAAAACCAAAAAC4HznGAAAAEElEQVR4nGNgZGBkZGBkAAAAGgAFe9EfAQAAAABJRU5ErkJggg==";
    write("a.json", fmt::format(R"({{"shapes": [{{"label": "x", "shape_type": "mask", "points": {}, "mask": "{}"}}]}})",
                                corners, png));
  };
  write_mask("[[1.6, 1], [3.6, 2]]");
  EXPECT_THAT(labels(0), ElementsAre(0, 0, 0, 0, 1, 0, 0, 0, 1));
  write_mask("[[0, 0], [1, 1]]");
  EXPECT_THAT(refusal(), HasSubstr("its mask is 3x2, but its corners span 2x2"));
}

}  // namespace
}  // namespace kerf
