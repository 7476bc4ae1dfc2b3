#include "support.hpp"

using namespace snapml;
using namespace snapml::test;

TEST_CASE("the index base is settled in training and kept in the model") {
  const auto model =
      reloaded(SnapBoostRegressor<double>(exact()).fit(parse("1 0:2 2:5\n0 1:3\n4 1:3 2:5\n")));
  const Schema* schema = &model.model().schema;
  CHECK(schema->index_base == 0);
  CHECK(model.predict(parse("1 1:3 2:5\n"))[0] == Approx(4));
  CHECK(model.predict(parse("1 1:3 2:5\n", {.like = schema}))[0] == Approx(4));

  const auto from_one = SnapBoostRegressor<double>(exact()).fit(parse("1 1:2\n0 2:3\n"));
  CHECK(from_one.predict(parse("0 0:9 1:2\n0 2:3\n")) == Numbers{1, 0});
  check_error("line 2: there is an index 0", [] { parse("1 1:1\n1 0:1\n", {.index_base = 1}); });
}

TEST_CASE("query ids and comments are not data, and a bare label is a row of zeros") {
  const std::size_t copies = GENERATE(1U, 9000U);
  const Dataset<double> data =
      parse(repeated("# top 3:4\n1 qid:9000000000 1:2 # 7:9\r\n\n-1\n+1\t1:3#x\n", copies),
            {.threads = 3});
  CHECK(data.columns() == 1);
  CHECK(data.rows() == 3 * copies);
  CHECK(cells(data.slice(data.rows() - 3, 3)) == Numbers{2, 0, 3});
  CHECK(numbers(data.targets.slice(data.rows() - 3, 3)) == Numbers{1, -1, 1});
}

TEST_CASE("indices may be unsorted, but not repeated") {
  CHECK(cells(parse("1 3:7 1:2")) == Numbers{2, 0, 7});
  check_error("line 2: index 2 is there twice", [] { parse("1 1:1\n1 2:1 2:5\n"); });
}

TEST_CASE("a narrower test file is padded, and a wider one cut") {
  const auto model = SnapBoostRegressor<double>(exact()).fit(parse("1 1:1\n2 1:1 3:1\n"));
  CHECK(model.predict(parse("0 1:1\n")) == Numbers{1});
  CHECK(model.predict(parse("0 1:1 3:1 900:5\n")) == Numbers{2});
}

TEST_CASE("a bad line is one error with the right number, from any thread") {
  const auto [line, reason] = GENERATE(
      std::pair("1 4294967299:1", "index '4294967299' is past the limit"),
      std::pair("1 99999999:1", "index '99999999' is past the limit"),
      std::pair("1 -3:1", "'-3:1' is not a pair"), std::pair("1 2:x", "the value in '2:x'"),
      std::pair("1 2:", "the value in '2:'"), std::pair("1 2:1 7", "'7' is not a pair"),
      std::pair("1,2 3:1", "'1,2' has a comma"));
  const std::string good = repeated("1 1:0.5 2:3\n", 30'000);
  const std::string text = good + line + "\n" + good;
  check_error(std::string("line 30001: ") + reason, [&] { parse(text, {.threads = 2}); });
}

TEST_CASE("labels may be text, or absent") {
  const Dataset<double> text = parse("yes 1:1\nno 1:2\nNA 1:3\n");
  CHECK(text.schema.class_names == Names{"no", "yes"});
  CHECK(numbers(text.targets) == Numbers{1, 0});
  CHECK(text.dropped_rows == 1);
  const Dataset<double> bare = parse("1:1 2:2\n2:3\n");
  CHECK(bare.targets.empty());
  CHECK(cells(bare) == Numbers{1, 2, 0, 3});
  check_error("line 31, the label: 'l'", [] { parse(repeated("1 1:1\n", 30) + "l 1:1\n"); });
}

TEST_CASE("written svmlight reads back exactly, with its width and base") {
  Dataset<double> data = mixed_table(3000, 20, 4, 1);
  CHECK((cells(parse(written(as_csc(data), FileFormat::svmlight))) == cells(data)));
  data = test::table(3, {0, 0.1, 0}, {0.1 + 0.2});
  data.schema.index_base = GENERATE(0, 1);
  const Dataset<double> back = parse(written(data, FileFormat::svmlight));
  CHECK(cells(back) == cells(data));
  CHECK(back.targets[0] == 0.1 + 0.2);
  CHECK(back.schema.index_base == data.schema.index_base);
}

TEST_CASE("a format that would lose part of the data refuses it") {
  const FileFormat format = GENERATE(FileFormat::svmlight, FileFormat::ibm_snap);
  check_error("cannot hold the categories of column 'c'",
              [&] { written(parse("c,y\nred,1\n", {.target = "y"}), format); });
  check_error("cannot hold weights",
              [&] { written(parse("x,w,y\n1,2,3\n", {.target = "y", .weight = "w"}), format); });
}
