// From scores to fixed-point derivatives, a chunk of rows at a time. Included by kernels.hpp.

template <class Loss>
static void differentiate(const Loss loss, const double* __restrict targets,
                          const double* __restrict scores, const DerivativePair scale,
                          RawChunk* __restrict raw) {
  using Real = decltype(loss.derivatives(0, 0).gradient);
  const auto gradient_scale = static_cast<Real>(scale.gradient);
  const auto hessian_scale = static_cast<Real>(scale.hessian);
  for (std::size_t i = 0; i < chunk_rows; ++i) {
    const Derivatives<Real> derivatives = loss.derivatives(targets[i], scores[i]);
    raw->gradients[i] = static_cast<float>(derivatives.gradient * gradient_scale);
    raw->hessians[i] = static_cast<float>(derivatives.hessian * hessian_scale);
  }
}

static void classes_to_targets(const std::uint16_t* __restrict classes,
                               double* __restrict targets) {
  for (std::size_t i = 0; i < chunk_rows; ++i) targets[i] = classes[i];
}

/// A class's scores start `stride` after those of the class before.
static void normalize_softmax(const double* __restrict scores, std::size_t stride,
                              std::size_t classes, SoftmaxChunk* __restrict softmax) {
  Chunk<float> shifts;
  Chunk<float> totals{};
  shifts.fill(std::numeric_limits<float>::lowest());
  for (std::size_t k = 0; k < classes; ++k) {
    for (std::size_t i = 0; i < chunk_rows; ++i) {
      const auto score = static_cast<float>(scores[k * stride + i]);
      shifts[i] = score > shifts[i] ? score : shifts[i];
    }
  }
  for (std::size_t k = 0; k < classes; ++k) {
    for (std::size_t i = 0; i < chunk_rows; ++i) {
      totals[i] += exponential(static_cast<float>(scores[k * stride + i]) - shifts[i]);
    }
  }
  softmax->shifts = shifts;
  for (std::size_t i = 0; i < chunk_rows; ++i) softmax->scales[i] = 1 / totals[i];
}

static void differentiate_softmax(std::uint16_t output, float coupling,
                                  const std::uint16_t* __restrict classes,
                                  const double* __restrict scores,
                                  const SoftmaxChunk* __restrict softmax,
                                  RawChunk* __restrict raw) {
  for (std::size_t i = 0; i < chunk_rows; ++i) {
    const float probability =
        exponential(static_cast<float>(scores[i]) - softmax->shifts[i]) * softmax->scales[i];
    const auto derivatives = SoftmaxLoss::derivatives(classes[i] == output, probability, coupling);
    raw->gradients[i] = derivatives.gradient;
    raw->hessians[i] = derivatives.hessian;
  }
}

/// A row without weight gets zeros, even if its derivatives overflowed.
static void apply_weights(const float* __restrict factors, RawChunk* __restrict raw) {
  for (std::size_t i = 0; i < chunk_rows; ++i) {
    const bool has_weight = bits_of(factors[i]) != 0;
    raw->gradients[i] = choose(has_weight, raw->gradients[i] * factors[i], 0.0F);
    raw->hessians[i] = choose(has_weight, raw->hessians[i] * factors[i], 0.0F);
  }
}

static void raise_peaks(const RawChunk* raw, PeakBits& peaks) {
  std::int32_t gradient = peaks.gradient;
  std::int32_t hessian = peaks.hessian;
  for (std::size_t i = 0; i < chunk_rows; ++i) {
    gradient = std::max(gradient, magnitude_bits(raw->gradients[i]));
    hessian = std::max(hessian, magnitude_bits(raw->hessians[i]));
  }
  peaks = {gradient, hessian};
}

/// `repeats` is a pointer, or something that gives 1 for every row.
template <class Repeats>
static void add_totals(const RawChunk* raw, const Repeats repeats, const DerivativePair scale,
                       GradientTotals& totals) {
  // Unrepeated terms are at most 2^24 + 1, so 32 bits hold the sum of half a chunk.
  using Sum = std::conditional_t<std::is_pointer_v<Repeats>, std::uint64_t, std::uint32_t>;
  constexpr std::size_t half = chunk_rows / 2;
  constexpr auto per_resolution = static_cast<float>(1 / GradientTotals::resolution);
  const auto gradient_scale = static_cast<float>(scale.gradient);
  const auto hessian_scale = static_cast<float>(scale.hessian);
  for (std::size_t first = 0; first < chunk_rows; first += half) {
    Sum sizes = 0;
    Sum squares = 0;
    Sum hessians = 0;
    for (std::size_t i = 0; i < half; ++i) {
      const float size = from_bits<float>(magnitude_bits(raw->gradients[first + i])) * gradient_scale;
      const Sum times = repeats[first + i];
      sizes += times * rounded_up(size);
      squares += times * rounded_up(size * (size * per_resolution));
      hessians += times * rounded_up(raw->hessians[first + i] * hessian_scale);
    }
    totals.gradient_size += sizes;
    totals.gradient_square += squares;
    totals.hessian += hessians;
  }
}

SNAPML_SHARED static std::uint32_t rounded_up(float amount) {
  return static_cast<std::uint32_t>(static_cast<std::int32_t>(amount) + (bits_of(amount) != 0 ? 1 : 0));
}

/// Rounds a chunk in place. `damping` is the least that a leaf divides by, in fixed point: a
/// hessian far below it, and a gradient in proportion, need fewer digits.
template <class Repeats>
static void pack(RawChunk* raw, const Repeats repeats, const DerivativePair scale, float damping,
                 CoarseRows& coarse) {
  constexpr float enough = CoarseRows::enough_steps;
  const auto gradient_scale = static_cast<float>(scale.gradient);
  const auto hessian_scale = static_cast<float>(scale.hessian);
  Chunk<PackedSum> packed;
  std::uint32_t in_gradient = 0;
  std::uint32_t in_hessian = 0;
  for (std::size_t i = 0; i < chunk_rows; ++i) {
    const float gradient = raw->gradients[i] * gradient_scale;
    const float hessian = raw->hessians[i] * hessian_scale;
    const std::uint32_t times = repeats[i];
    packed[i] = pack_sum(nearest_integer(gradient) * static_cast<std::int32_t>(times),
                         std::max(1, nearest_integer(hessian)) * static_cast<std::int32_t>(times));
    const float divisor = hessian + damping;
    const std::uint32_t counted = magnitude_bits(gradient) != 0 ? times : 0;
    in_gradient += magnitude_bits(gradient * divisor) < bits_of(enough * hessian) ? counted : 0;
    in_hessian += bits_of(divisor) < bits_of(enough) ? counted : 0;
  }
  std::memcpy(static_cast<void*>(raw), packed.data(), sizeof(packed));
  coarse.in_gradient += in_gradient;
  coarse.in_hessian += in_hessian;
}
