// A forest that scores itself on the rows that its trees did not draw, and a tree to read.

#include <iostream>
#include <random>
#include <snapml/ensemble/random_forest.hpp>
#include <vector>

int main() try {
  std::mt19937 engine(1);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> cells;
  std::vector<double> inside;
  for (int row = 0; row < 2000; ++row) {
    const float x = uniform(engine);
    const float y = uniform(engine);
    cells.insert(cells.end(), {x, y, uniform(engine)});
    inside.push_back(x * x + y * y < 0.6F ? 1 : 0);
  }
  const snapml::MatrixView<float> points(cells.data(), inside.size(), 3);

  snapml::RandomForestClassifier<float> forest({.n_estimators = 50, .oob_score = true});
  forest.fit(points, inside);
  std::cout << "out-of-bag accuracy " << forest.oob_score() << "\nimportances";
  for (const double share : forest.feature_importances()) std::cout << ' ' << share;

  snapml::DecisionTreeClassifier<float> tree({.max_depth = 2});
  std::cout << "\n\n" << tree.fit(points, inside).export_text();
  return forest.oob_score() > 0.9 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
