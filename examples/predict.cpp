// predict RUN IMAGE MASK.png: loads a model, and segments pixels in memory.
#include <kerf/kerf.h>

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const kerf::Segmenter model(argv[1]);
  const kerf::Tensor pixels = kerf::to_picture(kerf::read_image_file(argv[2]));  // [height, width, channels]
  const kerf::Tensor mask = model.predict(pixels);                               // [height, width, 1]
  kerf::write_file(argv[3], kerf::encode_png(mask));
}
