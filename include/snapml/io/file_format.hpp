#pragma once

#include <array>

#include "snapml/core/parameters.hpp"

namespace snapml {

/// To a reader, `csv` and `tsv` both mean a table with any delimiter.
enum class FileFormat { csv, tsv, svmlight, snap, ibm_snap };

/// The first spelling is the format's name. Each is also an extension that selects it.
constexpr auto choices(FileFormat /*tag*/) {
  using Choice = detail::Choice<FileFormat>;
  return std::array{Choice{"csv", FileFormat::csv},           Choice{"tsv", FileFormat::tsv},
                    Choice{"svmlight", FileFormat::svmlight}, Choice{"svm", FileFormat::svmlight},
                    Choice{"libsvm", FileFormat::svmlight},   Choice{"snap", FileFormat::snap},
                    Choice{"ibm-snap", FileFormat::ibm_snap}, Choice{"ibm", FileFormat::ibm_snap}};
}

inline std::string to_string(FileFormat format) { return detail::Codec<FileFormat>::write(format); }

/// The format that a path's extension names, if it names one.
inline std::optional<FileFormat> format_of_extension(std::string_view path) {
  std::string extension(path.substr(path.rfind('.') + 1));
  for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return detail::Codec<FileFormat>::read(extension);
}

}  // namespace snapml
