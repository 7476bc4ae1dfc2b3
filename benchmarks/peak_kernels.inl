// Included by time_points.cpp.

static constexpr std::size_t chains = 12;
static constexpr std::size_t steps = 30'000'000;
static constexpr std::size_t operations = 2 * chains * steps * vector_bytes / sizeof(float);

static void spin() {
  using Floats [[gnu::vector_size(vector_bytes)]] = float;
  static thread_local volatile float unknown = 0.5F;
  const Floats factor = unknown - Floats{};
  Floats sums[chains];
  SNAPML_UNROLL
  for (Floats& sum : sums) sum = unknown - Floats{};
  for (std::size_t step = 0; step < steps; ++step) {
    SNAPML_UNROLL
    for (Floats& sum : sums) sum = sum * factor + factor;
  }
  SNAPML_UNROLL
  for (const Floats& sum : sums) unknown = sum[0] + sum[vector_bytes / sizeof(float) - 1];
}
