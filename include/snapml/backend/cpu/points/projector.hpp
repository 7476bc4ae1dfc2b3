// Products of centred rows with themselves and with a basis.
#pragma once

#include "snapml/backend/cpu/feature_rows.hpp"
#include "snapml/backend/host/products.hpp"
#include "snapml/core/points.hpp"

namespace snapml::detail::cpu {

/// Copies blocks of rows of any layout into a tile that stays in the cache, less their centres.
template <class Real>
class CentredTile {
 public:
  const std::size_t most_rows;

  CentredTile(InstructionSet set, const Points& points, const Vector& centres)
      : most_rows(std::clamp<std::size_t>(820'000 / sizeof(Real) / points.columns() / 8 * 8, 64,
                                          1024 / sizeof(Real))),
        set_(set),
        points_(points),
        centres_(centres),
        narrow_centres_(centres.begin(), centres.end()),
        // An odd number of cache lines keeps a column's cells from crowding into one set.
        stride_((divide_up(points.columns(), line) | (points.columns() > 2 * line ? 1 : 0)) * line),
        cells_(std::min(most_rows, points.rows()) * stride_, 0) {}

  Tile<const Real> tile() const { return {cells_.data(), stride_}; }

  /// A line for each row.
  Factors<Real> load(Interval block) {
    points_.visit([&]<class Scalar>(const MatrixView<Scalar>& matrix) {
      if constexpr (std::is_same_v<Scalar, Real>) {
        copy(matrix, block, narrow_centres_.data());
      } else {
        copy(matrix, block, centres_.data());
      }
    });
    return {cells_.data(), block.size(), stride_, points_.columns(), 1};
  }

  /// Calls `work(block, factors)` for runs of some rows.
  template <class Work>
  void for_each_block(Interval rows, const Work& work) {
    for (std::size_t first = rows.begin; first < rows.end; first += most_rows) {
      const Interval block{first, std::min(rows.end, first + most_rows)};
      work(block, load(block));
    }
  }

 private:
  static constexpr std::size_t line = cache_line / sizeof(Real);

  template <class Scalar, class Wider>
  void copy(const MatrixView<Scalar>& matrix, Interval block, const Wider* centres) {
    const Tile<Real> own{cells_.data(), stride_};
    if (!matrix.is_sparse()) {
      return with_dense<Real>(
          set_, [&](auto dense) { dense.pack_block(matrix, block, centres, nullptr, own); });
    }
    for (std::size_t i = 0; i < block.size(); ++i)
      for_each_index(matrix.columns, [=, row = own.row(i)](std::size_t j) {
        row[j] = static_cast<Real>(-centres[j]);
      });
    matrix.for_each_stored(block, {0, matrix.columns},
                           [=](std::size_t row, std::size_t j, Scalar value) {
                             own.row(row - block.begin)[j] = static_cast<Real>(value - centres[j]);
                           });
  }

  InstructionSet set_;
  const Points& points_;
  const Vector& centres_;
  std::vector<Real> narrow_centres_;
  std::size_t stride_;
  Buffer<Real> cells_;
};

/// With X for this rank's rows less their centres.
class Projector {
 public:
  Projector(const Host& host, Points points) : host_(host), points_(std::move(points)) {}

  Scatter scatter(const Centring& centring) const {
    return centring.precise ? scatter_in<double>(centring.centres)
                            : scatter_in<float>(centring.centres);
  }

  /// Multiplies the vectors by X'X.
  void apply(const Centring& centring, Tall& vectors) {
    const Vector& centres = centring.centres;
    if (!points_.is_very_sparse())
      return centring.precise ? apply_dense<double>(centres, vectors)
                              : apply_dense<float>(centres, vectors);
    // With strips of at most two cache lines, those of the common columns stay near.
    if (centring.precise) return apply_sparse<double, 16>(centres, vectors);
    vectors.stride() == 16 ? apply_sparse<float, 16>(centres, vectors)
                           : apply_sparse<float, 32>(centres, vectors);
  }

  /// X basis.
  Table project(const Centring& centring, const Tall& basis) const {
    Table table{points_.rows(), basis.columns(),
                zeroed_vector<double>(points_.rows() * basis.columns())};
    for_each_product(
        centring, basis, [&](std::size_t, Interval block, Tile<const double> products) {
          for (std::size_t i = 0; i < block.size(); ++i)
            std::copy_n(products.row(i), table.columns, table.row(block.begin + i).data());
        });
    return table;
  }

  /// The upper triangle of (X basis)' X basis.
  SquareMatrix scatter_along(const Centring& centring, const Tall& basis) const {
    std::vector<SquareMatrix> sums(parts(), SquareMatrix(basis.columns()));
    for_each_product(
        centring, basis, [&](std::size_t part, Interval block, Tile<const double> products) {
          multiply_add<double>(
              host_.set, {products.cells, basis.columns(), 1, block.size(), products.stride},
              products, basis.columns(), {sums[part][0], sums[part].stride()}, true);
        });
    for (std::size_t part = 1; part < sums.size(); ++part)
      add_scaled(1, sums[part].cells(), sums[0].cells());
    return std::move(sums[0]);
  }

 private:
  template <class Real>
  Scatter scatter_in(const Vector& centres) const {
    const std::size_t columns = points_.columns();
    std::vector<Vector> sums(host_.team.size(), Vector(round_up(columns, 16)));
    SquareMatrix products = sum_squares_over(
        host_, points_.rows(), columns, [&](std::size_t part, Interval rows, SquareMatrix& own) {
          CentredTile<Real> tile(host_.set, points_, centres);
          Buffer<Real> scratch;
          tile.for_each_block(rows, [&](Interval block, const Factors<Real>& factors) {
            with_products<Real>(host_.set, [&](auto kernels) {
              kernels.add_columns(tile.tile(), block.size(), columns, sums[part].data());
            });
            multiply_add(host_.set, factors.transposed(), tile.tile(), columns,
                         {own[0], own.stride()}, true, &scratch);
          });
        });
    for (std::size_t part = 1; part < sums.size(); ++part) add_scaled(1, sums[part], sums[0]);
    sums[0].resize(columns);
    return {std::move(sums[0]), std::move(products)};
  }

  /// Sets or adds to `width` columns of some lines.
  template <bool adds, class From, class To>
  void copy_lines(Tile<const From> from, std::size_t lines, std::size_t width, Tile<To> to) const {
    with_products<double>(host_.set, [&](auto kernels) {
      kernels.template copy_lines<adds>(from, lines, width, to);
    });
  }

  template <class Real>
  Buffer<Real> narrowed(const Tall& basis) const {
    Buffer<Real> lines(basis.rows() * basis.stride());
    copy_lines<false, double, Real>({basis[0], basis.stride()}, basis.rows(), basis.stride(),
                                    {lines.data(), basis.stride()});
    return lines;
  }

  /// Calls `take(block, factors, products)` for runs of some rows.
  template <class Real, class Take>
  void multiply_dense(Interval rows, const Vector& centres, const Tall& basis,
                      const Buffer<Real>& lines, const Take& take) const {
    CentredTile<Real> tile(host_.set, points_, centres);
    Buffer<double> products(tile.most_rows * basis.stride());
    tile.for_each_block(rows, [&](Interval block, const Factors<Real>& factors) {
      std::fill_n(products.data(), block.size() * basis.stride(), 0.0);
      multiply_add(host_.set, factors, {lines.data(), basis.stride()}, basis.columns(),
                   {products.data(), basis.stride()});
      take(block, factors, Tile<const double>{products.data(), basis.stride()});
    });
  }

  /// Fixed shares, so that sums repeat.
  std::size_t parts() const {
    return std::clamp<std::size_t>(points_.rows() / 64, 1, host_.team.size());
  }

  using Take = FunctionRef<void(std::size_t part, Interval block, Tile<const double> products)>;

  void for_each_product(const Centring& centring, const Tall& basis, Take take) const {
    if (points_.is_very_sparse()) return project_sparse(centring.centres, basis, take);
    centring.precise ? project_dense<double>(centring.centres, basis, take)
                     : project_dense<float>(centring.centres, basis, take);
  }

  template <class Real>
  void project_dense(const Vector& centres, const Tall& basis, Take take) const {
    const Buffer<Real> lines = narrowed<Real>(basis);
    host_.team.run(parts(), [&](std::size_t part, std::size_t) {
      multiply_dense(even_part(points_.rows(), parts(), part), centres, basis, lines,
                     [&](Interval block, const Factors<Real>&, Tile<const double> products) {
                       take(part, block, products);
                     });
    });
  }

  void project_sparse(const Vector& centres, const Tall& basis, Take take) const {
    constexpr std::size_t run = 128;
    const Vector shift = basis.products_with(centres);
    host_.team.run(parts(), [&](std::size_t part, std::size_t) {
      const Interval rows = even_part(points_.rows(), parts(), part);
      Buffer<double> products(run * basis.stride());
      for (std::size_t first = rows.begin; first < rows.end; first += run) {
        const Interval block{first, std::min(rows.end, first + run)};
        for (std::size_t i = 0; i < block.size(); ++i) {
          multiply_sparse_row(host_.set, points_, first + i, {basis[0], basis.stride()},
                              &products[i * basis.stride()]);
          add_scaled(-1, shift.data(), shift.size(), &products[i * basis.stride()]);
        }
        take(part, block, {products.data(), basis.stride()});
      }
    });
  }

  template <class Real>
  void apply_dense(const Vector& centres, Tall& vectors) const {
    const Buffer<Real> lines = narrowed<Real>(vectors);
    const std::size_t stride = vectors.stride();
    std::vector<Tall> images(parts());
    host_.team.run(parts(), [&](std::size_t part, std::size_t) {
      images[part] = Tall(vectors.rows(), vectors.columns());
      Buffer<Real> narrow;
      multiply_dense(
          even_part(points_.rows(), parts(), part), centres, vectors, lines,
          [&](Interval block, const Factors<Real>& factors, Tile<const double> products) {
            narrow.make_room(block.size() * stride);
            copy_lines<false, double, Real>(products, block.size(), stride,
                                            {narrow.data(), stride});
            multiply_add(host_.set, factors.transposed(), {narrow.data(), stride},
                         vectors.columns(), {images[part][0], stride});
          });
    });
    vectors = added_up(std::move(images));
  }

  Tall added_up(std::vector<Tall> images) const {
    Tall& total = images[0];
    host_.run_by_cost(total.rows(), total.stride() * images.size(),
                      [&](Interval some, std::size_t) {
                        for (std::size_t part = 1; part < images.size(); ++part)
                          add_scaled(1, images[part][some.begin], some.size() * total.stride(),
                                     total[some.begin]);
                      });
    return std::move(total);
  }

  /// Threads take strips of the vectors and, if there are too few of those, shares of the rows.
  template <class Real, std::size_t width>
  void apply_sparse(const Vector& centres, Tall& vectors) {
    const std::size_t strips = divide_up(vectors.stride(), width);
    const std::size_t shares = std::min(divide_up(host_.team.size(), strips), parts());
    std::vector<Tall> images(shares > 1 ? shares : 0);
    for (Tall& image : images) image = Tall(vectors.rows(), vectors.columns());
    scratch_.resize(host_.team.size());
    host_.team.run(strips * shares, [&](std::size_t task, std::size_t thread) {
      const std::size_t share = task / strips;
      apply_strip<Real, width>(even_part(points_.rows(), shares, share),
                               block_at(vectors.stride(), width, task % strips), centres, vectors,
                               images.empty() ? vectors : images[share], scratch_[thread]);
    });
    if (!images.empty()) vectors = added_up(std::move(images));
  }

  /// `image` may be the basis.
  template <class Real, std::size_t width>
  void apply_strip(Interval rows, Interval strip, const Vector& centres, const Tall& basis,
                   Tall& image, Buffer<std::byte>& scratch) const {
    const std::size_t count = basis.rows();
    scratch.make_room(2 * count * width * sizeof(Real));
    Real* lines = reinterpret_cast<Real*>(scratch.data());
    Real* sums = lines + count * width;
    if (strip.size() < width) std::fill_n(lines, count * width, Real{0});
    copy_lines<false, double, Real>({basis[0] + strip.begin, basis.stride()}, count, strip.size(),
                                    {lines, width});
    std::array<double, width> shift{};
    std::array<double, width> total{};
    const Factors<double> across{centres.data(), 1, 0, count, 1};
    const bool is_centred = dot(centres, centres) > 0;
    if (is_centred)
      multiply_add(host_.set, across, {basis[0] + strip.begin, basis.stride()}, strip.size(),
                   {shift.data(), 0});
    std::array<Real, width> narrow_shift;
    std::copy(shift.begin(), shift.end(), narrow_shift.begin());

    // Sums in floats must not grow too long.
    constexpr std::size_t run = 1 << 16;
    const Tile<double> own{image[0] + strip.begin, image.stride()};
    for (std::size_t first = rows.begin; first == rows.begin || first < rows.end; first += run) {
      std::fill_n(sums, count * width, Real{0});
      points_.visit([&](const auto& matrix) {
        with_products<Real>(host_.set, [&](auto kernels) {
          kernels.template apply_sparse_rows<width>(matrix,
                                                    {first, std::min(rows.end, first + run)}, lines,
                                                    narrow_shift.data(), sums, total.data());
        });
      });
      first == rows.begin ? copy_lines<false, Real>({sums, width}, count, strip.size(), own)
                          : copy_lines<true, Real>({sums, width}, count, strip.size(), own);
    }
    for (double& sum : total) sum = -sum;
    if (is_centred)
      multiply_add(host_.set, across.transposed(), {total.data(), 0}, strip.size(), own);
  }

  Host host_;
  Points points_;
  /// Each thread's strips of the basis and of its image.
  std::vector<Buffer<std::byte>> scratch_;
};

}  // namespace snapml::detail::cpu
