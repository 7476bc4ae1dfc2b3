// Searches documents by Word Mover's Distance.
//
//   example_similar_documents VECTORS WORDS COUNTS
//
// VECTORS has a word and its numbers on each line, as GloVe's files do. COUNTS is an svmlight file
// of labelled word counts, whose index i stands for line i of WORDS. Its first documents are the
// queries. With no arguments, it makes do with a few words of its own.

#include <cstdio>
#include <fstream>
#include <iterator>
#include <snapml/io/load.hpp>
#include <snapml/neighbors/movers_distance.hpp>
#include <sstream>
#include <unordered_map>

namespace {

/// The words that have vectors, and the documents' counts of those alone.
struct Corpus {
  std::vector<float> vectors;
  std::size_t words = 0;
  std::vector<std::size_t> starts{0};
  std::vector<std::size_t> indices;
  std::vector<float> counts;

  Corpus(std::istream& vector_lines, std::istream& word_list,
         const snapml::Dataset<float>& documents) {
    std::unordered_map<std::string, std::size_t> places;
    for (std::string line, word; std::getline(vector_lines, line);) {
      std::istringstream fields(line);
      if (!(fields >> word) || !places.emplace(word, places.size()).second) continue;
      vectors.insert(vectors.end(), std::istream_iterator<float>(fields), {});
    }
    words = places.size();
    if (words == 0 || vectors.size() % words != 0)
      throw snapml::Error("each word needs a vector, and all of one length");
    const std::vector<std::string> names(std::istream_iterator<std::string>(word_list), {});
    for (std::size_t row = 0; row < documents.rows(); ++row) {
      documents.features.for_each_stored({row, row + 1}, {0, names.size()},
                                         [&](std::size_t, std::size_t column, float count) {
                                           const auto place = places.find(names[column]);
                                           if (place == places.end()) return;
                                           indices.push_back(place->second);
                                           counts.push_back(count);
                                         });
      starts.push_back(indices.size());
    }
  }
};

void find_similar(std::istream&& vector_lines, std::istream&& word_list,
                  const snapml::FileBytes& counts) {
  const auto documents = snapml::load<float>(counts, {.index_base = 1});
  const Corpus corpus(vector_lines, word_list, documents);
  const snapml::MatrixView vectors(corpus.vectors.data(), corpus.words,
                                   corpus.vectors.size() / corpus.words);
  const snapml::Dataset<float> all(
      snapml::MatrixView<float>::csr(documents.rows(), corpus.words, corpus.starts.data(),
                                     corpus.indices.data(), corpus.counts.data()),
      documents.targets);
  const auto queries = all.slice(0, std::min<std::size_t>(500, all.rows() / 2));
  const auto rows = all.slice(queries.rows(), all.rows() - queries.rows());
  const std::size_t k = rows.rows() < 100 ? 1 : 10;

  for (const int act : {0, 1, 3}) {
    const snapml::Neighbors found =
        snapml::word_movers_neighbors(vectors, rows, queries, static_cast<int>(k), {.act = act});
    std::printf("ACT-%d: document %zu is nearest to the first, and the precision at %zu is %.3f\n",
                act, queries.rows() + found.indices[0], k,
                snapml::precision_at_k(found, rows.targets, queries.targets, k));
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count == 4) {
    find_similar(std::ifstream(arguments[1]), std::ifstream(arguments[2]),
                 snapml::FileBytes::open(arguments[3]));
  } else if (count == 1) {
    find_similar(
        std::istringstream("cat 0 1\nkitten 0.1 0.9\nbank 1 0\nloan 0.9 0.2\n"),
        std::istringstream("bank cat kitten loan the"),
        snapml::FileBytes::from_string("0 2:2 5:1\n1 1:1\n1 4:3 5:2\n0 3:1\n", "the documents"));
  } else {
    throw snapml::Error("usage: example_similar_documents VECTORS WORDS COUNTS");
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
