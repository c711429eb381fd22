// Winograd's F(4x4, 3x3), after Lavin and Gray (2016). With d a 6x6 patch and g a filter, 4x4 results are
//
//   R [(F g Fᵀ) ⊙ (P d Pᵀ)] Rᵀ / 576
//
// which takes 36 products where the definition takes 144. The points are 0, ±1, ±2 and infinity. F is scaled to whole
// numbers, and one factor at the end undoes that, so small integers come out exact.
#pragma once

#include "kerf/kernels/launch/lanes.h"

namespace kerf::kernels::winograd {

constexpr int kTaps = 3;
constexpr int kTile = 4;
constexpr int kPatch = kTile + kTaps - 1;
constexpr int kPlaces = kPatch * kPatch;
constexpr float kUnscale = 1.f / (24 * 24);  // so near the true value that it takes 576 n to n

template <int Rows, int Columns>
struct Transform {
  static constexpr int kRows = Rows;
  static constexpr int kColumns = Columns;
  int of[Rows][Columns];

  constexpr Transform<Columns, Rows> transposed() const {
    Transform<Columns, Rows> result{};
    for (int row = 0; row < Rows; ++row) {
      for (int column = 0; column < Columns; ++column) result.of[column][row] = of[row][column];
    }
    return result;
  }
};

// clang-format off
inline constexpr Transform<kPatch, kPatch> kOfPatch{{{4,  0, -5,  0, 1, 0},
                                                     {0, -4, -4,  1, 1, 0},
                                                     {0,  4, -4, -1, 1, 0},
                                                     {0, -2, -1,  2, 1, 0},
                                                     {0,  2, -1, -2, 1, 0},
                                                     {0,  4,  0, -5, 0, 1}}};
inline constexpr Transform<kPatch, kTaps> kOfFilter{{{ 6,  0,  0},
                                                     {-4, -4, -4},
                                                     {-4,  4, -4},
                                                     { 1,  2,  4},
                                                     { 1, -2,  4},
                                                     { 0,  0, 24}}};
inline constexpr Transform<kTile, kPatch> kToResults{{{1, 1,  1, 1,  1, 0},
                                                      {0, 1, -1, 2, -2, 0},
                                                      {0, 1,  1, 4,  4, 0},
                                                      {0, 1, -1, 8, -8, 1}}};
// clang-format on

// The weight gradient goes through two of them backwards.
inline constexpr auto kOfResultGradients = kToResults.transposed();
inline constexpr auto kToFilterGradient = kOfFilter.transposed();

/// T v, where v is read(0), read(1)... Unrolled, the zeros and ones of T cost nothing.
template <const auto& T, class Read, class Write>
void transform_line(Read read, Write write) {
  using Vector = decltype(read(0));
  Vector line[T.kColumns];
#pragma GCC unroll 6
  for (int column = 0; column < T.kColumns; ++column) line[column] = read(column);
#pragma GCC unroll 6
  for (int row = 0; row < T.kRows; ++row) {
    Vector sum = -Vector{};  // adding -0 changes nothing, so it compiles to nothing
#pragma GCC unroll 6
    for (int column = T.kColumns - 1; column >= 0; --column) {
      if (T.of[row][column] != 0) sum += static_cast<float>(T.of[row][column]) * line[column];
    }
    write(row, sum);
  }
}

/// T m Tᵀ for a vector of channels, from read(row, column) to write(row, column, value).
template <const auto& T, class Read, class Write>
void transform(Read read, Write write) {
  using Vector = decltype(read(0, 0));
  Vector half[T.kRows][T.kColumns];
#pragma GCC unroll 6
  for (int column = 0; column < T.kColumns; ++column) {
    transform_line<T>([&](int row) { return read(row, column); },
                      [&](int row, const Vector& value) { half[row][column] = value; });
  }
#pragma GCC unroll 6
  for (int row = 0; row < T.kRows; ++row) {
    transform_line<T>([&](int column) { return half[row][column]; },
                      [&](int column, const Vector& value) { write(row, column, value); });
  }
}

}  // namespace kerf::kernels::winograd
