// Products of large matrices. Included by products.hpp.

#include "snapml/backend/cpu/lane_kernels.inl"

template <class Real>
struct Products {
  using Own = Lanes<Real>;
  using Reals = Own::Reals;
  using Wide = Lanes<double>;
  static constexpr std::size_t lanes = Own::lanes;

  /// Adds the factors times `rows` to `sums`. `width` is whole cache lines. If `upper`, what lies
  /// well below the diagonal is left out.
  static void multiply_add(Factors<Real> factors, Tile<const Real> rows, std::size_t width,
                           Tile<double> sums, bool upper) {
    for (std::size_t first = 0, end = 0; first < width; first = end) {
      const std::size_t left = (width - first) / lanes;
      end = first + (left == 4 ? 2 : std::min<std::size_t>(left, 3)) * lanes;
      for (std::size_t item = 0; item < (upper ? std::min(factors.items, end) : factors.items);
           item += height) {
        const std::size_t j = upper ? std::max(first, item / lanes * lanes) : first;
        const auto kernel = end - j == 3 * lanes   ? add_block<3>
                            : end - j == 2 * lanes ? add_block<2>
                                                   : add_block<1>;
        kernel(factors, item, {rows.cells + j, rows.stride}, {sums.cells + j, sums.stride});
      }
    }
  }

  /// Writes cells less centres. `Wider` is the wider of the other two types.
  template <class Scalar, class Wider>
  static void pack_row(const Scalar* cells, const Wider* centres, std::size_t columns, Real* row) {
    Lanes<Wider>::pack_row(cells, centres, 1, columns, row, 0);
  }

  /// Writes a sparse row times some lines, from their column `j` on. Eight sums in flight hide the
  /// wait for each, and fetch a rare column's lines together.
  template <std::size_t vectors = 8, class Scalar>
  static void multiply_sparse_row(const MatrixView<Scalar>& matrix, std::size_t row,
                                  Tile<const Real> lines, Real* product, std::size_t j = 0) {
    for (; j + vectors * lanes <= lines.stride; j += vectors * lanes)
      gather<vectors>(matrix, matrix.line(row), {lines.cells + j, lines.stride}, product + j);
    constexpr std::size_t least = strip / lanes / 2;
    if constexpr (vectors > least) {
      if (j < lines.stride) multiply_sparse_row<vectors - least>(matrix, row, lines, product, j);
    }
  }

  /// For some sparse rows x, finds y = x lines - shift, and adds x'y to `image` and y to `total`.
  /// All of those are one strip wide.
  template <class Scalar>
  static void apply_sparse_rows(const MatrixView<Scalar>& matrix, Interval rows, const Real* lines,
                                const Real* shift, Real* image, double* total) {
    constexpr std::size_t vectors = strip / lanes;
    const IndexView indices = matrix.indices;
    const Scalar* values = matrix.values;
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      const Interval entries = matrix.line(row);
      const std::size_t end = std::max(entries.end, matrix.line(rows.end - 1).end);
      // Rare columns' lines miss the cache, so each of the two loops fetches those of the other.
      Reals own[vectors] = {};
      for (std::size_t at = entries.begin; at < entries.end; ++at) {
        fetch(image + indices[at] * strip);
        add_line<vectors>(static_cast<Real>(values[at]), lines + indices[at] * strip, own);
      }
      SNAPML_UNROLL
      for (std::size_t v = 0; v < vectors; ++v)
        add_to(own[v] -= Own::load(shift + v * lanes), total + v * lanes);
      for (std::size_t at = entries.begin; at < entries.end; ++at) {
        fetch(lines + indices[std::min(at + entries.size(), end - 1)] * strip);
        Real* line = image + indices[at] * strip;
        const auto value = static_cast<Real>(values[at]);
        SNAPML_UNROLL
        for (std::size_t v = 0; v < vectors; ++v)
          Own::store(Own::load(line + v * lanes) + value * own[v], line + v * lanes);
      }
    }
  }

  /// Sets, or adds to, some lines. `width` is whole cache lines of the narrower type.
  template <bool adds, class From, class To>
  static void copy_lines(Tile<const From> from, std::size_t lines, std::size_t width, Tile<To> to) {
    for (std::size_t i = 0; i < lines; ++i) {
      for (std::size_t j = 0; j < width; j += Wide::lanes) {
        const auto some = Wide::load(from.row(i) + j);
        Wide::store(adds ? some + Wide::load(to.row(i) + j) : some, to.row(i) + j);
      }
    }
  }

  /// Adds each column's sum.
  static void add_columns(Tile<const Real> rows, std::size_t count, std::size_t width,
                          double* sums) {
    for (std::size_t j = 0; j < width; j += lanes) {
      Reals own{};
      for (std::size_t i = 0; i < count; ++i) own += Own::load(rows.row(i) + j);
      add_to(own, sums + j);
    }
  }

 private:
  /// With three vectors across, its sums fill three quarters of the registers.
  static constexpr std::size_t height = vector_bytes == 64 ? 8 : 4;
  static constexpr std::size_t strip = strip_width<Real>;

  [[gnu::always_inline]] static void add_to(const Reals& vector, double* sums) {
    std::array<Real, lanes> values;
    Own::store(vector, values.data());
    SNAPML_UNROLL
    for (std::size_t at = 0; at < lanes; at += Wide::lanes)
      Wide::store(Wide::load(sums + at) + Wide::load(&values[at]), sums + at);
  }

  template <std::size_t vectors>
  static void add_block(const Factors<Real>& factors, std::size_t top, Tile<const Real> rows,
                        Tile<double> sums) {
    // Past the last item, that one is used again.
    std::size_t offsets[height];
    SNAPML_UNROLL
    for (std::size_t k = 0; k < height; ++k) {
      offsets[k] = std::min(top + k, factors.items - 1) * factors.item_step;
      SNAPML_UNROLL
      for (std::size_t j = 0; j < vectors * lanes; j += 8)
        __builtin_prefetch(sums.row(top + k) + j, 1, 2);
    }
    Reals totals[height][vectors] = {};
    const Real* own = factors.cells;
    const Real* row = rows.cells;
    for (std::size_t left = factors.depth; left > 0;
         --left, own += factors.depth_step, row += rows.stride) {
      Reals across[vectors];
      SNAPML_UNROLL
      for (std::size_t v = 0; v < vectors; ++v) across[v] = Own::load(row + v * lanes);
      SNAPML_UNROLL
      for (std::size_t k = 0; k < height; ++k) {
        SNAPML_UNROLL
        for (std::size_t v = 0; v < vectors; ++v) totals[k][v] += own[offsets[k]] * across[v];
      }
    }
    SNAPML_UNROLL
    for (std::size_t k = 0; k < height; ++k) {
      SNAPML_UNROLL
      for (std::size_t v = 0; v < vectors; ++v) {
        if (top + k < factors.items) add_to(totals[k][v], sums.row(top + k) + v * lanes);
      }
    }
  }

  [[gnu::always_inline]] static void fetch(const Real* line) {
    __builtin_prefetch(line);
    __builtin_prefetch(line + strip / 2);
  }

  template <std::size_t vectors>
  [[gnu::always_inline]] static void add_line(Real factor, const Real* line, Reals* sums) {
    SNAPML_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) sums[v] += factor * Own::load(line + v * lanes);
  }

  template <std::size_t vectors, class Scalar>
  [[gnu::always_inline]] static void gather(const MatrixView<Scalar>& matrix, Interval entries,
                                            Tile<const Real> lines, Real* product) {
    Reals sums[vectors] = {};
    for (std::size_t at = entries.begin; at < entries.end; ++at)
      add_line<vectors>(static_cast<Real>(matrix.values[at]), lines.row(matrix.indices[at]), sums);
    SNAPML_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) Own::store(sums[v], product + v * lanes);
  }
};
