// Included by spectrum.hpp.

#include "snapml/backend/cpu/lane_kernels.inl"

using Wide = Lanes<double>;
using Reals = Wide::Reals;

/// Eigenvectors are made this many at a time.
static constexpr std::size_t strip_vectors = 4;
static constexpr std::size_t strip = strip_vectors * Wide::lanes;

/// One pass over four rows of an upper triangle finishes a reflection, by taking v w' + w v' from
/// them, and starts the next, by adding their part of the matrix times `next` to `products`. The
/// blocks of 8 on the diagonal are held whole.
static void reflect_rows(Tile<double> matrix, std::size_t top, std::size_t width, const double* v,
                         const double* w, const double* next, double* products) {
  Reals dots[4] = {};
  const std::size_t block_end = top / 8 * 8 + 8;
  Reals factors[4][3];
  SNAPML_UNROLL
  for (std::size_t r = 0; r < 4; ++r) {
    factors[r][0] = Wide::all(v[top + r]);
    factors[r][1] = Wide::all(w[top + r]);
    factors[r][2] = Wide::all(next[top + r]);
  }
  for (std::size_t j = block_end - 8; j < width; j += Wide::lanes) {
    const Reals some_v = Wide::load(v + j);
    const Reals some_w = Wide::load(w + j);
    const Reals some_next = Wide::load(next + j);
    Reals mirrored = Wide::load(products + j);
    SNAPML_UNROLL
    for (std::size_t r = 0; r < 4; ++r) {
      const Reals cells =
          Wide::load(matrix.row(top + r) + j) - factors[r][0] * some_w - factors[r][1] * some_v;
      Wide::store(cells, matrix.row(top + r) + j);
      dots[r] += cells * some_next;
      mirrored += cells * factors[r][2];
    }
    if (j >= block_end) Wide::store(mirrored, products + j);
  }
  SNAPML_UNROLL
  for (std::size_t r = 0; r < 4; ++r) products[top + r] += Wide::sum(dots[r]);
}

/// Undoes a sweep's rotations on a strip, from the last. They are of rows `first` and `first` + 1
/// on.
static void rotate_back(std::span<const Rotation> rotations, std::size_t first, double* cells) {
  double* row = cells + (first + rotations.size()) * strip;
  Reals lower[strip_vectors];
  SNAPML_UNROLL
  for (std::size_t v = 0; v < strip_vectors; ++v) lower[v] = Wide::load(row + v * Wide::lanes);
  for (std::size_t i = rotations.size(); i-- > 0; row -= strip) {
    const auto [cosine, sine] = rotations[i];
    SNAPML_UNROLL
    for (std::size_t v = 0; v < strip_vectors; ++v) {
      const Reals upper = Wide::load(row - strip + v * Wide::lanes);
      Wide::store(sine * upper + cosine * lower[v], row + v * Wide::lanes);
      lower[v] = cosine * upper - sine * lower[v];
    }
  }
  SNAPML_UNROLL
  for (std::size_t v = 0; v < strip_vectors; ++v) Wide::store(lower[v], row + v * Wide::lanes);
}

/// Multiplies some rows of a strip by I - normal normal'.
static void reflect_strip(const double* normal, Interval rows, double* cells) {
  Reals dots[strip_vectors] = {};
  for (std::size_t i = rows.begin; i < rows.end; ++i) {
    SNAPML_UNROLL
    for (std::size_t v = 0; v < strip_vectors; ++v)
      dots[v] += normal[i] * Wide::load(cells + i * strip + v * Wide::lanes);
  }
  // Backwards, it starts on what is still in the cache.
  for (std::size_t i = rows.end; i-- > rows.begin;) {
    const double factor = normal[i];
    SNAPML_UNROLL
    for (std::size_t v = 0; v < strip_vectors; ++v) {
      double* some = cells + i * strip + v * Wide::lanes;
      Wide::store(Wide::load(some) - factor * dots[v], some);
    }
  }
}
