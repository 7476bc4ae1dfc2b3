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

/// Returns the chunk's sum, or nothing if it is too large for `rounding`, which is then a wrong
/// guess. `factors` and `repeats` are both null if the rows have no weights.
static std::optional<PackedSum> survey_and_pack(RawChunk* raw, const float* factors,
                                                const std::uint32_t* repeats,
                                                const Rounding& rounding, float damping,
                                                GradientSurvey& survey, PackedSum* packed) {
  if (factors != nullptr) apply_weights(factors, raw);
  std::int32_t gradient_peak = 0;
  std::int32_t hessian_peak = 0;
  for (std::size_t i = 0; i < chunk_rows; ++i) {
    gradient_peak = std::max(gradient_peak, magnitude_bits(raw->gradients[i]));
    hessian_peak = std::max(hessian_peak, magnitude_bits(raw->hessians[i]));
  }
  survey.merge({gradient_peak, hessian_peak});
  const DerivativePair peak{from_bits<float>(gradient_peak), from_bits<float>(hessian_peak)};

  if (!fits_ruler(peak, rounding.ruler)) return std::nullopt;
  repeats != nullptr ? measure(raw, repeats, rounding.ruler, survey)
                     : measure(raw, Once{}, rounding.ruler, survey);
  if (!fits_packed(peak, rounding.packed)) return std::nullopt;
  return repeats != nullptr ? pack(raw, repeats, rounding.packed, damping, survey, packed)
                            : pack(raw, Once{}, rounding.packed, damping, survey, packed);
}

template <class Repeats>
static void measure(const RawChunk* raw, const Repeats repeats, const DerivativePair ruler,
                    GradientSurvey& survey) {
  // Unrepeated terms are at most 2^24 + 1, so 32 bits hold the sum of half a chunk.
  using Sum = std::conditional_t<std::is_pointer_v<Repeats>, std::uint64_t, std::uint32_t>;
  constexpr std::size_t half = chunk_rows / 2;
  const auto gradient_scale = static_cast<float>(ruler.gradient);
  const auto hessian_scale = static_cast<float>(ruler.hessian);
  for (std::size_t first = 0; first < chunk_rows; first += half) {
    Sum sizes = 0;
    Sum squares = 0;
    Sum hessians = 0;
    for (std::size_t i = 0; i < half; ++i) {
      const MeasuredRow row = measure_row(raw->gradients[first + i] * gradient_scale,
                                          raw->hessians[first + i] * hessian_scale);
      const Sum times = repeats[first + i];
      sizes += times * row.size;
      squares += times * row.square;
      hessians += times * row.hessian;
    }
    survey.gradient_sizes += sizes;
    survey.gradient_squares += squares;
    survey.hessians += hessians;
  }
}

template <class Repeats>
static PackedSum pack(const RawChunk* __restrict raw, const Repeats repeats,
                      const DerivativePair scale, float damping, GradientSurvey& survey,
                      PackedSum* __restrict packed) {
  const auto gradient_scale = static_cast<float>(scale.gradient);
  const auto hessian_scale = static_cast<float>(scale.hessian);
  std::uint32_t gradients = 0;
  std::uint32_t hessians = 0;
  std::uint32_t coarse_gradients = 0;
  std::uint32_t coarse_hessians = 0;
  for (std::size_t i = 0; i < chunk_rows; ++i) {
    const RoundedRow row = round_row(raw->gradients[i] * gradient_scale,
                                     raw->hessians[i] * hessian_scale, repeats[i], damping);
    packed[i] = pack_sum(row.gradient, row.hessian);
    gradients += row.gradient;
    hessians += row.hessian;
    coarse_gradients += row.coarse_gradients;
    coarse_hessians += row.coarse_hessians;
  }
  survey.coarse_gradients += coarse_gradients;
  survey.coarse_hessians += coarse_hessians;
  return pack_sum(gradients, hessians);
}
