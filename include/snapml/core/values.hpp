#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace snapml {
namespace detail {

template <class Sequence, class Item>
concept SequenceOf = requires(const Sequence& sequence) {
  std::size(sequence);
  { sequence[0] } -> std::convertible_to<Item>;
};

}  // namespace detail

/// A number for each row: targets, weights or offsets. It borrows a named vector or a span of
/// doubles, and converts any other container or Eigen vector.
class Values {
 public:
  Values() = default;
  Values(std::span<const double> values, std::shared_ptr<const void> owner = {})
      : values_(values), owner_(std::move(owner)) {}
  Values(std::span<double> values) : values_(values) {}
  Values(const std::vector<double>& values) : values_(values) {}

  Values(std::vector<double>&& values) {
    auto owned = std::make_shared<const std::vector<double>>(std::move(values));
    values_ = *owned;
    owner_ = std::move(owned);
  }

  template <detail::SequenceOf<double> Sequence>
  Values(const Sequence& sequence) : Values(converted(sequence)) {}

  std::size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  const double* data() const { return values_.data(); }
  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }
  double operator[](std::size_t row) const { return values_[row]; }

  /// The value of a row, or `otherwise` if there are no values.
  double at_or(std::size_t row, double otherwise) const {
    return empty() ? otherwise : values_[row];
  }

  /// Shares `count` values from `first` on. Empty values stay empty.
  Values slice(std::size_t first, std::size_t count) const {
    return empty() ? Values() : Values(values_.subspan(first, count), owner_);
  }

 private:
  template <class Sequence>
  static std::vector<double> converted(const Sequence& sequence) {
    std::vector<double> values(static_cast<std::size_t>(std::size(sequence)));
    for (decltype(std::size(sequence)) i = 0; i < std::size(sequence); ++i) {
      values[static_cast<std::size_t>(i)] = static_cast<double>(sequence[i]);
    }
    return values;
  }

  std::span<const double> values_;
  std::shared_ptr<const void> owner_;
};

/// A result with several numbers for each row, stored row by row.
struct Table {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> values;

  double operator()(std::size_t row, std::size_t column) const {
    return values[row * columns + column];
  }
  std::span<double> row(std::size_t index) { return {&values[index * columns], columns}; }
  std::span<const double> row(std::size_t index) const {
    return {&values[index * columns], columns};
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.rows, self.columns, self.values);
  }
};

}  // namespace snapml
