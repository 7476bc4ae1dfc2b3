#include "input.hpp"

#include <archive.h>
#include <archive_entry.h>
#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <filesystem>
#include <iostream>
#include <memory>

#include "snapml/io/text_writers.hpp"
#include "snapml/io/writing_together.hpp"

namespace snapml::tool {
namespace {

using detail::fail;

/// libarchive does not verify gzip's checksum, and would pass damaged data on.
std::string gunzip(const FileBytes& file) {
  constexpr int gzip_wrapper = 16;
  z_stream stream{};
  if (inflateInit2(&stream, gzip_wrapper + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);
  std::string contents;
  std::array<char, 1 << 16> block{};
  for (std::string_view rest = file.bytes;;) {
    stream.next_in = reinterpret_cast<const Bytef*>(rest.data());
    stream.avail_in = static_cast<uInt>(std::min<std::size_t>(rest.size(), 1U << 30));
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      fail<FileError>("cannot unpack ", file.name, ": ",
                      stream.msg != nullptr ? stream.msg : "it is cut short");
    }
    contents.append(block.data(), block.size() - stream.avail_out);
    rest.remove_prefix(
        static_cast<std::size_t>(reinterpret_cast<const char*>(stream.next_in) - rest.data()));
    if (status != Z_STREAM_END) continue;
    if (rest.empty()) return contents;
    inflateReset(&stream);
  }
}

/// Any other compressed stream, or a zip or tar archive of one file.
std::string unpack(const FileBytes& file) {
  const std::unique_ptr<archive, decltype(&archive_read_free)> reader(archive_read_new(),
                                                                      archive_read_free);
  const auto check = [&](la_ssize_t status) {
    if (status >= 0) return status;
    const char* reason = archive_error_string(reader.get());
    fail<FileError>("cannot unpack ", file.name, ": ",
                    reason != nullptr ? reason : "it is damaged");
  };
  for (const auto support : {archive_read_support_filter_bzip2, archive_read_support_filter_xz,
                             archive_read_support_filter_zstd, archive_read_support_filter_lz4,
                             archive_read_support_format_zip, archive_read_support_format_tar,
                             archive_read_support_format_raw, archive_read_support_format_empty}) {
    support(reader.get());
  }
  check(archive_read_open_memory(reader.get(), file.bytes.data(), file.bytes.size()));

  std::string contents;
  std::array<char, 1 << 16> block{};
  archive_entry* entry = nullptr;
  for (bool found = false; check(archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF;) {
    const char* path = archive_entry_pathname(entry);
    const bool is_finder_extra =
        path != nullptr && std::filesystem::path(path).filename().string().starts_with("._");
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
  FileBytes file = path == "-" ? FileBytes::from_descriptor(STDIN_FILENO, "standard input")
                               : FileBytes::open(path);
  if (file.bytes.starts_with("\x1F\x8B")) file = FileBytes::from_string(gunzip(file), file.name);
  const bool is_tar =
      file.bytes.size() >= 512 && file.bytes[256] == 0 && file.bytes.substr(257, 5) == "ustar";
  return is_tar || is_compressed(file.bytes) ? FileBytes::from_string(unpack(file), file.name)
                                             : file;
}

FileBytes open_model(const Request& request, const std::string& path) {
  if (request.ranks().size() == 1) return open_input(path);
  std::string bytes = request.is_first_rank() ? std::string(open_input(path).bytes) : "";
  return FileBytes::from_string(request.ranks().broadcast(std::move(bytes)), path);
}

std::size_t total_bytes(const Request& request, const FileBytes& file) {
  const bool counts =
      detail::part_of_rank(request.ranks(), file, request.reading.own_file).index == 0;
  return request.sum_over_ranks(counts ? file.bytes.size() : 0);
}

FileFormat format_of(const Request& request, const FileBytes& file) {
  return request.reading.format ? *request.reading.format
                                : detail::agree_on_format(request.ranks(), file);
}

LoadOptions options_like(const Schema& schema, const Request& request) {
  LoadOptions options = request.reading;
  options.own_file = request.has_own_second_file;
  options.like = &schema;
  options.target = options.weight = options.offset = {};
  options.drop = options.categorical = {};
  return options;
}

LoadOptions options_without_target(const Request& request, const FileBytes& file) {
  LoadOptions options = request.reading;
  const FileFormat format = format_of(request, file);
  options.features_only = format == FileFormat::svmlight;
  const bool is_table = format == FileFormat::csv || format == FileFormat::tsv;
  if (is_table && !options.target.empty())
    options.drop.push_back(std::exchange(options.target, {}));
  return options;
}

Precision precision_for_arithmetic(const Request& request, const FileBytes& file) {
  const bool is_small =
      request.precision == Precision::automatic && total_bytes(request, file) < 8 << 20;
  return is_small ? Precision::twice : request.precision;
}

AnyDataset read_data(const FileBytes& file, const LoadOptions& options, Precision precision) {
  if (precision == Precision::single) return load<float>(file, options);
  if (precision == Precision::twice) return load<double>(file, options);
  return load_fitting(file, options);
}

std::size_t note_dropped_rows(const Request& request, const std::string& file,
                              std::size_t own_rows) {
  const std::size_t rows = request.sum_over_ranks(own_rows);
  if (rows > 0) {
    std::cerr << "snapml: dropped " << rows << (rows == 1 ? " row" : " rows") << " of " << file
              << " with no target\n";
  }
  return rows;
}

void note_empty_rows(const Request& request, const std::string& file, std::size_t own_rows) {
  if (const std::size_t rows = request.sum_over_ranks(own_rows); rows > 0)
    std::cerr << "snapml: " << file
              << " has rows with no value at all, which get no prediction: " << rows << '\n';
}

void naming_file(const Request& request, const std::string& file,
                 detail::FunctionRef<void()> work) {
  try {
    request.ranks().fail_together(work);
  } catch (const DataError& error) {
    fail<DataError>("in ", file, ", ", std::string(error.what()));
  }
}

void check_output(const Request& request, const std::string& output,
                  const std::vector<std::string>& inputs) {
  namespace fs = std::filesystem;
  if (is_standard_stream(output)) return;
  std::error_code absent;
  for (const std::string& input : inputs) {
    if (fs::is_regular_file(input, absent) && fs::equivalent(input, output, absent)) {
      fail<ParameterError>("the output would replace the input ", input);
    }
  }
  if (!request.is_first_rank()) return;
  if (fs::is_directory(output, absent))
    fail<FileError>("cannot write ", output, ": it is a directory");
  const fs::path needed =
      fs::exists(output, absent) ? fs::path(output) : fs::absolute(output).parent_path();
  if (::access(needed.c_str(), W_OK) != 0) detail::fail_with_errno("write", output);
}

void write_output(const Request& request, detail::FunctionRef<void(const ByteSink&)> produce) {
  if (!is_standard_stream(request.output))
    return detail::write_on_first_rank(request.ranks(), request.output, produce);
  detail::write_to_descriptor(STDOUT_FILENO, "standard output", produce);
}

void write_csv(const Request& request, const std::string& header, std::size_t rows,
               std::size_t columns,
               detail::FunctionRef<void(std::string&, std::size_t)> append_line) {
  write_output(request, [&](const ByteSink& sink) {
    // Nothing is written unless every rank has its predictions.
    request.ranks().sum({});
    sink(header + '\n');
    detail::write_in_turn(request.ranks(), sink, [&](const ByteSink& own) {
      detail::write_lines(own, detail::ThreadTeam(request.reading.threads), rows, columns,
                          append_line);
    });
  });
}

void write_clusters(const Request& request, const std::vector<std::int64_t>& labels) {
  write_csv(request, "cluster", labels.size(), 1,
            [&](std::string& line, std::size_t row) { detail::append_number(line, labels[row]); });
}

}  // namespace snapml::tool
