// DBSCAN's cores and their links, from a stream of the pairs of rows that are near each other.
#pragma once

#include <deque>

#include "snapml/backend/host/space.hpp"
#include "snapml/backend/points.hpp"
#include "snapml/core/components.hpp"

namespace snapml::detail {

/// One pass mostly does. Two rows that are cores already are joined at once, and any other pair is
/// kept for the end; a row is in few of those before it becomes a core. If they outgrow their
/// memory all the same, two more passes take their place.
class PairDensity {
 public:
  PairDensity(const Host& host, const Space& space, const DensityRule& rule)
      : space_(space),
        rule_(rule),
        masses_(space.rows()),
        leaders_(space.rows()),
        components_(space.rows()) {
    for (std::size_t row = 0; row < space.rows(); ++row) {
      masses_[row].store(rule.mass(row), relaxed);
      leaders_[row].store(Density::noise, relaxed);
    }
    for (std::size_t thread = 0; thread < host.team.size(); ++thread)
      sieves_.push_back(&readers_.emplace_back(*this));
  }

  /// `sift` compares the rows with themselves.
  Density find(FunctionRef<void(const Sifting&)> sift) {
    for (const Stage stage : {Stage::weighing, Stage::linking, Stage::bordering}) {
      stage_ = stage;
      if (stage == Stage::weighing || has_overflowed()) {
        sift({.sieves = sieves_, .only_earlier = true});
        continue;
      }
      for (const Reader& reader : readers_) {
        for (const auto& [one, other] : reader.kept) {
          if (is_wanted(one, other)) take(one, other);
        }
      }
    }
    Density density;
    for (std::size_t row = 0; row < space_.rows(); ++row) {
      density.is_core.push_back(is_core(row) ? 1 : 0);
      density.leaders.push_back(is_core(row) ? components_.root(row) : leaders_[row].load(relaxed));
    }
    return density;
  }

 private:
  enum class Stage { weighing, linking, bordering };

  static constexpr auto relaxed = std::memory_order_relaxed;
  static constexpr std::size_t kept_per_row = 32;

  class alignas(cache_line) Reader final : public Sieve {
   public:
    std::deque<std::pair<std::uint32_t, std::uint32_t>> kept;

    explicit Reader(PairDensity& all) : all_(all), probe_(all.space_, all.space_) {}

    double open(std::size_t slot, std::size_t query) override {
      if (queries_.size() <= slot) queries_.resize(slot + 1);
      queries_[slot] = query;
      return all_.rule_.limit;
    }

    double offer(std::size_t slot, std::size_t row, double low, double high) override {
      const std::size_t query = queries_[slot];
      const double limit = all_.rule_.limit;
      if (low > limit || !all_.is_wanted(query, row) ||
          (high > limit && probe_.key(query, row) > limit))
        return limit;
      if (!all_.take(query, row) && !all_.has_overflowed()) {
        kept.emplace_back(query, row);
        if (kept.size() % 1024 == 0) all_.kept_.fetch_add(1024, relaxed);
      }
      return limit;
    }

    void close(std::size_t /*slot*/) override {}

   private:
    PairDensity& all_;
    Probe probe_;
    std::vector<std::size_t> queries_;
  };

  bool has_overflowed() const { return kept_.load(relaxed) > kept_per_row * space_.rows(); }
  bool is_core(std::size_t row) const { return masses_[row].load(relaxed) >= rule_.least; }

  /// Whether it matters if these two are near.
  bool is_wanted(std::size_t one, std::size_t other) {
    if (stage_ == Stage::bordering) return is_core(one) != is_core(other);
    if (!is_core(one) || !is_core(other)) return stage_ == Stage::weighing;
    return components_.root(one) != components_.root(other);
  }

  /// Returns false if the pair may be needed again.
  bool take(std::size_t one, std::size_t other) {
    if (stage_ == Stage::bordering) {
      const std::uint32_t leader = components_.root(is_core(one) ? one : other);
      std::atomic<std::uint32_t>& own = leaders_[is_core(one) ? other : one];
      for (std::uint32_t seen = own.load(relaxed);
           leader < seen && !own.compare_exchange_weak(seen, leader, relaxed);) {
      }
      return true;
    }
    if (!is_core(one)) masses_[one].fetch_add(rule_.mass(other), relaxed);
    if (!is_core(other)) masses_[other].fetch_add(rule_.mass(one), relaxed);
    if (!is_core(one) || !is_core(other)) return false;
    components_.join(one, other);
    return true;
  }

  const Space& space_;
  const DensityRule& rule_;
  Stage stage_ = Stage::weighing;
  std::vector<std::atomic<std::uint64_t>> masses_;
  std::vector<std::atomic<std::uint32_t>> leaders_;
  Components components_;
  std::deque<Reader> readers_;
  std::vector<Sieve*> sieves_;
  std::atomic<std::size_t> kept_ = 0;
};

}  // namespace snapml::detail
