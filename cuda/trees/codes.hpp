// The features' codes on the device, as `FeatureBins` defines them.
#pragma once

#include "runtime/row_source.hpp"
#include "snapml/comm/collectives.hpp"

namespace snapml::detail::cuda {

enum class CodeStorage : std::uint8_t { bytes, words, sparse };

/// Where one feature's codes are.
struct CodeColumn {
  CodeStorage storage;
  /// Among the columns of that storage.
  std::uint32_t index;
  std::uint32_t zero_code;
};

struct DeviceFeature {
  FeatureBins bins;
  CodeColumn column;
  /// Whether it is among the `SparseFeatures`.
  bool always_counts;
  /// In a histogram of boosting, where categorical features come last.
  std::size_t first_cell;
};

/// A table is either dense, column by column, or wholly sparse, row by row.
struct CodeView {
  const DeviceFeature* features;
  std::uint32_t feature_count;
  std::size_t rows;
  const std::uint8_t* bytes;
  const std::uint32_t* words;
  /// A sparse table has the entries of the matrix, some of which belong to no feature.
  const std::uint64_t* starts;
  const std::uint32_t* entry_columns;
  const std::uint32_t* entry_codes;

  __device__ __forceinline__ std::uint32_t code(std::size_t row, CodeColumn column) const {
    if (column.storage == CodeStorage::bytes) return bytes[column.index * rows + row];
    if (column.storage == CodeStorage::words) return words[column.index * rows + row];
    const std::uint64_t begin = starts[row];
    const auto count = static_cast<std::uint32_t>(starts[row + 1] - begin);
    const std::uint32_t place = count_below(entry_columns + begin, count, column.index);
    const bool is_stored = place < count && entry_columns[begin + place] == column.index;
    return is_stored ? entry_codes[begin + place] : column.zero_code;
  }
};

class Codes {
 public:
  /// It has the rows of all of `ranks`.
  Codes(const Gpu& gpu, const ThreadTeam& team, const AnyMatrix& matrix, const Binning& binning,
        Communicator& ranks = or_self(nullptr));
  /// A copy on another device.
  Codes(const Gpu& gpu, const Codes& other);

  const Gpu& gpu() const { return gpu_; }
  std::size_t rows() const { return rows_; }
  bool is_sparse() const { return starts_.size() > 0; }
  const std::vector<DeviceFeature>& features() const { return features_; }
  /// The cells of a histogram, and the first that is a category's.
  std::size_t cells() const { return cells_; }
  std::size_t first_category_cell() const { return first_category_cell_; }
  CodeView view() const;

 private:
  void lay_out(const Binning& binning, bool is_sparse);
  void add_other_ranks(Communicator& ranks);

  Gpu gpu_;
  std::size_t rows_ = 0;
  std::vector<DeviceFeature> features_;
  std::size_t cells_ = 0;
  std::size_t first_category_cell_ = 0;
  DeviceArray<DeviceFeature> device_features_{gpu_};
  DeviceArray<std::uint8_t> bytes_{gpu_};
  DeviceArray<std::uint32_t> words_{gpu_};
  DeviceArray<std::uint64_t> starts_{gpu_};
  DeviceArray<std::uint32_t> entry_columns_{gpu_};
  DeviceArray<std::uint32_t> entry_codes_{gpu_};
};

}  // namespace snapml::detail::cuda
