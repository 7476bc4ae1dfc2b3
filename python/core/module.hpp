// The parts of pysnapml._core, and the conversions that all of them must see.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace snapml::python {

using namespace nanobind::literals;

void bind_data(nanobind::module_& module);
void bind_linear_models(nanobind::module_& module);
void bind_tree_models(nanobind::module_& module);
void bind_unsupervised_models(nanobind::module_& module);
void bind_searches(nanobind::module_& module);
void bind_files(nanobind::module_& module);
void bind_metrics(nanobind::module_& module);
void bind_watch(nanobind::module_& module);

}  // namespace snapml::python
