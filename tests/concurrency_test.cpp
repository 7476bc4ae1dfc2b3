// Several of a program's threads use the library at once. scripts/sanitize.sh also runs these under
// ThreadSanitizer.

#include <future>

#include "linear_support.hpp"

namespace snapml::test::on_backend {
namespace {

/// Checks that threads which all do the work at once get what one gets alone afterwards.
void check_at_once(const std::function<Numbers()>& work) {
  std::array<std::future<Numbers>, 3> running;
  for (auto& each : running) each = std::async(std::launch::async, work);
  for (auto& each : running) each.wait();
  const Numbers alone = work();
  REQUIRE(!alone.empty());
  for (auto& each : running) CHECK(largest_difference(each.get(), alone) < 1e-2);
}

template <class Estimator>
Estimator quick_to_fit() {
  typename Estimator::Parameters parameters;
  if constexpr (requires { parameters.num_round; }) parameters.num_round = 3;
  if constexpr (requires { parameters.n_estimators; }) parameters.n_estimators = 3;
  if constexpr (requires { parameters.max_depth; }) parameters.max_depth = 3;
  if constexpr (requires { parameters.eps; }) parameters.eps = 1.5;
  return Estimator(parameters, {2});
}

template <class Estimator>
Numbers results_of(const Estimator& fitted, const Dataset<float>& rows) {
  if constexpr (requires { fitted.kneighbors(rows); }) {
    return fitted.kneighbors(rows.slice(0, 40)).distances;
  } else if constexpr (requires { fitted.transform(rows); }) {
    return fitted.transform(rows).values;
  } else if constexpr (requires { fitted.predict_raw(rows); }) {
    Numbers results = fitted.predict_raw(rows).values;
    results.push_back(fitted.predict_row(std::vector<float>(rows.columns(), 1)));
    return results;
  } else {
    return {fitted.labels().begin(), fitted.labels().end()};
  }
}

using AllKinds = std::tuple<SnapBoostClassifier<>, RandomForestClassifier<>,
                            DecisionTreeRegressor<>, LogisticRegression<>, LinearRegression<>,
                            KMeans<>, DBSCAN<>, PCA<>, TruncatedSVD<>, NearestNeighbors<>>;

}  // namespace

TEMPLATE_LIST_TEST_CASE("threads fit and predict at once", "[threads][long]", AllKinds) {
  const auto dense =
      linear_table<float>({.rows = 3000, .columns = 12, .classes = 3, .density = 0.7});
  for (const Dataset<float>& data : {dense, as_csr(dense)}) {
    check_at_once([&] { return results_of(quick_to_fit<TestType>().fit(data), data); });
    // Its first predictions are among those at once, so they meet whatever it sets up lazily.
    const TestType shared = quick_to_fit<TestType>().fit(data);
    check_at_once([&] { return results_of(shared, data); });
  }
}

}  // namespace snapml::test::on_backend
