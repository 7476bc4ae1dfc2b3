// Ranks that read and write files together do as one process does.

#include "support.hpp"

namespace snapml::test {
namespace {

struct Shares {
  /// The ranks' rows written together as a snap file, or rank 0's error.
  std::string outcome;
  std::vector<std::size_t> rows;
};

/// A single text is shared, and several are the ranks' own.
Shares read_on_ranks(std::size_t count, const std::vector<std::string>& texts,
                     const LoadOptions& given) {
  Shares shares{{}, std::vector<std::size_t>(count)};
  run_thread_ranks(count, [&](Communicator& ranks) {
    LoadOptions options = given;
    options.communicator = &ranks;
    const std::size_t own = ranks.rank() % texts.size();
    const auto file =
        FileBytes::from_string(texts[own], own == 0 ? "file" : detail::concat("file", own));
    const auto keep = [&](std::string_view bytes) { shares.outcome += bytes; };
    try {
      std::visit(
          [&](const auto& data) {
            shares.rows[ranks.rank()] = data.rows();
            write(data, keep, FileFormat::snap, 1, &ranks);
          },
          load_fitting(file, options));
    } catch (const Error& error) {
      const std::string_view message = error.what();
      if (ranks.rank() == 0) keep(message.substr(message.starts_with("rank ") ? 8 : 0));
    }
  });
  return shares;
}

void check_as_one_process(const std::string& text, const LoadOptions& options = {},
                          const std::string& error = "") {
  const std::string alone = read_on_ranks(1, {text}, options).outcome;
  CAPTURE(text.substr(0, 100), alone.substr(1, 200));
  CHECK((error.empty() ? alone.starts_with("\x89SNAP") : alone.contains(error)));
  for (const std::size_t count : {2U, 3U, 7U}) {
    const std::string together = read_on_ranks(count, {text}, options).outcome;
    CAPTURE(count, together.substr(1, 200));
    CHECK((together == alone));
  }
}

}  // namespace

TEST_CASE("ranks share out a file's rows") {
  const Dataset<double> data = mixed_table(90, 3, 4, 1);
  for (const FileFormat format : {FileFormat::csv, FileFormat::svmlight, FileFormat::snap}) {
    const std::string text = written(format == FileFormat::csv ? data : as_csr(data), format);
    check_as_one_process(text, {.target = "last"});
    for (const std::size_t rows : read_on_ranks(3, {text}, {.target = "last"}).rows)
      CHECK((rows >= 27 && rows <= 33));
  }
  check_as_one_process(written(table(1, {1, 2}, {0, 1}), FileFormat::snap), {.target = "last"});
  check_as_one_process(written(table(1, {1, 2, 3}, {0, 1, 1}), FileFormat::ibm_snap));
}

TEST_CASE("ranks understand a table as one process does") {
  const LoadOptions options{.target = "y"};
  const std::string numbers = "x,z,y\n" + repeated("1,,0\n2,,1\n", 80);
  check_as_one_process(numbers + repeated("3,late text,1\n", 3), options);
  check_as_one_process("\xEF\xBB\xBFx,y\r\n1,no\r\n\r\n2,\r\n3,yes", options);
  check_as_one_process("x,y\n" + repeated("\"a\n1,2\n\"\"3,4\n5\",0\nb,1\n", 9), options);
  check_as_one_process("x,y\n\"" + repeated("1,2\n", 50) + "\",0\nb,1\n", options);
  check_as_one_process("x,y\n" + repeated("2,0\n3,1\n", 70) + repeated("more,1\n", 30), options);
  check_as_one_process("x,y\n16777217,0\n" + repeated("1,1\n", 20) + "16777216,1\n", options);
  check_as_one_process("x,y\n0.1234567891,0\n" + repeated("1,1\n", 20), options);
  check_as_one_process(numbers + "12kg,,1\n" + repeated("1,,0\n", 9), options, "line 162");
  check_as_one_process(numbers + "1,2\n" + repeated("1,,0\n", 99) + "1\n", options, "line 162");
  check_as_one_process("x;y\n1.5;0\n" + repeated("1;1\n", 200) + "2,5;1\n", options, "a comma");
}

TEST_CASE("ranks understand svmlight as one process does") {
  const std::string rows = repeated("1 1:1 2:1\n-1 2:1\n", 20);
  check_as_one_process(rows);
  check_as_one_process(rows + "1 0:2 9:3\n");
  check_as_one_process(repeated("a 1:1\n", 20) + repeated("b 1:2\n", 9) + repeated("7 2:1\n", 9));
  check_as_one_process(repeated("3:1\n", 30) + rows + "# the end");
  check_as_one_process(rows + "1 2:1 2:5\n", {}, "line 41");
  check_as_one_process(rows + "1 0:1\n", {.index_base = 1}, "line 41");
}

TEST_CASE("ranks with files of their own agree on what they hold") {
  const auto check_joins = [](const std::vector<std::string>& texts, const std::string& whole) {
    const LoadOptions options{.target = "last"};
    const std::string together = read_on_ranks(texts.size(), texts, options).outcome;
    CAPTURE(whole, together.substr(1, 200));
    CHECK((together == written(parse<float>(whole, options), FileFormat::snap)));
  };
  check_joins({"c,y\n,a\n,b\n", "", "c,y\nred,c\nblue,a\n", "c,y\n"},
              "c,y\n,a\n,b\nred,c\nblue,a\n");
  check_joins({"\r\n", "0 1:1\n", "1 0:2 7:1\n"}, "0 1:1\n1 0:2 7:1\n");
  check_joins({"0 1:1\n", "0 1:1\n"}, "0 1:1\n0 1:1\n");
  check_joins({"", written(parse<float>("c,y\nred,a\n", {.target = "y"}), FileFormat::snap)},
              "c,y\nred,a\n");
  CHECK(read_on_ranks(2, {"a,y\n1,2\n", "b,y\n1,2\n"}, {}).outcome.contains("has other columns"));
  CHECK(read_on_ranks(2, {"a,y\n1,2\n", "1 2:3\n"}, {}).outcome.contains("looks like svmlight"));
}

TEST_CASE("a file is shared if its name and content are the same, in whatever folder") {
  const auto rows_of = [](const std::array<std::string, 2>& names, const std::string& second) {
    std::array<std::size_t, 2> rows{};
    run_thread_ranks(2, [&](Communicator& ranks) {
      const std::size_t rank = ranks.rank();
      const auto file =
          FileBytes::from_string(rank == 0 ? "0 1:1\n1 1:2\n" : second, names.at(rank));
      rows.at(rank) = load<float>(file, {.communicator = &ranks}).rows();
    });
    return rows[0] + rows[1];
  };
  CHECK(rows_of({"a/rows", "b/rows"}, "0 1:1\n1 1:2\n") == 2);
  CHECK(rows_of({"a/rows", "b/rows"}, "0 1:1\n1 1:3\n") == 4);
  check_error("rows is not the same on ranks",
              [&] { rows_of({"rows", "rows"}, "0 1:1\n1 1:3\n"); });
}

TEST_CASE("ranks write one file from rows in unlike terms") {
  const std::array<std::string, 3> texts{"", "c,x,y\nred,0,b\n", "c,x,y\nblue,2,a\ngreen,0,c\n"};
  const Dataset<double> whole = parse("c,x,y\nred,0,b\nblue,2,a\ngreen,0,c\n", {.target = "y"});
  const Folder folder;
  const auto save_together = [&](const std::string& name, bool weighs_last) {
    run_thread_ranks(3, [&](Communicator& ranks) {
      Dataset<double> own;
      if (ranks.rank() > 0) own = parse(texts.at(ranks.rank()), {.target = "y"});
      if (ranks.rank() == 2 && weighs_last) own.weights = Numbers{1, 2};
      save(own, folder / name, {.communicator = &ranks});
    });
  };
  for (const FileFormat format : {FileFormat::snap, FileFormat::csv}) {
    const std::string name = "all." + to_string(format);
    save_together(name, false);
    check_error("only some of the ranks have", [&] { save_together(name, true); });
    CHECK((folder.read(name) == written(whole, format)));
  }
}

TEST_CASE("ranks write more than one message's worth, sparse beside dense") {
  const Dataset<double> data =
      table(4, generate(400'000, [](std::size_t i) { return 1.0 + static_cast<double>(i); }));
  std::string together;
  run_thread_ranks(2, [&](Communicator& ranks) {
    const Dataset<double> own =
        ranks.rank() == 0 ? as_csc(data.slice(0, 5)) : data.slice(5, 99'995);
    write(own, [&](std::string_view bytes) { together += bytes; }, FileFormat::snap, 1, &ranks);
  });
  CHECK((together == written(as_csr(data), FileFormat::snap)));
}

}  // namespace snapml::test
