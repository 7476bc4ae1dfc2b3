#include "input.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <filesystem>
#include <iostream>
#include <memory>

namespace snapml::tool {
namespace {

using detail::fail;

/// A compressed stream, or a zip or tar archive of one file.
std::string unpack(const FileBytes& file) {
  const std::unique_ptr<archive, decltype(&archive_read_free)> reader(archive_read_new(),
                                                                      archive_read_free);
  const auto check = [&](la_ssize_t status) {
    if (status >= 0) return status;
    const char* reason = archive_error_string(reader.get());
    fail<FileError>("cannot unpack ", file.name, ": ",
                    reason != nullptr ? reason : "it is damaged");
  };
  for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
                             archive_read_support_filter_xz, archive_read_support_filter_zstd,
                             archive_read_support_filter_lz4, archive_read_support_format_zip,
                             archive_read_support_format_tar, archive_read_support_format_raw,
                             archive_read_support_format_empty}) {
    support(reader.get());
  }
  check(archive_read_open_memory(reader.get(), file.bytes.data(), file.bytes.size()));

  std::string contents;
  std::array<char, 1 << 16> block{};
  archive_entry* entry = nullptr;
  for (bool found = false; check(archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF;) {
    const char* path = archive_entry_pathname(entry);
    const bool is_finder_extra = path != nullptr && std::string_view(path).starts_with("__MACOSX/");
    if (archive_entry_filetype(entry) == AE_IFDIR || is_finder_extra) continue;
    if (std::exchange(found, true)) {
      fail<FileError>(file.name,
                      " is a workbook or holds several files; save or unpack one as CSV");
    }
    while (const la_ssize_t count =
               check(archive_read_data(reader.get(), block.data(), block.size()))) {
      contents.append(block.data(), static_cast<std::size_t>(count));
    }
  }
  return contents;
}

bool is_standard_stream(const std::string& path) { return path.empty() || path == "-"; }

}  // namespace

FileBytes open_input(const std::string& path) {
  const FileBytes file = path == "-" ? FileBytes::from_descriptor(STDIN_FILENO, "standard input")
                                     : FileBytes::open(path);
  return is_compressed(file.bytes) ? FileBytes::from_string(unpack(file), file.name) : file;
}

AnyDataset read_data(const FileBytes& file, const LoadOptions& options, Precision precision) {
  if (precision == Precision::single) return load<float>(file, options);
  if (precision == Precision::twice) return load<double>(file, options);
  return load_fitting(file, options);
}

void note_dropped_rows(const std::string& file, std::size_t rows) {
  if (rows == 0) return;
  std::cerr << "snapml: dropped " << rows << (rows == 1 ? " row" : " rows") << " of " << file
            << " with no target\n";
}

void check_output(const std::string& output, const std::vector<std::string>& inputs) {
  namespace fs = std::filesystem;
  if (is_standard_stream(output)) return;
  std::error_code absent;
  for (const std::string& input : inputs) {
    if (fs::is_regular_file(input, absent) && fs::equivalent(input, output, absent)) {
      fail<ParameterError>("the output would replace the input ", input);
    }
  }
  if (fs::is_directory(output, absent))
    fail<FileError>("cannot write ", output, ": it is a directory");
  const fs::path needed =
      fs::exists(output, absent) ? fs::path(output) : fs::absolute(output).parent_path();
  if (::access(needed.c_str(), W_OK) != 0) detail::fail_with_errno("write", output);
}

void write_output(const std::string& path, detail::FunctionRef<void(const ByteSink&)> produce) {
  if (!is_standard_stream(path)) return detail::write_atomically(path, produce);
  detail::write_to_descriptor(STDOUT_FILENO, "standard output", produce);
}

}  // namespace snapml::tool
