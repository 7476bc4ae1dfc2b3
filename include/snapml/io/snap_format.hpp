// Our binary data format: a description, and then arrays that are used where they are mapped.
// See docs/file-formats.md.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "snapml/core/dataset.hpp"
#include "snapml/io/binary_writer.hpp"
#include "snapml/io/load_options.hpp"
#include "snapml/io/sealed_file.hpp"
#include "snapml/io/writing_together.hpp"

namespace snapml::detail {

struct SnapDescription {
  enum Body : std::uint32_t { dense, sparse, implicit };
  enum Section : std::size_t { targets, weights, offsets, starts, indices, values, sections };

  std::uint32_t body = dense;
  std::uint32_t scalar_bytes = 0;
  std::uint64_t rows = 0;
  /// Stored cells; 0 for a dense body.
  std::uint64_t entries = 0;
  /// How many each row has.
  std::uint32_t row_targets = 0;
  std::uint32_t row_weights = 0;
  std::uint32_t row_offsets = 0;
  std::uint32_t reserved = 0;
  std::uint64_t schema_bytes = 0;

  /// Where each array lies in the payload.
  std::array<Interval, sections> layout(std::size_t columns) const {
    const std::size_t cells = body == dense ? rows * columns : body == sparse ? entries : rows;
    const std::array<std::size_t, sections> sizes{rows * row_targets * 8,
                                                  rows * row_weights * 8,
                                                  rows * row_offsets * 8,
                                                  body == dense ? 0 : (rows + 1) * 8,
                                                  entries * 4,
                                                  cells * scalar_bytes};
    std::array<Interval, sections> places{};
    std::size_t end = sizeof(SnapDescription) + schema_bytes;
    for (std::size_t i = 0; i < sections; ++i) {
      places[i].begin = round_up(end, cache_line);
      end = places[i].end = places[i].begin + sizes[i];
    }
    return places;
  }
};

class SnapFile {
 public:
  SnapDescription description;
  Schema schema;

  explicit SnapFile(FileBytes bytes) : file_(std::move(bytes), data_file) {
    description = load_unaligned<SnapDescription>(file_.verified(0, sizeof(description)).data());
    ByteReader(file_.verified(sizeof(description), description.schema_bytes), file_.name())(schema);
    const SnapDescription& is = description;
    // These bounds also keep the sizes below from overflowing.
    if (!schema.is_consistent() || is.body > SnapDescription::implicit ||
        (is.scalar_bytes != 4 && is.scalar_bytes != 8) || is.row_targets > 1 ||
        is.row_weights > 1 || is.row_offsets > limits::classes || is.entries > file_.size() ||
        is.rows > std::uint64_t{1} << 44 ||
        (is.body == SnapDescription::dense && schema.columns > 0 &&
         is.rows > file_.size() / schema.columns) ||
        is.layout(schema.columns).back().end != file_.size()) {
      file_.refuse("its description does not fit its size");
    }
    places_ = description.layout(schema.columns);
  }

  /// Maps and verifies one part's rows, and touches no others. `Scalar` must be the file's.
  template <class Scalar>
  Dataset<Scalar> map(Part part, const ThreadTeam& team) const {
    using Is = SnapDescription;
    const Interval rows = even_part(description.rows, part.count, part.index);
    const auto values_of = [&](Is::Section section, std::size_t each) {
      const double* all = items<double>(section, {rows.begin * each, rows.end * each}, team);
      return Values(std::span(all + rows.begin * each, rows.size() * each), file_.owner());
    };
    Dataset<Scalar> data;
    data.schema = schema;
    data.storage = file_.owner();
    data.targets = values_of(Is::targets, description.row_targets);
    data.weights = values_of(Is::weights, description.row_weights);
    data.offsets = values_of(Is::offsets, description.row_offsets);
    const std::size_t columns = schema.columns;
    if (description.body == Is::dense) {
      const Scalar* cells =
          items<Scalar>(Is::values, {rows.begin * columns, rows.end * columns}, team);
      data.features = MatrixView<Scalar>(cells + rows.begin * columns, rows.size(), columns);
    } else {
      const std::uint64_t* starts =
          items<std::uint64_t>(Is::starts, {rows.begin, rows.end + 1}, team);
      const Interval entries{starts[rows.begin], starts[rows.end]};
      if (entries.begin > entries.end || entries.end > description.entries)
        file_.refuse("its rows are out of order");
      const bool is_implicit = description.body == Is::implicit;
      const Scalar* values = items<Scalar>(Is::values, is_implicit ? rows : entries, team);
      data.features = MatrixView<Scalar>::csr(rows.size(), columns, starts + rows.begin,
                                              items<std::uint32_t>(Is::indices, entries, team),
                                              is_implicit ? values + rows.begin : values);
      data.features.implicit_values = is_implicit;
    }
    check_structure(data.features, team);
    return data;
  }

 private:
  /// A section's first item, after verifying those that are wanted.
  template <class Item>
  const Item* items(SnapDescription::Section section, Interval wanted,
                    const ThreadTeam& team) const {
    file_.verified(places_[section].begin + wanted.begin * sizeof(Item),
                   wanted.size() * sizeof(Item), team);
    return reinterpret_cast<const Item*>(file_.data() + places_[section].begin);
  }

  SealedFile file_;
  std::array<Interval, SnapDescription::sections> places_;
};

/// One rank's rows of a section. The first of the row starts is not among them.
template <class Scalar>
void write_snap_section(const ByteSink& sink, const Dataset<Scalar>& data,
                        const SnapDescription& description, std::size_t section,
                        std::size_t earlier_entries) {
  using Is = SnapDescription;
  const MatrixView<Scalar>& matrix = data.features;
  if (section <= Is::offsets) {
    const Values& values = *std::array{&data.targets, &data.weights, &data.offsets}[section];
    sink(bytes_of(values.data(), values.size()));
  } else if (section == Is::starts) {
    write_items<std::uint64_t>(sink, [&](auto& write) {
      for (std::size_t row = 0, end = earlier_entries; row < matrix.rows; ++row)
        write(end += matrix.line(row).size());
    });
  } else if (section == Is::indices) {
    write_column_indices(sink, matrix);
  } else if (description.body != Is::implicit) {
    write_cells<Scalar>(sink, matrix);
  } else {
    write_items<Scalar>(sink, [&](auto& write) {
      for (std::size_t row = 0; row < matrix.rows; ++row) {
        const Interval line = matrix.line(row);
        write(line.size() == 0 ? 0 : matrix.values[matrix.implicit_values ? row : line.begin]);
      }
    });
  }
}

/// The ranks' data is `in_shared_terms`.
template <class Scalar>
void write_snap(const ByteSink& sink, Communicator& ranks, const Dataset<Scalar>& data) {
  const MatrixView<Scalar>& matrix = data.features;
  const std::string schema = to_bytes(data.schema);
  std::size_t entries = 0;
  for (std::size_t row = 0; matrix.is_sparse() && row < matrix.rows; ++row)
    entries += matrix.line(row).size();
  const std::size_t earlier_entries = sum_before(ranks, entries);
  const auto [targets, weights, offsets] = values_per_row(ranks, data);
  const SnapDescription description{!matrix.is_sparse() ? SnapDescription::dense
                                    : on_any_rank(ranks, !has_constant_rows(matrix))
                                        ? SnapDescription::sparse
                                        : SnapDescription::implicit,
                                    sizeof(Scalar),
                                    sum_count(ranks, matrix.rows),
                                    sum_count(ranks, entries),
                                    targets,
                                    weights,
                                    offsets,
                                    0,
                                    schema.size()};
  const auto places = description.layout(matrix.columns);
  write_sealed(sink, data_file, places.back().end, [&](const ByteSink& payload) {
    payload(bytes_of(&description, 1));
    payload(schema);
    std::size_t written = sizeof(description) + schema.size();
    for (std::size_t section = 0; section < places.size(); ++section) {
      payload(std::string(places[section].begin - written, '\0'));
      written = places[section].end;
      if (places[section].size() == 0) continue;
      if (section == SnapDescription::starts) payload(to_bytes(std::uint64_t{0}));
      write_in_turn(ranks, payload, [&](const ByteSink& own) {
        write_snap_section(own, data, description, section, earlier_entries);
      });
    }
  });
}

}  // namespace snapml::detail
