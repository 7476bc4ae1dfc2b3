#pragma once

#include <cstddef>

// Input past one of these is refused before memory is spent on it.
namespace snapml::limits {

inline constexpr std::size_t rows_per_rank = 0xFFFF'0000;
inline constexpr std::size_t columns = std::size_t{1} << 26;
inline constexpr std::size_t table_columns = std::size_t{1} << 20;
inline constexpr std::size_t line_bytes = std::size_t{1} << 28;
inline constexpr std::size_t classes = 10'000;
inline constexpr std::size_t categories = std::size_t{1} << 20;
/// The cells of KMeans' centres, or of the basis of a projection.
inline constexpr std::size_t model_cells = std::size_t{1} << 29;
/// For all but trees. It keeps sums of squares finite.
inline constexpr double cell_size = 1e140;
inline constexpr int threads = 1024;

}  // namespace snapml::limits
