// Points of many kinds, and brute force on them.
#pragma once

#include <numeric>

#include "backend_under_test.hpp"

namespace snapml::test {

/// Each is hard for some part of the bounds.
enum class Cloud {
  normal,
  tight_clusters,
  lattice,
  far_away,
  uneven_columns,
  uneven_rows,
  mostly_zero
};

inline constexpr std::array clouds{Cloud::normal,     Cloud::tight_clusters, Cloud::lattice,
                                   Cloud::far_away,   Cloud::uneven_columns, Cloud::uneven_rows,
                                   Cloud::mostly_zero};

inline double cloud_cell(Cloud cloud, Random& random, std::size_t row, std::size_t column) {
  switch (cloud) {
    case Cloud::tight_clusters:
      return 100 * std::sin(static_cast<double>((row % 3 + 1) * (column + 1))) +
             random.normal() / 100;
    case Cloud::lattice:
      return random.whole(3);
    case Cloud::far_away:
      return 1e5 + random.normal();
    case Cloud::uneven_columns:
      return random.normal() * std::pow(10, static_cast<double>(column % 7) - 3);
    case Cloud::uneven_rows:
      return random.normal() * std::pow(30, static_cast<double>(row % 5) - 2);
    case Cloud::mostly_zero:
      return random.uniform() < 0.04 ? 1 + random.whole(4) : 0;
    default:
      return random.normal();
  }
}

/// Rows that are mostly zero come as CSR.
template <class Scalar>
Dataset<Scalar> cloud_of(Cloud cloud, std::size_t rows, std::size_t columns, std::uint64_t seed) {
  Random random(seed);
  const auto dense = table<Scalar>(columns, generate(rows * columns, [&](std::size_t i) {
                                     return cloud_cell(cloud, random, i / columns, i % columns);
                                   }));
  return cloud == Cloud::mostly_zero ? as_csr(dense) : dense;
}

template <class Scalar>
Table as_table(const Dataset<Scalar>& data) {
  return {data.rows(), data.columns(), cells(data)};
}

/// For the inner product, its negative, so that less is always nearer.
inline double plain_distance(std::span<const double> one, std::span<const double> other,
                             Distance distance = Distance::euclidean) {
  const double* a = one.data();
  const double* b = other.data();
  double squares = 0;
  double product = 0;
  double own = 0;
  double theirs = 0;
  for (const double* end = a + one.size(); a != end; ++a, ++b) {
    squares += (*a - *b) * (*a - *b);
    product += *a * *b;
    own += *a * *a;
    theirs += *b * *b;
  }
  if (distance == Distance::euclidean) return std::sqrt(squares);
  if (distance == Distance::inner_product) return -product;
  return own * theirs > 0 ? 1 - product / std::sqrt(own * theirs) : 1;
}

/// Calls `work(ranks, rows)` on four ranks, of which the second has no rows and the last one.
inline void on_uneven_ranks(std::size_t rows,
                            const std::function<void(Communicator&, detail::Interval)>& work) {
  const std::array<std::size_t, 5> starts{0, rows / 3, rows / 3, rows - 1, rows};
  run_thread_ranks(4, [&](Communicator& ranks) {
    work(ranks, {starts.at(ranks.rank()), starts.at(ranks.rank() + 1)});
  });
}

}  // namespace snapml::test
