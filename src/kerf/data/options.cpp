#include "kerf/data/options.h"

namespace kerf {

std::vector<std::string> choices(Layout) {
  return {"auto", "folders", "beside", "voc", "cityscapes", "lists", "csv", "coco", "labelme", "mvtec", "nnunet"};
}
std::vector<std::string> choices(MaskValues) { return {"auto", "index", "grey", "binary", "color"}; }
std::vector<std::string> choices(StrayColors) { return {"stop", "nearest", "void"}; }
std::vector<std::string> choices(MissingMasks) { return {"stop", "skip", "clean"}; }
std::vector<std::string> choices(RunOrder) { return {"columns", "rows"}; }

void DataOptions::declare(Settings& settings) {
  settings.add("layout", layout, "NAME",
               "folders, beside, voc, cityscapes, lists, csv, coco, labelme, mvtec or nnunet");
  settings.add("images", images, "GLOB", "the images, where the layout is not found by itself");
  settings.add("masks", masks, "GLOB",
               "their masks, which pair on what the wildcards match; alone, their folder's name");

  settings.add("classes", classes, "N|NAME,...", "the number of classes, or their names");
  settings.add("multilabel", multilabel, "", "a pixel may have several labels, or none");
  settings.add("void", void_labels, "VALUE,...", "mask values or labels that count in no loss or score");
  settings.add("map", map, "FROM:TO,...", "merge or drop classes, such as 4:3,5-9:4,10:void or dog:animal");
  settings.add("zero-is-void", zero_is_void, "", "mask value 0 is unlabelled, and k is class k-1");
  settings.add("mask-values", mask_values, "KIND", "what a mask's pixels mean: index, grey, binary or color");
  settings.add("colors", colors, "FILE", "for colour masks: a CSV of name,#RRGGBB rows in class order");
  settings.add("palette", palette, "#RRGGBB,...", "for colour masks: the colours in class order");
  settings.add("stray-colors", stray_colors, "RULE", "for colours outside the table: stop, nearest or void");
  settings.add("labels", labels, "LABEL,...", "how the label files spell each class, if not by its name");
  settings.add("csv-columns", csv_columns, "IMAGE,CLASS,RUNS", "the headers of a run-length CSV");
  settings.add("csv-bare-ids", csv_bare_ids, "", "its ids lack the images' extensions, as a submission's then will");
  settings.add("run-order", run_order, "ORDER", "run lengths count along columns or rows");

  settings.add("alpha", alpha, "", "keep the images' alpha as a channel");
  settings.add("ignore-exif", ignore_exif, "", "do not turn images upright by their orientation tag");
  settings.add("resize-masks", resize_masks, "", "resize masks to their images, by nearest neighbour");
  settings.add("skip-unreadable", skip_unreadable, "", "leave out files that cannot be decoded");
  settings.add("missing-masks", missing_masks, "RULE", "for images without a mask: stop, skip or clean");

  settings.add("fractions", split.fractions, "A/B[/C]", "the shares of train, val and test, such as 50/10/40");
  settings.add("folds", split.folds, "K", "split into K folds, of which one validates");
  settings.add("fold", split.fold, "I", "the fold that validates, from 0");
  settings.add("repeat", split.repeat, "I", "draw another split from the same seed");
  settings.add("split-seed", split.seed, "N", "the seed of the split, in place of the run's");
  settings.add("group", split.group, "folder|PATTERN", "keep images of one folder, or one match, in one split");
  settings.add("train-on-all", split.train_on_all, "", "hold nothing out, for a final fit");
}

DataOptions DataOptions::for_other_data() const {
  DataOptions options = *this;
  options.layout = Layout::automatic;
  options.images.clear();
  options.masks.clear();
  options.split = {};
  return options;
}

}  // namespace kerf
