// Runs the example that opens each model family's page. CMake copies them out of docs/.

#include <iostream>

#include "support.hpp"

using namespace snapml::test;

namespace {

/// A working directory with the files that the examples read.
class ManualFiles : public Folder {
 public:
  ManualFiles() {
    std::string loans = "income,debt,outcome\n";
    std::string numbers = "id,a,b,c\n";
    std::string counts;
    for (int i = 0; i < 200; ++i) {
      using snapml::detail::concat;
      loans += concat(i % 50, ",", i % 7, i % 50 > 5 * (i % 7) ? ",repaid\n" : ",defaulted\n");
      numbers += concat(i, ",", i % 13, ",", i % 7, ",", i % 3, "\n");
      counts += concat("0 ", 1 + i % 60, ":2 ", 61 + i % 11, ":1\n");
    }
    write("loans.csv", loans);
    for (const char* name : {"customers.csv", "sensors.csv", "items.csv"}) write(name, numbers);
    write("counts.svm", counts);
    std::filesystem::current_path(path());
  }
  ManualFiles(const ManualFiles&) = delete;
  ManualFiles& operator=(const ManualFiles&) = delete;
  ~ManualFiles() { std::filesystem::current_path(earlier_); }

 private:
  std::filesystem::path earlier_ = std::filesystem::current_path();
};

}  // namespace

TEST_CASE_METHOD(ManualFiles, "the manual's examples run") {
  SECTION("SnapBoost") {
#include "manual/snapboost.inc"
    CHECK(probabilities.rows == 200);
  }
  SECTION("forests") {
#include "manual/trees-and-forests.inc"
    CHECK(forest.oob_score() > 0.8);
  }
  SECTION("linear models") {
#include "manual/linear-models.inc"
    CHECK(coefficients(0, 0) > 0);
  }
  SECTION("clusterings") {
#include "manual/clustering.inc"
    CHECK(clusters == kmeans.labels());
    CHECK(labels.size() == 200);
  }
  SECTION("projections") {
#include "manual/decomposition.inc"
    CHECK(restored.columns == 3);
  }
  SECTION("searches") {
#include "manual/search.inc"
    CHECK(found.queries() == 5);
  }
}
