#include "runtime/row_source.hpp"

#include "snapml/core/sparse.hpp"

namespace snapml::detail::cuda {
namespace {

constexpr std::size_t largest_chunk = std::size_t{128} << 20;
constexpr std::size_t largest_staging = std::size_t{16} << 20;

/// Writes one row's entries in the order of their columns.
template <class Scalar>
void pack_sparse_row(const MatrixView<Scalar>& matrix, std::size_t row, std::uint32_t* indices,
                     Scalar* values) {
  const Interval line = matrix.line(row);
  for (std::size_t i = 0; i < line.size(); ++i) {
    indices[i] = static_cast<std::uint32_t>(matrix.indices[line.begin + i]);
    values[i] = matrix.values[matrix.implicit_values ? row : line.begin + i];
  }
  if (is_increasing(indices, line.size())) return;
  std::vector<std::pair<std::uint32_t, Scalar>> entries;
  entries.reserve(line.size());
  for (std::size_t i = 0; i < line.size(); ++i) entries.emplace_back(indices[i], values[i]);
  std::sort(entries.begin(), entries.end(), [](auto a, auto b) { return a.first < b.first; });
  for (std::size_t i = 0; i < line.size(); ++i) std::tie(indices[i], values[i]) = entries[i];
}

}  // namespace

struct RowSource::Storage {
  explicit Storage(const Gpu& gpu) : values(gpu), indices(gpu), starts(gpu) {}

  DeviceArray<std::byte> values;
  DeviceArray<std::uint32_t> indices;
  DeviceArray<std::uint64_t> starts;
};

struct RowSource::Streaming {
  struct Slot {
    Storage storage;
    Owned<cudaEvent_t> filled = make_event();
    Owned<cudaEvent_t> read = make_event();
  };

  std::array<Slot, 2> slots;
  Owned<cudaStream_t> copies = make_stream();
};

RowSource::RowSource(const Gpu& gpu, const ThreadTeam& team, const AnyMatrix& matrix,
                     std::size_t columns, Residence residence)
    : gpu_(gpu), team_(team) {
  kept_.columns = static_cast<std::uint32_t>(columns);
  std::visit([&](const auto& view) { take(view); }, matrix);
  if (kept_.rows < rows_) plan(residence);
}

RowSource::~RowSource() = default;

template <class Scalar>
void RowSource::take(const MatrixView<Scalar>& given) {
  rows_ = given.rows;
  kept_.holds_doubles = sizeof(Scalar) == sizeof(double);
  matrix_ = given;
  if (given.download != nullptr && device_holding(given.values) == gpu_.id()) {
    kept_.rows = rows_;
    kept_.values = given.values;
    kept_.row_stride = given.row_stride;
    kept_.column_stride = given.column_stride;
    return;
  }
  const Dataset<Scalar> readable = Dataset<Scalar>(given).on_host().with_whole_rows();
  matrix_ = readable.features;
  host_copy_ = readable.storage;
  if (!given.is_sparse()) return;
  starts_.resize(rows_ + 1);
  for (std::size_t row = 0; row < rows_; ++row)
    starts_[row + 1] = starts_[row] + readable.features.line(row).size();
}

void RowSource::plan(Residence residence) {
  const std::size_t free = gpu_.free_bytes();
  const std::size_t room = free - std::min(residence.reserved_bytes, free / 8 * 7);
  const std::size_t chunk_bytes = std::min(room / 8, largest_chunk);
  const Interval all{0, rows_};
  Interval own;
  if (bytes_of(all) <= (residence.is_read_often ? room / 8 * 7 : chunk_bytes)) {
    own = all;
  } else if (residence.is_read_often) {
    own = leading(all, room / 4 * 3 - 2 * chunk_bytes);
  }
  for (std::size_t row = own.end; row < rows_; row = streamed_.back().end)
    streamed_.push_back(leading({row, rows_}, chunk_bytes));
  std::size_t staged_bytes = std::min(bytes_of(all), largest_staging);
  for (std::size_t row = 0; row < (is_sparse() ? rows_ : 1); ++row)
    staged_bytes = std::max(staged_bytes, bytes_of({row, row + 1}));
  const DeviceScope scope(gpu_.id());
  staging_.emplace(staged_bytes, streams() || bytes_of(all) > largest_staging);
  if (own.size() > 0) {
    kept_storage_ = std::make_unique<Storage>(gpu_);
    reserve(own, *kept_storage_);
    kept_ = load(own, *kept_storage_, cudaStreamPerThread);
  }
  if (!streams()) return staging_.reset();
  streaming_ = std::make_unique<Streaming>(Streaming{{{{Storage(gpu_)}, {Storage(gpu_)}}}});
  // Freeing memory would stop the device, so each buffer has room for every chunk from the start.
  const auto by_rows = [](Interval a, Interval b) { return a.size() < b.size(); };
  const auto by_entries = [&](Interval a, Interval b) {
    return entries_before(a.end) - entries_before(a.begin) <
           entries_before(b.end) - entries_before(b.begin);
  };
  for (Streaming::Slot& slot : streaming_->slots) {
    reserve(*std::max_element(streamed_.begin(), streamed_.end(), by_entries), slot.storage);
    if (is_sparse())
      slot.storage.starts.resize(
          std::max_element(streamed_.begin(), streamed_.end(), by_rows)->size() + 1);
  }
}

std::size_t RowSource::entries_before(std::size_t row) const {
  return is_sparse() ? starts_[row] : row * columns();
}

std::size_t RowSource::bytes_of(Interval rows) const {
  const std::size_t entry_bytes = (kept_.holds_doubles ? 8U : 4U) + (is_sparse() ? 4U : 0U);
  return (entries_before(rows.end) - entries_before(rows.begin)) * entry_bytes +
         rows.size() * (is_sparse() ? 8 : 0);
}

Interval RowSource::leading(Interval rows, std::size_t bytes) const {
  Interval fitting{rows.begin, rows.begin + 1};
  for (std::size_t step = std::bit_floor(rows.size()); step > 0; step /= 2) {
    const Interval longer{rows.begin, fitting.end + step};
    if (longer.end <= rows.end && bytes_of(longer) <= bytes) fitting = longer;
  }
  return fitting;
}

void RowSource::reserve(Interval rows, Storage& storage) const {
  const std::size_t entries = entries_before(rows.end) - entries_before(rows.begin);
  storage.values.resize(entries * (kept_.holds_doubles ? 8 : 4));
  storage.indices.resize(is_sparse() ? entries : 0);
}

RowChunk RowSource::load(Interval rows, Storage& storage, cudaStream_t stream) {
  RowChunk chunk{rows.begin,
                 rows.size(),
                 kept_.columns,
                 kept_.holds_doubles,
                 storage.values.data(),
                 kept_.columns,
                 1};
  if (is_sparse()) {
    chunk.starts = storage.starts.resize(rows.size() + 1);
    chunk.indices = storage.indices.data();
    chunk.first_entry = starts_[rows.begin];
    gpu_.copy(storage.starts.data(), &starts_[rows.begin], 8 * (rows.size() + 1), stream);
  }
  for (Interval piece{rows.begin, rows.begin}; piece.end < rows.end;) {
    piece = leading({piece.end, rows.end}, largest_staging);
    const std::size_t offset = entries_before(piece.begin) - entries_before(rows.begin);
    staging_->use_next(stream, [&](std::byte* staged) {
      std::visit([&](const auto& matrix) { send(matrix, piece, offset, storage, staged, stream); },
                 matrix_);
    });
  }
  return chunk;
}

/// The host's threads pack the values, and after them the indices.
template <class Scalar>
void RowSource::send(const MatrixView<Scalar>& matrix, Interval rows, std::size_t offset,
                     Storage& storage, std::byte* staged, cudaStream_t stream) {
  const std::size_t entries = entries_before(rows.end) - entries_before(rows.begin);
  if (entries == 0) return;
  auto* values = reinterpret_cast<Scalar*>(staged);
  auto* indices = reinterpret_cast<std::uint32_t*>(values + entries);
  const std::size_t run = std::max<std::size_t>(1, 65'536 * rows.size() / entries);
  team_.run_blocks(rows.size(), run, [&](Interval some, std::size_t) {
    for (std::size_t row = rows.begin + some.begin; row < rows.begin + some.end; ++row) {
      const std::size_t at = entries_before(row) - entries_before(rows.begin);
      if (is_sparse()) {
        pack_sparse_row(matrix, row, indices + at, values + at);
      } else if (matrix.column_stride == 1) {
        std::copy_n(matrix.cell(row, 0), columns(), values + at);
      } else {
        for (std::size_t j = 0; j < columns(); ++j) values[at + j] = *matrix.cell(row, j);
      }
    }
  });
  gpu_.copy(storage.values.data() + offset * sizeof(Scalar), values, entries * sizeof(Scalar),
            stream);
  if (is_sparse()) gpu_.copy(storage.indices.data() + offset, indices, 4 * entries, stream);
}

void RowSource::for_each_chunk(FunctionRef<void(const RowChunk&)> work) {
  if (kept_.rows > 0) work(kept_);
  const DeviceScope scope(gpu_.id());
  constexpr const char* action = "streaming rows";
  for (std::size_t i = 0; i < streamed_.size(); ++i) {
    Streaming::Slot& slot = streaming_->slots[i % 2];
    cudaStream_t copies = streaming_->copies.get();
    check(cudaStreamWaitEvent(copies, slot.read.get()), action);
    const RowChunk chunk = load(streamed_[i], slot.storage, copies);
    check(cudaEventRecord(slot.filled.get(), copies), action);
    check(cudaStreamWaitEvent(cudaStreamPerThread, slot.filled.get()), action);
    work(chunk);
    check(cudaEventRecord(slot.read.get(), cudaStreamPerThread), action);
  }
}

void RowSource::for_each_piece(std::size_t most_rows, FunctionRef<void(const RowChunk&)> work) {
  for_each_chunk([&](const RowChunk& chunk) {
    for (std::size_t first = 0; first < chunk.rows; first += most_rows) {
      RowChunk piece = chunk;
      piece.first += first;
      piece.rows = std::min(most_rows, chunk.rows - first);
      if (chunk.is_sparse()) {
        piece.starts += first;
      } else {
        piece.values = static_cast<const std::byte*>(chunk.values) +
                       chunk.offset_of(first, 0) * (chunk.holds_doubles ? 8 : 4);
      }
      work(piece);
    }
  });
}

}  // namespace snapml::detail::cuda
