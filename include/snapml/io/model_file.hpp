// One format for the models of all estimators: the estimator's name, its parameters as text, and
// then the fields that its model lists.
#pragma once

#include <string>
#include <vector>

#include "snapml/core/parameters.hpp"
#include "snapml/io/sealed_file.hpp"

namespace snapml {
namespace detail {

template <class Parameters, class Model>
void write_model(const ByteSink& sink, std::string_view estimator, const Parameters& parameters,
                 const Model& model) {
  std::vector<std::string> names_and_values;
  for (ParameterDescription& parameter : describe_parameters(parameters)) {
    names_and_values.push_back(std::move(parameter.name));
    names_and_values.push_back(std::move(parameter.value));
  }
  write_sealed_values(sink, model_file, std::string(estimator), names_and_values, model);
}

}  // namespace detail

/// A model file whose checksums have been verified.
class ModelFile {
 public:
  explicit ModelFile(FileBytes bytes)
      : file_(std::move(bytes), detail::model_file),
        body_(file_.verified(0, file_.size()), file_.name(), file_.version()) {
    body_(estimator_, names_and_values_);
    if (names_and_values_.size() % 2 != 0) refuse();
  }

  static bool recognises(const FileBytes& file) {
    return file.bytes.starts_with(detail::model_file.magic);
  }

  const std::string& name() const { return file_.name(); }

  /// As the command line names it.
  const std::string& estimator() const { return estimator_; }

  template <class Parameters, class Model>
  void read(std::string_view estimator, Parameters& parameters, Model& model) const {
    if (estimator != estimator_) {
      detail::fail<FileError>(file_.name(), " holds a ", detail::quote(estimator_), ", not a ",
                              detail::quote(estimator));
    }
    try {
      for (std::size_t i = 0; i < names_and_values_.size(); i += 2) {
        set_parameter(parameters, names_and_values_[i], names_and_values_[i + 1]);
      }
    } catch (const ParameterError& error) {
      detail::fail<FileError>(file_.name(), " is not for this version of snapml: ", error.what());
    }
    read_model(model);
  }

  /// The model alone, whose type the caller has told from `estimator`.
  template <class Model>
  void read_model(Model& model) const {
    detail::ByteReader body = body_;
    body(model);
    if (!body.at_end() || !model.is_sound()) refuse();
    if constexpr (requires { model.make_plans(); }) model.make_plans();
  }

  [[noreturn]] void refuse() const { file_.refuse("its parts do not fit together"); }

 private:
  detail::SealedFile file_;
  detail::ByteReader body_;
  std::string estimator_;
  std::vector<std::string> names_and_values_;
};

}  // namespace snapml
