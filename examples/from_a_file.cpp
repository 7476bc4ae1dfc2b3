// From a CSV file to a saved classifier, with validation data and progress.

#include <cstdio>
#include <fstream>
#include <snapml/snapml.hpp>

namespace {

void write_loans(const char* path) {
  std::ofstream file(path);
  file << "income,purpose,outcome\n";
  for (int i = 0; i < 2000; ++i) {
    const int income = i * 37 % 100;
    const bool is_car = i % 3 == 0;
    file << income << (is_car ? ",car," : ",home,")
         << (income + i % 29 > (is_car ? 70 : 40) ? "repaid\n" : "defaulted\n");
  }
}

}  // namespace

int main() try {
  write_loans("loans.csv");
  const auto loans = snapml::load<float>("loans.csv", {.target = "outcome"});
  const auto training = loans.slice(0, 1600);
  const auto validation = loans.slice(1600, 400);

  snapml::SnapBoostClassifier<float> model({.max_max_depth = 4});
  const auto show = [](const snapml::Progress& progress) {
    if (progress.round % 20 == 0)
      std::printf("round %zu: %.4f\n", progress.round, *progress.validation);
    return true;
  };
  model.fit(training, {.validation = &validation, .callback = show});
  model.save("loans.model");

  const auto loaded = snapml::SnapBoostClassifier<float>::load("loans.model");
  for (const auto& [name, value] : loaded.evaluate(validation))
    std::printf("%s %.4f\n", name.c_str(), value);
  const auto first = static_cast<std::size_t>(loaded.predict(validation)[0]);
  std::printf("first loan: %s\n", loaded.class_names()[first].c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
