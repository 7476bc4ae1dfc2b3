#include "trees/histograms.hpp"

namespace snapml::detail::cuda {
namespace {

constexpr unsigned tile_width = BinnedMatrix::State::tile_width;
constexpr unsigned words_per_tile_row = tile_width / 4;
constexpr unsigned tile_cells = 256 * tile_width;
constexpr unsigned histogram_threads = 512;

/// What a launch adds to its histograms. A block's third index is the word of a cell that it sums.
struct HistogramPass {
  std::span<const HistogramJob> jobs;
  std::uint32_t tile_rows;
  const std::uint32_t* rows;
  GradientWords gradients;
  CodeView codes;
  std::size_t cells;
  Word* histograms;

  __device__ Word word_of(std::size_t row) const {
    return gradients.words[row * gradients.per_row + blockIdx.z];
  }

  __device__ void add(std::size_t job, std::size_t cell, Word value) const {
    atomicAdd(&histograms[(job * cells + cell) * gradients.per_row + blockIdx.z], value);
  }
};

/// Sums a tile of rows and features in shared memory, as [code][feature] in two planes of halves.
/// Eight lanes share a row and take four features each, and the warp's four rows go through those
/// in different orders. So at every step its lanes are at 32 different features, and 32 banks.
///
/// The low half of a packed sum never carries, so its two atomics need not wait for each other.
template <bool carries>
__device__ __forceinline__ void sum_tile(const HistogramPass& pass, RowRange range,
                                         const std::uint32_t* tile, unsigned* low, unsigned* high) {
  constexpr unsigned rows_at_once = histogram_threads / words_per_tile_row;
  constexpr unsigned in_flight = 4;
  const unsigned word = threadIdx.x % words_per_tile_row;
  const unsigned own_row = threadIdx.x / words_per_tile_row;
  for (std::uint32_t first = own_row; first < range.size(); first += in_flight * rows_at_once) {
    std::array<std::uint32_t, in_flight> bytes{};
    std::array<Word, in_flight> values{};
    SNAPML_DEVICE_UNROLL
    for (unsigned i = 0; i < in_flight; ++i) {
      const std::size_t row =
          pass.rows[range.begin + std::min(first + i * rows_at_once, range.size() - 1)];
      bytes[i] = tile[row * words_per_tile_row + word];
      values[i] = pass.word_of(row);
    }
    SNAPML_DEVICE_UNROLL
    for (unsigned i = 0; i < in_flight; ++i) {
      if (first + i * rows_at_once >= range.size()) break;
      SNAPML_DEVICE_UNROLL
      for (unsigned step = 0; step < 4; ++step) {
        const unsigned byte = (step + own_row) % 4;
        const unsigned cell = (bytes[i] >> 8 * byte & 0xFF) * tile_width + 4 * word + byte;
        if constexpr (carries) {
          add_to_halves(&low[cell], &high[cell], values[i]);
        } else {
          atomicAdd(&low[cell], static_cast<unsigned>(values[i]));
          atomicAdd(&high[cell], static_cast<unsigned>(values[i] >> 32));
        }
      }
    }
  }
}

template <bool carries>
__global__ void __launch_bounds__(histogram_threads)
    sum_byte_features(HistogramPass pass, const std::uint32_t* tiles,
                      std::span<const std::uint32_t> features) {
  const Tile own = own_tile(pass.jobs, pass.tile_rows);
  auto* low = shared_memory<unsigned>(0);
  unsigned* high = low + tile_cells;
  for (unsigned i = threadIdx.x; i < 2 * tile_cells; i += histogram_threads) low[i] = 0;
  for (std::size_t tile = blockIdx.y; tile * tile_width < features.size(); tile += gridDim.y) {
    __syncthreads();
    sum_tile<carries>(pass, own.rows, tiles + tile * pass.codes.rows * words_per_tile_row, low,
                      high);
    __syncthreads();
    // Four lanes take neighbouring codes of a feature, which lie side by side in device memory.
    const unsigned column = threadIdx.x / 4 % tile_width;
    const std::size_t index = tile * tile_width + column;
    if (index >= features.size()) continue;
    const std::size_t first_cell = pass.codes.features[features[index]].first_cell;
    constexpr unsigned codes_at_once = histogram_threads / tile_width;
    for (unsigned code = threadIdx.x / (4 * tile_width) * 4 + threadIdx.x % 4; code < 256;
         code += codes_at_once) {
      const unsigned cell = code * tile_width + column;
      const Word sum = Word{high[cell]} << 32 | low[cell];
      if (sum != 0) pass.add(own.job, first_cell + code, sum);
      low[cell] = high[cell] = 0;
    }
  }
}

/// Features with too many codes for shared memory.
__global__ void __launch_bounds__(256)
    sum_word_features(HistogramPass pass, std::span<const std::uint32_t> features) {
  const Tile own = own_tile(pass.jobs, pass.tile_rows);
  for (std::uint32_t i = threadIdx.x; i < own.rows.size(); i += blockDim.x) {
    const std::uint32_t row = pass.rows[own.rows.begin + i];
    for (const std::uint32_t index : features) {
      const DeviceFeature& feature = pass.codes.features[index];
      pass.add(own.job, feature.first_cell + pass.codes.code(row, feature.column),
               pass.word_of(row));
    }
  }
}

/// A warp takes a row.
__global__ void __launch_bounds__(256)
    sum_sparse_entries(HistogramPass pass, std::span<const std::uint32_t> feature_of_column) {
  const Tile own = own_tile(pass.jobs, pass.tile_rows);
  const CodeView& codes = pass.codes;
  for (std::uint32_t i = threadIdx.x / warp_lanes; i < own.rows.size();
       i += blockDim.x / warp_lanes) {
    const std::size_t row = pass.rows[own.rows.begin + i];
    for (std::size_t at = codes.starts[row] + own_lane(); at < codes.starts[row + 1];
         at += warp_lanes) {
      const std::uint32_t column = codes.entry_columns[at];
      if (column >= feature_of_column.size() || feature_of_column[column] == Binning::unused)
        continue;
      pass.add(own.job,
               codes.features[feature_of_column[column]].first_cell + codes.entry_codes[at],
               pass.word_of(row));
    }
  }
}

void fill_tiles(const Gpu& gpu, const CodeView& codes, std::size_t columns,
                DeviceArray<std::uint32_t>& tiles) {
  std::uint32_t* words =
      tiles.resize(divide_up(columns, tile_width) * codes.rows * words_per_tile_row);
  for_each(gpu, tiles.size(), [=] __device__(std::size_t i) {
    const std::size_t line = i / words_per_tile_row;
    const std::size_t first = line / codes.rows * tile_width + i % words_per_tile_row * 4;
    std::uint32_t word = 0;
    for (unsigned byte = 0; byte < 4 && first + byte < columns; ++byte)
      word |= std::uint32_t{codes.bytes[(first + byte) * codes.rows + line % codes.rows]}
              << 8 * byte;
    words[i] = word;
  });
}

std::vector<std::uint32_t> features_stored_as(const Codes& codes, CodeStorage storage) {
  std::vector<std::uint32_t> listed;
  for (std::uint32_t i = 0; i < codes.features().size(); ++i) {
    if (codes.features()[i].column.storage == storage) listed.push_back(i);
  }
  return listed;
}

}  // namespace

BinnedMatrix::State::State(const Gpu& gpu, const ThreadTeam& team, const AnyMatrix& matrix,
                           const Binning& binning)
    : codes(gpu, team, matrix, binning),
      tiles(gpu),
      byte_features(gpu, features_stored_as(codes, CodeStorage::bytes)),
      word_features(gpu, features_stored_as(codes, CodeStorage::words)),
      feature_of_column(gpu) {
  if (codes.is_sparse()) feature_of_column.upload(binning.feature_of_column);
  fill_tiles(gpu, codes.view(), byte_features.size(), tiles);
}

void HistogramBuilder::build(std::vector<HistogramJob> jobs, const std::uint32_t* rows,
                             GradientWords gradients, Word* histograms) {
  const Codes& codes = matrix_.codes;
  const Gpu& gpu = codes.gpu();
  gpu.clear(histograms, jobs.size() * codes.cells() * gradients.per_row * sizeof(Word));
  std::size_t all_rows = 0;
  for (const HistogramJob& job : jobs) all_rows += job.range.rows.size();
  // Each block has a tile to clear and to add in, so there are only enough to even out the load.
  const std::size_t layers =
      std::min<std::size_t>(divide_up(matrix_.byte_features.size(), tile_width), 4096);
  const std::size_t wanted = divide_up(6 * gpu.processors(), std::max<std::size_t>(layers, 1));
  const auto tile_rows = static_cast<std::uint32_t>(
      std::clamp<std::size_t>(divide_up(all_rows, wanted), layers > 0 ? 2048 : 64, 1 << 24));
  const std::size_t tiles = number_tiles(jobs, tile_rows);
  jobs_.upload(jobs);
  const HistogramPass pass{jobs_.span(), tile_rows,     rows,      gradients,
                           codes.view(), codes.cells(), histograms};
  gpu.launch(
      {tiles, histogram_threads, 2 * tile_cells * sizeof(unsigned), layers, gradients.per_row},
      gradients.per_row == 1 ? sum_byte_features<false> : sum_byte_features<true>, pass,
      matrix_.tiles.data(), matrix_.byte_features.span());
  const LaunchShape plain{tiles, 256, 0, 1, gradients.per_row};
  if (matrix_.word_features.size() > 0)
    gpu.launch(plain, sum_word_features, pass, matrix_.word_features.span());
  if (codes.is_sparse())
    gpu.launch(plain, sum_sparse_entries, pass, matrix_.feature_of_column.span());
}

}  // namespace snapml::detail::cuda
