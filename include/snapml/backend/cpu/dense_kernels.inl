// Products of dense tiles, whose widths are whole vectors. Included by kernels.hpp.
// Vectors are kept in plain arrays, because a template argument would lose their attribute.

#include "snapml/backend/cpu/lane_kernels.inl"

template <class Real>
struct Dense {
  static constexpr std::size_t lanes = vector_bytes / sizeof(Real);
  using Reals [[gnu::vector_size(vector_bytes)]] = Real;
  using Indices [[gnu::vector_size(vector_bytes)]] = BitsOf<Real>;

  /// Writes (row - centres) * factor for each listed row or, without a list, for the first `count`.
  /// `Wider` is the wider of the other two types. `factors` may be null.
  template <class Scalar, class Wider>
  static void pack_rows(const MatrixView<Scalar>& matrix, const std::uint32_t* listed,
                        std::size_t count, const Wider* centres, const double* factors,
                        Tile<Real> tile) {
    const bool reads_on = (listed == nullptr && count > 1) || matrix.columns > 1024;
    const std::size_t ahead = reads_on ? 2048 / sizeof(Scalar) : 0;
    for (std::size_t i = 0; i < count; ++i) {
      const Scalar* cells = matrix.cell(listed != nullptr ? listed[i] : i, 0);
      const auto factor = static_cast<Wider>(factors != nullptr ? factors[i] : 1);
      if (matrix.column_stride == 1) {
        Lanes<Wider>::pack_row(cells, centres, factor, matrix.columns, tile.row(i), ahead);
        continue;
      }
      for (std::size_t j = 0; j < matrix.columns; ++j, cells += matrix.column_stride)
        tile.row(i)[j] = static_cast<Real>((*cells - centres[j]) * factor);
    }
  }

  /// The same for the first rows of a column-major matrix, a square at a time. It leaves out those
  /// that fill no square, and returns how many it took.
  template <class Scalar, class Wider>
  static std::size_t pack_columns(const MatrixView<Scalar>& matrix, std::size_t count,
                                  const Wider* centres, const double* factors, Tile<Real> tile) {
    using Own = Lanes<Wider>;
    if (matrix.columns < Own::lanes) return 0;
    count -= count % Own::lanes;
    for (std::size_t next = 0; next < matrix.columns; next += Own::lanes) {
      const std::size_t j = std::min(next, matrix.columns - Own::lanes);
      for (std::size_t i = 0; i < count; i += Own::lanes) {
        const auto factor = factors != nullptr ? Own::load(factors + i) : Own::all(1);
        typename Own::Reals square[Own::lanes];
        SNAPML_UNROLL
        for (std::size_t k = 0; k < Own::lanes; ++k) {
          const Scalar* cells = matrix.cell(i, j + k);
          __builtin_prefetch(cells + count, 0, 2);
          square[k] = (Own::load(cells) - centres[j + k]) * factor;
        }
        Own::transpose(square);
        SNAPML_UNROLL
        for (std::size_t k = 0; k < Own::lanes; ++k) Own::store(square[k], tile.row(i + k) + j);
      }
    }
    return count;
  }

  /// The same for a run of rows, in any layout.
  template <class Scalar, class Wider>
  static void pack_block(MatrixView<Scalar> matrix, Interval block, const Wider* centres,
                         const double* factors, Tile<Real> tile) {
    matrix.values = matrix.cell(block.begin, 0);
    const bool is_by_column = matrix.row_stride == 1 && matrix.column_stride != 1;
    const std::size_t done =
        is_by_column ? pack_columns(matrix, block.size(), centres, factors, tile) : 0;
    matrix.values = matrix.cell(done, 0);
    pack_rows(matrix, nullptr, block.size() - done, centres,
              factors != nullptr ? factors + done : nullptr, {tile.row(done), tile.stride});
  }

  /// scores[k][i] is the product of row i with `coefficients`' row k. Rows go four at a time.
  template <class Cell>
  static void multiply(Tile<const Cell> rows, std::size_t count, Tile<const Real> coefficients,
                       std::size_t outputs, Tile<double> scores, Lookahead& ahead) {
    for (std::size_t i = 0; i < count; i += 4) {
      const Tile<const Cell> four{rows.row(i), rows.stride};
      std::size_t k = 0;
      for (; k + 3 <= outputs; k += 3) {
        multiply_four<3, false>(four, {coefficients.row(k), coefficients.stride},
                                {scores.row(k) + i, scores.stride}, ahead);
      }
      for (; k < outputs; ++k) {
        multiply_four<1, false>(four, {coefficients.row(k), coefficients.stride},
                                {scores.row(k) + i, scores.stride}, ahead);
      }
    }
  }

  /// Writes the sum of each row's squares times `scales`.
  template <class Cell>
  static void weigh_squares(Tile<const Cell> rows, std::size_t count, Tile<const Real> scales,
                            double* sums) {
    Lookahead none;
    for (std::size_t i = 0; i < count; i += 4) {
      multiply_four<1, true>(Tile<const Cell>{rows.row(i), rows.stride}, scales, {sums + i, 0},
                             none);
    }
  }

  /// Copies `values` down a column, and returns their sum. They are padded with zeros to a whole
  /// group. A float too small to matter becomes zero, because subnormal products are slow.
  static double narrow(const double* __restrict values, std::size_t count, Tile<Real> column) {
    std::array<double, group_rows> sums{};
    std::array<Real, group_rows> narrowed;
    for (std::size_t first = 0; first < count; first += group_rows) {
      for (std::size_t i = 0; i < group_rows; ++i) {
        const double value = values[first + i];
        const bool matters = sizeof(Real) == 8 || std::abs(value) > 1e-25;
        narrowed[i] = static_cast<Real>(choose(matters, value, 0.0));
        sums[i] += value;
      }
      if (column.stride == 1) {
        std::memcpy(column.row(first), narrowed.data(), sizeof(narrowed));
        continue;
      }
      SNAPML_UNROLL
      for (std::size_t i = 0; i < group_rows; ++i) *column.row(first + i) = narrowed[i];
    }
    double total = 0;
    for (const double sum : sums) total += sum;
    return total;
  }

  /// Adds the transpose of `factors` times `rows` to `sums`. Both have `depth` rows. `items`, the
  /// width of `factors`, is 1 or is rounded up to a multiple of 4. If `upper`, what lies well below
  /// the diagonal is left out.
  template <class Cell = Real>
  static void add_products(Tile<const Real> factors, std::size_t items, Tile<const Cell> rows,
                           std::size_t width, std::size_t depth, Tile<double> sums, bool upper,
                           Lookahead& ahead) {
    static constexpr std::array of_one{add_block<1, 1, Cell>, add_block<1, 2, Cell>,
                                       add_block<1, 3, Cell>, add_block<1, 4, Cell>};
    static constexpr std::array of_four{add_block<4, 1, Cell>, add_block<4, 2, Cell>,
                                        add_block<4, 3, Cell>};
    const std::size_t most_vectors = items == 1 ? of_one.size() : of_four.size();
    // The narrow panel comes first, where a triangle has the fewest rows.
    for (std::size_t j = 0, end = 0; j < width; j = end) {
      const std::size_t vectors = ((width - j) / lanes - 1) % most_vectors + 1;
      const auto kernel = items == 1 ? of_one[vectors - 1] : of_four[vectors - 1];
      end = j + vectors * lanes;
      for (std::size_t k = 0; k < (upper ? std::min(items, end) : items); k += 4) {
        kernel({factors.cells + k, factors.stride}, {rows.cells + j, rows.stride}, depth,
               {sums.row(k) + j, sums.stride}, ahead);
      }
    }
  }

  /// Adds the weighted sums of the columns less `shifts`, and of their squares, in doubles.
  static void add_moments(Tile<const Real> rows, std::size_t count, std::size_t width,
                          const double* __restrict weights, const double* __restrict shifts,
                          double* __restrict sums, double* __restrict squares, Lookahead& ahead) {
    using Wide = Dense<double>;
    constexpr std::size_t parts = lanes / Wide::lanes;
    Lookahead own = ahead;
    for (std::size_t j = 0; j < width; j += lanes) {
      Wide::Reals totals[2 * parts] = {};
      for (std::size_t i = 0; i < count; ++i) {
        own.advance();
        SNAPML_UNROLL
        for (std::size_t part = 0; part < parts; ++part) {
          const std::size_t at = j + part * Wide::lanes;
          const auto value = Wide::load(rows.row(i) + at) - Wide::load(shifts + at);
          totals[part] += value * weights[i];
          totals[parts + part] += value * weights[i] * value;
        }
      }
      SNAPML_UNROLL
      for (std::size_t part = 0; part < parts; ++part) {
        Wide::add_to(totals[part], sums + j + part * Wide::lanes);
        Wide::add_to(totals[parts + part], squares + j + part * Wide::lanes);
      }
    }
    ahead = own;
  }

  template <class Cell>
  static Real dot(const Cell* a, const Real* b, std::size_t size) {
    Reals sums[4] = {};
    std::size_t i = 0;
    for (; i + 4 * lanes <= size; i += 4 * lanes) {
      SNAPML_UNROLL
      for (std::size_t v = 0; v < 4; ++v)
        sums[v] += load(a + i + v * lanes) * load(b + i + v * lanes);
    }
    for (; i + lanes <= size; i += lanes) sums[0] += load(a + i) * load(b + i);
    const Reals all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    Real total = 0;
    for (std::size_t lane = 0; lane < lanes; ++lane) total += all[lane];
    for (; i < size; ++i) total += a[i] * b[i];
    return total;
  }

  template <class Cell>
  static void add_scaled(Real factor, const Cell* source, std::size_t size, Real* target) {
    std::size_t i = 0;
    for (; i + lanes <= size; i += lanes) {
      const Reals sum = load(target + i) + factor * load(source + i);
      std::memcpy(target + i, &sum, sizeof(sum));
    }
    for (; i < size; ++i) target[i] += factor * source[i];
  }

  template <class Cell>
  [[gnu::always_inline]] static Reals load(const Cell* address) {
    return Lanes<Real>::load(address);
  }

  [[gnu::always_inline]] static void add_to(const Reals& vector, double* __restrict sums) {
    std::array<Real, lanes> values;
    std::memcpy(values.data(), &vector, sizeof(vector));
    for (std::size_t lane = 0; lane < lanes; ++lane) sums[lane] += values[lane];
  }

 private:
  /// Adds each lane to the one `gap` away. Lanes without that bit come from `a`, the others from
  /// `b`.
  template <std::size_t gap, std::size_t... lane>
  [[gnu::always_inline]] static Reals fold(const Reals& a, const Reals& b,
                                           std::index_sequence<lane...> /*tag*/) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, (lane + (lane & gap ? lanes : 0))...) +
           __builtin_shufflevector(a, b, ((lane ^ gap) + (lane & gap ? lanes : 0))...);
#else
    return __builtin_shuffle(a, b, Indices{(lane + (lane & gap ? lanes : 0))...}) +
           __builtin_shuffle(a, b, Indices{((lane ^ gap) + (lane & gap ? lanes : 0))...});
#endif
  }

  /// Writes the sum of the lanes of each of four vectors.
  [[gnu::always_inline]] static void write_sums(const Reals* four, double* __restrict sums) {
    constexpr auto each = std::make_index_sequence<lanes>();
    const Reals first = fold<1>(four[0], four[1], each);
    const Reals second = fold<1>(four[2], four[3], each);
    if constexpr (lanes == 2) {
      for (std::size_t i = 0; i < 4; ++i) sums[i] = i < 2 ? first[i] : second[i - 2];
    } else {
      Reals all = fold<2>(first, second, each);
      if constexpr (lanes > 4) all = fold<4>(all, all, each);
      if constexpr (lanes > 8) all = fold<8>(all, all, each);
      SNAPML_UNROLL
      for (std::size_t i = 0; i < 4; ++i) sums[i] = all[i];
    }
  }

  template <std::size_t outputs, bool squared, class Cell>
  [[gnu::always_inline]] static void multiply_four(Tile<const Cell> rows,
                                                   Tile<const Real> coefficients,
                                                   Tile<double> scores, Lookahead& ahead) {
    Reals sums[4 * outputs] = {};
    Lookahead own = ahead;
    for (std::size_t j = 0; j < coefficients.stride; j += lanes) {
      own.advance();
      SNAPML_UNROLL
      for (std::size_t i = 0; i < 4; ++i) {
        const Reals cells = load(rows.row(i) + j);
        SNAPML_UNROLL
        for (std::size_t k = 0; k < outputs; ++k) {
          sums[4 * k + i] += (squared ? cells * cells : cells) * load(coefficients.row(k) + j);
        }
      }
    }
    ahead = own;
    SNAPML_UNROLL
    for (std::size_t k = 0; k < outputs; ++k) write_sums(&sums[4 * k], scores.row(k));
  }

  template <std::size_t items, std::size_t vectors, class Cell>
  [[gnu::always_inline]] static void add_row(const Real* factors, const Cell* row, Reals* totals) {
    SNAPML_UNROLL
    for (std::size_t k = 0; k < items; ++k) {
      SNAPML_UNROLL
      for (std::size_t v = 0; v < vectors; ++v)
        totals[k * vectors + v] += factors[k] * load(row + v * lanes);
    }
  }

  template <std::size_t items, std::size_t vectors, class Cell>
  static void add_block(Tile<const Real> factors, Tile<const Cell> rows, std::size_t depth,
                        Tile<double> sums, Lookahead& ahead) {
    // A few sums would wait for themselves, so the rows take turns at several sets of them.
    constexpr std::size_t size = items * vectors;
    constexpr std::size_t sets = size <= 2 ? 4 : size <= 4 ? 2 : 1;
    Reals totals[sets][size] = {};
    Lookahead own = ahead;
    std::size_t i = 0;
    for (; i + sets <= depth; i += sets) {
      SNAPML_UNROLL
      for (std::size_t set = 0; set < sets; ++set) {
        own.advance();
        add_row<items, vectors>(factors.row(i + set), rows.row(i + set), totals[set]);
      }
    }
    for (; i < depth; ++i) add_row<items, vectors>(factors.row(i), rows.row(i), totals[0]);
    ahead = own;
    SNAPML_UNROLL
    for (std::size_t at = 0; at < size; ++at) {
      SNAPML_UNROLL
      for (std::size_t set = 1; set < sets; ++set) totals[0][at] += totals[set][at];
      add_to(totals[0][at], sums.row(at / vectors) + at % vectors * lanes);
    }
  }
};
