// What reports say of schemas, models and fits.
#pragma once

#include "report.hpp"
#include "snapml/cluster/dbscan_model.hpp"
#include "snapml/cluster/kmeans_model.hpp"
#include "snapml/decomposition/projection_model.hpp"
#include "snapml/ensemble/snapboost_model.hpp"
#include "snapml/linear/linear_model.hpp"
#include "snapml/tree/cart_model.hpp"

namespace snapml::tool {

void add_schema(Report& report, const Schema& schema);

/// JSON has every column's numbers, in order. Text shows the largest.
void add_model(Report& report, const SnapBoostModel& model, bool as_json);
void add_model(Report& report, const CartModel& model, bool as_json);
void add_model(Report& report, const LinearModel& model, bool as_json);
void add_model(Report& report, const KMeansModel& model, bool as_json);
void add_model(Report& report, const DbscanModel& model, bool as_json);
void add_model(Report& report, const ProjectionModel& model, bool as_json);

/// JSON has the history too.
void add_fit(Report& report, const SnapBoostModel& model, const FitReport& fit, bool as_json);
void add_fit(Report& report, const CartModel& model, const FitReport& fit, bool as_json);
void add_fit(Report& report, const LinearModel& model, const FitReport& fit, bool as_json);
void add_fit(Report& report, const KMeansModel& model, const FitReport& fit, bool as_json);
void add_fit(Report& report, const DbscanModel& model, const FitReport& fit, bool as_json);
void add_fit(Report& report, const ProjectionModel& model, const FitReport& fit, bool as_json);

}  // namespace snapml::tool
