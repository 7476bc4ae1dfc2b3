// The whole library. A program that needs less builds sooner with just the headers that it uses.
#pragma once

#include "snapml/core/version.hpp"
#include "snapml/cuda.hpp"
#include "snapml/ensemble/random_forest.hpp"
#include "snapml/ensemble/snapboost.hpp"
#include "snapml/io/load.hpp"
#include "snapml/io/save.hpp"
#include "snapml/linear/linear.hpp"
#include "snapml/metrics/metrics.hpp"
#include "snapml/predict.hpp"
#include "snapml/tree/decision_tree.hpp"
#include "snapml/unsupervised.hpp"

#if __has_include(<mpi.h>)
#include "snapml/comm/mpi.hpp"
#endif
