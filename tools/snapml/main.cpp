// The snapml program's command line.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <csignal>
#include <iostream>

#include "launch.hpp"
#include "snapml/core/version.hpp"

namespace {

namespace tool = snapml::tool;
using tool::Device;
using tool::Precision;
using tool::Request;

constexpr int usage_error = 2;

/// A flag that takes one of some words.
template <class Value, class Destination>
CLI::Option* add_choice(CLI::App* command, const std::string& flag, Destination& destination,
                        const std::vector<std::pair<std::string, Value>>& choices,
                        const std::string& help) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) words.push_back(choice.first);
  const auto choose = [&destination, choices](const std::string& word) {
    for (const auto& choice : choices) {
      if (choice.first == word) destination = choice.second;
    }
  };
  return command->add_option_function<std::string>(flag, choose, help)
      ->check(CLI::IsMember(words))
      ->type_name("");
}

template <class Enumeration>
CLI::Option* add_enumeration(CLI::App* command, const std::string& flag,
                             std::optional<Enumeration>& destination, const std::string& help) {
  std::vector<std::pair<std::string, Enumeration>> named;
  for (const auto& choice : choices(Enumeration{})) named.emplace_back(choice.name, choice.value);
  return add_choice(command, flag, destination, named, help);
}

CLI::Option* add_columns(CLI::App* command, const std::string& flag,
                         std::vector<snapml::ColumnRef>& columns, const std::string& help) {
  const auto assign = [&columns](const std::vector<std::string>& names) {
    columns.assign(names.begin(), names.end());
  };
  return command->add_option_function<std::vector<std::string>>(flag, assign, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("COLUMN,...");
}

void add_reading_options(CLI::App* command, Request& request) {
  snapml::LoadOptions& reading = request.reading;
  const auto add_missing = [&reading](const std::vector<std::string>& cells) {
    reading.missing = cells;
  };
  for (CLI::Option* option :
       {command
            ->add_option("--target", reading.target.text,
                         "The column to predict: a name, a position from 0, or last")
            ->type_name("COLUMN"),
        command->add_option("--weight", reading.weight.text, "The column of sample weights")
            ->type_name("COLUMN"),
        command
            ->add_option("--offset", reading.offset.text,
                         "The column that is added to the raw score")
            ->type_name("COLUMN"),
        add_columns(command, "--drop", reading.drop, "Columns to leave out"),
        add_columns(command, "--categorical", reading.categorical,
                    "Columns that hold categories even where they look like numbers"),
        add_enumeration(command, "--format", reading.format,
                        "The input's format, if its content misleads"),
        add_choice<bool>(command, "--header", reading.header, {{"yes", true}, {"no", false}},
                         "Whether a table starts with names"),
        add_choice<char>(
            command, "--delimiter", reading.delimiter,
            {{",", ','}, {";", ';'}, {"|", '|'}, {"tab", '\t'}, {"\\t", '\t'}, {"space", ' '}},
            "What stands between a table's cells"),
        add_choice<char>(command, "--decimal", reading.decimal, {{".", '.'}, {",", ','}},
                         "The decimal mark; the other may then group thousands"),
        command
            ->add_option_function<std::vector<std::string>>(
                "--missing", add_missing,
                "The cells that mean missing, in place of NA, NaN, ? and the like")
            ->delimiter(',')
            ->allow_extra_args(false)
            ->type_name("TEXT,..."),
        add_choice<int>(command, "--index-base", reading.index_base, {{"0", 0}, {"1", 1}},
                        "The index of an svmlight file's first column")}) {
    option->group("Reading data (what is not given is worked out from the file)");
  }
  command
      ->add_option("--threads", reading.threads,
                   "Threads to use; by default, all that the process is allowed, or a rank's share")
      ->type_name("N");
  command->add_flag("--no-mpi", request.is_alone, "Work alone, even under mpirun or srun");
}

void add_precision(CLI::App* command, Request& request) {
  add_choice<Precision>(
      command, "--precision", request.precision,
      {{"auto", Precision::automatic}, {"float", Precision::single}, {"double", Precision::twice}},
      "How features are held; auto is float unless that would merge values");
}

void add_hardware_options(CLI::App* command, Request& request) {
  add_choice<Device>(command, "--device", request.device,
                     {{"cpu", Device::cpu}, {"cuda", Device::cuda}}, "Where to work");
  command
      ->add_option("--device-ids", request.device_ids,
                   "The GPUs to use, which a host's ranks share out. A forest takes them all, and "
                   "other models the first")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("N,...");
  command
      ->add_option("--device-memory", request.device_megabytes,
                   "The most to use on each GPU; by default, whatever is free")
      ->check(CLI::Range(1, 1 << 30))
      ->type_name("MiB");
  add_enumeration(command, "--instruction-set", request.instruction_set,
                  "By default, the widest that the processor has");
  add_precision(command, request);
}

/// Every estimator's parameters are flags of `train`. One that it lacks is refused by name.
void add_parameters(CLI::App* command, Request& request, const tool::EstimatorHelp& estimator) {
  const std::string group = "Parameters of " + estimator.family;
  for (const snapml::ParameterDescription& parameter : estimator.parameters) {
    std::string flag = "--" + parameter.name;
    std::replace(flag.begin(), flag.end(), '_', '-');
    const std::string limits = parameter.kind == "text" ? "" : "\nIt is " + parameter.allowed;
    const std::string initial = parameter.value.empty() ? "" : "; default " + parameter.value;
    const std::string help = snapml::detail::concat(parameter.help, limits, initial);
    if (CLI::Option* known = command->get_option_no_throw(flag)) {
      if (known->get_group() == group) continue;
      known->group("Parameters that the families share");
      if (known->get_description().contains(help)) continue;
      known->description(
          snapml::detail::concat(known->get_description(), "\nFor ", estimator.family, ": ", help));
      continue;
    }
    const auto set = [&request, name = parameter.name](const std::string& value) {
      request.parameters[name] = value;
    };
    CLI::Option* option = command->add_option_function<std::string>(flag, set, help);
    option->type_name("VALUE")->group(group);
    // Alone, such a flag means true.
    if (parameter.kind == "boolean") option->expected(0, 1)->default_str("true");
  }
}

void add_train(CLI::App* command, Request& request) {
  const auto estimators = tool::list_estimators();
  std::vector<std::string> names;
  names.reserve(estimators.size());
  for (const auto& estimator : estimators) names.push_back(estimator.name);
  command->add_option("ESTIMATOR", request.estimator, "What to train")
      ->required()
      ->check(CLI::IsMember(names))
      ->type_name("");
  command
      ->add_option(
          "DATA", request.data,
          "A table, svmlight or snap file, perhaps compressed; - for standard input. Under "
          "mpirun, each rank reads a part, or its own file if the name has {rank}")
      ->required()
      ->type_name("");
  command->add_option("-o,--output", request.output, "Where to save the model")
      ->required()
      ->type_name("MODEL");
  command
      ->add_option(
          "--validation", request.validation,
          "Data to measure on. SnapBoost stops early by it, and a path is chosen from by it")
      ->type_name("DATA");
  command
      ->add_option("--continue-from", request.continue_from,
                   "A model to add rounds to or, if it is linear or kmeans, to start from")
      ->type_name("MODEL");
  command
      ->add_option("--path", request.path,
                   "Regularizers for a linear model to be solved at in turn, or auto")
      ->type_name("VALUE,...");
  CLI::Option* checkpoint =
      command
          ->add_option("--checkpoint", request.checkpoint.path,
                       "Keeps the work at intervals and on SIGTERM, SIGUSR1 and Ctrl-C. The same "
                       "command then goes on from it")
          ->type_name("FILE");
  command
      ->add_option_function<double>(
          "--checkpoint-every", [&](double seconds) { request.checkpoint.every_seconds = seconds; },
          "By default, a second or more, as the cost of saving allows")
      ->check(CLI::NonNegativeNumber)
      ->needs(checkpoint)
      ->type_name("SECONDS");
  command
      ->add_option("--labels", request.labels,
                   "Where to write each row's cluster, as CSV; - for standard output")
      ->type_name("FILE");
  command
      ->add_option("--centers", request.centers,
                   "Rows for kmeans to start from, one for each cluster")
      ->excludes("--continue-from")
      ->type_name("DATA");
  add_hardware_options(command, request);
  command->add_flag("--json", request.json, "Print the report as JSON, with the history");
  command->add_flag("-q,--quiet", request.quiet, "Print no progress bar and no report");
  add_reading_options(command, request);
  for (const auto& estimator : estimators) add_parameters(command, request, estimator);
  command->footer(
      "Example: snapml train snapboost-regressor houses.csv --target price -o houses.model");
}

void add_output(CLI::App* command, Request& request) {
  command->add_option("-o,--output", request.output, "By default, standard output")
      ->type_name("FILE");
}

template <class Number>
CLI::Option* add_number(CLI::App* command, const std::string& flag,
                        std::optional<Number>& destination, const std::string& help) {
  return command->add_option_function<Number>(
      flag, [&destination](Number number) { destination = number; }, help);
}

void add_search(CLI::App* command, Request& request) {
  tool::SearchRequest& search = request.search;
  command->add_option("DATA", request.data, "The rows to search; - for standard input")
      ->required()
      ->type_name("");
  command
      ->add_option("QUERIES", search.queries, "Columns are matched by name where there are names")
      ->required()
      ->type_name("");
  add_number(command, "-k,--n-neighbors", search.k, "How many rows to find for each query")
      ->check(CLI::PositiveNumber)
      ->type_name("N");
  add_number(command, "--radius", search.radius,
             "Find all the rows within this distance, or with at least this product, instead")
      ->excludes("-k")
      ->type_name("R");
  add_enumeration(command, "--metric", search.metric,
                  "Between rows, or between word vectors; by default euclidean");
  add_enumeration(command, "--algorithm", search.algorithm,
                  "Both are exact; by default, the quicker");
  command
      ->add_option("--vectors", search.vectors,
                   "Search by Word Mover's Distance. Row i of this table is the place of column i")
      ->type_name("DATA");
  command
      ->add_option(
          "--costs", search.costs,
          "Search by Earth Mover's Distance. This table has the cost from each column to each")
      ->excludes("--vectors", "--metric")
      ->type_name("DATA");
  add_number(command, "--act", search.act,
             "For those two, how many nearest bins have limited room; by default 0")
      ->type_name("N");
  command->add_flag("--one-way", search.is_one_way,
                    "For those two, move only the rows onto the queries");
  command->add_flag("--score", search.scores,
                    "Print the precision at k, by the files' targets, on standard error");
  add_output(command, request);
  add_hardware_options(command, request);
  add_reading_options(command, request);
  command->footer("Example: snapml search items.csv wanted.csv -k 10 --metric cosine --drop id");
}

void add_model_and_data(CLI::App* command, Request& request) {
  command->add_option("MODEL", request.model, "A file that train saved")->required()->type_name("");
  command
      ->add_option("DATA", request.data,
                   "Columns are matched by name where there are names; - for standard input")
      ->required()
      ->type_name("");
  add_reading_options(command, request);
}

void add_predict(CLI::App* command, Request& request) {
  add_model_and_data(command, request);
  CLI::Option* proba =
      command->add_flag("--proba", request.probabilities, "Write each class's probability instead");
  command
      ->add_flag("--leaves", request.leaves,
                 "Write the leaf that the row reaches in each tree instead")
      ->excludes(proba);
  add_output(command, request);
}

void add_evaluate(CLI::App* command, Request& request) {
  add_model_and_data(command, request);
  command->add_flag("--json", request.json, "Print JSON");
}

void add_transform(CLI::App* command, Request& request) {
  add_model_and_data(command, request);
  command->add_flag("--inverse", request.inverts, "Take components back to the original columns");
  add_output(command, request);
}

void add_convert(CLI::App* command, Request& request) {
  command->add_option("DATA", request.data, "The file to read; - for standard input")
      ->required()
      ->type_name("");
  command
      ->add_option("OUT", request.output,
                   "Ends in .snap, .csv, .tsv, .svm or .ibm; - for standard output")
      ->required()
      ->type_name("");
  add_enumeration(command, "--to", request.output_format,
                  "The format to write, whatever the extension");
  add_precision(command, request);
  add_reading_options(command, request);
}

void add_info(CLI::App* command, Request& request) {
  command->add_option("FILE", request.data, "- for standard input")->required()->type_name("");
  CLI::Option* json = command->add_flag("--json", request.json, "Print JSON");
  command
      ->add_option_function<int>(
          "--tree", [&](int tree) { request.tree = tree; },
          "Print one of a model's trees, counted from 0, instead")
      ->check(CLI::NonNegativeNumber)
      ->type_name("N")
      ->excludes(json);
  command
      ->add_option_function<int>(
          "--ranks", [&](int ranks) { request.planned_ranks = ranks; },
          "Estimate the memory that each of this many ranks needs to train on the data")
      ->check(CLI::PositiveNumber)
      ->type_name("N");
  command
      ->add_flag("--graphviz", request.graphviz,
                 "Print that tree, or the first, as a graph for dot")
      ->excludes(json);
  add_precision(command, request);
  add_reading_options(command, request);
}

struct Subcommand {
  const char* name;
  const char* help;
  void (*add_options)(CLI::App*, Request&);
  tool::Command run;
};

constexpr auto subcommands = std::to_array<Subcommand>({
    {"train", "Train a model and save it", add_train, tool::train},
    {"predict", "Write a prediction for each row, as CSV", add_predict, tool::predict},
    {"evaluate", "Measure a model on labelled data", add_evaluate, tool::evaluate},
    {"transform", "Write each row's components, or its distances to the centres, as CSV",
     add_transform, tool::transform},
    {"search", "Write each query's nearest rows, as CSV", add_search, tool::search},
    {"convert", "Write data in another format", add_convert, tool::convert},
    {"info", "Describe a data, model or checkpoint file", add_info, tool::info},
});

int run(int count, char** arguments) {
  CLI::App app("Trains and applies machine-learning models.", "snapml");
  app.set_version_flag("--version", "snapml " SNAPML_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  snapml train snapboost-classifier churn.csv --target left -o churn.model\n"
      "  snapml evaluate churn.model test.csv\n"
      "  snapml predict churn.model new.csv --proba -o scores.csv\n"
      "  snapml train --help");
  Request request;
  tool::Command chosen = nullptr;
  for (const Subcommand& own : subcommands) {
    CLI::App* command = app.add_subcommand(own.name, own.help);
    // Options take milliseconds to add, so only the chosen command gets its own.
    command->preparse_callback([&, command](std::size_t) {
      own.add_options(command, request);
      chosen = own.run;
    });
  }
  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usage_error;
  }
  if (chosen != nullptr) return tool::launch(request, chosen);
  std::cerr << app.help();
  return usage_error;
}

}  // namespace

int main(int count, char** arguments) {
  // A file-size limit then fails the write, which is reported and cleaned up.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return run(count, arguments);
  } catch (const std::exception& error) {
    std::cerr << "snapml: error: " << error.what() << '\n';
  }
  return 1;
}
