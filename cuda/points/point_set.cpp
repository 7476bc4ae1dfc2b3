// The device bounds the keys, in doubles. The host finds exact ones for the few pairs that need
// them.

#include <mutex>

#include "points/device_points.hpp"
#include "snapml/backend/host/expansion.hpp"

namespace snapml {
namespace detail::cuda {

struct PointSet::State {
  Cuda backend;
  Space space;
  /// Several threads may search, and take turns on the device.
  std::mutex mutex{};
  std::optional<Expansion> own{};
  std::optional<DevicePoints> device{};

  /// Rows that a tree serves are never sent.
  DevicePoints& loaded(const Host& host) {
    if (!own) own.emplace(host, space, Expansion::origin_for(space));
    const Values& factors = space.factors();
    if (!device)
      device.emplace(backend, ExpandedRows{space,
                                           space.distance(),
                                           own->origin,
                                           own->lengths,
                                           {factors.data(), factors.size()},
                                           own->longest});
    return *device;
  }
};

namespace {

void for_each_block(const Host& host, const Expansion& targets, std::size_t most,
                    FunctionRef<void(Interval, const ExpandedTargets&)> work) {
  for (std::size_t index = 0; index < divide_up(targets.space.rows(), most); ++index) {
    const Interval block = block_at(targets.space.rows(), most, index);
    const Buffer<double> lines = targets.coefficients(host, block, block.size());
    work(block, {{lines.data(), lines.size()},
                 std::span(targets.lengths).subspan(block.begin, block.size())});
  }
}

}  // namespace

void PointSet::sift(const Host& host, const Space& queries, const Sifting& sifting) const {
  const std::lock_guard lock(state->mutex);
  DevicePoints& device = state->loaded(host);
  const std::size_t sieves = sifting.sieves.size();
  for_each_block(
      host, {host, queries, state->own->origin}, device.most_targets(),
      [&](Interval block, const ExpandedTargets& targets) {
        // The queries are dealt out to the sieves.
        Vector limits(block.size());
        for (std::size_t i = 0; i < block.size(); ++i)
          limits[i] = sifting.sieves[i % sieves]->open(i / sieves, block.begin + i);
        device.filter(targets, limits, sifting.only_earlier ? block.begin : state->space.rows(),
                      [&](std::span<const Candidate> candidates) {
                        host.team.run(sieves, [&](std::size_t sieve, std::size_t) {
                          for (const auto& [i, row, found] : candidates) {
                            if (i % sieves == sieve)
                              limits[i] =
                                  state->own->offer(*sifting.sieves[sieve], i / sieves, row, found);
                          }
                        });
                      });
        host.team.run(sieves, [&](std::size_t sieve, std::size_t) {
          for (std::size_t i = sieve; i < block.size(); i += sieves)
            sifting.sieves[sieve]->close(i / sieves);
        });
      });
}

void PointSet::measure(const Host& host, const Space& targets, Accuracy /*accuracy*/,
                       TileReader read) {
  DevicePoints& device = state->loaded(host);
  const std::size_t rows = state->space.rows();
  if (rows == 0) return;
  const Expansion theirs(host, targets, state->own->origin);
  Buffer<double> products;
  const std::size_t most =
      std::min(device.most_targets(), std::max<std::size_t>(8, (1 << 24) / rows));
  for_each_block(host, theirs, most, [&](Interval block, const ExpandedTargets& some) {
    products.make_room(rows * block.size());
    device.multiply(some, products.data());
    state->own->read_tiles(
        host, theirs, block,
        [&](std::size_t row, std::size_t) -> const double* {
          return &products[row * block.size()];
        },
        read);
  });
}

void PointSet::label(const Host& host, const Space& centres, Assignment& assignment) {
  DevicePoints& device = state->loaded(host);
  std::vector<std::uint32_t>& labels = assignment.labels;
  for_each_block(host, {host, centres, state->own->origin}, centres.rows(),
                 [&](Interval, const ExpandedTargets& all) { device.label(all, labels); });
  host.team.run_blocks(labels.size(), 4096, [&](Interval some, std::size_t) {
    Probe probe(state->space, centres);
    for (std::size_t row = some.begin; row < some.end; ++row) {
      if (labels[row] != Assignment::none) continue;
      Match nearest{no_limit, 0};
      for (std::size_t centre = 0; centre < centres.rows(); ++centre)
        nearest = std::min(nearest, {probe.key(row, centre), centre});
      labels[row] = static_cast<std::uint32_t>(nearest.row);
    }
  });
}

}  // namespace detail::cuda

Cuda::PointSet Cuda::make_point_set(const detail::Space& space) const {
  // Later calls may come from a thread whose current device is another.
  Cuda own = *this;
  own.device_ids = devices_in_use();
  auto state = std::make_shared<PointSet::State>();
  state->backend = std::move(own);
  state->space = space;
  return {state};
}

}  // namespace snapml
