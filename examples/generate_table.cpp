// Writes a table of made-up house prices, with a text column and some missing values.

#include <cmath>
#include <cstdio>
#include <limits>
#include <random>
#include <snapml/io/save.hpp>
#include <vector>

int main(int count, char** arguments) try {
  const std::size_t rows = 100'000;
  std::mt19937 engine(1);
  const auto uniform = [&](double low, double high) {
    return std::round(std::uniform_real_distribution(low, high)(engine));
  };

  std::vector<double> cells;
  std::vector<double> prices;
  for (std::size_t row = 0; row < rows; ++row) {
    const double area = uniform(30, 250);
    const double built = uniform(1900, 2025);
    const double distance = uniform(0, 40);
    const double district = uniform(0, 3);
    const double rate = (district == 1 ? 5200 : 3000) * (1 + std::exp(-distance / 8));
    prices.push_back(std::round(area * rate * (built < 1930 || built > 2005 ? 1.2 : 1)) +
                     uniform(-4e4, 4e4));
    cells.insert(cells.end(),
                 {area, row % 20 == 0 ? std::numeric_limits<double>::quiet_NaN() : built, distance,
                  district});
  }

  snapml::Dataset<double> houses({cells.data(), rows, 4}, prices);
  houses.schema.column_names = {"area", "built", "distance", "district"};
  houses.schema.categories = {{}, {}, {}, {"east", "harbour", "north", "west"}};
  houses.schema.target.name = "price";
  snapml::save(houses, count > 1 ? arguments[1] : "generated.csv");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
