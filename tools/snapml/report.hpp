#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "snapml/core/values.hpp"

namespace snapml::tool {

/// Named results, printed as aligned text or as JSON.
class Report {
 public:
  Report();
  ~Report();
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;

  /// A dot in `name` puts the value in a group.
  void add(const std::string& name, const std::string& text);
  void add(const std::string& name, std::size_t count);
  void add(const std::string& name, double number);
  void add(const std::string& name, const std::vector<std::string>& texts);
  void add(const std::string& name, const std::vector<double>& numbers);
  void add(const std::string& name, const std::vector<std::int64_t>& numbers);
  void add(const std::string& name, const Table& rows);
  void add_flag(const std::string& name, bool flag);

  /// Adds to the end of a list.
  void append(const std::string& name, double number);

  void print(bool as_json) const;

 private:
  nlohmann::ordered_json& place(const std::string& name);

  std::unique_ptr<nlohmann::ordered_json> values_;
};

}  // namespace snapml::tool
