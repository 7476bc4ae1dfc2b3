#include "support.hpp"

using namespace snapml;
using namespace snapml::test;

TEST_CASE("the branch-free exponential agrees with the standard one") {
  double worst_float = 0;
  double worst_double = 0;
  for (int step = -6000; step <= 6000; ++step) {
    const float x = static_cast<float>(step) / 100;
    worst_float = std::max(worst_float, std::abs(detail::exponential(x) / std::exp(double{x}) - 1));
    worst_double =
        std::max(worst_double, std::abs(detail::exponential(x * 11.0) / std::exp(x * 11.0) - 1));
  }
  CHECK(worst_float < 3e-7);
  CHECK(worst_double < 1e-15);
  CHECK(std::isnormal(detail::exponential(-infinity)));
  CHECK(std::isnormal(detail::exponential(1e30F)));
}

TEST_CASE("each loss's derivatives match finite differences of its value") {
  // A deviance or squared error is twice the function that is differentiated.
  const auto check = [](auto loss, double target, double factor) {
    for (const double score : {-2.5, -0.3, 0.4, 1.9}) {
      constexpr double step = 1e-4;
      const auto at = [&](double change) { return loss.value(target, score + change) / factor; };
      const auto derivatives = loss.derivatives(target, score);
      CHECK(derivatives.gradient == Approx((at(step) - at(-step)) / (2 * step)).epsilon(1e-5));
      CHECK(derivatives.hessian ==
            Approx((at(step) - 2 * at(0) + at(-step)) / (step * step)).epsilon(1e-4));
    }
  };
  check(detail::SquaredLoss{}, 0.7, 2);
  for (const double target : {0.0, 0.3, 1.0}) check(detail::LogisticLoss{}, target, 1);
  for (const double power : {1.0, 1.4, 2.0}) check(detail::TweedieLoss{power}, 2.5, 2);
  check(detail::TweedieLoss{1.4}, 0, 2);

  const detail::QuantileLoss pinball{0.2};
  CHECK(pinball.derivatives(1, 3).gradient == Approx(pinball.value(1, 4) - pinball.value(1, 3)));
  CHECK(pinball.derivatives(5, 3).gradient == Approx(pinball.value(5, 4) - pinball.value(5, 3)));
}

TEST_CASE("a deviance is zero at the target") {
  for (const double power : {1.0, 1.3, 2.0})
    CHECK(detail::TweedieLoss{power}.value(3, std::log(3)) == Approx(0).margin(1e-12));
}

TEST_CASE("weighted quantiles over ranks equal those of a sort") {
  Random random(2);
  const Numbers values =
      generate(300, [&](std::size_t) { return std::round(random.normal() * 30) / 7; });
  Numbers sorted;
  for (std::size_t i = 0; i < values.size(); ++i) sorted.insert(sorted.end(), i % 4, values[i]);
  std::sort(sorted.begin(), sorted.end());
  for (const double alpha : {0.001, 0.31, 0.5, 0.999}) {
    std::array<Numbers, 2> found;
    run_thread_ranks(2, [&](Communicator& ranks) {
      std::vector<std::vector<detail::QuantileItem>> groups(2);
      for (std::size_t i = ranks.rank(); i < values.size(); i += 2)
        groups[0].push_back({detail::ordered_bits(values[i]), i % 4});
      found.at(ranks.rank()) =
          detail::weighted_quantiles(detail::ThreadTeam(1), ranks, groups, alpha);
    });
    const auto place =
        static_cast<std::size_t>(std::ceil(alpha * static_cast<double>(sorted.size())));
    CHECK(found[0] == Numbers{sorted[place - 1], 0});
    CHECK(found[1] == found[0]);
  }
}

TEST_CASE("the area under the ROC curve counts weighted pairs, with ties as halves") {
  Random random(3);
  const Numbers scores = generate(80, [&](std::size_t) { return random.whole(9); });
  const Numbers weights = generate(80, [&](std::size_t) { return random.uniform(); });
  const auto is_positive = [&](std::size_t row) {
    return scores[row] + static_cast<double>(row % 7) > 7;
  };
  double won = 0;
  double all = 0;
  for (std::size_t i = 0; i < 80; ++i) {
    for (std::size_t j = 0; j < 80; ++j) {
      const double pair = is_positive(i) && !is_positive(j) ? weights[i] * weights[j] : 0;
      won += pair * (scores[i] > scores[j] ? 1 : scores[i] == scores[j] ? 0.5 : 0);
      all += pair;
    }
  }
  SelfCommunicator self;
  const detail::WeightedRows rows(detail::ThreadTeam(1), self, 80, weights);
  CHECK(rows.roc_auc(is_positive, [&](std::size_t row) { return scores[row]; }) ==
        Approx(won / all));
}

TEST_CASE("the area under the ROC curve is taken over all ranks") {
  std::array<double, 2> areas{};
  run_thread_ranks(2, [&](Communicator& ranks) {
    const Numbers scores = ranks.rank() == 0 ? Numbers{0.1, 0.2} : Numbers{0.8, 0.9};
    areas.at(ranks.rank()) = detail::WeightedRows(detail::ThreadTeam(1), ranks, 2, {})
                                 .roc_auc([](std::size_t row) { return row == 1; },
                                          [&](std::size_t row) { return scores[row]; });
  });
  CHECK(areas == std::array{0.75, 0.75});
}

TEST_CASE("bins use their budget, and a heavy value gets one to itself") {
  Random random(4);
  detail::ColumnSample<float> sample;
  for (int i = 0; i < 5000; ++i) sample.push_back({static_cast<float>(random.normal()), 1});
  const Numbers edges =
      detail::EdgeChooser<float>().choose(sample, 15'000, {-9, 9, 5000, 0}, true, 64);
  CHECK(edges.size() >= 60);
  CHECK(edges.size() <= 63);
  CHECK(std::adjacent_find(edges.begin(), edges.end(), std::greater_equal<>()) == edges.end());
  const auto above_zero = std::lower_bound(edges.begin(), edges.end(), 0.0);
  CHECK(above_zero[0] - above_zero[-1] < 0.005);
}

TEST_CASE("the branch-free logarithm and cosine agree with the standard ones") {
  double worst_logarithm = 0;
  double worst_cosine = 0;
  for (int step = -4000; step <= 4000; ++step) {
    const double x = std::exp(step / 97.0);
    worst_logarithm =
        std::max(worst_logarithm, std::abs(detail::logarithm_1p(x) / std::log1p(x) - 1));
    const double turns = step / 3001.0;
    worst_cosine = std::max(worst_cosine, std::abs(detail::cosine_of_turns(turns) -
                                                   std::cos(6.283185307179586 * turns)));
  }
  CHECK(worst_logarithm < 1e-15);
  CHECK(worst_cosine < 3e-15);
  CHECK(detail::logarithm_1p(0) == 0);
}

TEST_CASE("the Cholesky factor solves its system at every size and instruction set") {
  Random random(1);
  for (const std::size_t size : {1U, 7U, 33U, 230U}) {
    detail::SquareMatrix matrix(size);
    const Numbers solution = generate(size, [&](std::size_t) { return random.normal(); });
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = i; j < size; ++j) matrix[i][j] = random.normal() + (i == j ? 40 : 0);
    }
    matrix.mirror();
    for (const InstructionSet set : runnable_instruction_sets()) {
      Numbers values = generate(
          size, [&](std::size_t i) { return detail::dot(matrix[i], solution.data(), size); });
      detail::SquareMatrix factor = matrix;
      CHECK(Cpu{2, set}.factorise(factor) > 0.5);
      factor.solve_factored(values.data());
      CHECK(largest_difference(values, solution) < 1e-12);
    }
    matrix[size - 1][size - 1] = -1;
    CHECK(Cpu().factorise(matrix) == 0);
  }
}
