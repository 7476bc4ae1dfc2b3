#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "snapml/core/progress.hpp"
#include "snapml/core/random.hpp"
#include "snapml/io/checkpoint_file.hpp"
#include "snapml/training/labelled_rows.hpp"
#include "snapml/training/together.hpp"

namespace snapml::detail {

/// A hash of all ranks' rows that depends neither on their sharding nor on their layout. Checkpoint
/// files hold it, so it must not change.
template <class Scalar>
std::uint64_t hash_rows(const ThreadTeam& team, Communicator& ranks,
                        const LabelledRows<Scalar>& rows) {
  const Dataset<Scalar> data = rows.data.on_host();
  const std::uint64_t first_row = sum_before(ranks, data.rows());
  const std::size_t outputs = data.offsets.size() / std::max<std::size_t>(data.rows(), 1);
  const RandomKey key(0, Draw::hash);
  const auto hash_cell = [&](std::size_t row, std::size_t column, double value) -> std::uint64_t {
    const std::uint64_t place = key.bits((first_row + row) << 27 ^ column);
    return value == 0
               ? 0
               : key.bits(place ^ (std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value)));
  };
  std::vector<std::uint64_t> sums(data.features.layout == Layout::csc ? 1 : team.size());
  team.run(sums.size(), [&](std::size_t part, std::size_t) {
    const Interval own = even_part(data.rows(), sums.size(), part);
    std::uint64_t sum = 0;
    data.features.for_each_stored(own, {0, data.columns()},
                                  [&](std::size_t row, std::size_t column, Scalar value) {
                                    sum += hash_cell(row, column, value);
                                  });
    for (std::size_t row = own.begin; row < own.end; ++row) {
      sum += hash_cell(row, limits::columns, rows.targets()[row]) +
             hash_cell(row, limits::columns + 1, data.weights.at_or(row, 1));
      for (std::size_t k = 0; k < outputs; ++k)
        sum += hash_cell(row, limits::columns + 2 + k, data.offsets[row * outputs + k]);
    }
    sums[part] = sum;
  });
  return sum_count(ranks, std::accumulate(sums.begin(), sums.end(), std::uint64_t{0}));
}

/// A fit's checkpoint. Only rank 0 touches the file, so the ranks need share no file system.
class Checkpoints {
 public:
  Checkpoints(Communicator& ranks, Checkpoint wanted)
      : ranks_(ranks),
        wanted_(std::move(wanted)),
        is_wanted_(on_any_rank(ranks, ranks.rank() == 0 && !wanted_.path.empty())) {
    check_parameter("every_seconds", wanted_.every_seconds, Range::at_least(0));
  }

  bool is_wanted() const { return is_wanted_; }

  /// Says which fit this is. `model` has only its columns and classes so far.
  template <class Parameters, class Scalar>
  void identify(std::string_view family, const Parameters& parameters, const SupervisedModel& model,
                const ThreadTeam& team, const LabelledRows<Scalar>& rows) {
    if (!is_wanted_) return;
    identity_ = {concat(family, model.is_classifier() ? " classifier" : " regressor"),
                 list_settings(parameters),
                 checksum(to_bytes(model.schema, model.classes), hash_rows(team, ranks_, rows))};
    add_setting("precision", sizeof(Scalar) == 4 ? "float" : "double");
  }

  /// Anything else that the result depends on.
  void add_setting(std::string_view name, std::string_view value) {
    identity_.settings.push_back(concat(name, " ", value));
  }

  /// Reads the state. Without a file it is saved instead, so that a bad path shows at once.
  template <class... State>
  void resume(FunctionRef<bool()> is_sound, State&... state) {
    if (!is_wanted_) return;
    if (ranks_.rank() == 0) Drafts(wanted_.path).remove_all();
    const bool exists = ranks_.rank() == 0 && ::access(wanted_.path.c_str(), F_OK) == 0;
    std::string bytes =
        ranks_.broadcast(exists ? std::string(FileBytes::open(wanted_.path).bytes) : "");
    if (bytes.empty()) return save(state...);
    CheckpointFile file(FileBytes::from_string(std::move(bytes), wanted_.path));
    file.check_is_of(identity_);
    file.read(is_sound, state...);
  }

  /// A fit that `is_cancelled` is always saved.
  bool is_due(bool is_cancelled) const {
    if (!is_wanted_) return false;
    // Saving takes a small share of the time, and so does the work that a crash would lose.
    const double usual = std::max({1.0, 50 * cost_, std::min(saved_at_ / 10, 600.0)});
    return is_cancelled || clock_.seconds() - saved_at_ >= wanted_.every_seconds.value_or(usual);
  }

  template <class... State>
  void save(const State&... state) {
    if (ranks_.rank() != 0) return;
    const double start = clock_.seconds();
    write_atomically(wanted_.path, [&](const ByteSink& sink) {
      write_sealed_values(sink, checkpoint_file, identity_, state...);
    });
    saved_at_ = clock_.seconds();
    cost_ = saved_at_ - start;
  }

 private:
  Communicator& ranks_;
  Checkpoint wanted_;
  bool is_wanted_;
  FitIdentity identity_;
  Stopwatch clock_;
  double saved_at_ = 0;
  double cost_ = 0;
};

}  // namespace snapml::detail
