// Writes a very small data set into ./data.
#include <kerf/train/demo_data.h>

int main() { kerf::write_demo_data("data", {.train = 16, .val = 2, .test = 1, .size = {48, 64}}); }
