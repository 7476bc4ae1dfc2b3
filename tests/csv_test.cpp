#include <clocale>
#include <locale>

#include "support.hpp"

using namespace snapml;
using namespace snapml::test;

namespace {

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

void check_refused(const std::string& expected, const std::string& text,
                   const LoadOptions& options = {}) {
  check_error(expected, [&] { parse(text, options); });
}

}  // namespace

TEST_CASE("a table reads the same however it was saved") {
  // The long one is read by the fast path, and by several threads.
  const std::size_t copies = GENERATE(1U, 9000U);
  const std::string header = "size,town,price\n";
  const std::string body = repeated("1.5,Oslo,10\n-2,Rome,20.25\n30,Oslo,30\n", copies);
  const std::string clean = header + body;
  const Dataset<double> expected = parse(clean, {.target = "price"});
  REQUIRE(cells(expected.slice(0, 3)) == Numbers{1.5, 0, -2, 1, 30, 0});
  REQUIRE(numbers(expected.targets.slice(0, 3)) == Numbers{10, 20.25, 30});
  REQUIRE(expected.rows() == 3 * copies);

  const std::string quoted = '"' + replaced(replaced(clean, ",", "\",\""), "\n", "\"\n\"");
  for (const std::string& text :
       {"\xEF\xBB\xBF" + clean, replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"),
        clean.substr(0, clean.size() - 1), "\n" + replaced(clean, "\n", "\n\n"),
        clean + ",,\n , ,\n", "House prices\n\n" + clean, "House prices,,\n,,\n" + clean,
        "# made by hand\n" + clean, "sep=;\n" + replaced(clean, ",", ";"),
        replaced(replaced(clean, ",", ";"), ".", ","), replaced(clean, ",", "\t"),
        replaced(clean, ",", "|"), replaced(clean, ",", ", "), replaced(clean, ",", "  "),
        replaced(clean, "\n", ",\n"), quoted.substr(0, quoted.size() - 1)}) {
    CAPTURE(text.substr(0, 60));
    const Dataset<double> data = parse(text, {.target = "last", .threads = 3});
    CHECK((cells(data) == cells(expected)));
    CHECK((numbers(data.targets) == numbers(expected.targets)));
    CHECK(data.schema.column_names == std::vector<std::string>{"size", "town"});
    CHECK(data.schema.categories == std::vector<Names>{{}, {"Oslo", "Rome"}});
  }
  const Dataset<double> bare = parse(body, {.target = 2});
  CHECK((cells(bare) == cells(expected)));
  CHECK(bare.schema.column_names.empty());
}

TEST_CASE("quotes hold commas, quotes and line breaks, across threads too") {
  const Dataset<double> data =
      parse("n,t\n" + repeated("1,\"a,b\"\n2,\"say \"\"x\"\"\"\n3,\"" + repeated("4,z\n", 50) +
                                   "end\"\n5,6\" nail\n",
                               2000),
            {.threads = 4});
  CHECK(data.rows() == 8000);
  CHECK(data.schema.categories[1] ==
        Names{repeated("4,z\n", 50) + "end", "6\" nail", "a,b", "say \"x\""});
  CHECK(cells(data.slice(7996, 4)) == Numbers{1, 2, 2, 3, 3, 0, 5, 1});
  check_refused("line 3, column 2 ('t'): a quote is not closed", "n,t\n1,a\n2,\"b\n3,c\n");
}

TEST_CASE("empty cells and markers are missing, not zero") {
  CHECK(cells(parse("1,,4\nNA,NaN,?\n2,3,5\n")) == Numbers{1, gap, 4, gap, gap, gap, 2, 3, 5});
  CHECK(cells(parse("a,b\n" + repeated("1,-999\n", 50), {.missing = {"-999"}}).slice(20, 1)) ==
        Numbers{1, gap});
}

TEST_CASE("missing cells keep their places among many numbers") {
  const Numbers expected =
      cells(table(3, {1, missing, missing, missing, 2, missing, missing, missing, 3}));
  const std::string text = "a,b,c\n" + repeated("1,,NA\n,2,\nnull,?,3\n", 200);
  for (const std::string& saved : {text, replaced(text, "\n", "\r\n"), replaced(text, ",", "\t")}) {
    CHECK(cells(parse(saved).slice(300, 3)) == expected);
  }
}

TEST_CASE("rows without a target are dropped and counted") {
  const std::string label = GENERATE("7", "yes");
  const Dataset<double> data =
      parse("x,y\n" + repeated("1," + label + "\n2,\n3,NA\n4," + label + "\n", 9000),
            {.target = "y", .threads = 2});
  CHECK(data.dropped_rows == 18'000);
  CHECK((cells(data) == generate(18'000, [](std::size_t row) { return row % 2 == 0 ? 1 : 4; })));
}

TEST_CASE("a stray cell in a column of numbers is an error with its line and column") {
  const std::string cell = GENERATE("4;5", "12kg", "1.2.3", "--4");
  const std::size_t before = GENERATE(3U, 60'000U);
  check_refused(detail::concat("line ", before + 2, ", column 2 ('b'): '", cell, "'"),
                "a,b\n" + repeated("1,2\n", before) + "1," + cell + "\n" + repeated("1,3\n", 40),
                {.threads = 2});
}

TEST_CASE("text that starts late, and short mixed lists, are categories") {
  const Dataset<double> late = parse("a,b\n" + repeated("1,\n", 60'000) + "2,B\n3,A\n");
  CHECK(late.schema.categories[1] == Names{"A", "B"});
  CHECK(cells(late.slice(59'999, 3)) == Numbers{1, gap, 2, 1, 3, 0});
  CHECK(parse("doors,x\n" + repeated("2,1\n4,1\nmore,1\n", 9)).schema.categories[0] ==
        Names{"2", "4", "more"});
  CHECK(parse("zip,x\n007,1\n7,1\n", {.categorical = {"zip"}}).schema.categories[0] ==
        Names{"007", "7"});
}

TEST_CASE("what is ambiguous is an error that names the cause") {
  check_refused("decimals or thousands", "a\tb\n1,234\t1\n5,678\t2\n");
  check_refused("has a comma, but other numbers have a point", "a;b\n1,5;1.234\n2,5;2.345\n");
  check_refused("'$5' is a formatted number", "a,b\n$5,1\n$7,2\n");
  check_refused("may be a header or a row", "id,2019\n1,5\n2,6\n");
  check_refused("two columns named 'a'", "a,a\n1,2\n", {.target = "a"});
  CHECK(cells(parse("a\tb\n1,234\t1\n", {.decimal = '.'})) == Numbers{1234, 1});
  CHECK(cells(parse("a;b\n1.234,5;1\n", {.decimal = ','})) == Numbers{1234.5, 1});
  CHECK(parse("id,2019\n1,5\n2,6\n", {.header = true}).rows() == 2);
}

TEST_CASE("a table may hold nothing but its target") {
  const Dataset<double> data = parse("y\n1\n2\n", {.target = "y"});
  CHECK(data.columns() == 0);
  CHECK(numbers(data.targets) == Numbers{1, 2});
}

TEST_CASE("a row of the wrong width is an error with its line, from any thread") {
  const std::string rows = repeated("1,2,3\n", 40'000);
  check_refused("line 40001: there are 2 cells, but the table has 3", rows + "1,2\n" + rows + "1\n",
                {.threads = 4});
  check_refused("line 40001: there are 4 cells", rows + "1,2,3,4\n" + rows, {.threads = 4});
}

TEST_CASE("what is not a table is refused by name") {
  check_refused("is empty", "\n\n");
  check_refused("UTF-16", std::string("\xFF\xFE"
                                      "a\0",
                                      4));
  check_refused("compressed", "\x1F\x8B\x08");
  check_refused("no column 'c'; its columns are 'a', 'b'", "a,b\n1,2\n", {.target = "c"});
  check_refused("which is the limit", repeated("1,", limits::table_columns + 5));
  check_error("cannot open /no/such/file: No such file", [] { load<float>("/no/such/file"); });
}

TEST_CASE("columns can be dropped, and can hold weights and offsets") {
  const Dataset<double> data = parse("id,x,w,o,y\nq1,1,2,3,4\n",
                                     {.target = "y", .weight = "w", .offset = 3, .drop = {"id"}});
  CHECK(cells(data) == Numbers{1});
  CHECK(Numbers{data.weights[0], data.offsets[0], data.targets[0]} == Numbers{2, 3, 4});
}

TEST_CASE("equal numbers are one class") {
  const auto model = SnapBoostClassifier<double>(exact()).fit(
      parse("x,y\n1,1\n2,+1\n3,1.0\n4,-1\n", {.target = "y"}));
  CHECK(model.classes() == Numbers{-1, 1});
}

TEST_CASE("test columns are matched by name, and unseen categories are missing") {
  const auto model = SnapBoostRegressor<double>(exact(3)).fit(
      parse("x,c,y\n1,b,1\n2,b,2\n1,d,3\n1,,4\n1,7,5\n", {.target = "y"}));
  const Schema* schema = &model.model().schema;
  for (const LoadOptions& options :
       {LoadOptions{}, LoadOptions{.like = schema, .features_only = true}}) {
    CHECK(largest_difference(
              model.predict(parse("c,extra,y,x\nd,q,0,1\nb,r,0,2\na,s,0,1\n", options)),
              {3, 2, 4}) < 1e-6);
    CHECK(largest_difference(model.predict(parse("c,x\n7,1\n8,1\n", options)), {5, 4}) < 1e-6);
    CHECK(largest_difference(model.predict(parse("1,d,0\n2,b,0\n", options)), {3, 2}) < 1e-6);
    CHECK(largest_difference(model.predict(parse("1,d\n", options)), {3}) < 1e-6);
    check_error("no column 'x'", [&] { model.predict(parse("c,z\nb,1\n", options)); });
    check_error("'one'", [&] { model.predict(parse("c,x\nb,one\nb,one\n", options)); });
  }
}

TEMPLATE_TEST_CASE("numbers are read as strtod reads them", "", float, double) {
  Random random(1);
  std::vector<std::string> spellings{"0.30000000000000004",
                                     "1e-310",
                                     "1e-400",
                                     "-1e-5000",
                                     "0." + std::string(400, '0') + "1e+20",
                                     "-0",
                                     ".5",
                                     "5.",
                                     "+3",
                                     "1E5",
                                     "inf",
                                     "9007199254740993",
                                     "16777217",
                                     "0.000000000000000000012345",
                                     "1.00000005960464477539"};
  for (int i = 0; i < 20'000; ++i) {
    std::string digits;
    for (std::size_t count = 1 + random.below(i % 2 == 0 ? 9 : 24); count > 0; --count)
      digits += static_cast<char>('0' + random.below(10));
    if (i % 5 != 0) digits.insert(random.below(digits.size()), ".");
    if (i % 7 == 0) digits += detail::concat("e", static_cast<int>(random.below(40)) - 28);
    spellings.push_back((i % 3 == 0 ? "-" : "") + digits);
  }
  std::string table_text;
  std::string svmlight_text;
  Numbers expected;
  for (const std::string& spelling : spellings) {
    table_text.append(spelling).append(",").append(spelling).append("\n");
    svmlight_text.append("0 1:").append(spelling).append(" 2:").append(spelling).append("\n");
    expected.insert(expected.end(), 2,
                    static_cast<TestType>(std::strtod(spelling.c_str(), nullptr)));
  }
  CHECK((cells(parse<TestType>(table_text)) == expected));
  CHECK((cells(parse<TestType>(svmlight_text)) == expected));
}

TEST_CASE("features are floats unless that would merge values") {
  const auto is_double = [](const std::string& a, const std::string& b) {
    const std::string text = "x,y\n" + repeated(a + ",1\n" + b + ",2\n", 30);
    return std::holds_alternative<Dataset<double>>(
        load_fitting(FileBytes::from_string(text, "file")));
  };
  CHECK_FALSE(is_double("1.5", "16777215"));
  CHECK_FALSE(is_double("0.123456789012", "0.2"));
  CHECK(is_double("16777216", "16777217"));
  CHECK(is_double("1700000000.25", "1700000000.5"));
  CHECK(is_double("0", "1e-60"));
  CHECK(is_double("1", "1e300"));
  check_error("too large for a float", [] { parse<float>("1,1e300\n"); });
}

TEST_CASE("floats at their shortest are read as floats at once, and no other spelling of them is") {
  const auto is_taken = [](const std::string& text) {
    try {
      return parse<float>(text, {.refuse_rounding = true}).rows() > 0;
    } catch (const PrecisionError&) {
      return false;
    }
  };
  const auto spell = [](auto value, auto... format) {
    std::array<char, 64> text{};
    return std::string(text.data(), std::to_chars(text.begin(), text.end(), value, format...).ptr);
  };
  const std::string padding = repeated("1,1\n", 40);
  Random random(5);
  std::string all = "x,y\n";
  for (int i = 0; i < 20'000; ++i) {
    const auto value = static_cast<float>(std::ldexp(1 + random.uniform(), i % 50 - 30));
    all += spell(value) + ",-" + spell(value, std::chars_format::scientific) + '\n';
    // The one with the same float is made by another number of digits, or another last one.
    const std::string other = spell(
        value * (1 + 3e-8 * (i % 3 - 1)),
        i % 2 == 0 ? std::chars_format::general : std::chars_format::scientific, 7 + i % 4 / 2);
    const double read = std::strtod(other.c_str(), nullptr);
    if (i % 7 != 0 || static_cast<float>(read) != value ||
        read == std::strtod(spell(value).c_str(), nullptr))
      continue;
    CAPTURE(other);
    CHECK_FALSE(is_taken(detail::concat(padding, other, ",1\n", padding)));
  }
  CHECK(is_taken(all));
}

TEST_CASE("a text is one category however it is padded or quoted, and whatever its length") {
  std::string text = "a,b\n";
  Numbers expected;
  for (std::size_t row = 0; row < 2000; ++row) {
    // They differ only in their first letter, or in their length.
    const std::string name = "pq"[row % 2] + std::string(row % 37, 'x');
    const std::string cell = row % 3 == 0 ? name : row % 3 == 1 ? '"' + name + '"' : ' ' + name;
    text += detail::concat(cell, ",", cell, row + 1 < 2000 ? "\n" : "");
    expected.insert(expected.end(), 2, static_cast<double>(row % 2 * 37 + row % 37));
  }
  CHECK(cells(parse(text, {.header = true})) == expected);
}

TEST_CASE("one pair that floats would merge is found among thousands of values") {
  std::string text = "x,y\n";
  for (int row = 0; row < 5000; ++row) text += std::to_string(row) + ".123456789,1\n";
  const auto is_double = [&](const std::string& last) {
    return std::holds_alternative<Dataset<double>>(
        load_fitting(FileBytes::from_string(text + last + ",1\n", "file")));
  };
  CHECK_FALSE(is_double("77.123456789"));
  CHECK(is_double("77.123456788"));
}

TEMPLATE_TEST_CASE("a written table reads back exactly", "", float, double) {
  Random random(2);
  const Numbers x = generate(3 * 9000, [&](std::size_t i) {
    return i % 11 == 0  ? missing
           : i % 3 == 1 ? random.whole(6)
                        : std::ldexp(random.normal(), static_cast<int>(random.below(200)) - 100);
  });
  Dataset<TestType> data =
      test::table<TestType>(3, x, generate(9000, [&](std::size_t) { return random.normal(); }));
  data.schema.column_names = {"a,b", "say \"c\"", "d"};
  data.schema.categories = {{}, {"-", "=1+1", "a\tb", "line\nbreak", "x,y", "é"}, {}};
  const std::string text = written(data, GENERATE(FileFormat::csv, FileFormat::tsv));
  CHECK(text.contains("'=1+1"));
  const Dataset<TestType> back = parse<TestType>(text, {.target = "target"});
  CHECK((cells(back) == cells(data)));
  CHECK((numbers(back.targets) == numbers(data.targets)));
  CHECK(back.schema.column_names == data.schema.column_names);
  CHECK(back.schema.categories == data.schema.categories);
}

TEST_CASE("a decimal-comma locale changes nothing read or written") {
  const std::string text = "x,y\n1234.5,1e-310\n";
  if (std::setlocale(LC_ALL, "de_DE.UTF-8") == nullptr) {
    WARN("SKIPPED: the de_DE.UTF-8 locale is not installed");
    return;
  }
  std::locale::global(std::locale("de_DE.UTF-8"));
  const Dataset<double> data = parse(text);
  const std::string back = written(data, FileFormat::csv);
  std::locale::global(std::locale::classic());
  CHECK(cells(data) == Numbers{1234.5, 1e-310});
  CHECK(back == text);
}

TEST_CASE("a comma in every row does not hide the delimiter") {
  CHECK(cells(parse("price;colour;sold\n" + repeated("1,5;red;no\n", 30)).slice(0, 1)) ==
        Numbers{1.5, 0, 0});
  CHECK(parse(repeated("12, Main St\tParis\t3\n", 30)).schema.categories[0] ==
        Names{"12, Main St"});
  CHECK(parse("a,b,c\n" + repeated("1,x;y,3\n", 30)).schema.categories[1] == Names{"x;y"});
  CHECK(parse("name colour size\nbob red 1\n").columns() == 3);
  CHECK(parse("1\t12:30\t0\n2\t12:45\t1\n").schema.categories[1] == Names{"12:30", "12:45"});
  CHECK(parse("a,b\r1,\"x\ny\"\r2,z\r").rows() == 2);
}

TEST_CASE("titles, comments and headers are told from rows") {
  for (const std::string top :
       {"Title,,\na,b,y\n", "Report,2024,\na,b,y\n", "# by x, v2, today\na,b,y\n",
        "2024\na,b,y\n# note\n", "Exported 12:30\na,b,y\n"}) {
    CHECK(cells(parse(top + "1,2,0\n3,4,1\n", {.target = "y"})) == Numbers{1, 2, 3, 4});
  }
  for (const std::string top : {"My report,,\n", "# a,b,y\n", "0,1,y\n"})
    CHECK(parse(top + "1,2,0\n3,4,1\n").rows() == 2);
  CHECK(cells(parse(",0,1\n0,1.5,2.5\n1,1.7,2.1\n")) == Numbers{1.5, 2.5, 1.7, 2.1});
  CHECK(parse("0,1,tcp,http,ok\n5,0,udp,dns,bad\n0,1,tcp,http,ok\n").rows() == 3);
  const std::string years = "country,2019,2020\n" + repeated("Peru,3.5,9\n", 20);
  check_refused("may be a header or a row", years);
  check_refused("may be a header or a row", "400,410,420,class\n" + repeated("3,1,4,a\n", 20));
  CHECK(parse(years, {.target = "2020"}).rows() == 20);
}

TEST_CASE("placeholders and units do not turn numbers into categories") {
  for (const std::string gap_text : {"-", "None", "#DIV/0!"}) {
    check_refused("'" + gap_text + "' is not a number",
                  "a,b\n" + repeated("1,1\n2,1\n3,1\n" + gap_text + ",1\n", 20));
  }
  std::string weights = "a,b\n";
  for (int i = 0; i < 30; ++i) weights += detail::concat(i, " kg,1\n");
  check_refused("'0 kg' is a formatted number", weights);
  check_refused("decimals or thousands", "price;y\n1,200;0\n950;1\n");
  check_refused("decimals or thousands", "price;y\n1.200;0\n77.516;1\n");
}

TEST_CASE("a model remembers how its file spelt numbers and missing values") {
  const auto model = reloaded(SnapBoostRegressor<double>(exact()).fit(
      parse("x;y\n900;0\n3.100;1\n-9;2\n", {.target = "y", .decimal = ',', .missing = {"-9"}})));
  CHECK(largest_difference(
            model.predict(parse("x;y\n3.200;0\n-9;0\n", {.like = &model.model().schema})), {1, 2}) <
        1e-6);
}

TEST_CASE("a table without names is matched by its layout in training, or as the user says") {
  const Dataset<double> training = parse("7,0,1,5\n8,3,2,5\n9,6,2,6\n", {.target = 1, .drop = {0}});
  const auto model = SnapBoostRegressor<double>(exact()).fit(training);
  const Schema* like = &model.model().schema;
  for (const Dataset<double>& data :
       {parse("8,3,2,5\n", {.like = like}), parse("8,3,2,5\n"), parse("8,2,5\n", {.like = like}),
        parse("2,5\n", {.like = like}), parse("2,5,3\n", {.target = 2, .like = like}),
        parse(written(training.slice(1, 1), FileFormat::csv), {.like = like})}) {
    CHECK(model.predict(data)[0] == Approx(3));
  }
}
