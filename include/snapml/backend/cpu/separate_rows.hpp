// The inner loop of a partition: moves the rows that go left to the front, keeping their order.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>

#include "snapml/backend/cpu/instruction_set.hpp"
#include "snapml/core/portability.hpp"
#include "snapml/core/vectors.hpp"

namespace snapml::detail::cpu {

/// A row's number within its slice.
using SliceRow = std::uint16_t;

/// Gives a row's side, 1 for right and 0 for left, by what is stored for it.
template <class Code, bool is_strided = false>
struct SideOfRow {
  const std::uint8_t* sides;
  const Code* codes;
  std::size_t stride = 1;

  const Code& code(std::size_t row) const { return codes[is_strided ? row * stride : row]; }
  std::size_t operator()(std::size_t row) const { return sides[code(row)]; }
  void prefetch(std::size_t row) const { __builtin_prefetch(&code(row)); }
};

/// Left rows are written over rows already read. Right rows wait in a spare list.
struct Separation {
  SliceRow* left;
  SliceRow* right;
};

#ifdef SNAPML_X86
/// For each set of eight rows, the byte shuffle that moves them to the front.
inline constexpr auto compress_orders = [] {
  std::array<std::array<char, 16>, 256> orders{};
  for (unsigned set = 0; set < orders.size(); ++set) {
    for (unsigned byte = 0, next = 0; byte < 16; ++byte) {
      if ((set >> byte / 2 & 1) != 0) orders[set][next++] = static_cast<char>(byte);
    }
  }
  return orders;
}();

/// Separates whole batches of eight, and returns how many rows that was.
template <class Side>
[[gnu::target("avx2,popcnt")]] std::size_t separate_batches(std::span<const SliceRow> rows,
                                                            const Side side_of, Separation& to) {
  constexpr std::size_t batch = 8;
  constexpr std::ptrdiff_t prefetch_rows = 192;
  const SliceRow* last = &rows.back();
  auto [left, right] = to;
  const std::size_t count = rows.size() / batch * batch;
  for (const SliceRow* next = rows.data(); next != rows.data() + count; next += batch) {
    side_of.prefetch(next[std::min(prefetch_rows, last - next)]);
    std::size_t going_right = 0;
    SNAPML_UNROLL
    for (std::size_t i = batch; i > 0; --i) going_right = 2 * going_right + side_of(next[i - 1]);
    Chars loaded;
    Chars left_order;
    Chars right_order;
    std::memcpy(&loaded, next, sizeof(Chars));
    std::memcpy(&left_order, &compress_orders[going_right ^ 0xFF], sizeof(Chars));
    std::memcpy(&right_order, &compress_orders[going_right], sizeof(Chars));
    const Chars left_rows = __builtin_ia32_pshufb128(loaded, left_order);
    const Chars right_rows = __builtin_ia32_pshufb128(loaded, right_order);
    std::memcpy(left, &left_rows, sizeof(Chars));
    std::memcpy(right, &right_rows, sizeof(Chars));
    const auto moved = static_cast<std::size_t>(__builtin_popcountll(going_right));
    left += batch - moved;
    right += moved;
  }
  to = {left, right};
  return count;
}
#endif

/// Returns the number that go left. `rows` is not empty.
template <class Side>
std::size_t separate_rows([[maybe_unused]] InstructionSet set, std::span<SliceRow> rows,
                          SliceRow* spare, const Side side_of) {
  Separation to{rows.data(), spare};
  std::size_t done = 0;
#ifdef SNAPML_X86
  if (set != InstructionSet::baseline) done = separate_batches(rows, side_of, to);
#endif
  // Each row is written to both sides and only one moves on, so nothing is mispredicted.
  auto [left, right] = to;
  for (const SliceRow row : rows.subspan(done)) {
    const std::size_t side = side_of(row);
    *left = *right = row;
    left += side ^ 1;
    right += side;
  }
  std::copy(spare, right, left);
  return static_cast<std::size_t>(left - rows.data());
}

}  // namespace snapml::detail::cpu
