// Included by large_products.hpp.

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
                           Tile<double> sums, bool upper, Buffer<Real>& packed) {
    // Where both sides are read many times, it pays to copy them into the order of reading.
    const bool packs = std::min({factors.items, width, 2 * factors.depth}) >= 128;
    const std::size_t panel_cells = 3 * lanes * factors.depth;
    if (packs) {
      packed.make_room(panel_cells + round_up(factors.items, height) * factors.depth);
      pack_factors(factors, &packed[panel_cells]);
    }
    for (std::size_t first = 0, end = 0; first < width; first = end) {
      const std::size_t left = (width - first) / lanes;
      end = first + (left == 4 ? 2 : std::min<std::size_t>(left, 3)) * lanes;
      Tile<const Real> panel{rows.cells + first, rows.stride};
      if (packs) panel = pack_panel(panel, factors.depth, end - first, packed.data());
      for (std::size_t item = 0; item < (upper ? std::min(factors.items, end) : factors.items);
           item += height) {
        const std::size_t j = upper ? std::max(first, item / lanes * lanes) : first;
        const auto kernel = end - j == 3 * lanes   ? add_block<3>
                            : end - j == 2 * lanes ? add_block<2>
                                                   : add_block<1>;
        Factors<Real> some = factors;
        some.cells += item * factors.item_step;
        some.items = std::min(height, factors.items - item);
        if (packs)
          some = {&packed[panel_cells + item * some.depth], some.items, 1, some.depth, height};
        kernel(some, {panel.cells + j - first, panel.stride}, {sums.row(item) + j, sums.stride});
      }
    }
  }

  /// Writes a sparse row times some lines, from their column `j` on. Eight sums in flight hide the
  /// wait for each, and fetch a rare column's lines together.
  template <std::size_t vectors = 8, class Scalar>
  static void multiply_sparse_row(const MatrixView<Scalar>& matrix, std::size_t row,
                                  Tile<const Real> lines, Real* product, std::size_t j = 0) {
    for (; j + vectors * lanes <= lines.stride; j += vectors * lanes)
      gather<vectors>(matrix, matrix.line(row), {lines.cells + j, lines.stride}, product + j);
    constexpr std::size_t least = cache_line / vector_bytes;
    if constexpr (vectors > least) {
      if (j < lines.stride) multiply_sparse_row<vectors - least>(matrix, row, lines, product, j);
    }
  }

  /// For some sparse rows x, finds y = x lines - shift, and adds x'y to `image` and y to `total`.
  /// All of those are one strip wide.
  template <std::size_t strip, class Scalar>
  static void apply_sparse_rows(const MatrixView<Scalar>& matrix, Interval rows, const Real* lines,
                                const Real* shift, Real* image, double* total) {
    constexpr std::size_t vectors = strip / lanes;
    const CsrEntries csr(matrix);
    const Scalar* values = matrix.values;
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      const Interval entries = matrix.line(row);
      const std::size_t end = std::max(entries.end, matrix.line(rows.end - 1).end);
      // Rare columns' lines miss the cache, so each of the two loops fetches those of the other.
      Reals own[vectors] = {};
      for (std::size_t at = entries.begin; at < entries.end; ++at) {
        fetch<strip>(image + csr.index(at) * strip);
        add_line<vectors>(static_cast<Real>(values[at]), lines + csr.index(at) * strip, own);
      }
      SNAPML_UNROLL
      for (std::size_t v = 0; v < vectors; ++v)
        add_to(own[v] -= Own::load(shift + v * lanes), total + v * lanes);
      for (std::size_t at = entries.begin; at < entries.end; ++at) {
        fetch<strip>(lines + csr.index(std::min(at + entries.size(), end - 1)) * strip);
        Real* line = image + csr.index(at) * strip;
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

  [[gnu::always_inline]] static void add_to(const Reals& vector, double* sums) {
    std::array<Real, lanes> values;
    Own::store(vector, values.data());
    SNAPML_UNROLL
    for (std::size_t at = 0; at < lanes; at += Wide::lanes)
      Wide::store(Wide::load(sums + at) + Wide::load(&values[at]), sums + at);
  }

  /// Each `height` items go together, step by step.
  static void pack_factors(const Factors<Real>& factors, Real* __restrict packed) {
    for (std::size_t top = 0; top < factors.items; top += height) {
      const std::size_t count = std::min(height, factors.items - top);
      const Real* cells = factors.cells + top * factors.item_step;
      for (std::size_t i = 0; i < factors.depth;
           ++i, packed += height, cells += factors.depth_step) {
        if (count == height && factors.item_step == 1) {
          std::memcpy(packed, cells, height * sizeof(Real));
        } else {
          for (std::size_t k = 0; k < count; ++k) packed[k] = cells[k * factors.item_step];
        }
      }
    }
  }

  static Tile<const Real> pack_panel(Tile<const Real> rows, std::size_t depth, std::size_t width,
                                     Real* packed) {
    for (std::size_t i = 0; i < depth; ++i) {
      for (std::size_t j = 0; j < width; j += lanes)
        Own::store(Own::load(rows.row(i) + j), packed + i * width + j);
    }
    return {packed, width};
  }

  /// Takes up to `height` items.
  template <std::size_t vectors>
  static void add_block(const Factors<Real>& factors, Tile<const Real> rows, Tile<double> sums) {
    // Past the last item, that one is used again.
    std::size_t offsets[height];
    SNAPML_UNROLL
    for (std::size_t k = 0; k < height; ++k) {
      offsets[k] = std::min(k, factors.items - 1) * factors.item_step;
      SNAPML_UNROLL
      for (std::size_t j = 0; j < vectors * lanes; j += 8)
        __builtin_prefetch(sums.row(k) + j, 1, 2);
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
        if (k < factors.items) add_to(totals[k][v], sums.row(k) + v * lanes);
      }
    }
  }

  template <std::size_t strip>
  [[gnu::always_inline]] static void fetch(const Real* line) {
    SNAPML_UNROLL
    for (std::size_t j = 0; j < strip; j += cache_line / sizeof(Real)) __builtin_prefetch(line + j);
  }

  template <std::size_t vectors>
  [[gnu::always_inline]] static void add_line(Real factor, const Real* line, Reals* sums) {
    SNAPML_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) sums[v] += factor * Own::load(line + v * lanes);
  }

  template <std::size_t vectors, class Scalar>
  [[gnu::always_inline]] static void gather(const MatrixView<Scalar>& matrix, Interval entries,
                                            Tile<const Real> lines, Real* product) {
    // A few sums would wait for themselves, so the entries take turns at two sets of them.
    constexpr std::size_t last_set = vectors <= 4 ? 1 : 0;
    const CsrEntries csr(matrix);
    const Scalar* values = matrix.values;
    Reals sums[2][vectors] = {};
    std::size_t at = entries.begin;
    for (; at + last_set < entries.end; at += last_set + 1) {
      SNAPML_UNROLL
      for (std::size_t set = 0; set <= last_set; ++set)
        add_line<vectors>(static_cast<Real>(values[at + set]), lines.row(csr.index(at + set)),
                          sums[set]);
    }
    if (at < entries.end)
      add_line<vectors>(static_cast<Real>(values[at]), lines.row(csr.index(at)), sums[0]);
    SNAPML_UNROLL
    for (std::size_t v = 0; v < vectors; ++v)
      Own::store(sums[0][v] + sums[1][v], product + v * lanes);
  }
};
