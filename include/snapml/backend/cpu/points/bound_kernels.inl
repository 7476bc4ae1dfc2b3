// Included by sparse_labelling.hpp.

#include "snapml/backend/cpu/lane_kernels.inl"

/// Sets the bounds, and returns a bit for each centre that may be the nearest. A key is out by at
/// most `error` times its centre's root, and the rounding of its length.
template <class Real>
static std::uint64_t find_contenders(const Real* products, std::size_t count, double error,
                                     CentreBounds& bounds) {
  using Wide = Lanes<double>;
  Wide::Reals least = Wide::all(no_limit);
  for (std::size_t i = 0; i < count; i += Wide::lanes) {
    const auto key = Wide::load(&bounds.lengths[i]) - 2 * Wide::load(products + i);
    const auto root = Wide::load(&bounds.roots[i]);
    const auto slack = root * (error + 0x1p-40 * root);
    Wide::store(key - slack, &bounds.lows[i]);
    Wide::store(key + slack, &bounds.highs[i]);
    least = Wide::lesser(least, key + slack);
  }
  const auto bar = Wide::all(-Wide::greatest(-least));
  std::uint64_t beaten = 0;
  for (std::size_t i = 0; i < count; i += Wide::lanes)
    beaten |= std::uint64_t{Wide::below(bar, Wide::load(&bounds.lows[i]))} << i;
  return ~beaten & (UINT64_MAX >> (most_abreast - count));
}
