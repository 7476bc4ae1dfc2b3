// What the command line asks for, and the commands that do it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "snapml/backend/cpu/instruction_set.hpp"
#include "snapml/comm/collectives.hpp"
#include "snapml/core/points.hpp"
#include "snapml/core/progress.hpp"
#include "snapml/io/load_options.hpp"
#include "snapml/neighbors/neighbors.hpp"

namespace snapml::tool {

enum class Precision { automatic, single, twice };

enum class Device { cpu, cuda };

struct SearchRequest {
  std::string queries;
  std::string vectors;
  std::string costs;
  std::optional<int> k;
  std::optional<double> radius;
  std::optional<int> act;
  std::optional<Distance> metric;
  std::optional<SearchAlgorithm> algorithm;
  bool is_one_way = false;
  bool scores = false;
};

struct Request {
  std::string estimator;
  std::string data;
  std::string model;
  std::string output;
  std::string validation;
  std::string continue_from;
  std::string path;
  std::string labels;
  std::string centers;
  SearchRequest search;
  std::map<std::string, std::string> parameters;
  Checkpoint checkpoint;
  /// It also holds the threads and the ranks.
  LoadOptions reading;
  Precision precision = Precision::automatic;
  std::optional<FileFormat> output_format;
  std::optional<InstructionSet> instruction_set;
  Device device = Device::cpu;
  std::vector<int> device_ids;
  std::size_t device_megabytes = 0;
  std::optional<int> tree;
  /// What `info` estimates memory for.
  std::optional<std::size_t> planned_ranks;
  /// The validation data, or the queries.
  bool has_own_second_file = false;
  bool is_alone = false;
  bool graphviz = false;
  bool leaves = false;
  bool inverts = false;
  bool json = false;
  bool quiet = false;
  bool probabilities = false;

  Communicator& ranks() const { return detail::or_self(reading.communicator); }
  bool is_first_rank() const { return ranks().rank() == 0; }
  std::size_t sum_over_ranks(std::size_t count) const { return detail::sum_count(ranks(), count); }
};

struct EstimatorHelp {
  std::string name;
  /// The estimators that share its parameters.
  std::string family;
  std::vector<ParameterDescription> parameters;
};

std::vector<EstimatorHelp> list_estimators();

void train(const Request& request);
void predict(const Request& request);
void evaluate(const Request& request);
void transform(const Request& request);
void search(const Request& request);
void convert(const Request& request);
void info(const Request& request);

}  // namespace snapml::tool
