#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <vector>

#include "snapml/comm/communicator.hpp"
#include "snapml/core/schema.hpp"
#include "snapml/io/file_format.hpp"

namespace snapml {

/// A column's name, its position from 0, or "last". A name in the header wins over the other two.
struct ColumnRef {
  std::string text;

  ColumnRef() = default;
  ColumnRef(std::string name) : text(std::move(name)) {}
  ColumnRef(const char* name) : text(name) {}
  template <std::integral Position>
  ColumnRef(Position position) : text(detail::to_text(position)) {}

  bool empty() const { return text.empty(); }
};

/// Share `index` of `count` nearly equal shares of the rows.
struct Part {
  std::size_t index = 0;
  std::size_t count = 1;
};

/// What is left unset is worked out from the file.
struct LoadOptions {
  ColumnRef target{};
  ColumnRef weight{};
  ColumnRef offset{};
  std::vector<ColumnRef> drop{};
  /// Columns that hold categories even where they look like numbers.
  std::vector<ColumnRef> categorical{};
  std::optional<FileFormat> format{};
  std::optional<bool> header{};
  std::optional<char> delimiter{};
  /// '.' or ','. Once it is set, the other may group thousands.
  std::optional<char> decimal{};
  /// The cells that mean "missing" besides an empty one, in place of NA, NaN, ? and the like.
  std::vector<std::string> missing{};
  /// For svmlight: the index of the first column, 0 or 1.
  std::optional<int> index_base{};
  /// A model's schema. The file is then read as the model's training file was.
  const Schema* like = nullptr;
  /// Reads no targets or weights, and so keeps the rows that lack a target.
  bool features_only = false;
  /// Throws a PrecisionError for a number that, as a float, might merge with another.
  bool refuse_rounding = false;
  /// Of a snap file, only this part is read. Other formats are read whole and then cut.
  Part part{};
  /// The ranks that read together. Those that have the same file each read only a part of it. All
  /// understand their text as one process would, and an error on any is thrown on all.
  Communicator* communicator = nullptr;
  /// Says that no other rank has this file, even if one looks the same.
  bool own_file = false;
  /// 0 takes as many as the process is allowed, or a rank's share of those.
  int threads = 0;
};

}  // namespace snapml
