// The trainer of PCA and TruncatedSVD. It names no backend, and local training is its one-rank
// case.
//
// The values come from products of centred rows, which keeps their digits; TruncatedSVD adds the
// means' part back in doubles. They are in floats until some component proves too small for those.
#pragma once

#include "snapml/backend/host/moments.hpp"
#include "snapml/backend/host/orthonormal.hpp"
#include "snapml/backend/host/spectrum.hpp"
#include "snapml/decomposition/chebyshev.hpp"
#include "snapml/decomposition/projection_settings.hpp"
#include "snapml/math/householder.hpp"
#include "snapml/training/cancellation.hpp"
#include "snapml/training/column_moments.hpp"
#include "snapml/training/unlabelled_rows.hpp"

namespace snapml::detail {

template <class Backend>
class ProjectionTrainer {
 public:
  ProjectionTrainer(const Backend& backend, Communicator& ranks, const UnlabelledRows& rows,
                    const ProjectionSettings& settings, const Callback& callback, FitReport& report)
      : host_(backend.host()),
        ranks_(ranks),
        rows_(rows),
        settings_(settings),
        callback_(callback),
        report_(report),
        count_(static_cast<double>(rows.all_rows)),
        columns_(rows.points.columns()),
        key_(settings.seed, Draw::basis),
        projector_(backend.make_projector(rows.points)) {
    // A small problem costs nothing in doubles.
    centring_.precise = !rows.points.holds_floats() || count_ * static_cast<double>(columns_) < 1e5;
    centring_.precise = on_any_rank(ranks, centring_.precise);
  }

  ProjectionModel train() {
    report_.stop_reason = StopReason::converged;
    settings_.method == ProjectionSettings::Method::covariance ? solve_by_covariance()
                                                               : solve_by_sketch();
    ProjectionModel model = make_model();
    adopt_first(ranks_, model);
    return model;
  }

 private:
  /// Refuses bad cells, and says if the columns are too large or small for products in floats.
  bool exceeds_floats() const {
    bool is_suspect = false;
    bool exceeds = false;
    for (std::size_t j = 0; j < columns_; ++j) {
      is_suspect |= !(scatters_[j] < 1e200 && std::abs(means_[j]) < 1e100);
      exceeds |= scatters_[j] > 1e24 || (scatters_[j] != 0 && scatters_[j] < 1e-16 * count_);
    }
    if (on_any_rank(ranks_, is_suspect))
      ranks_.fail_together([&] { rows_.points.check_cells(rows_.schema); });
    return on_any_rank(
        ranks_, exceeds || is_suspect || std::reduce(scatters_.begin(), scatters_.end()) == 0);
  }

  /// Sets the means and scatters too.
  SquareMatrix centred_products() {
    Scatter scatter = projector_.scatter(centring_);
    ranks_.sum_reals(scatter.sums);
    ranks_.sum_reals(scatter.products.cells());
    means_ = scatters_ = centring_.centres;
    for (std::size_t i = 0; i < columns_; ++i) {
      add_scaled(-scatter.sums[i] / count_, &scatter.sums[i], columns_ - i,
                 scatter.products[i] + i);
      means_[i] += scatter.sums[i] / count_;
      scatters_[i] = scatter.products[i][i];
    }
    return std::move(scatter.products);
  }

  void solve_by_covariance() {
    centring_.centres = shared_middle(ranks_, rows_.points);
    for (;; centring_.precise = true) {
      SquareMatrix products = centred_products();
      if (exceeds_floats() && !centring_.precise) continue;
      const bool is_far =
          !settings_.centres &&
          count_ * dot(means_, means_) > 1e3 * std::reduce(scatters_.begin(), scatters_.end());
      vectors_ = is_far ? diagonalise_far(products) : diagonalise(products, means_);
      if (centring_.precise || !on_any_rank(ranks_, count_above(1e-4) < values_.size())) return;
    }
  }

  /// Takes the centred rows' products, and their mean, in some basis. Keeps the values, and returns
  /// the vectors in that basis.
  Tall diagonalise(const SquareMatrix& centred, const Vector& mean) {
    const Spectrum spectrum = spectrum_of(centred, mean);
    values_ = spectrum.values();
    values_.resize(enough_components());
    Tall vectors = spectrum.vectors(values_.size());
    centred_values_ = values_;
    if (settings_.centres) return vectors;
    // Taking the mean's part from the values would lose a variance that is small beside it.
    Tall whole(centred.size(), centred.size());
    for (std::size_t i = 0; i < whole.rows(); ++i) {
      for (std::size_t j = i; j < whole.rows(); ++j) whole[i][j] = whole[j][i] = centred[i][j];
    }
    Tall image(vectors.rows(), vectors.columns());
    multiply(host_, whole, vectors, image);
    const SquareMatrix variances = cross(host_, vectors, image);
    for (std::size_t k = 0; k < values_.size(); ++k)
      centred_values_[k] = std::max(variances[k][k], 0.0);
    return vectors;
  }

  /// A large mean's part would round the rest of every entry away, so it is first reflected onto an
  /// axis.
  Tall diagonalise_far(SquareMatrix& centred) {
    const auto axis = static_cast<std::size_t>(
        std::max_element(means_.begin(), means_.end(),
                         [](double a, double b) { return std::abs(a) < std::abs(b); }) -
        means_.begin());
    Vector mean(columns_);
    mean[axis] = -std::copysign(std::sqrt(dot(means_, means_)), means_[axis]);
    Vector normal = means_;
    normal[axis] -= mean[axis];
    const double scale = std::sqrt(2 / dot(normal, normal));
    for (double& cell : normal) cell *= scale;
    reflect_both_sides(centred, normal);
    Tall vectors = diagonalise(centred, mean);
    const Vector along = vectors.products_with(normal);
    for (std::size_t j = 0; j < columns_; ++j)
      add_scaled(-normal[j], along.data(), along.size(), vectors[j]);
    return vectors;
  }

  Spectrum spectrum_of(const SquareMatrix& centred, const Vector& mean) const {
    if (settings_.centres) return {host_, centred, settings_.components};
    SquareMatrix products = centred;
    for (std::size_t i = 0; i < products.size(); ++i)
      add_scaled(count_ * mean[i], &mean[i], products.size() - i, products[i] + i);
    return {host_, products, settings_.components};
  }

  std::size_t enough_components() const {
    std::size_t count = settings_.components;
    if (!settings_.enough_variance) return count;
    double left = *settings_.enough_variance * std::reduce(scatters_.begin(), scatters_.end());
    for (count = 0; count < settings_.components && left >= 0; ++count) left -= values_[count];
    adopt_first(ranks_, count);
    return count;
  }

  /// Rounding moves each value by a share of this: its columns' scatters, weighted as it weighs
  /// them.
  Vector value_scales() const {
    Vector scales(values_.size());
    for (std::size_t j = 0; j < columns_; ++j) {
      const double* own = vectors_[j];
      for_each_index(scales.size(), [=, to = scales.data(), scatter = scatters_[j]](std::size_t k) {
        to[k] += own[k] * own[k] * scatter;
      });
    }
    return scales;
  }

  std::size_t count_above(double share) const {
    const Vector scales = value_scales();
    std::size_t count = 0;
    for (std::size_t k = 0; k < values_.size(); ++k)
      count += values_[k] >= share * scales[k] ? 1U : 0U;
    return count;
  }

  void centre_on_means() {
    ColumnMoments moments = moments_of_all_ranks(ranks_, measure_columns(host_, rows_.points, {}));
    means_ = std::move(moments.means);
    scatters_ = std::move(moments.scatters);
    bool is_far = false;
    for (std::size_t j = 0; j < columns_; ++j)
      is_far |= count_ * means_[j] * means_[j] > 1e3 * scatters_[j];
    centring_.precise |= exceeds_floats();
    centring_.precise |= on_any_rank(ranks_, is_far || spans_all());
  }

  void solve_by_sketch() {
    centre_on_means();
    Tall basis(columns_, settings_.vectors);
    host_.run_by_cost(columns_, 4 * basis.columns(), [&](Interval some, std::size_t) {
      for (std::size_t j = some.begin; j < some.end; ++j) {
        for (std::size_t k = 0; k < basis.columns(); ++k) basis[j][k] = random_cell(key_, j, k);
      }
    });
    iterate(basis);
    SquareMatrix products = projector_.scatter_along({means_, centring_.precise}, basis);
    ranks_.sum_reals(products.cells());
    const Tall turn = diagonalise(products, basis.products_with(means_));
    vectors_ = std::move(basis);
    multiply(host_, vectors_, turn, vectors_);
  }

  /// Leaves the basis orthonormal. The first round stands for the range finder's product.
  void iterate(Tall& basis) {
    const bool converges =
        settings_.method == ProjectionSettings::Method::converged_sketch && !spans_all();
    const Vector shifts = settings_.centres ? means_ : Vector(columns_);
    const double size = std::reduce(scatters_.begin(), scatters_.end()) +
                        (settings_.centres ? 0 : count_ * dot(means_, means_));
    Progress progress{.most_rounds = spans_all() ? 2 : converges ? 2000 : settings_.iterations + 1};
    if (!spans_all()) report_.stop_reason = StopReason::last_round;
    const auto apply = [&](Tall& vectors) {
      projector_.apply({shifts, centring_.precise}, vectors);
      ranks_.sum_reals(vectors.cells());
    };
    Tall earlier(converges ? columns_ : 0, basis.columns());
    bool may_skip = false;
    bool has_skipped = false;
    for (bool is_last = false; !is_last;) {
      if (converges) std::copy(basis.cells().begin(), basis.cells().end(), earlier.cells().begin());
      apply(basis);
      is_last = converges && progress.round > 0 && has_settled(earlier, basis);
      if (!is_last) hasten(earlier, basis, apply);
      ++progress.round;
      progress.seconds = clock_.seconds();
      report_.history.push_back(progress);
      if (is_cancelled(ranks_, callback_, progress)) report_.stop_reason = StopReason::cancelled;
      is_last |= report_.stop_reason == StopReason::cancelled;
      if (std::exchange(may_skip, false) && !is_last && progress.round < progress.most_rounds) {
        has_skipped = true;
        continue;
      }

      // The images' squares must stay within range.
      for (double& cell :
           size > 1e100 || (size < 1e-100 && size > 0) ? basis.cells() : std::span<double>())
        cell /= size;
      const double grown = orthonormalise(host_, basis, key_.child(progress.round));
      const double condition =
          max_over(ranks_, std::exchange(has_skipped, false) ? std::sqrt(grown) : grown);
      share_first(basis);
      // While the values are close enough, two products can do without that between them.
      may_skip = !converges && condition < 3e4 && !on_any_rank(ranks_, size > 1e14 || size < 1e-6);
      if (condition > 1e7 && !std::exchange(centring_.precise, true))
        progress.most_rounds += progress.round;
      is_last |= progress.round == progress.most_rounds;
    }
    report_.rounds_kept = progress.round;
  }

  /// Where the least value found is close to the last one wanted, takes several products at once.
  void hasten(Tall& basis, Tall& image, FunctionRef<void(Tall&)> apply) const {
    // Only a sketch that converges has values before its end.
    if (values_.empty()) return;
    const double last_wanted = values_[settings_.components - 1];
    // Values that tie with it must still gain on the rest.
    double edge = std::min(values_.back(), 0.98 * last_wanted);
    if (on_any_rank(ranks_, edge < 0.3 * last_wanted + 1e-12 * values_[0] + 1e-290)) return;
    adopt_first(ranks_, edge);
    continue_chebyshev(ranks_, basis, image, edge, centring_.precise ? 1e6 : 1e3, apply);
  }

  /// As many vectors as there are rows or columns need not converge.
  bool spans_all() const { return settings_.vectors == std::min(rows_.all_rows, columns_); }

  /// Ranks on different processors would drift apart.
  void share_first(Tall& basis) const {
    if (ranks_.size() == 1) return;
    const std::string_view own = bytes_of(basis.cells().data(), basis.cells().size());
    ranks_.broadcast(std::string(ranks_.rank() == 0 ? own : ""))
        .copy(reinterpret_cast<char*>(basis.cells().data()), own.size());
  }

  bool has_settled(const Tall& basis, const Tall& image) {
    const Vector earlier = std::exchange(
        values_, Spectrum(host_, cross(host_, basis, image), basis.columns()).values());
    double rise = earlier.empty() ? 1 : 0;
    for (std::size_t k = 0; k < settings_.components && !earlier.empty(); ++k)
      rise = std::max(rise, (values_[k] - earlier[k] - 1e-26 * values_[0]) / (values_[k] + 1e-300));
    // Floats go on for as long as their rounding lets the rises shrink.
    const bool is_noise = !centring_.precise && rise < 1e-4 && rise > 0.7 * last_rise_;
    last_rise_ = rise;
    if (on_any_rank(ranks_, !is_noise && rise > (centring_.precise ? 1e-10 : 1e-8))) return false;
    if (!std::exchange(centring_.precise, true)) {
      values_.clear();
      return false;
    }
    report_.stop_reason = StopReason::converged;
    return true;
  }

  ProjectionModel make_model() const {
    const std::size_t count = values_.size();
    const double divisor = settings_.centres ? std::max(count_ - 1, 1.0) : count_;
    ProjectionModel model{
        .schema = rows_.schema,
        .mean = settings_.centres ? means_ : Vector(columns_),
        .components = {count, columns_, Vector(count * columns_)},
        .singular_values = Vector(count),
        .explained_variance = Vector(count),
        .total_variance = std::max(std::reduce(scatters_.begin(), scatters_.end()), 0.0) / divisor,
        .whitens = settings_.whitens ? 1U : 0U};
    const Vector scales = value_scales();
    for (std::size_t k = 0; k < count; ++k) {
      // What is left of a direction that has no variance would be blown up by whitening.
      const double noise = 1e-13 * scales[k];
      model.singular_values[k] = values_[k] > noise ? std::sqrt(values_[k]) : 0;
      model.explained_variance[k] = centred_values_[k] > noise ? centred_values_[k] / divisor : 0;
      model.needs_doubles |=
          values_[k] < 1e-4 * scales[k] || values_[k] > 1e40 || values_[k] < 1e-30 ? 1U : 0U;
    }
    host_.team.run_blocks(count, 8, [&](Interval some, std::size_t) {
      for (std::size_t first = 0; first < columns_; first += 64) {
        for (std::size_t k = some.begin; k < some.end; ++k) {
          double* component = model.components.row(k).data();
          for (std::size_t j = first; j < std::min(columns_, first + 64); ++j)
            component[j] = vectors_[j][k];
        }
      }
      for (std::size_t k = some.begin; k < some.end; ++k) fix_sign(model.components.row(k));
    });
    const std::size_t left_out = std::min(rows_.all_rows, columns_) - count;
    const double rest = model.total_variance - std::reduce(model.explained_variance.begin(),
                                                           model.explained_variance.end());
    model.noise_variance = left_out > 0 ? std::max(rest, 0.0) / static_cast<double>(left_out) : 0;
    return model;
  }

  /// Makes the largest entry positive, or the first of those that differ only by rounding.
  static void fix_sign(std::span<double> component) {
    double largest = 0;
    for (const double entry : component) {
      if (std::abs(entry) > std::abs(largest) * (1 + 1e-9)) largest = entry;
    }
    for (double& entry : largest < 0 ? component : std::span<double>()) entry = 0 - entry;
  }

  Stopwatch clock_;
  Host host_;
  Communicator& ranks_;
  const UnlabelledRows& rows_;
  const ProjectionSettings& settings_;
  const Callback& callback_;
  FitReport& report_;
  double count_;
  std::size_t columns_;
  RandomKey key_;
  Backend::Projector projector_;
  Centring centring_;
  Vector means_;
  /// Each column's sum of squares about its mean.
  Vector scatters_;
  /// The sums of the rows' squares along each of the vectors, and the same about their mean.
  Vector values_;
  Vector centred_values_;
  /// The most that a wanted value rose in the last round, as a share of itself.
  double last_rise_ = 1;
  /// There may be further columns, of no meaning.
  Tall vectors_;
};

template <class Backend>
ProjectionModel train_projection(const Backend& backend, Communicator& ranks,
                                 const UnlabelledRows& rows, const ProjectionSettings& settings,
                                 const Callback& callback, FitReport& report) {
  return ProjectionTrainer<Backend>(backend, ranks, rows, settings, callback, report).train();
}

}  // namespace snapml::detail
