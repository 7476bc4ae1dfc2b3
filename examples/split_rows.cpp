// Deals every fifth row of a snap file to a test file and the rest to a training file, and prints
// which kind of estimator suits the target.

#include <cstdio>
#include <set>
#include <snapml/io/load.hpp>
#include <snapml/io/save.hpp>
#include <variant>
#include <vector>

namespace {

template <class Scalar>
void save_rows(const snapml::Dataset<Scalar>& all, const std::vector<bool>& wanted,
               const char* path) {
  std::vector<std::uint64_t> starts{0};
  std::vector<std::uint32_t> columns;
  std::vector<Scalar> cells;
  std::vector<double> targets;
  std::vector<double> weights;
  std::vector<double> offsets;
  for (std::size_t row = 0; row < all.rows(); ++row) {
    if (!wanted[row]) continue;
    all.features.for_each_stored({row, row + 1}, {0, all.columns()},
                                 [&](std::size_t, std::size_t column, Scalar cell) {
                                   if (all.features.is_sparse())
                                     columns.push_back(static_cast<std::uint32_t>(column));
                                   cells.push_back(cell);
                                 });
    starts.push_back(cells.size());
    targets.push_back(all.targets[row]);
    if (!all.weights.empty()) weights.push_back(all.weights[row]);
    if (!all.offsets.empty()) offsets.push_back(all.offsets[row]);
  }
  using View = snapml::MatrixView<Scalar>;
  snapml::Dataset<Scalar> some(
      all.features.is_sparse()
          ? View::csr(targets.size(), all.columns(), starts.data(), columns.data(), cells.data())
          : View(cells.data(), targets.size(), all.columns()),
      targets);
  some.weights = weights;
  some.offsets = offsets;
  some.schema = all.schema;
  snapml::save(some, path);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 4) throw snapml::Error("usage: split_rows ALL.snap TRAIN.snap TEST.snap");
  std::visit(
      [&](const auto& all) {
        if (all.targets.empty()) throw snapml::Error("the file has no targets");
        const std::set<double> labels(all.targets.begin(), all.targets.end());
        const bool has_classes = labels.size() <= 20 || !all.schema.class_names.empty();
        std::vector<bool> wanted;
        // A class's first row always goes to training, so that the test has no unknown label.
        for (std::set<double> seen; const double target : all.targets) {
          const bool is_new_class = has_classes && seen.insert(target).second;
          wanted.push_back(wanted.size() % 5 != 4 || is_new_class);
        }
        save_rows(all, wanted, arguments[2]);
        wanted.flip();
        save_rows(all, wanted, arguments[3]);
        std::puts(has_classes ? "classifier" : "regressor");
      },
      snapml::load_fitting(snapml::FileBytes::open(arguments[1])));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
