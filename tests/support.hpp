// What the tests share.
#ifndef SNAPML_TESTS_SUPPORT_HPP
#define SNAPML_TESTS_SUPPORT_HPP

#ifdef SNAPML_CATCH2_V2
#include <catch2/catch.hpp>
#else
#include <catch2/catch_approx.hpp>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_all.hpp>
using Catch::Approx;
#endif

#include <cmath>
#include <filesystem>
#include <fstream>
#include <functional>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "snapml/comm/thread_ranks.hpp"
#include "snapml/snapml.hpp"

namespace snapml::test {

using Numbers = std::vector<double>;

inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// The same numbers with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  std::size_t below(std::size_t bound) { return engine_() % bound; }
  double whole(std::size_t bound) { return static_cast<double>(below(bound)); }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(6.283185307179586 * uniform());
  }

 private:
  std::mt19937_64 engine_;
};

inline Numbers generate(std::size_t count, const std::function<double(std::size_t)>& value) {
  Numbers values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = value(i);
  return values;
}

/// A dense dataset that owns its cells, which are given row by row.
template <class Scalar = double>
Dataset<Scalar> table(std::size_t columns, const Numbers& cells, Numbers targets = {}) {
  const auto owned = std::make_shared<std::vector<Scalar>>(cells.begin(), cells.end());
  Dataset<Scalar> data({owned->data(), cells.size() / columns, columns}, std::move(targets));
  data.storage = owned;
  return data;
}

template <class Scalar>
Dataset<Scalar> as_csr(const Dataset<Scalar>& dense, bool store_zeros = false) {
  Dataset<Scalar> sparse = dense;
  sparse.adopt(
      detail::collect_csr<Scalar>(dense.rows(),
                                  [&](auto emit) {
                                    dense.features.for_each_stored(
                                        [&](std::size_t row, std::size_t column, Scalar value) {
                                          if (value != 0 || store_zeros) emit(row, column, value);
                                        });
                                  }),
      dense.columns());
  return sparse;
}

/// Its columns list their rows backwards.
template <class Scalar>
Dataset<Scalar> as_csc(const Dataset<Scalar>& dense) {
  const auto transposed = detail::collect_csr<Scalar>(dense.columns(), [&](auto emit) {
    for (std::size_t row = dense.rows(); row-- > 0;) {
      for (std::size_t column = 0; column < dense.columns(); ++column) {
        if (const Scalar value = *dense.features.cell(row, column); value != 0)
          emit(column, row, value);
      }
    }
  });
  Dataset<Scalar> sparse = dense;
  sparse.features =
      MatrixView<Scalar>::csc(dense.rows(), dense.columns(), transposed->starts.data(),
                              transposed->indices.data(), transposed->values.data());
  sparse.storage = transposed;
  return sparse;
}

/// Stands for NaN in `cells`, so that results can be compared with ==.
inline constexpr double gap = -777;

template <class Scalar>
Numbers cells(const Dataset<Scalar>& data) {
  Numbers values(data.rows() * data.columns());
  data.features.for_each_stored([&](std::size_t row, std::size_t column, Scalar value) {
    values[row * data.columns() + column] = std::isnan(value) ? gap : value;
  });
  return values;
}

inline Numbers numbers(const Values& values) { return {values.begin(), values.end()}; }

template <class Scalar>
Dataset<Scalar> by_columns(const Dataset<Scalar>& data) {
  const Numbers values = generate(data.rows() * data.columns(), [&](std::size_t i) {
    return *data.features.cell(i % data.rows(), i / data.rows());
  });
  Dataset<Scalar> result = table<Scalar>(data.columns(), values, numbers(data.targets));
  result.features = {result.features.values, data.rows(), data.columns(), Order::column_major};
  return result;
}

inline double largest_difference(const Numbers& a, const Numbers& b) {
  if (a.size() != b.size()) return infinity;
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (std::isnan(a[i] - b[i])) return infinity;
    largest = std::max(largest, std::abs(a[i] - b[i]));
  }
  return largest;
}

/// No sampling, hold-out or shrinkage, so that results can be worked out on paper.
inline SnapBoostParameters exact(int rounds = 1, int depth = 3) {
  return {.num_round = rounds,
          .max_depth = depth,
          .learning_rate = 1,
          .lambda_l2 = 0,
          .subsample = 1,
          .colsample_bynode = 1,
          .max_delta_step = 0,
          .category_smoothing = 0};
}

/// Some such columns have negative values, and some missing ones.
inline double mostly_zero(Random& random, std::size_t column) {
  const double stored = column % 3 == 0 ? random.whole(20) - 10 : 1 + random.whole(20);
  return random.uniform() > 0.06 ? 0 : column % 7 == 0 && stored < 3 ? missing : stored;
}

/// Columns of every kind that the backend stores in its own way: many values, few values, missing
/// values, a one-hot group, categories (column 0), and `sparse_columns` that are mostly zero.
/// None has more than 200 values, so binning loses nothing.
inline Dataset<double> mixed_table(std::size_t rows, std::size_t sparse_columns,
                                   std::size_t categories, std::uint64_t seed) {
  Random random(seed);
  const std::size_t columns = 32 + sparse_columns;
  Numbers values;
  Numbers targets;
  for (std::size_t row = 0; row < rows; ++row) {
    Numbers x{random.whole(categories),
              random.whole(200) - 100,
              random.whole(3),
              random.whole(17),
              random.uniform() < 0.3 ? missing : random.whole(150),
              random.uniform() < 0.5 ? missing : 1};
    const std::size_t hot = random.below(12);
    for (std::size_t i = 0; i < 12; ++i) x.push_back(i == hot ? 1 : 0);
    while (x.size() < 32) x.push_back(random.whole(200) / 8);
    while (x.size() < columns) x.push_back(mostly_zero(random, x.size()));
    double target = std::sin(7 * x[0]) + x[1] * x[2] / 100 + (std::isnan(x[4]) ? 1 : x[4] / 100) +
                    (std::isnan(x[5]) ? 0.7 : 0) + (hot % 5 == 0 ? 1.5 : 0) + x[31] / 20 +
                    random.normal() / 3;
    for (std::size_t i = 32; i < std::min<std::size_t>(columns, 43); ++i)
      target += std::isnan(x[i]) ? 4 : x[i] / 3;
    values.insert(values.end(), x.begin(), x.end());
    targets.push_back(target);
  }
  return table(columns, values, targets);
}

/// The same rows, labelled by which of `classes` equal parts their target falls in.
inline Dataset<double> with_classes(Dataset<double> data, std::size_t classes) {
  Numbers sorted = numbers(data.targets);
  std::sort(sorted.begin(), sorted.end());
  data.targets = generate(data.rows(), [&](std::size_t row) {
    const auto rank =
        std::lower_bound(sorted.begin(), sorted.end(), data.targets[row]) - sorted.begin();
    const std::size_t label = static_cast<std::size_t>(rank) * classes / sorted.size();
    return static_cast<double>(label);
  });
  return data;
}

template <class Estimator>
std::string model_bytes(const Estimator& estimator) {
  std::string bytes;
  estimator.write([&](std::string_view part) { bytes += part; });
  return bytes;
}

template <class Estimator>
Estimator reloaded(const Estimator& estimator) {
  return Estimator::read(ModelFile(FileBytes::from_string(model_bytes(estimator), "model")));
}

inline std::vector<InstructionSet> runnable_instruction_sets() {
  std::vector<InstructionSet> sets;
  for (const auto& choice : choices(InstructionSet{})) {
    if (choice.value <= best_instruction_set()) sets.push_back(choice.value);
  }
  return sets;
}

template <class Scalar = double>
Dataset<Scalar> parse(const std::string& text, const LoadOptions& options = {}) {
  return load<Scalar>(FileBytes::from_string(text, "file"), options);
}

template <class Scalar>
std::string written(const Dataset<Scalar>& data, FileFormat format) {
  std::string bytes;
  write(data, [&](std::string_view part) { bytes += part; }, format, 0);
  return bytes;
}

inline std::string repeated(const std::string& text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
}

/// Checks that `work` throws a snapml::Error whose message has `expected` in it.
inline void check_error(const std::string& expected, const std::function<void()>& work) {
  std::string message = "(no error)";
  try {
    work();
  } catch (const Error& error) {
    message = error.what();
  }
  CAPTURE(message, expected);
  CHECK(message.contains(expected));
}

/// A new folder that is removed with all that is in it.
class Folder {
 public:
  Folder() : path_(std::filesystem::temp_directory_path() / "snapml-test-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) throw Error("cannot make " + path_);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  void write(const std::string& name, const std::string& text) const {
    std::ofstream(*this / name, std::ios::binary) << text;
  }
  std::string read(const std::string& name) const {
    return std::string(FileBytes::open(*this / name).bytes);
  }

 private:
  std::string path_;
};

}  // namespace snapml::test

#endif
