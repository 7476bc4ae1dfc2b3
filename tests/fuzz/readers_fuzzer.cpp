// libFuzzer's entry to every reader. SNAPML_FUZZ names one. A reader may throw a snapml::Error, and
// whatever it accepts must be usable. Binary files are sealed here, so input is their payload.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "snapml/snapml.hpp"

namespace {

using namespace snapml;

std::string collected(detail::FunctionRef<void(const ByteSink&)> produce) {
  std::string bytes;
  produce([&](std::string_view part) { bytes += part; });
  return bytes;
}

std::string sealed(std::string_view payload, const detail::SealedKind& kind) {
  return collected([&](const ByteSink& file) {
    detail::write_sealed(file, kind, payload.size(), [&](const ByteSink& sink) { sink(payload); });
  });
}

FileBytes as_file(std::string bytes) { return FileBytes::from_string(std::move(bytes), "input"); }

void allowing_errors(detail::FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error&) {
    return;
  }
}

/// What is read must come back from a snap file as the same text. That may throw no error.
template <class Scalar>
void read_data(const FileBytes& file, LoadOptions options) {
  options.threads = 1;
  const auto written = [](const Dataset<Scalar>& data, FileFormat format) {
    return collected([&](const ByteSink& sink) { write(data, sink, format, 1); });
  };
  std::string snap;
  std::string text;
  allowing_errors([&] {
    const Dataset<Scalar> data = load<Scalar>(file, options);
    if (std::max<std::size_t>(data.rows(), 1) * std::max<std::size_t>(data.columns(), 1) > 10'000)
      return;
    text = written(data, FileFormat::csv);
    snap = written(data, FileFormat::snap);
  });
  if (!snap.empty() && written(load<Scalar>(as_file(snap)), FileFormat::csv) != text) std::abort();
}

void fuzz_svmlight(std::string_view input) {
  read_data<float>(as_file(std::string(input)), {.format = FileFormat::svmlight});
  read_data<double>(as_file(std::string(input)), {.format = FileFormat::svmlight, .part = {1, 2}});
}

void fuzz_csv(std::string_view input) {
  read_data<float>(as_file(std::string(input)), {});
  read_data<double>(as_file(std::string(input)), {.target = "last", .format = FileFormat::csv});
  read_data<float>(as_file(std::string(input)), {.weight = 1, .categorical = {0}, .decimal = ','});
}

void fuzz_snap(std::string_view input) {
  const FileBytes file = as_file(sealed(input, detail::data_file));
  read_data<float>(file, {});
  read_data<double>(file, {.part = {1, 2}});
  read_data<float>(as_file(std::string(input)), {.format = FileFormat::ibm_snap});
}

template <class Estimator>
void use_model(const ModelFile& file) {
  if (file.estimator() != Estimator::name) return;
  const Estimator fitted = Estimator::read(file, {.threads = 1});
  const std::size_t columns = fitted.model().schema.columns;
  if (columns > 1000) return;
  // Enough rows for every engine of prediction.
  std::vector<float> cells(70 * columns);
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = static_cast<float>(i % 5);
  const MatrixView rows(cells.data(), 70, columns);
  collected([&](const ByteSink& sink) { fitted.write(sink); });
  if constexpr (requires { fitted.export_text(); }) {
    fitted.feature_importances();
    fitted.apply(rows);
    allowing_errors([&] { fitted.export_text(); });
  }
  if constexpr (requires { fitted.coef(); }) fitted.feature_names();
  if constexpr (requires { fitted.predict(rows); }) {
    allowing_errors([&] { fitted.predict_row(cells.data()); });
    fitted.predict(rows);
  }
  if constexpr (requires { fitted.transform(rows); }) fitted.transform(rows);
}

template <template <class, class> class... Kinds>
void use_any_model(const FileBytes& bytes) {
  const ModelFile file(bytes);
  (use_model<Kinds<float, Cpu>>(file), ...);
}

void fuzz_model(std::string_view input) {
  for (detail::SealedKind kind = detail::model_file; kind.version > 0; --kind.version) {
    allowing_errors([&] {
      use_any_model<SnapBoostClassifier, SnapBoostRegressor, LogisticRegression, LinearRegression,
                    SupportVectorMachine, DecisionTreeClassifier, DecisionTreeRegressor,
                    RandomForestClassifier, RandomForestRegressor, KMeans, DBSCAN, PCA,
                    TruncatedSVD>(as_file(sealed(input, kind)));
    });
  }
}

/// The fits are those of the checkpoints in tests/data.
void fuzz_checkpoint(std::string_view input) {
  static const Dataset<double> data = load<double>(
      as_file("x,kind,y\n1,a,no\n2,b,no\n3,a,yes\n4,b,no\n5,a,yes\n6,b,yes\n"), {.target = "y"});
  const std::string path =
      std::filesystem::temp_directory_path() / detail::concat("snapml-fuzz-", ::getpid());
  const auto go_on = [&](auto estimator) {
    std::ofstream(path, std::ios::binary) << sealed(input, detail::checkpoint_file);
    allowing_errors([&] { estimator.fit(data, {.checkpoint = {path, 1e9}}).predict_proba(data); });
  };
  const Cpu serial{.threads = 1};
  go_on(SnapBoostClassifier<double>({.num_round = 5,
                                     .max_depth = 1,
                                     .learning_rate = 1,
                                     .lambda_l2 = 0,
                                     .subsample = 1,
                                     .colsample_bynode = 1,
                                     .max_delta_step = 0,
                                     .category_smoothing = 0},
                                    serial));
  go_on(RandomForestClassifier<double>({.n_estimators = 5, .max_features = 1}, serial));
  go_on(LogisticRegression<double>({.regularizer = 0.01}, serial));
  std::filesystem::remove(path);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const auto fuzz = std::map<std::string, void (*)(std::string_view)>{
      {"svmlight", fuzz_svmlight},
      {"csv", fuzz_csv},
      {"snap", fuzz_snap},
      {"model", fuzz_model},
      {"checkpoint",
       fuzz_checkpoint}}.at(std::getenv("SNAPML_FUZZ"));
  fuzz({bytes, size});
  return 0;
}
