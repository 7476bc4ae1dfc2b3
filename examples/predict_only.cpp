// Predicts with any saved tree regressor: predict_only MODEL VALUE...

#include <iostream>
#include <snapml/predict.hpp>
#include <string>
#include <vector>

int main(int count, char** words) try {
  if (count < 3) throw snapml::Error("usage: predict_only MODEL VALUE...");
  const snapml::SavedRegressor<double> model(words[1]);
  std::vector<double> row;
  for (int i = 2; i < count; ++i) row.push_back(std::stod(words[i]));
  std::cout << model.predict_row(row) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
