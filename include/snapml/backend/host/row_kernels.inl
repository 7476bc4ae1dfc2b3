// Loops over a run of cells, in doubles. Included by space.hpp.

#include "snapml/backend/cpu/lane_kernels.inl"

using Wide = Lanes<double>;

/// The largest size among some cells. It is NaN if one is not finite.
template <class Scalar>
static double largest_size(const Scalar* cells, std::size_t count) {
  using Own = Lanes<Scalar>;
  typename Own::Reals sizes{};
  typename Own::Reals zeros{};
  std::size_t j = 0;
  for (; j + 2 * Own::lanes <= count; j += 2 * Own::lanes) {
    const auto first = Own::load(cells + j);
    const auto second = Own::load(cells + j + Own::lanes);
    sizes = Own::greater(sizes,
                         Own::greater(Own::greater(first, -first), Own::greater(second, -second)));
    zeros += first * 0 + second * 0;
  }
  Scalar size = Own::greatest(sizes);
  Scalar zero = Own::sum(zeros);
  for (; j < count; ++j) {
    size = std::max(size, std::abs(cells[j]));
    zero += cells[j] * 0;
  }
  return size + zero;
}

template <class Scalar>
static void widen(const Scalar* cells, double factor, std::size_t count, double* wide) {
  std::size_t j = 0;
  for (; j + Wide::lanes <= count; j += Wide::lanes)
    Wide::store(Wide::load(cells + j) * factor, wide + j);
  for (; j < count; ++j) wide[j] = cells[j] * factor;
}

/// Adds `weight` times the cells less the origin.
template <class Scalar>
static void add_offsets(const Scalar* cells, const double* origin, double weight, std::size_t count,
                        double* sums) {
  std::size_t j = 0;
  for (; j + Wide::lanes <= count; j += Wide::lanes)
    Wide::store(Wide::load(sums + j) + (Wide::load(cells + j) - Wide::load(origin + j)) * weight,
                sums + j);
  for (; j < count; ++j) sums[j] += (cells[j] - origin[j]) * weight;
}

/// Writes a * b, or `most` where that is less, and returns the sum. `count` is whole vectors.
static double lesser_products(const double* a, const double* b, const double* most,
                              std::size_t count, double* lesser) {
  Wide::Reals sums{};
  for (std::size_t i = 0; i < count; i += Wide::lanes) {
    const auto some = Wide::lesser(Wide::load(a + i) * Wide::load(b + i), Wide::load(most + i));
    Wide::store(some, lesser + i);
    sums += some;
  }
  return Wide::sum(sums);
}

/// The squared distance from `other` to the cells times `factor`, or else their product.
template <bool is_distance, class Scalar>
static double compare(const Scalar* cells, double factor, const double* other, std::size_t count) {
  Wide::Reals sums[4] = {};
  std::size_t j = 0;
  for (; j + 4 * Wide::lanes <= count; j += 4 * Wide::lanes) {
    SNAPML_UNROLL
    for (std::size_t v = 0; v < 4; ++v) {
      const std::size_t at = j + v * Wide::lanes;
      sums[v] += term<is_distance>(Wide::load(cells + at) * factor, Wide::load(other + at));
    }
  }
  for (; j + Wide::lanes <= count; j += Wide::lanes)
    sums[0] += term<is_distance>(Wide::load(cells + j) * factor, Wide::load(other + j));
  double total = j > 0 ? Wide::sum((sums[0] + sums[1]) + (sums[2] + sums[3])) : 0;
  for (; j < count; ++j) total += term<is_distance>(cells[j] * factor, other[j]);
  return total;
}

template <bool is_distance, class Number>
[[gnu::always_inline]] static Number term(const Number& a, const Number& b) {
  return is_distance ? (a - b) * (a - b) : a * b;
}
