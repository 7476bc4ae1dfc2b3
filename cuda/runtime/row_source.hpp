// A matrix's rows as kernels read them, whether or not they all fit on the device.
#pragma once

#include "runtime/loops.hpp"
#include "runtime/streams.hpp"

namespace snapml::detail::cuda {

/// Some rows in device memory, numbered from 0. Sparse ones have sorted indices, of which those
/// from `columns` on are to be ignored.
struct RowChunk {
  /// The first row's number in the whole matrix.
  std::size_t first = 0;
  std::size_t rows = 0;
  std::uint32_t columns = 0;
  bool holds_doubles = false;
  const void* values = nullptr;
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t column_stride = 0;
  /// Null if the rows are dense. They count the entries of the whole matrix.
  const std::uint64_t* starts = nullptr;
  const std::uint32_t* indices = nullptr;
  std::uint64_t first_entry = 0;

  constexpr bool is_sparse() const { return starts != nullptr; }

  __device__ double cell(std::size_t row, std::uint32_t column) const {
    if (!is_sparse()) return value_at(offset_of(row, column));
    const std::uint64_t begin = starts[row] - first_entry;
    const auto count = static_cast<std::uint32_t>(starts[row + 1] - starts[row]);
    const std::uint32_t place = count_below(indices + begin, count, column);
    if (place == count || indices[begin + place] != column) return 0;
    return value_at(static_cast<std::ptrdiff_t>(begin + place));
  }

  /// Calls `visit(column, value)` for one of every `lanes` stored cells.
  template <class Visit>
  __device__ __forceinline__ void for_each_stored(std::size_t row, unsigned lane, unsigned lanes,
                                                  const Visit& visit) const {
    if (!is_sparse()) {
      for (std::uint32_t column = lane; column < columns; column += lanes)
        visit(column, value_at(offset_of(row, column)));
      return;
    }
    const std::uint64_t end = starts[row + 1] - first_entry;
    for (std::uint64_t at = starts[row] - first_entry + lane; at < end; at += lanes) {
      if (indices[at] < columns) visit(indices[at], value_at(static_cast<std::ptrdiff_t>(at)));
    }
  }

  constexpr std::ptrdiff_t offset_of(std::size_t row, std::size_t column) const {
    return static_cast<std::ptrdiff_t>(row) * row_stride +
           static_cast<std::ptrdiff_t>(column) * column_stride;
  }

  __device__ double value_at(std::ptrdiff_t offset) const {
    return holds_doubles ? static_cast<const double*>(values)[offset]
                         : static_cast<const float*>(values)[offset];
  }
};

/// How a source may use the device's memory.
struct Residence {
  /// Rows that are read only once are never kept.
  bool is_read_often = false;
  /// What must be left for the caller.
  std::size_t reserved_bytes = 0;
};

/// How many rows' working values to hold at once: enough to fill the device, if there is room. The
/// bytes that are held for them already count as free.
inline std::size_t rows_in_workspace(const Gpu& gpu, std::size_t bytes_per_row,
                                     std::size_t held_bytes = 0) {
  const std::size_t bytes = std::min<std::size_t>((gpu.free_bytes() + held_bytes) / 4, 256 << 20);
  return std::max<std::size_t>(1, bytes / bytes_per_row);
}

/// Dense rows that are on the device are read where they lie. Of any others, as many as fit are
/// copied once. The rest stream through two buffers, one being filled while the other is read.
class RowSource {
 public:
  /// It borrows the matrix. A sparse one may be narrower or wider than `columns`.
  RowSource(const Gpu& gpu, const ThreadTeam& team, const AnyMatrix& matrix, std::size_t columns,
            Residence residence);
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  ~RowSource();

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return kept_.columns; }
  bool is_sparse() const { return !starts_.empty(); }
  bool streams() const { return !streamed_.empty(); }
  std::size_t entries() const { return is_sparse() ? starts_.back() : rows() * columns(); }
  /// For sparse rows, the entries before each and before the end.
  const std::vector<std::uint64_t>& starts() const { return starts_; }
  const RowChunk& kept() const { return kept_; }
  /// It is never CSC.
  const AnyMatrix& matrix() const { return matrix_; }

  /// In order. A chunk's copy overlaps whatever `work` has left running on the chunk before.
  void for_each_chunk(FunctionRef<void(const RowChunk&)> work);
  /// The same, with the chunks cut into pieces.
  void for_each_piece(std::size_t most_rows, FunctionRef<void(const RowChunk&)> work);

 private:
  struct Storage;
  struct Streaming;

  template <class Scalar>
  void take(const MatrixView<Scalar>& given);
  void plan(Residence residence);
  std::size_t bytes_of(Interval rows) const;
  /// As many rows from the start of `rows` as fit in `bytes`, and at least one.
  Interval leading(Interval rows, std::size_t bytes) const;
  void reserve(Interval rows, Storage& storage) const;
  RowChunk load(Interval rows, Storage& storage, cudaStream_t stream);
  template <class Scalar>
  void send(const MatrixView<Scalar>& matrix, Interval rows, std::size_t offset, Storage& storage,
            std::byte* staged, cudaStream_t stream);
  std::size_t entries_before(std::size_t row) const;

  Gpu gpu_;
  ThreadTeam team_;
  AnyMatrix matrix_;
  std::shared_ptr<const void> host_copy_;
  std::size_t rows_ = 0;
  std::vector<std::uint64_t> starts_;
  RowChunk kept_;
  std::unique_ptr<Storage> kept_storage_;
  std::vector<Interval> streamed_;
  std::unique_ptr<Streaming> streaming_;
  std::optional<Staging> staging_;
};

}  // namespace snapml::detail::cuda
