// Several ranks' rows into one file. Rank 0 writes it, so they need share no file system.
#pragma once

#include <string>
#include <vector>

#include "snapml/comm/shared_schema.hpp"
#include "snapml/core/conform.hpp"
#include "snapml/io/atomic_file.hpp"

namespace snapml::detail {

/// Every rank produces, and what rank 0 does replaces the file.
inline void write_on_first_rank(const Communicator& ranks, const std::string& path,
                                FunctionRef<void(const ByteSink&)> produce) {
  ranks.rank() == 0 ? write_atomically(path, produce) : produce([](std::string_view) {});
}

/// Rank 0's sink takes what every rank produces, one rank after another.
inline void write_in_turn(Communicator& ranks, const ByteSink& sink,
                          FunctionRef<void(const ByteSink&)> produce) {
  if (ranks.rank() == 0) produce(sink);
  for (std::size_t turn = 1; turn < ranks.size(); ++turn) {
    std::string piece;
    // An empty piece ends the turn.
    const auto pass_on = [&] {
      const bool goes_on = on_any_rank(ranks, !piece.empty());
      std::vector<std::string> messages(ranks.size());
      messages[0] = std::exchange(piece, {});
      if (goes_on) sink(exchange_messages(ranks, messages)[turn]);
      return goes_on;
    };
    if (ranks.rank() == turn) {
      produce([&](std::string_view bytes) {
        constexpr std::size_t enough = 1 << 20;
        for (std::size_t first = 0; first < bytes.size(); first += enough) {
          if (piece.append(bytes.substr(first, enough)).size() >= enough) pass_on();
        }
      });
    }
    while (pass_on()) continue;
  }
}

/// How many targets, weights and offsets each row has, on every rank that has rows.
template <class Scalar>
std::array<std::uint32_t, 3> values_per_row(Communicator& ranks, const Dataset<Scalar>& data) {
  const auto each = [&](const Values& values) {
    return static_cast<std::uint32_t>(values.size() / data.rows());
  };
  std::vector<std::array<std::uint32_t, 3>> counts;
  if (data.rows() > 0)
    counts.push_back({each(data.targets), each(data.weights), each(data.offsets)});
  counts = gather_items(ranks, std::move(counts));
  if (std::adjacent_find(counts.begin(), counts.end(), std::not_equal_to<>()) != counts.end())
    fail<DataError>("only some of the ranks have targets, weights or offsets");
  return counts.empty() ? std::array<std::uint32_t, 3>{} : counts[0];
}

/// This rank's rows with the schema and the layout that all ranks' are written in. It is not CSC.
template <class Scalar>
Dataset<Scalar> in_shared_terms(Communicator& ranks, const Dataset<Scalar>& data) {
  if (ranks.size() == 1) return data.with_whole_rows();
  values_per_row(ranks, data);
  const Schema shared = agree_on_schema(ranks, data.schema, data.rows());
  Dataset<Scalar> own = data.rows() > 0 ? conform(data, shared).with_whole_rows()
                                        : Dataset<Scalar>({nullptr, 0, shared.columns});
  if (on_any_rank(ranks, own.features.is_sparse()) && !own.features.is_sparse())
    own.adopt(to_csr(own.features), shared.columns);
  own.features.columns = shared.columns;
  own.schema = shared;
  if (data.rows() == 0 || data.schema.class_names == shared.class_names) return own;
  check_targets(data.rows(), data.targets, {}, data.schema.class_names);
  std::vector<double> labels;
  for (const double label : data.targets) {
    const std::string& name = data.schema.class_names[static_cast<std::size_t>(label)];
    labels.push_back(static_cast<double>(*find_sorted(shared.class_names, name)));
  }
  own.targets = std::move(labels);
  return own;
}

}  // namespace snapml::detail
