#include <cstdlib>

#include <gmock/gmock.h>

int main(int argc, char** argv) {
  setenv("RC_PARAMS", "seed=1 max_success=100", /*replace=*/0);  // property tests are repeatable unless asked otherwise
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
