#include "report.hpp"

#include <algorithm>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>

#include "snapml/io/atomic_file.hpp"

namespace snapml::tool {
namespace {

using Json = nlohmann::ordered_json;

/// Keeps a file's text from steering the terminal.
std::string printable(std::string text) {
  std::replace_if(text.begin(), text.end(), [](unsigned char c) { return c < ' '; }, '?');
  return text;
}

void print_item(std::ostream& out, const Json& value) {
  if (value.is_string()) {
    out << printable(value.get<std::string>());
  } else if (value.is_number_float()) {
    out << std::setprecision(6) << value.get<double>();
  } else {
    out << value;
  }
}

void print_list(std::ostream& out, const Json& list) {
  constexpr std::size_t most_shown = 30;
  for (std::size_t i = 0; i < std::min(list.size(), most_shown); ++i)
    print_item(out << (i > 0 ? ", " : ""), list[i]);
  if (list.size() > most_shown) out << " and " << list.size() - most_shown << " more";
}

// NOLINTNEXTLINE(misc-no-recursion): groups nest one deep
void print_group(std::ostream& out, const Json& group, const std::string& indent) {
  std::size_t width = 0;
  for (const auto& item : group.items()) width = std::max(width, item.key().size());
  for (const auto& item : group.items()) {
    const Json& value = item.value();
    out << indent << printable(item.key());
    if (value.is_object()) {
      print_group(out << '\n', value, indent + "  ");
      continue;
    }
    out << std::string(width + 2 - item.key().size(), ' ');
    value.is_array() ? print_list(out, value) : print_item(out, value);
    out << '\n';
  }
}

}  // namespace

Report::Report() : values_(std::make_unique<Json>(Json::object())) {}
Report::~Report() = default;

Json& Report::place(const std::string& name) {
  const std::size_t dot = name.find('.');
  return dot == name.npos ? (*values_)[name]
                          : (*values_)[name.substr(0, dot)][name.substr(dot + 1)];
}

void Report::add(const std::string& name, const std::string& text) { place(name) = text; }
void Report::add(const std::string& name, std::size_t count) { place(name) = count; }
void Report::add(const std::string& name, double number) { place(name) = number; }
void Report::add(const std::string& name, const std::vector<std::string>& texts) {
  place(name) = texts;
}
void Report::add(const std::string& name, const std::vector<double>& numbers) {
  place(name) = numbers;
}

void Report::add(const std::string& name, const std::vector<std::int64_t>& numbers) {
  place(name) = numbers;
}

void Report::add(const std::string& name, const Table& rows) {
  for (std::size_t row = 0; row < rows.rows; ++row) {
    place(name).push_back(std::vector(rows.row(row).begin(), rows.row(row).end()));
  }
}
void Report::add_flag(const std::string& name, bool flag) { place(name) = flag; }
void Report::append(const std::string& name, double number) { place(name).push_back(number); }

void Report::print(bool as_json) const {
  std::ostringstream out;
  if (as_json) {
    out << values_->dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
  } else {
    print_group(out, *values_, "");
  }
  detail::write_to_descriptor(STDOUT_FILENO, "standard output",
                              [&](const ByteSink& sink) { sink(out.str()); });
}

}  // namespace snapml::tool
