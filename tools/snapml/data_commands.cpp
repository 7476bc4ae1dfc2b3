// convert and info.

#include <cmath>
#include <filesystem>
#include <variant>

#include "describe.hpp"
#include "estimators.hpp"
#include "input.hpp"
#include "memory_estimate.hpp"
#include "snapml/io/save.hpp"

namespace snapml::tool {
namespace {

template <class Scalar>
void add_data(const Request& request, SourceBytes source, Report& report,
              const Dataset<Scalar>& data) {
  std::size_t not_zero = 0;
  std::size_t missing = 0;
  data.features.for_each_stored([&](std::size_t, std::size_t, Scalar value) {
    not_zero += value != 0 && !std::isnan(value) ? 1U : 0U;
    missing += std::isnan(value) ? 1U : 0U;
  });
  report.add("layout", data.features.implicit_values ? "implicit"
                       : data.features.is_sparse()   ? "sparse"
                                                     : "dense");
  report.add("precision", sizeof(Scalar) == 4 ? "float" : "double");
  report.add("rows", request.sum_over_ranks(data.rows()));
  report.add("dropped_rows", request.sum_over_ranks(data.dropped_rows));
  report.add("nonzeros", request.sum_over_ranks(not_zero));
  report.add("missing", request.sum_over_ranks(missing));
  report.add("targets", request.sum_over_ranks(data.targets.size()));
  report.add("weights", request.sum_over_ranks(data.weights.size()));
  if (!data.schema.class_names.empty()) report.add("classes", data.schema.class_names);
  add_schema(report, data.schema);
  add_memory_estimate(report, request, source, data, not_zero + missing);
}

SourceBytes measure_source(const Request& request, const FileBytes& file, FileFormat format) {
  const auto total = static_cast<double>(total_bytes(request, file));
  std::error_code not_a_file;
  const bool is_mapped = std::filesystem::file_size(request.data, not_a_file) == file.bytes.size();
  // A string that is unpacked into grows by doubling, and IBM's layout is copied.
  const bool is_held = !is_mapped || format == FileFormat::ibm_snap;
  return {format == FileFormat::snap ? 0 : total,
          is_held ? 2.0 * static_cast<double>(file.bytes.size()) : 0};
}

void print_tree(const Request& request, const FileBytes& file) {
  if (!ModelFile::recognises(file))
    detail::fail<ParameterError>("only a model has trees to print, and ", request.data,
                                 " is not one");
  with_model<float>(ModelFile(file), {}, [&](const auto& estimator) {
    if constexpr (requires { estimator.trees(); }) {
      const auto tree = static_cast<std::size_t>(request.tree.value_or(0));
      write_output(request, [&](const ByteSink& sink) {
        sink(request.graphviz ? estimator.export_graphviz(tree) : estimator.export_text(tree));
      });
    } else {
      detail::fail<ParameterError>(request.data, " is a ", std::string(estimator.name),
                                   " model, which has no trees");
    }
  });
}

}  // namespace

void convert(const Request& request) {
  check_output(request, request.output, {request.data});
  const std::optional<FileFormat> format = request.output_format ? request.output_format
                                           : request.output == "-"
                                               ? FileFormat::csv
                                               : format_of_extension(request.output);
  if (!format) {
    detail::fail<ParameterError>("the extension of ", request.output, " must be ",
                                 detail::Codec<FileFormat>::allowed({}), ", unless --to is given");
  }
  const FileBytes file = open_input(request.data);
  // From text to text there is no reason to round.
  const auto is_text = [](FileFormat kind) {
    return kind != FileFormat::snap && kind != FileFormat::ibm_snap;
  };
  const bool keeps_digits = request.precision == Precision::automatic && is_text(*format) &&
                            is_text(format_of(request, file));
  std::visit(
      [&](const auto& data) {
        note_dropped_rows(request, request.data, data.dropped_rows);
        write_output(request, [&](const ByteSink& sink) {
          write(data, sink, *format, request.reading.threads, &request.ranks());
        });
      },
      read_data(file, request.reading, keeps_digits ? Precision::twice : request.precision));
}

void info(const Request& request) {
  const FileBytes file = open_input(request.data);
  if (request.tree || request.graphviz) return print_tree(request, file);
  Report report;
  if (ModelFile::recognises(file)) {
    with_model<float>(ModelFile(file), {}, [&](const auto& estimator) {
      report.add("format", "model");
      report.add("estimator", std::string(estimator.name));
      add_model(report, estimator.model(), request.json);
      for (const ParameterDescription& parameter : describe_parameters(estimator.parameters())) {
        report.add("parameters." + parameter.name, parameter.value);
      }
    });
  } else if (file.bytes.starts_with(detail::checkpoint_file.magic)) {
    const detail::FitIdentity fit = detail::CheckpointFile(file).identity;
    report.add("format", "checkpoint");
    report.add("model", fit.model);
    report.add("settings", fit.settings);
  } else {
    const FileFormat format = format_of(request, file);
    const SourceBytes source = measure_source(request, file, format);
    report.add("format", to_string(format));
    std::visit([&](const auto& data) { add_data(request, source, report, data); },
               read_data(file, request.reading, request.precision));
  }
  report.print(request.json);
}

}  // namespace snapml::tool
