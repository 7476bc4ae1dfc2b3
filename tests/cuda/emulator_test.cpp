// That the emulator catches faults, and what only it can show of the backend.

#include <cuda_runtime.h>
#include <sys/wait.h>

#include <csignal>

#include "device_memory.hpp"
#include "linear_support.hpp"

namespace snapml::test::on_backend {
namespace {

/// Runs `work` in a child process, because a fault may be fatal. Returns whether it returned true.
bool survives(const std::function<bool()>& work) {
  const pid_t child = ::fork();
  if (child == 0) {
    for (std::FILE* stream : {stdout, stderr}) ::close(::fileno(stream));
    for (const int fatal : {SIGSEGV, SIGABRT, SIGFPE, SIGBUS}) std::signal(fatal, SIG_DFL);
    ::alarm(20);
    try {
      ::_exit(work() ? 0 : 1);
    } catch (const std::exception&) {
      ::_exit(1);
    }
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status == 0;
}

__global__ void fill_cells(double* cells, unsigned count) {
  if (threadIdx.x < count) cells[threadIdx.x] = 1;
}

__global__ void fill_shared(double* /*cells*/, unsigned count) {
  fill_cells(static_cast<double*>(emulator::shared_memory()), count);
}

__global__ void wait_in_some_threads(double* /*cells*/, unsigned count) {
  if (threadIdx.x < count) __syncthreads();
}

/// Runs a kernel that has 40 cells in device memory, and as many in shared memory.
cudaError_t run_on_forty(void (*kernel)(double*, unsigned), unsigned count,
                         cudaLaunchConfig_t config = {{1}, {64}, 40 * sizeof(double), nullptr}) {
  const Numbers zeros(40);
  DeviceCopies copies;
  auto* cells = const_cast<double*>(copies.of(zeros.data(), zeros.size()));
  const cudaError_t status = cudaLaunchKernelEx(&config, kernel, cells, count);
  return status != cudaSuccess ? status : cudaDeviceSynchronize();
}

/// Small fits that reach the barriers of every kernel whose bits do not depend on the threads'
/// order.
std::string fit_one_of_each() {
  const Dataset<double> mixed = mixed_table(4200, 0, 300, 1);
  std::string bytes = model_bytes(SnapBoostRegressor<double>(exact(1, 2), {1}).fit(mixed));
  Dataset<double> narrow = with_classes(mixed, 3);
  narrow.features.columns = narrow.schema.columns = 3;
  const DecisionTreeParameters parameters{.max_depth = 4, .categorical_features = {0, 2}};
  bytes += model_bytes(DecisionTreeClassifier<double>(parameters, {1}).fit(narrow));
  const Dataset<double> wide = linear_table({.rows = 250, .columns = 200, .classes = 2});
  const LinearParameters two_steps{.solver = Solver::newton, .max_iter = 2};
  return bytes + model_bytes(LogisticRegression<double>(two_steps, {1}).fit(wide));
}

}  // namespace

TEST_CASE("an index out of range is caught, in device memory and in shared memory", "[emulator]") {
  for (const auto kernel : {fill_cells, fill_shared}) {
    CHECK(survives([&] { return run_on_forty(kernel, 40) == cudaSuccess; }));
    CHECK_FALSE(survives([&] { return run_on_forty(kernel, 41) == cudaSuccess; }));
  }
}

TEST_CASE("a barrier that some threads miss, and a launch past a limit, are caught", "[emulator]") {
  CHECK(run_on_forty(wait_in_some_threads, 64) == cudaSuccess);
  CHECK(run_on_forty(wait_in_some_threads, 63) == cudaErrorLaunchFailure);
  CHECK(run_on_forty(fill_cells, 1, {{1}, {1024}, 48 << 10, nullptr}) == cudaSuccess);
  for (const cudaLaunchConfig_t& config : {cudaLaunchConfig_t{{0}, {32}, 0, nullptr},
                                           {{1, 65'536}, {32}, 0, nullptr},
                                           {{1}, {1025}, 0, nullptr},
                                           {{1}, {32}, (48 << 10) + 1, nullptr}})
    CHECK(run_on_forty(fill_cells, 1, config) == cudaErrorInvalidConfiguration);
}

TEST_CASE("memory that is used on the wrong side is caught", "[emulator]") {
  const auto launch_on = [](const double* cells) {
    const cudaLaunchConfig_t config{{1}, {32}, 0, nullptr};
    return cudaLaunchKernelEx(&config, fill_cells, const_cast<double*>(cells), 0U);
  };
  const Numbers on_host{1};
  DeviceCopies here;
  DeviceCopies elsewhere(1);
  const double* on_device = here.of(on_host.data(), 1);
  CHECK(launch_on(on_device) == cudaSuccess);
  CHECK(launch_on(elsewhere.of(on_host.data(), 1)) == cudaErrorInvalidValue);
#ifdef __SANITIZE_ADDRESS__
  CHECK(launch_on(on_host.data()) == cudaErrorInvalidValue);
  CHECK_FALSE(survives([&] { return *on_device == 1; }));
#endif
}

TEST_CASE("fresh memory holds NaNs", "[emulator]") {
  void* block = nullptr;
  double value = 0;
  REQUIRE(cudaMalloc(&block, sizeof(value)) == cudaSuccess);
  REQUIRE(cudaMemcpy(&value, block, sizeof(value), cudaMemcpyDefault) == cudaSuccess);
  CHECK(std::isnan(value));
  CHECK(cudaFree(block) == cudaSuccess);
}

TEST_CASE("the order of the threads changes no bit, but a removed barrier does", "[emulator]") {
  emulator::reset();
  const std::string expected = fit_one_of_each();
  const std::set<std::string> barriers = emulator::statistics().barriers;
  const auto is_unchanged = [&](const emulator::Settings& settings) {
    return survives([&] {
      emulator::reset(settings);
      return fit_one_of_each() == expected;
    });
  };
  for (const std::uint64_t seed : {2U, 3U}) CHECK(is_unchanged({.seed = seed}));
  // A few barriers guard only against cases that these fits lack, such as hundreds of classes.
  std::vector<std::string> unnoticed;
  for (const std::string& barrier : barriers) {
    if (is_unchanged({.removed_barrier = barrier})) unnoticed.push_back(barrier);
  }
  CAPTURE(unnoticed);
  CHECK(barriers.size() >= unnoticed.size() + 20);
  for (const std::string& barrier : unnoticed)
    CHECK_FALSE((barrier.starts_with("histograms") || barrier.starts_with("dense_pass")));
}

TEST_CASE("coordinate descent converges with as many blocks in flight as a large GPU has",
          "[emulator]") {
  emulator::reset(emulator::large_gpu);
  const Dataset<double> data = as_csr(linear_table(
      {.rows = 300, .columns = 300, .classes = 2, .density = 0.2, .correlation = 0.7}));
  for (const Penalty penalty : {Penalty::l2, Penalty::l1}) {
    LinearParameters parameters{.regularizer = 3, .penalty = penalty, .loss = LinearLoss::logistic};
    const double least =
        audit(snapml::LogisticRegression<double>(parameters).fit(data), data).objective;
    parameters.solver = Solver::coordinate_descent;
    CHECK(fit_and_audit(parameters, data).objective == Approx(least).epsilon(2e-4));
  }
  emulator::reset();
}

TEST_CASE("without a GPU, fitting is an error", "[emulator]") {
  emulator::reset({.devices = 0});
  CHECK(Cuda::device_count() == 0);
  const Dataset<double> data = linear_table({});
  check_error("no CUDA GPU can be used", [&] { LinearRegression<double>().fit(data); });
  check_error("no CUDA GPU can be used", [&] { SnapBoostRegressor<double>().fit(data); });
  check_error("no CUDA GPU can be used", [&] { RandomForestRegressor<double>().fit(data); });
  emulator::reset();
}

TEST_CASE("a failure of any call to CUDA is a DeviceError, and leaks nothing", "[emulator]") {
  const Dataset<double> data = linear_table({.rows = 30, .columns = 2, .classes = 3});
  const std::vector<std::function<std::string()>> fits{
      [&] { return model_bytes(SnapBoostRegressor<double>(exact(1, 1), {1}).fit(data)); },
      [&] { return model_bytes(DecisionTreeRegressor<double>({.max_depth = 1}, {1}).fit(data)); },
      [&] { return model_bytes(LogisticRegression<double>({.max_iter = 1}, {1}).fit(data)); }};
  for (const auto& fit : fits) {
    emulator::reset();
    const std::string expected = fit();
    const std::size_t calls = emulator::statistics().calls;
    std::size_t errors = 0;
    std::size_t faults = 0;
    for (std::size_t call = 1; call <= calls; ++call) {
      emulator::reset({.failing_call = call});
      try {
        // A call that only helps to free something may fail unseen.
        faults += fit() == expected ? 0U : 1U;
      } catch (const DeviceError&) {
        ++errors;
      }
      faults += emulator::allocated_bytes();
    }
    CHECK(faults == 0);
    CHECK(errors > calls * 3 / 4);
  }
  emulator::reset();
}

TEST_CASE("buffers follow the free memory, and streamed rows overlap the passes", "[emulator]") {
  const Dataset<double> data = linear_table({.rows = 2000, .columns = 60, .classes = 2});
  const std::size_t data_bytes = 2000 * 60 * sizeof(double);
  emulator::reset();
  const Numbers expected = LogisticRegression<double>({.tol = 1e-10}).fit(data).coef().values;
  CHECK(emulator::statistics().uploaded_bytes < data_bytes * 11 / 10);
  emulator::reset({.memory_bytes = data_bytes / 2});
  CHECK(largest_difference(LogisticRegression<double>({.tol = 1e-10}).fit(data).coef().values,
                           expected) < 1e-4);
  CHECK(emulator::statistics().overlapped_uploads > 20);
  emulator::reset({.memory_bytes = 10'000});
  check_error("too little memory", [&] { LogisticRegression<double>().fit(data); });
  emulator::reset();
}

TEST_CASE("rows on the device are neither fetched nor sent", "[emulator]") {
  const Dataset<double> data = linear_table({.rows = 4000, .columns = 60, .classes = 2});
  DeviceCopies copies;
  const MatrixView<double> rows(copies.of(data.features.values, 4000 * 60), 4000, 60);
  emulator::reset();
  LogisticRegression<double>().fit(rows, data.targets).predict(rows);
  const emulator::Statistics seen = emulator::statistics();
  CHECK(seen.uploaded_bytes + seen.downloaded_bytes < 4000 * 60 * sizeof(double) / 4);
}

TEST_CASE("a level takes the same few launches whatever its nodes, and a forest all its GPUs",
          "[emulator]") {
  const Dataset<double> data = mixed_table(1000, 0, 4, 1);
  const auto launches = [&](int depth) {
    emulator::reset();
    SnapBoostRegressor<double>(exact(1, depth)).fit(data);
    return emulator::statistics().launches;
  };
  CHECK(launches(6) - launches(5) == launches(2) - launches(1));
  CHECK(launches(6) - launches(5) <= 4);
  emulator::reset();
  RandomForestRegressor<double>({.n_estimators = 8, .max_depth = 1}, {2, {0, 1}}).fit(data);
  CHECK(emulator::statistics().devices_used.size() == Cuda{2}.host_team().size());
}

}  // namespace snapml::test::on_backend
