#include "support.hpp"

using namespace snapml;
using namespace snapml::test;

TEST_CASE("metrics of predictions match values worked out on paper") {
  const Numbers labels{3, 70, 70, 3};
  const MetricOptions weighted{.sample_weight = Numbers{1, 2, 0, 5}};
  CHECK(accuracy_score(labels, Numbers{3, 3, 3, 3}) == 0.5);
  CHECK(accuracy_score(labels, Numbers{3, 3, 3, 3}, weighted) == 0.75);
  CHECK(log_loss(labels, Numbers{0.2, 0.5, 0, 0.9}, weighted) ==
        Approx(-std::log(0.8 * 0.25 * 1e-5) / 8));
  CHECK(log_loss(Numbers{0, 1}, Numbers{0, 0}) == Approx(26 * std::log(2)));
  CHECK(hinge_loss(labels, Numbers{-2, 0.5, -9, 1}, weighted) == Approx(11.0 / 8));
  CHECK(roc_auc_score(labels, Numbers{1, 2, 0, 2}, weighted) == Approx(3.5 / 6));
  CHECK(mean_squared_error(Numbers{1, 2, 3, 4}, Numbers{1, 4, 0, 3}, weighted) == Approx(13.0 / 8));
  CHECK(r2_score(Numbers{1, 2, 3}, std::vector<float>{1, 2, 4}) == Approx(0.5));

  CHECK(std::isnan(r2_score(Numbers{0.1, 0.1, 0.1}, Numbers{0, 0, 0})));

  const Table three{2, 3, {0.5, 0.3, 0.2, 0.1, 0.2, 0.7}};
  const MetricOptions classes{.classes = {1, 2, 9}};
  CHECK(log_loss(Numbers{2, 9}, three, classes) == Approx(-std::log(0.3 * 0.7) / 2));
  CHECK(hinge_loss(Numbers{2, 9}, three, classes) == Approx((1.2 + 0.5) / 2));
  CHECK(roc_auc_score(Numbers{0, 1}, Table{2, 2, {0.9, 0.1, 0.3, 0.7}}) == 1);
  CHECK(hinge_loss(Numbers{1, 1}, Numbers{0, 2}) == 0.5);
}

TEST_CASE("metrics are taken over the rows of all ranks") {
  std::vector<Numbers> results(3);
  run_thread_ranks(3, [&](Communicator& ranks) {
    const Numbers labels = std::array<Numbers, 3>{{{0, 0}, {}, {1, 0, 1}}}[ranks.rank()];
    const Numbers scores = std::array<Numbers, 3>{{{0.1, 0.8}, {}, {0.2, 0, 1}}}[ranks.rank()];
    const MetricOptions options{.communicator = &ranks};
    results[ranks.rank()] = {roc_auc_score(labels, scores, options),
                             log_loss(labels, scores, options), hinge_loss(labels, scores, options),
                             accuracy_score(labels, scores, options),
                             r2_score(labels, scores, options)};
  });
  const Numbers expected{5.0 / 6, -std::log(0.9 * 0.2 * 0.2) / 5, 4.7 / 5, 0.4, 1 - 1.29 / 1.2};
  for (const Numbers& result : results) CHECK(largest_difference(result, expected) < 1e-12);
}

TEST_CASE("metrics refuse predictions that do not fit the labels") {
  check_error("2 targets, but predictions for 1 rows",
              [] { accuracy_score(Numbers{0, 1}, Numbers{0}); });
  check_error("row 1 is 1.5; it must be from 0 to 1",
              [] { log_loss(Numbers{0, 1}, Numbers{0, 1.5}); });
  check_error("row 0 is nan", [] { mean_squared_error(Numbers{0}, Numbers{missing}); });
  check_error("there are 3 classes, but the predictions are for 2",
              [] { hinge_loss(Numbers{0, 1, 2}, Numbers{0, 1, 2}); });
  check_error("no rows", [] { r2_score(Numbers{}, Numbers{}); });
}
