#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "support.hpp"

using namespace snapml;
using namespace snapml::test;

namespace {

/// The text that tests/data/v1.snap and v1.model were made from.
constexpr const char* houses =
    "size,town,weight,kind\n1.5,Oslo,1,flat\n,Rome,2,house\n3,,1,barn\n4,Oslo,3,house\n";

Dataset<float> read_houses() {
  return parse<float>(houses, {.target = "kind", .weight = "weight"});
}

template <class Scalar>
void check_same(const Dataset<Scalar>& a, const Dataset<Scalar>& b) {
  CHECK((cells(a) == cells(b)));
  CHECK((numbers(a.targets) == numbers(b.targets)));
  CHECK((numbers(a.weights) == numbers(b.weights)));
  CHECK((numbers(a.offsets) == numbers(b.offsets)));
  CHECK((a.schema == b.schema));
}

/// How many cuts and flipped bits of a file go unnoticed.
std::size_t damage_accepted(const std::string& bytes,
                            const std::function<void(const FileBytes&)>& read) {
  std::size_t accepted = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string flipped = bytes;
    flipped[i] = static_cast<char>(flipped[i] ^ 1 << i % 8);
    for (const std::string& damaged : {bytes.substr(0, i), flipped}) {
      try {
        read(FileBytes::from_string(damaged, "file"));
      } catch (const Error&) {
        continue;
      }
      ++accepted;
    }
  }
  return accepted;
}

std::string payload_of(const std::string& bytes, const detail::SealedKind& kind) {
  const detail::SealedFile file(FileBytes::from_string(bytes, "file"), kind);
  return {file.data(), file.size()};
}

FileBytes sealed(const std::string& payload, const detail::SealedKind& kind) {
  std::string bytes;
  detail::write_sealed([&](std::string_view part) { bytes += part; }, kind, payload.size(),
                       [&](const ByteSink& sink) { sink(payload); });
  return FileBytes::from_string(bytes, "file");
}

/// Changes each byte of a payload in turn and seals it again. Returns how many were refused.
std::size_t nonsense_refused(const std::string& bytes, const detail::SealedKind& kind,
                             const std::function<void(const FileBytes&)>& use) {
  const std::string payload = payload_of(bytes, kind);
  std::size_t refused = 0;
  for (std::size_t i = 0; i < 2 * payload.size(); ++i) {
    std::string changed = payload;
    changed[i / 2] = static_cast<char>(changed[i / 2] ^ (i % 2 == 0 ? 0x02 : 0xC0));
    try {
      use(sealed(changed, kind));
    } catch (const Error&) {
      ++refused;
    }
  }
  return refused;
}

std::string fixture(const std::string& name) { return std::string(SNAPML_TEST_DATA) + "/" + name; }

}  // namespace

TEST_CASE("a snap file holds dense, sparse and implicit bodies with all that describes them") {
  Dataset<float> data = read_houses();
  data.offsets = Numbers{1, 2, 3, 4, 5, 6, 7, 8};
  check_same(parse<float>(written(data, FileFormat::snap)), data);
  check_same(parse<float>(written(as_csc(data), FileFormat::snap)), data);
  CHECK(cells(parse<double>(written(data, FileFormat::snap))) == cells(data));

  const Dataset<double> binary = parse("1 1:2 3:2\n0\n1 2:1\n");
  const Dataset<double> implicit = parse(written(binary, FileFormat::snap));
  CHECK(implicit.features.implicit_values);
  check_same(implicit, binary);
  CHECK(SnapBoostRegressor<double>(exact()).fit(implicit).predict(implicit) ==
        SnapBoostRegressor<double>(exact()).fit(binary).predict(binary));
}

TEST_CASE("a snap file is used where it is mapped") {
  const Folder folder;
  save(read_houses(), folder / "houses.snap");
  const FileBytes file = FileBytes::open(folder / "houses.snap");
  const Dataset<float> data = load<float>(file);
  const auto is_in_file = [&](const void* address) {
    return address >= file.bytes.data() && address < file.bytes.data() + file.bytes.size();
  };
  CHECK(is_in_file(data.features.values));
  CHECK(is_in_file(data.targets.data()));
}

TEST_CASE("a rank reads and verifies just its rows") {
  const Dataset<double> dense = mixed_table(6001, 0, 4, 1);
  for (const Dataset<double>& data :
       {dense, as_csr(dense), as_csr(test::table(2, Numbers(2 * 200'000, 3)))}) {
    std::string bytes = written(data, FileFormat::snap);
    for (std::size_t part = 0; part < 3; ++part) {
      const detail::Interval rows = detail::even_part(data.rows(), 3, part);
      check_same(parse(bytes, {.part = {part, 3}}), data.slice(rows.begin, rows.size()));
    }
    bytes[bytes.size() - 1000] ^= 1;
    CHECK_NOTHROW(parse(bytes, {.part = {0, 3}}));
    check_error("fail their checksum", [&] { parse(bytes, {.part = {2, 3}}); });
  }
}

TEST_CASE("any cut or flipped file is refused") {
  const Dataset<float> data = as_csr(read_houses());
  CHECK(damage_accepted(written(data, FileFormat::snap), [](const FileBytes& file) {
          // A few bytes of the magic number alone are a table of no rows.
          if (load<float>(file).rows() == 0) throw Error("no rows");
        }) == 0);
  CHECK(damage_accepted(
            model_bytes(SnapBoostClassifier<float>(exact()).fit(data)),
            [](const FileBytes& file) { SnapBoostClassifier<float>::read(ModelFile(file)); }) == 0);
}

TEST_CASE("nonsense behind valid checksums is refused or harmless") {
  const Dataset<float> data = read_houses();
  const Dataset<float> many = test::table<float>(2, Numbers(80, 1));
  CHECK(nonsense_refused(model_bytes(SnapBoostClassifier<float>(exact()).fit(data)),
                         detail::model_file, [&](const FileBytes& file) {
                           const auto model = SnapBoostClassifier<float>::read(ModelFile(file));
                           model.predict(many);
                           model.evaluate(data);
                           model.feature_importances();
                         }) > 1000);
  CHECK(nonsense_refused(
            written(as_csr(data), FileFormat::snap), detail::data_file,
            [](const FileBytes& file) { written(load<float>(file), FileFormat::csv); }) > 300);
}

TEST_CASE("a file of another kind, version or byte order is refused by name") {
  const std::string model = model_bytes(SnapBoostClassifier<float>(exact()).fit(read_houses()));
  const auto read = [](const FileBytes& file) {
    return [=] { SnapBoostRegressor<float>::read(ModelFile(file)); };
  };
  check_error("holds a 'snapboost-classifier', not a 'snapboost-regressor'",
              read(FileBytes::from_string(model, "file")));
  check_error("is not a snapml model", read(FileBytes::from_string(houses, "file")));
  check_error("is a model, not data", [&] { parse(model); });
  check_error("has format version 9", read(sealed("", {detail::model_file.magic, "", 9})));
  std::string swapped = model;
  std::reverse(&swapped[8], &swapped[12]);
  check_error("the other byte order", read(FileBytes::from_string(swapped, "file")));
}

TEST_CASE("files of format version 1 open whole") {
  check_same(load<float>(fixture("v1.snap")), read_houses());
  const auto model = SnapBoostClassifier<float>::load(fixture("v1.model"));
  CHECK(model.class_names() == Names{"barn", "flat", "house"});
  CHECK(model.parameters().num_round == 4);
  CHECK(largest_difference(model.predict_proba(read_houses()).values,
                           {0.15986876592445273, 0.21822177102535623, 0.6219094630501911,
                            0.10910923365496343, 0.11175481116336289, 0.7791359551816737,
                            0.22658706205650087, 0.15308446382003937, 0.6203284741234598,
                            0.10845282529734136, 0.11709855289849173, 0.7744486218041668}) < 1e-12);
}

TEST_CASE("models of format version 2 open whole") {
  const Dataset<float> rows = parse<float>("size,town\n2,Oslo\n3,Rome\n");
  CHECK(
      largest_difference(
          SnapBoostClassifier<float>::load(fixture("v2-snapboost.model")).predict_raw(rows).values,
          {-0.04810701116376, 0.15144874611525}) < 1e-12);
  CHECK(RandomForestRegressor<float>::load(fixture("v2-forest.model")).predict(rows) ==
        Numbers{20.5, 18});
  CHECK(DecisionTreeClassifier<float>::load(fixture("v2-tree.model")).predict_proba(rows).values ==
        Numbers{0.5, 0, 0.5, 0, 1, 0});
  const auto linear = LogisticRegression<float>::load(fixture("v2-linear.model"));
  CHECK(linear.converged());
  CHECK(largest_difference(linear.predict_raw(rows).values, {-0.37977035073003, 0.50831040010277}) <
        1e-12);
}

TEST_CASE("clusterings and projections of format version 2 open whole") {
  const Dataset<float> rows = parse<float>("age,size\n2,1\n7,9\n");
  CHECK(KMeans<float>::load(fixture("v2-kmeans.model")).cluster_centers().values ==
        Numbers{1.5, 1.5, 8.5, 8});
  CHECK(DBSCAN<float>::load(fixture("v2-dbscan.model")).labels() ==
        std::vector<std::int64_t>{0, 0, -1, -1});
  CHECK(largest_difference(
            PCA<float>::load(fixture("v2-pca.model")).transform(rows).values,
            {-0.86885518838572, 0.70715329737852, 0.80675638695265, -1.0543158649363}) < 1e-12);
}

TEST_CASE("a snap file keeps the signs of a sparse row's zeros") {
  const auto signed_zeros = as_csr(table<float>(2, {-0.0, 0.0}), true);
  const Numbers read = cells(parse<float>(written(signed_zeros, FileFormat::snap)));
  CHECK(std::signbit(read[0]));
  CHECK_FALSE(std::signbit(read[1]));
}

TEST_CASE("IBM's layout is read and written as IBM's package writes it") {
  const Numbers stored{1, 0, 2, 0, 3, 0};
  const Numbers implicit{0.70710678118654752F, 0, 0.70710678118654752F, 0, 1, 0};
  for (const std::string name :
       {"dense", "dense-by-column", "sparse", "sparse-by-column", "implicit"}) {
    const FileBytes file = FileBytes::open(fixture("ibm-" + name + ".snap"));
    const Dataset<float> data = load<float>(file);
    CHECK(cells(data) == (name == "implicit" ? implicit : stored));
    CHECK(numbers(data.targets) == Numbers{1, -1});
    if (!name.ends_with("column")) CHECK(written(data, FileFormat::ibm_snap) == file.bytes);
    check_error("size does not match",
                [&] { parse(std::string(file.bytes.substr(0, file.bytes.size() - 4))); });
  }
  check_error("would change 16777217",
              [] { written(parse("1 1:16777217\n"), FileFormat::ibm_snap); });
}

TEST_CASE("a save that fails or is killed leaves the old file whole") {
  const bool is_killed = GENERATE(false, true);
  const Folder folder;
  const Dataset<double> data = mixed_table(500, 0, 4, 2);
  const auto model = SnapBoostRegressor<double>({.num_round = 10}).fit(data);
  folder.write("model", "the old file");
  const pid_t child = ::fork();
  if (child == 0) {
    const rlimit full{1000, 1000};
    const rlimit no_core{0, 0};
    ::setrlimit(RLIMIT_FSIZE, &full);
    ::setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGXFSZ, is_killed ? SIG_DFL : SIG_IGN);
    try {
      model.save(folder / "model");
    } catch (const FileError&) {
      ::_exit(7);
    }
    ::_exit(0);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  CHECK((is_killed ? WIFSIGNALED(status) : WEXITSTATUS(status) == 7));
  CHECK(folder.read("model") == "the old file");
  if (!is_killed) CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
  check_error("No space left", [&] { model.save("/dev/full"); });
}

TEST_CASE("saving follows a link and keeps the file's permissions") {
  namespace fs = std::filesystem;
  const Folder folder;
  folder.write("real.csv", "old");
  fs::permissions(folder / "real.csv", fs::perms::owner_all);
  fs::create_symlink("real.csv", folder / "link.csv");
  save(test::table(1, {5}), folder / "link.csv");
  CHECK(folder.read("real.csv") == "x0\n5\n");
  CHECK(fs::status(folder / "real.csv").permissions() == fs::perms::owner_all);
}
