#include "points/device_points.hpp"

#include "linear/features.hpp"

namespace snapml::detail::cuda {
namespace {

/// Turns a piece's products into keys.
struct Keys {
  Distance distance;
  const double* row_lengths;
  const double* factors;
  std::size_t longest;
  const double* target_lengths;
  std::size_t targets;
  /// A line for each row from `first` on.
  const double* products;
  std::size_t first;

  __device__ ExpandedKey of(std::size_t row, std::size_t target) const {
    const double product =
        products[(row - first) * targets + target] * (factors != nullptr ? factors[row] : 1);
    return ExpandedKey::of(distance, row_lengths[row] + target_lengths[target], product, longest);
  }
};

/// The target with the least key, and the least that any other's can be.
struct Nearest {
  ExpandedKey found{1e308, 0};
  std::uint64_t target = 0;
  double rival = 1e308;

  constexpr void merge(const Nearest& other) {
    const bool loses =
        other.found.key < found.key || (other.found.key == found.key && other.target < target);
    const ExpandedKey loser = loses ? found : other.found;
    rival = std::min(std::min(rival, other.rival), loser.key - loser.slack);
    if (!loses) return;
    found = other.found;
    target = other.target;
  }
};

void label_rows(const Gpu& gpu, Keys keys, std::size_t rows, bool trusts_ties,
                std::uint32_t* labels) {
  for_each_by_warp(gpu, rows, [=] __device__(std::size_t i) {
    Nearest own;
    for (std::size_t target = own_lane(); target < keys.targets; target += warp_lanes)
      own.merge({keys.of(keys.first + i, target), target});
    own = warp_reduce(own, Merge());
    const bool is_sure =
        own.found.key + own.found.slack < own.rival || (trusts_ties && !own.found.is_doubtful());
    if (own_lane() == 0)
      labels[keys.first + i] = is_sure ? static_cast<std::uint32_t>(own.target) : Assignment::none;
  });
}

/// It counts them all, and writes as many as there is room for.
void list_candidates(const Gpu& gpu, Keys keys, Interval rows, const double* limits,
                     std::size_t first_end, std::span<Candidate> room, unsigned* count) {
  const std::size_t first = rows.begin;
  for_each(gpu, rows.size() * keys.targets, [=] __device__(std::size_t i) {
    const std::size_t row = first + i / keys.targets;
    const std::size_t target = i % keys.targets;
    const ExpandedKey found = keys.of(row, target);
    if (row >= first_end + target || found.key - found.slack > limits[target]) return;
    const unsigned place = atomicAdd(count, 1U);
    if (place < room.size())
      room[place] = {static_cast<std::uint32_t>(target), static_cast<std::uint32_t>(row), found};
  });
}

}  // namespace

struct DevicePoints::State {
  Gpu gpu;
  Distance distance;
  std::size_t longest;
  bool is_very_sparse;
  DeviceArray<double> lengths;
  DeviceArray<double> factors;
  Features features;
  DeviceArray<double> target_lengths{gpu};
  DeviceArray<double> limits{gpu};
  DeviceArray<std::uint32_t> labels{gpu};
  DeviceArray<Candidate> candidates{gpu};
  DeviceArray<unsigned> count{gpu};

  State(const Cuda& backend, const ExpandedRows& rows)
      : gpu(backend),
        distance(rows.distance),
        longest(rows.longest),
        is_very_sparse(rows.points.is_very_sparse()),
        lengths(gpu, rows.lengths),
        factors(gpu, rows.factors),
        features(gpu, backend.host_team(), rows.points.matrix(), rows.points.columns(),
                 {true, gpu.free_bytes() / 4}) {
    features.centre(rows.origin, {});
  }

  void for_each_piece(const ExpandedTargets& targets,
                      FunctionRef<void(Interval, const Keys&)> work) {
    const double* own = target_lengths.upload(targets.lengths);
    features.sweep_outputs(targets.coefficients, targets.lengths.size(),
                           [&](Interval rows, double* products) {
                             work(rows, {distance, lengths.data(), factors.data(), longest, own,
                                         targets.lengths.size(), products, rows.begin});
                           });
  }
};

DevicePoints::DevicePoints(const Cuda& backend, const ExpandedRows& rows)
    : state_(std::make_unique<State>(backend, rows)) {}

DevicePoints::~DevicePoints() = default;

std::size_t DevicePoints::most_targets() const {
  return std::min<std::size_t>(
      1024, rows_in_workspace(state_->gpu, 4 * sizeof(double) * (state_->features.columns() + 1)));
}

void DevicePoints::multiply(const ExpandedTargets& targets, double* products) {
  state_->for_each_piece(targets, [&](Interval rows, const Keys& keys) {
    state_->gpu.download(products + rows.begin * keys.targets, keys.products,
                         rows.size() * keys.targets * sizeof(double));
  });
}

void DevicePoints::label(const ExpandedTargets& targets, std::span<std::uint32_t> labels) {
  std::uint32_t* own = state_->labels.resize(labels.size());
  state_->for_each_piece(targets, [&](Interval rows, const Keys& keys) {
    label_rows(state_->gpu, keys, rows.size(), state_->is_very_sparse, own);
  });
  state_->labels.download(labels.data());
}

void DevicePoints::filter(const ExpandedTargets& targets, std::span<const double> limits,
                          std::size_t first_end,
                          FunctionRef<void(std::span<const Candidate>)> take) {
  State& own = *state_;
  const std::size_t wanted = std::min(rows_in_workspace(own.gpu, 16 * sizeof(Candidate)),
                                      limits.size() * own.features.rows());
  const std::size_t most = std::max({wanted, limits.size(), own.candidates.size()});
  const std::span room(own.candidates.resize(most), most);
  Buffer<Candidate> found;
  // Limits are loose at first. While the runs double, each brings about as many candidates as the
  // last.
  std::size_t run = 32;
  own.for_each_piece(targets, [&](Interval rows, const Keys& keys) {
    for (std::size_t first = rows.begin; first < std::min(rows.end, first_end + limits.size());) {
      const Interval some{first, std::min(rows.end, first + run)};
      list_candidates(own.gpu, keys, some, own.limits.upload(limits), first_end, room,
                      own.count.zeros(1));
      const std::size_t count = own.count.download()[0];
      if (count > room.size()) {
        run = std::max<std::size_t>(1, some.size() * room.size() / count / 2);
        continue;
      }
      found.make_room(count);
      own.gpu.download(found.data(), room.data(), count * sizeof(Candidate));
      take({found.data(), count});
      first = some.end;
      if (2 * count < room.size()) run = std::min(2 * run, own.features.rows());
    }
  });
  own.gpu.finish();
}

}  // namespace snapml::detail::cuda
