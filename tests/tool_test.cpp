// The snapml program, run as a user runs it.

#include <sys/wait.h>

#include <cstdlib>

#include "support.hpp"

using namespace snapml;
using namespace snapml::test;

namespace {

struct Result {
  int status;
  std::string out;
  std::string err;
};

/// A shell in a new folder, in which `snapml` is the program under test.
class Shell : public Folder {
 public:
  Result run(const std::string& command) const {
    ::setenv("FOLDER", path().c_str(), 1);
    ::setenv("TOOL", SNAPML_TOOL, 1);
    const std::string script =
        R"(cd "$FOLDER"; snapml() { "$TOOL" "$@"; }; { )" + command + "; } >out 2>err";
    const int status = std::system(script.c_str());  // NOLINT(bugprone-command-processor)
    return {WEXITSTATUS(status), read("out"), read("err")};
  }

  std::string output(const std::string& command) const {
    const Result result = run(command);
    CAPTURE(command, result.err);
    REQUIRE(result.status == 0);
    return result.out;
  }

  void check_fails(const std::string& command, const std::string& expected) const {
    const Result result = run(command);
    CAPTURE(command, result.err);
    CHECK(result.status != 0);
    CHECK(result.out.empty());
    CHECK(result.err.contains(expected));
  }
};

double json_number(const std::string& json, const std::string& key) {
  const std::size_t at = json.find('"' + key + "\": ");
  return at == std::string::npos ? missing : std::stod(json.substr(at + key.size() + 4));
}

const std::string pets =
    "id,legs,coat,kind\n" +
    repeated("a,4,fur,\"cat, tame\"\nb,2,feather,bird\nc,0,scale,fish\nd,4,fur,\n", 10);
const std::string train_pets =
    "snapml train snapboost-classifier pets.csv --target kind --drop id --num-round 20 -o "
    "pets.model";

}  // namespace

TEST_CASE("the tool trains, evaluates, predicts and describes") {
  const Shell shell;
  shell.write("pets.csv", pets);
  const Result trained = shell.run(train_pets + " --json --threads 1");
  CHECK(trained.err == "snapml: dropped 10 rows of pets.csv with no target\n");
  CHECK(json_number(trained.out, "rounds") == 20);
  CHECK(json_number(trained.out, "threads") == 1);
  CHECK(json_number(trained.out, "peak_memory_mb") > 0);
  CHECK(trained.out.contains(to_string(best_instruction_set())));
  CHECK(json_number(shell.output("snapml evaluate pets.model pets.csv --json"), "accuracy") == 1);
  CHECK(shell.output("snapml predict pets.model pets.csv") ==
        "prediction\n" + repeated("\"cat, tame\"\nbird\nfish\n\"cat, tame\"\n", 10));

  shell.write("new.csv", "coat,legs\nscale,0\n");
  shell.output("snapml predict pets.model new.csv --proba -o scores.csv");
  const Dataset<double> scores = parse(shell.read("scores.csv"));
  CHECK(scores.schema.column_names == std::vector<std::string>{"bird", "cat, tame", "fish"});
  CHECK(cells(scores) == SnapBoostClassifier<float>::load(shell / "pets.model")
                             .predict_proba(load<float>(shell / "new.csv"))
                             .values);
  CHECK(json_number(shell.output("snapml info pets.model --json"), "trees") == 60);
  CHECK(json_number(shell.output("snapml info pets.csv --json"), "rows") == 40);
}

TEST_CASE("standard input, compressed files and snap files give the same model") {
  const Shell shell;
  shell.write("pets.csv", pets);
  shell.output(train_pets +
               " && gzip -k pets.csv && xz -k pets.csv && snapml convert pets.csv pets.snap "
               "--target kind --drop id");
  const std::string train = "snapml train snapboost-classifier -o other.model --num-round 20 ";
  for (const std::string& command :
       {train + "pets.csv.gz --target last --drop 0",
        "cat pets.csv.xz | " + train + "- --target 3 --drop id",
        train + "- --target kind --drop id <pets.csv", train + "pets.snap"}) {
    shell.output(command);
    CHECK((shell.read("other.model") == shell.read("pets.model")));
  }
  shell.check_fails("head -c 60 pets.csv.gz | snapml info -", "cannot unpack");
  std::string damaged = shell.read("pets.csv.gz");
  damaged[damaged.size() - 6] ^= 1;
  shell.write("bad.gz", damaged);
  shell.check_fails("snapml info bad.gz", "cannot unpack");
}

TEST_CASE("the tool loses no digits that a split needs") {
  const Shell shell;
  shell.write("ids.csv", "id,y\n" + repeated("16777216,0\n16777217,1\n", 5));
  const std::string train =
      "snapml train snapboost-classifier ids.csv --target y --num-round 5 -o m -q";
  CHECK(shell.output(train + " && snapml predict m ids.csv") ==
        "prediction\n" + repeated("0\n1\n", 5));
  CHECK(json_number(shell.output(train + " --precision float && snapml evaluate m ids.csv --json"),
                    "accuracy") == 0.5);
  CHECK(shell.output("snapml convert ids.csv ids.snap --target y && snapml convert ids.snap -") ==
        shell.read("ids.csv"));
}

TEST_CASE("training goes on in a new process as if it had not stopped") {
  const Shell shell;
  save(mixed_table(500, 0, 4, 1), shell / "data.csv");
  const std::string train =
      "snapml train snapboost-regressor data.csv --target target -q --num-round ";
  CHECK(shell.output(train + "6 -o m && snapml predict m data.csv") ==
        shell.output(train + "3 -o m && " + train +
                     "3 --continue-from m -o m && snapml predict m data.csv"));
}

TEST_CASE("validation data stops the tool early, and offsets follow the model") {
  const Shell shell;
  shell.write("up.csv", "x,o,y\n0,10,10\n1,20,21\n");
  shell.write("down.csv", "y,o,x\n1,0,0\n0,0,1\n");
  const std::string report = shell.output(
      "snapml train snapboost-regressor up.csv --target y --offset o --validation down.csv "
      "--subsample 1 -o m --json");
  CHECK(json_number(report, "rounds") == 1);
  CHECK(cells(parse(shell.output("snapml predict m up.csv")))[1] == Approx(20.5).margin(0.1));
  shell.check_fails("printf 'x\\n1\\n' | snapml predict m -", "lacks the offset column");
}

TEST_CASE("the tool's errors say what to do, and harm no file") {
  const Shell shell;
  shell.write("pets.csv", pets);
  shell.write("odd.csv", "legs,coat,kind\n8,hair,spider\n");
  shell.output(train_pets);
  const std::string model = shell.read("pets.model");
  const std::string train = "snapml train snapboost-classifier pets.csv ";
  shell.check_fails(train + "-o pets.model", "--target");
  shell.check_fails(train_pets + " --learning-rate 0", "learning_rate is 0; it must be above 0");
  shell.check_fails("export CUDA_VISIBLE_DEVICES=; " + train_pets + " --device cuda", "no CUDA");
  shell.check_fails(train_pets + " --device-ids 1", "need --device cuda");
  shell.check_fails(train_pets + " --depth 3", "--depth");
  shell.check_fails(train + "--target kind -o pets.csv", "would replace the input");
  shell.check_fails(train + "--target kind -o no/such/folder", "cannot write");
  shell.check_fails("snapml train snapboost-regressor pets.csv --target kind -o m",
                    "a regressor needs numbers");
  shell.check_fails("snapml evaluate pets.model odd.csv", "'spider'");
  shell.check_fails("snapml predict pets.csv pets.model", "is not a snapml model");
  shell.check_fails("snapml predict pets.model pets.csv >/dev/full", "No space left");
  shell.check_fails("snapml convert pets.csv pets.xyz", "extension");
  shell.check_fails("snapml", "Usage");
  CHECK((shell.read("pets.model") == model));
  CHECK(shell.read("pets.csv") == pets);
}

TEST_CASE("the tool trains trees and forests, and shows their trees and leaves") {
  const Shell shell;
  shell.write("pets.csv", pets);
  const std::string data = " pets.csv --target kind --drop id -o m --json ";
  const std::string forest =
      shell.output("snapml train random-forest-classifier" + data +
                   "--n-estimators 5 --oob-score --max-features 1 --validation pets.csv");
  CHECK(json_number(forest, "trees") == 5);
  CHECK(json_number(forest, "oob_score") == 1);
  CHECK(json_number(forest, "accuracy") == 1);
  CHECK(shell.output("snapml predict m pets.csv --leaves")
            .contains("tree_0,tree_1,tree_2,tree_3,tree_4\n"));
  shell.check_fails("snapml info m --tree 5", "there is no tree 5");
  shell.check_fails("snapml train random-forest-classifier" + data + "--continue-from m",
                    "--continue-from is for");
  shell.check_fails("snapml train decision-tree-classifier" + data + "--n-estimators 3",
                    "has no parameter n_estimators");
  shell.check_fails("snapml train random-forest-regressor" + data + "--criterion gini",
                    "must be squared_error");

  shell.write("steps.csv", "x,y\n1,5\n2,5\n4,7\n");
  shell.output(
      "snapml train decision-tree-regressor steps.csv --target y --use-histograms false -o m");
  CHECK(shell.output("snapml info m --tree 0") ==
        "0) all rows\n  1) x <= 3 or missing: 5 (weight 2)\n  2) x > 3: 7 (weight 1)\n");
  CHECK(shell.output("snapml info m --graphviz").contains("0 -> 2 [label=\"no\"]"));
  CHECK(shell.output("snapml predict m steps.csv --leaves") == "tree_0\n1\n1\n2\n");
  CHECK(json_number(shell.output("snapml info m --json"), "depth") == 1);
  shell.check_fails("snapml info steps.csv --tree 0", "only a model has trees");
}

TEST_CASE("the help and the manual list every parameter as it is declared") {
  const std::string help = Shell().output("snapml train --help");
  for (const auto& [page, parameters] :
       {std::pair{"snapboost.md", describe_parameters(SnapBoostParameters{})},
        std::pair{"linear-models.md", describe_parameters(LinearParameters{})},
        std::pair{"trees-and-forests.md", describe_parameters(RandomForestParameters{})},
        std::pair{"clustering.md", describe_parameters(KMeansParameters{})},
        std::pair{"clustering.md", describe_parameters(DbscanParameters{})},
        std::pair{"decomposition.md", describe_parameters(PcaParameters{})},
        std::pair{"decomposition.md", describe_parameters(TruncatedSvdParameters{})}}) {
    std::string rows;
    for (const ParameterDescription& each : parameters) {
      CHECK(help.contains(each.help));
      rows += "| `" + each.name + "` | " + each.value + " | " + each.allowed + " | " + each.help +
              " |\n";
    }
    const std::string path = std::string(SNAPML_DOCS "/") + page;
    INFO(path << " must hold these rows:\n" << rows);
    CHECK(std::string(FileBytes::open(path).bytes).contains(rows));
  }
}

TEST_CASE("the tool trains linear models, and gives their coefficients") {
  const Shell shell;
  shell.write("line.csv", "x,y\n0.1,1.2\n1.1,3.2\n2.1,5.2\n");
  const std::string train =
      "snapml train linear-regression line.csv --target y -o m -q --penalty none";
  const std::string info = shell.output(train + " && snapml info m --json");
  CHECK(json_number(info, "intercept") == Approx(1).epsilon(1e-12));
  CHECK(std::stod(info.substr(info.find("\"coef\": [") + 9)) == Approx(2).epsilon(1e-12));
  CHECK(json_number(shell.output(train + " --fit-intercept false && snapml info m --json"),
                    "intercept") == 0);

  shell.write("pets.csv", pets);
  for (const std::string estimator : {"logistic-regression", "svm"}) {
    const std::string report =
        shell.output("snapml train " + estimator + " pets.csv --target kind --drop id -o m --json");
    CHECK(json_number(report, "gap") <= 1e-4 * json_number(report, "objective"));
    CHECK(report.contains("\"converged\": true"));
    CHECK(json_number(shell.output("snapml evaluate m pets.csv --json"), "accuracy") == 1);
    CHECK(shell.output("snapml info m").contains("coat=feather"));
  }
  shell.check_fails("snapml predict m pets.csv --proba", "is an SVM");
  shell.check_fails(train + " --num-round 3", "linear-regression has no parameter num_round");
  shell.check_fails(train + " --continue-from m", "holds a 'svm'");
}

TEST_CASE("the tool warns of a solver that ran out, even when quiet, and chooses along a path") {
  const Shell shell;
  shell.write("pets.csv", pets);
  const Result short_run =
      shell.run("snapml train svm pets.csv --target kind --max-iter 1 -o m -q");
  CHECK(short_run.status == 0);
  CHECK(short_run.err.contains("did not converge"));

  // Ridge gives the slope 2 / (2 + regularizer), and the validation rows have a slope of a half.
  shell.write("steep.csv", "x,y\n-1,-1\n1,1\n");
  shell.write("gentle.csv", "x,y\n-2,-1\n2,1\n");
  shell.output(
      "snapml train linear-regression steep.csv --target y --path 50,2,0.1 --validation gentle.csv "
      "-o m");
  CHECK(LinearRegression<float>::load(shell / "m").parameters().regularizer == 2);
  shell.write("gappy.csv", "x,y\nNA,1\n");
  shell.check_fails(
      "snapml train linear-regression steep.csv --target y --validation gappy.csv -o kept",
      "in the validation data");
  CHECK(shell.run("snapml train linear-regression steep.csv --continue-from kept --gamma 2 -o m")
            .err.contains("gamma does nothing"));
  CHECK(LinearRegression<float>::load(shell / "m").coef().values[0] == Approx(2.0 / 3));
  shell.check_fails("snapml train snapboost-regressor steep.csv --target y --path auto -o m",
                    "--path is for linear models");
}

TEST_CASE("every published file trains as it is") {
  if (std::getenv("SNAPML_DATA_DIR") == nullptr) {
    WARN("SKIPPED: SNAPML_DATA_DIR is not set");
    return;
  }
  struct File {
    std::string name;
    std::string flags;
    double rows;
    double columns;
    std::string metric;
    double least;
  };
  const Shell shell;
  for (const File& file :
       std::vector<File>{{"covertype.csv", "--target last", 581'012, 54, "accuracy", 0.7},
                         {"hflights.csv", "--target ArrDelay", 223'874, 20, "r2", 0.7},
                         {"adult-train.csv", "--target last", 32'561, 14, "accuracy", 0.84},
                         {"adult-test.csv", "--target last", 16'281, 14, "accuracy", 0.84},
                         {"bank.csv", "--target y", 41'188, 20, "roc_auc", 0.93},
                         {"higgs-train.tsv", "--target 0", 7000, 28, "accuracy", 0.7},
                         {"higgs-test.tsv", "--target 0", 500, 28, "accuracy", 0.7},
                         {"letter.csv", "--target letter", 20'000, 16, "accuracy", 0.85},
                         {"bike-hour.csv", "--target cnt", 17'379, 16, "r2", 0.7},
                         {"wine-white.csv", "--target quality", 4898, 11, "r2", 0.3},
                         {"a9a-train.svm", "", 32'561, 123, "roc_auc", 0.88},
                         {"a9a-test.svm", "", 16'281, 122, "roc_auc", 0.88},
                         {"news20-counts.svm", "", 19'997, 60'457, "accuracy", 0.6}}) {
    CAPTURE(file.name);
    const std::string path = "\"$SNAPML_DATA_DIR\"/" + file.name + ".xz ";
    const std::string report = shell.output(detail::concat(
        "snapml train snapboost-", file.metric == "r2" ? "regressor " : "classifier ", path,
        file.flags, " --num-round 10 -o m --json"));
    CHECK(json_number(report, "rows") == file.rows);
    CHECK(json_number(report, "columns") == file.columns);
    CHECK(json_number(shell.output("snapml evaluate m " + path + "--json"), file.metric) >
          file.least);
  }
}

TEST_CASE("the tool clusters every row, and refuses what a clustering cannot do") {
  const Shell shell;
  shell.write("a.csv", "x,kind,y\n0,a,0\n10,,10\n0,b,1\n10,b,11\n");
  const std::string kmeans = "snapml train kmeans a.csv --target kind -o m --n-clusters 2";
  CHECK(json_number(shell.output(kmeans + " --json --labels labels.csv"), "inertia") == 1);
  CHECK(shell.output("snapml predict m a.csv") == shell.read("labels.csv"));
  CHECK(shell.read("labels.csv").size() == std::string("cluster\n0\n1\n0\n1\n").size());
  CHECK(json_number(shell.output("snapml evaluate m a.csv --json"), "inertia") == 1);
  shell.write("start.csv", "y,x\n9,9\n1,1\n");
  CHECK(shell.output(kmeans + " --centers start.csv --labels -") == "cluster\n1\n0\n1\n0\n");
  CHECK(shell.output(kmeans + " --continue-from m --labels -") == "cluster\n1\n0\n1\n0\n");
  shell.check_fails("snapml train kmeans a.csv -o m", "column 'kind' holds text");
  shell.check_fails("snapml train kmeans a.csv -o m --target knid", "knid");
  shell.check_fails(kmeans + " --checkpoint work", "kmeans does not take --checkpoint");
  shell.check_fails(kmeans + " --labels a.csv", "would replace the input");
  shell.check_fails(kmeans + " --labels m", "different files");
  shell.check_fails("snapml transform m a.csv --inverse", "cannot undo");

  CHECK(shell.output(
            "snapml train dbscan a.csv --drop kind -o m --eps 1 --min-samples 2 --labels -") ==
        "cluster\n0\n1\n0\n1\n");
  shell.check_fails("snapml predict m a.csv", "train --labels");
}

TEST_CASE("the tool projects rows, and takes them back") {
  const Shell shell;
  shell.write("a.csv", "\"x, m\",y\n1,5\n3,5\n");
  shell.output("snapml train pca a.csv -o m --n-components 1");
  CHECK(shell.output("snapml transform m a.csv") == "component_0\n-1\n1\n");
  CHECK(shell.output("snapml transform m a.csv | snapml transform m - --inverse") ==
        shell.read("a.csv"));
  shell.check_fails("snapml predict m a.csv", "cannot predict");
  shell.check_fails("snapml train pca a.csv -o m --labels l", "does not take --labels");
}

TEST_CASE("the tool searches, and counts a column that only a query has") {
  const Shell shell;
  shell.write("rows.svm", "7 1:1\n8 1:4\n");
  shell.write("queries.svm", "8 1:4 3:4\n8 0:4 1:1\n");
  const Result found = shell.run("snapml search rows.svm queries.svm -k 2 --score");
  CHECK(found.out == "query,neighbor,distance\n0,1,4\n0,0,5\n1,0,4\n1,1,5\n");
  CHECK(found.err == "precision at 2: 0.5\n");
  CHECK(shell.output("snapml search rows.svm queries.svm --radius 5 --metric inner_product") ==
        "query,neighbor,product\n0,1,16\n");
  shell.check_fails("snapml search rows.svm queries.svm", "-k N");
  shell.check_fails("snapml search rows.svm queries.svm -k 3", "from 1 to 2");
  shell.check_fails("snapml search rows.svm queries.svm -k 1 --act 1", "--vectors");
}

TEST_CASE("with little memory, input past a limit is refused, and running out is an error") {
  const Shell shell;
  const std::string limited = "ulimit -v 800000; snapml train logistic-regression --threads 1 ";
  if (shell.run("ulimit -v 800000; snapml --version").status != 0) {
    WARN("SKIPPED: a sanitizer needs more address space");
    return;
  }
  const auto check = [&](const std::string& making, const std::string& expected) {
    shell.check_fails(making + "; " + limited + "data -o model", expected);
    CHECK(shell.run("test -e model").status != 0);
  };
  check("printf '1 67108865:1\\n0 1:1\\n' >data", "past the limit of 67108864 columns");
  check("seq 10001 | sed 's/$/ 1:1/' >data", "more than 10000 classes");
  check("yes '1 1:1' | head -n 1000 >data; truncate -s 257M data",
        "line 1001: the line has more than 268435456 bytes");
  check("seq 200000 | awk '{ print $1 % 10000, \"1:1\" }' >data", "out of memory");
}
