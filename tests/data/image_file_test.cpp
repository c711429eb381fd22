#include "kerf/data/image_file.h"

#include <gmock/gmock.h>

#include "support/support.h"

namespace kerf {
namespace {

TEST(ImageFile, KnowsImagesByExtensionInAnyCase) {
  for (const char* name : {"IMG_1.JPG", "b.Jpeg", "in/c.PNG", "a.b.tif", "d.bmp"}) EXPECT_TRUE(is_image_name(name));
  for (const char* name : {"in/._a.jpg", ".DS_Store", "a.txt", "png", "a.png.part"}) EXPECT_FALSE(is_image_name(name));
}

}  // namespace
}  // namespace kerf
