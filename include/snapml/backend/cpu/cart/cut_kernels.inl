// Included by node_divider.hpp.

using Codes [[gnu::vector_size(32)]] = std::uint32_t;
using Words [[gnu::vector_size(32)]] = std::int32_t;
using Signs [[gnu::vector_size(32)]] = float;

#ifdef SNAPML_X86
/// Separates whole batches of eight, and returns how many rows that was.
template <class = void>  // so that it is compiled only where it is used
[[gnu::always_inline]] static std::size_t separate_batches(std::span<const DrawnRow> rows,
                                                           const std::uint32_t* codes, Cut& cut) {
  Codes lowest = Codes{} - 1;
  Codes gap = lowest;
  const Codes first_beyond = Codes{} + cut.first_beyond;
  const Codes turn = Codes{} + cut.turn;
  DrawnRow* left = cut.left;
  DrawnRow* right = cut.right;
  std::size_t done = 0;
  for (; done + 8 <= rows.size(); done += 8) {
    Codes own;
    std::memcpy(&own, codes + done, sizeof(own));
    lowest = own < lowest ? own : lowest;
    gap = own - first_beyond < gap ? own - first_beyond : gap;
    auto sides = static_cast<unsigned>(
        __builtin_ia32_movmskps256((Signs)(own - turn >= first_beyond - turn)));
    SNAPML_UNROLL
    for (std::size_t half = 0; half < 8; half += 4, sides >>= 4) {
      Words four;
      Words left_order;
      Words right_order;
      std::memcpy(&four, &rows[done + half], sizeof(Words));
      std::memcpy(&left_order, &four_row_orders[~sides & 15], sizeof(Words));
      std::memcpy(&right_order, &four_row_orders[sides & 15], sizeof(Words));
      const Words left_rows = __builtin_ia32_permvarsi256(four, left_order);
      const Words right_rows = __builtin_ia32_permvarsi256(four, right_order);
      std::memcpy(static_cast<void*>(left), &left_rows, sizeof(Words));
      std::memcpy(static_cast<void*>(right), &right_rows, sizeof(Words));
      right += __builtin_popcount(sides & 15);
      left += 4 - __builtin_popcount(sides & 15);
    }
  }
  cut.left = left;
  cut.right = right;
  SNAPML_UNROLL
  for (std::size_t lane = 0; lane < 8; ++lane) {
    cut.lowest = std::min(cut.lowest, lowest[lane]);
    cut.gap = std::min(cut.gap, gap[lane]);
  }
  return done;
}
#endif

/// Differences wrap around, which takes a turned code 0 to the top and the left rows out of the
/// gap.
template <class = void>
static void separate(std::span<const DrawnRow> rows, const std::uint32_t* codes, Cut& total) {
  Cut cut = total;
  std::size_t i = 0;
#ifdef SNAPML_X86
  if constexpr (vector_bytes > 16) {
    if (rows.size() >= 16) i = separate_batches(rows, codes, cut);
  }
#endif
  // Each row is written to both sides and only one moves on, so nothing is mispredicted.
  for (; i < rows.size(); ++i) {
    cut.lowest = std::min(cut.lowest, codes[i]);
    cut.gap = std::min(cut.gap, codes[i] - cut.first_beyond);
    const std::size_t side = codes[i] - cut.turn >= cut.first_beyond - cut.turn;
    const DrawnRow row = rows[i];
    *cut.left = row;
    *cut.right = row;
    cut.left += side ^ 1;
    cut.right += side;
  }
  total = cut;
}
