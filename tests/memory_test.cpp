#include "linear_support.hpp"

using namespace snapml;
using namespace snapml::test;

namespace {

double resident_megabytes(const std::string& field) {
  const std::string status = detail::system_file("/proc/self/status");
  return std::stod(status.substr(status.find(field) + field.size() + 1)) / 1024;
}

}  // namespace

TEST_CASE("an L2 fit does not copy row-major or CSR features") {
  const std::size_t rows = 40'000;
  const std::size_t columns = 400;
  const Dataset<float> block =
      linear_table<float>({.rows = 500, .columns = columns, .classes = 2, .noise = 3});
  std::vector<float> values;
  std::vector<std::uint32_t> indices(rows * columns);
  std::vector<std::uint32_t> starts;
  while (values.size() < rows * columns)
    values.insert(values.end(), block.features.values, block.features.cell(500, 0));
  for (std::uint32_t row = 0; row <= rows; ++row) starts.push_back(row * columns);
  for (std::size_t row = 0; row < rows; ++row)
    std::iota(&indices[row * columns], &indices[row * columns] + columns, 0);
  const Numbers labels = generate(rows, [&](std::size_t row) { return block.targets[row % 500]; });

  for (const MatrixView<float>& view :
       {MatrixView(values.data(), rows, columns),
        MatrixView<float>::csr(rows, columns, starts.data(), indices.data(), values.data())}) {
    for (const bool dual : {false, true}) {
      std::ofstream("/proc/self/clear_refs") << "5";
      const double before = resident_megabytes("VmHWM");
      LogisticRegression<float>({.regularizer = 1e5, .dual = dual, .max_iter = 3}, {2})
          .fit(view, labels);
      // The values alone take 61.
      CHECK(resident_megabytes("VmHWM") - before < 30);
    }
  }
}
