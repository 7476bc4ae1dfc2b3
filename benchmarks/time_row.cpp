// Prints the seconds that one row takes through a saved model: ours, or XGBoost's or LightGBM's by
// the quickest route of its C API. The race in race/ calls it.

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <string>
#include <vector>

#include "snapml/core/progress.hpp"
#include "snapml/predict.hpp"

namespace {

using snapml::detail::concat;
using Rows = snapml::MatrixView<float>;

/// The peers are not there when this is built. Their functions all return 0 on success.
class Library {
 public:
  explicit Library(const std::string& path) : handle_(::dlopen(path.c_str(), RTLD_NOW)) {
    if (handle_ == nullptr) throw snapml::Error(::dlerror());
  }

  template <class... Arguments>
  auto function(const char* name) const {
    const auto call = reinterpret_cast<int (*)(Arguments...)>(::dlsym(handle_, name));
    if (call == nullptr) throw snapml::Error(::dlerror());
    return [=](Arguments... arguments) {
      if (call(arguments...) != 0) throw snapml::Error(concat(name, " failed"));
    };
  }

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    function<Arguments...>(name)(arguments...);
  }

 private:
  void* handle_;
};

/// Prints the median of five passes, and the mean probability as a check.
template <class Predict>
void time_rows(const Rows& rows, const Predict& predict) {
  std::array<double, 5> seconds{};
  double sum = 0;
  for (double& pass : seconds) {
    const snapml::detail::Stopwatch watch;
    sum = 0;
    for (std::size_t row = 0; row < rows.rows; ++row) sum += predict(row);
    pass = watch.seconds();
  }
  std::sort(seconds.begin(), seconds.end());
  const auto count = static_cast<double>(rows.rows);
  std::cout << seconds[2] / count << ' ' << sum / count << '\n';
}

void time_snapml(const char* path, const Rows& rows) {
  const snapml::SavedClassifier<float> model(path);
  std::array<double, 2> probabilities{};
  time_rows(rows, [&](std::size_t row) {
    model.predict_proba_row(rows.cell(row, 0), probabilities);
    return probabilities[1];
  });
}

void time_xgboost(const Library& library, const char* path, const Rows& rows) {
  void* booster = nullptr;
  library.call("XGBoosterCreate", static_cast<void*>(nullptr), std::uint64_t{0}, &booster);
  library.call("XGBoosterLoadModel", booster, path);
  library.call("XGBoosterSetParam", booster, "nthread", "1");
  void* proxy = nullptr;
  library.call("XGProxyDMatrixCreate", &proxy);
  std::vector<std::string> arrays;
  for (std::size_t row = 0; row < rows.rows; ++row) {
    arrays.push_back(concat(R"({"data":[)", reinterpret_cast<std::uintptr_t>(rows.cell(row, 0)),
                            R"(,true],"shape":[1,)", rows.columns,
                            R"(],"typestr":"<f4","version":3})"));
  }
  const char* config = R"({"type":0,"training":false,"iteration_begin":0,"iteration_end":0,)"
                       R"("strict_shape":false,"missing":NaN})";
  const auto predict =
      library.function<void*, const char*, const char*, void*, const std::uint64_t**,
                       std::uint64_t*, const float**>("XGBoosterPredictFromDense");
  time_rows(rows, [&](std::size_t row) {
    const std::uint64_t* shape = nullptr;
    std::uint64_t dimensions = 0;
    const float* result = nullptr;
    predict(booster, arrays[row].c_str(), config, proxy, &shape, &dimensions, &result);
    return double{*result};
  });
}

void time_lightgbm(const Library& library, const char* path, const Rows& rows) {
  void* booster = nullptr;
  int rounds = 0;
  library.call("LGBM_BoosterCreateFromModelfile", path, &rounds, &booster);
  constexpr int probabilities = 0;
  constexpr int float32 = 0;
  void* config = nullptr;
  library.call("LGBM_BoosterPredictForMatSingleRowFastInit", booster, probabilities, 0, rounds,
               float32, static_cast<int>(rows.columns), "num_threads=1", &config);
  const auto predict = library.function<void*, const float*, std::int64_t*, double*>(
      "LGBM_BoosterPredictForMatSingleRowFast");
  time_rows(rows, [&](std::size_t row) {
    std::int64_t length = 0;
    double result = 0;
    predict(config, rows.cell(row, 0), &length, &result);
    return result;
  });
}

}  // namespace

int main(int count, char** words) try {
  if (count != 6)
    throw snapml::Error("usage: time_row snapml|XGBoost|LightGBM LIBRARY MODEL FLOATS COLUMNS");
  const std::string who = words[1];
  const auto file = snapml::FileBytes::open(words[4]);
  const std::size_t columns = std::stoul(words[5]);
  const Rows rows(reinterpret_cast<const float*>(file.bytes.data()),
                  file.bytes.size() / sizeof(float) / columns, columns);
  if (who == "snapml") time_snapml(words[3], rows);
  if (who == "XGBoost") time_xgboost(Library(words[2]), words[3], rows);
  if (who == "LightGBM") time_lightgbm(Library(words[2]), words[3], rows);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
