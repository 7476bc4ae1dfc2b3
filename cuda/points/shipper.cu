// The CPU's shipper says how this goes. Here all is in doubles, and cuBLAS multiplies the places.

#include "linear/blas.hpp"
#include "runtime/row_source.hpp"

namespace snapml {
namespace detail::cuda {
namespace {

/// Some rows of histograms, as kernels read them.
struct HistogramView {
  std::size_t rows;
  const std::uint64_t* starts;
  /// These two begin at the first row's entries.
  const std::uint32_t* places;
  const double* masses;

  __device__ std::size_t begin(std::size_t row) const { return starts[row] - starts[0]; }
};

class DeviceHistograms {
 public:
  DeviceHistograms(const Gpu& gpu, const Histograms& all, Interval rows)
      : starts_(gpu, std::span(all.starts).subspan(rows.begin, rows.size() + 1)),
        places_(gpu, {all.places.data() + all.starts[rows.begin],
                      all.places.data() + all.starts[rows.end]}),
        masses_(gpu, {all.masses.data() + all.starts[rows.begin],
                      all.masses.data() + all.starts[rows.end]}) {}

  HistogramView view() const {
    return {starts_.size() - 1, starts_.data(), places_.data(), masses_.data()};
  }

 private:
  DeviceArray<std::uint64_t> starts_;
  DeviceArray<std::uint32_t> places_;
  DeviceArray<double> masses_;
};

/// Bins' places, a row for each, with their squared lengths. For the cosine, each has length 1 or
/// 0.
struct PlaceView {
  std::size_t bins;
  std::size_t columns;
  double* cells;
  double* lengths;
};

void measure_places(const Gpu& gpu, PlaceView places, Distance distance) {
  for_each(gpu, places.bins, [=] __device__(std::size_t bin) {
    double* cells = places.cells + bin * places.columns;
    double squares = 0;
    for (std::size_t j = 0; j < places.columns; ++j) squares += cells[j] * cells[j];
    const bool is_scaled = distance == Distance::cosine && squares > 0;
    for (std::size_t j = 0; is_scaled && j < places.columns; ++j) cells[j] /= std::sqrt(squares);
    places.lengths[bin] = distance == Distance::cosine ? 1 : squares;
  });
}

class DevicePlaces {
 public:
  DevicePlaces(const Gpu& gpu, const Ground& ground, std::span<const std::uint32_t> bins)
      : cells_(gpu, ground.distance ? ground.bins.gather(bins).values : Vector()),
        lengths_(gpu, ground.distance ? bins.size() : 0) {
    if (ground.distance) measure_places(gpu, view(), *ground.distance);
  }

  PlaceView view() const {
    return {lengths_.size(), cells_.size() / lengths_.size(), cells_.data(), lengths_.data()};
  }

 private:
  DeviceArray<double> cells_;
  DeviceArray<double> lengths_;
};

/// Turns products into costs. Those have a line for each target bin.
void finish_costs(const Gpu& gpu, PlaceView from, PlaceView to, Distance distance, double* costs) {
  for_each(gpu, from.bins * to.bins, [=] __device__(std::size_t i) {
    const std::size_t one = i % from.bins;
    const std::size_t other = i / from.bins;
    ExpandedKey found =
        ExpandedKey::of(distance, from.lengths[one] + to.lengths[other], costs[i], from.columns);
    // Near places have lost digits.
    if (found.key < 1e-2 * from.lengths[one]) {
      found.key = 0;
      for (std::size_t j = 0; j < from.columns; ++j) {
        const double apart =
            from.cells[one * from.columns + j] - to.cells[other * from.columns + j];
        found.key += apart * apart;
      }
    }
    costs[i] = distance == Distance::cosine ? found.key / 2 : std::sqrt(found.key);
  });
}

/// For each of a group's bins and each target, the nearest few costs in order, each with its room.
struct Tariffs {
  double* cells;
  std::size_t bins;
  std::size_t targets;
  std::size_t most_kept;

  __device__ double& cost(std::size_t bin, std::size_t target, std::size_t k) const {
    return cells[(2 * k * bins + bin) * targets + target];
  }
  __device__ double& room(std::size_t bin, std::size_t target, std::size_t k) const {
    return cells[((2 * k + 1) * bins + bin) * targets + target];
  }
};

void find_tariffs(const Gpu& gpu, const double* costs, HistogramView targets, Tariffs tariffs) {
  for_each(gpu, tariffs.bins * targets.rows, [=] __device__(std::size_t i) {
    const std::size_t bin = i % tariffs.bins;
    const std::size_t target = i / tariffs.bins;
    std::size_t kept = 0;
    double farthest = 0;
    for (std::size_t at = targets.begin(target); at < targets.begin(target + 1); ++at) {
      const double cost = costs[targets.places[at] * tariffs.bins + bin];
      if (kept == tariffs.most_kept && cost >= farthest) continue;
      std::size_t k = kept < tariffs.most_kept ? kept++ : kept - 1;
      for (; k > 0 && tariffs.cost(bin, target, k - 1) > cost; --k) {
        tariffs.cost(bin, target, k) = tariffs.cost(bin, target, k - 1);
        tariffs.room(bin, target, k) = tariffs.room(bin, target, k - 1);
      }
      tariffs.cost(bin, target, k) = cost;
      tariffs.room(bin, target, k) = targets.masses[at];
      farthest = tariffs.cost(bin, target, kept - 1);
    }
  });
}

void pay(const Gpu& gpu, HistogramView sources, HistogramView targets, std::uint32_t first_bin,
         Tariffs tariffs, double* totals) {
  for_each(gpu, sources.rows * targets.rows, [=] __device__(std::size_t i) {
    const std::size_t source = i / targets.rows;
    const std::size_t target = i % targets.rows;
    const std::size_t kept =
        std::min(tariffs.most_kept, targets.begin(target + 1) - targets.begin(target));
    const std::size_t end = sources.begin(source + 1);
    std::size_t at = sources.begin(source);
    double total = 0;
    for (at += count_below(sources.places + at, end - at, first_bin);
         at < end && sources.places[at] - first_bin < tariffs.bins; ++at) {
      const std::size_t bin = sources.places[at] - first_bin;
      double left = sources.masses[at];
      for (std::size_t k = 0; k < kept && left > 0; ++k) {
        const double sent = k + 1 == kept ? left : std::min(left, tariffs.room(bin, target, k));
        total += sent * tariffs.cost(bin, target, k);
        left -= sent;
      }
    }
    totals[i] += total;
  });
}

Vector given_costs(const Shipping& shipping, std::span<const std::uint32_t> group) {
  Vector costs;
  costs.reserve(group.size() * shipping.targets.bins.size());
  for (const std::uint32_t to : shipping.targets.bins) {
    for (const std::uint32_t from : group) costs.push_back(shipping.ground.given_cost(from, to));
  }
  return costs;
}

}  // namespace
}  // namespace detail::cuda

void Cuda::ship(const detail::Shipping& shipping, double* totals) const {
  using namespace detail::cuda;
  const Gpu gpu(*this);
  const std::size_t count = shipping.target_rows.size();
  const std::size_t target_bins = shipping.targets.bins.size();
  const std::span bins(shipping.sources.bins.data(),
                       target_bins > 0 ? shipping.sources.bins.size() : 0);
  DeviceArray<double> sums(gpu);
  sums.zeros(shipping.source_rows.size() * count);
  if (bins.empty()) return sums.download(totals);

  const DeviceHistograms sources(gpu, shipping.sources, shipping.source_rows);
  const DeviceHistograms targets(gpu, shipping.targets, shipping.target_rows);
  const DevicePlaces to(gpu, shipping.ground, shipping.targets.bins);
  Blas blas(gpu);
  DeviceArray<double> costs(gpu);
  DeviceArray<double> cells(gpu);
  const std::size_t kept = shipping.limited + 1;
  const std::size_t most =
      rows_in_workspace(gpu, (target_bins + 2 * kept * count) * sizeof(double));
  for (std::size_t first = 0; first < bins.size(); first += most) {
    const auto group = bins.subspan(first, std::min(most, bins.size() - first));
    if (shipping.ground.distance) {
      const DevicePlaces from(gpu, shipping.ground, group);
      const std::size_t columns = from.view().columns;
      blas.multiply(BlasMatrix{from.view().cells, columns, group.size()}.transposed(),
                    {to.view().cells, columns, target_bins}, 0,
                    costs.resize(group.size() * target_bins), group.size());
      finish_costs(gpu, from.view(), to.view(), *shipping.ground.distance, costs.data());
    } else {
      costs.upload(given_costs(shipping, group));
    }
    const Tariffs tariffs{cells.resize(2 * kept * group.size() * count), group.size(), count, kept};
    find_tariffs(gpu, costs.data(), targets.view(), tariffs);
    pay(gpu, sources.view(), targets.view(), static_cast<std::uint32_t>(first), tariffs,
        sums.data());
  }
  sums.download(totals);
}

}  // namespace snapml
