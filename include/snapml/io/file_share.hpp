// Which ranks have the same file, and which part of it falls to each.
#pragma once

#include <string>
#include <vector>

#include "snapml/comm/collectives.hpp"
#include "snapml/io/checksum.hpp"
#include "snapml/io/file_bytes.hpp"
#include "snapml/io/load_options.hpp"

namespace snapml::detail {

inline bool is_blank(const FileBytes& file) {
  return file.bytes.find_first_not_of(" \t\r\n\xEF\xBB\xBF") == std::string_view::npos;
}

/// Tells files apart by their sizes and by stretches from all over them, without reading the rest.
inline std::uint64_t sample_hash(std::string_view bytes) {
  constexpr std::size_t stretches = 8;
  constexpr std::size_t length = 4096;
  std::uint64_t hash = bytes.size();
  const std::size_t last = bytes.size() - std::min(bytes.size(), length);
  for (std::size_t i = 0; i <= stretches; ++i)
    hash = checksum(bytes.substr(last * i / stretches, length), hash);
  return hash;
}

/// Files of one name and content are one file, even in different folders, as mounts may differ from
/// host to host. Any other file is its rank's own.
[[gnu::cold]] inline Part part_of_rank(Communicator& ranks, const FileBytes& file, bool is_own) {
  if (on_any_rank(ranks, is_own)) return {};
  const auto base_name = [](const std::string& path) { return path.substr(path.rfind('/') + 1); };
  const std::vector<std::string> names = ranks.gather(file.name);
  const std::vector<std::uint64_t> hashes = gather_values(ranks, sample_hash(file.bytes));
  Part part{0, 0};
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const bool is_alike = hashes[rank] == hashes[ranks.rank()];
    if (!is_alike && names[rank] == file.name) {
      fail<FileError>(file.name, " is not the same on ranks ", ranks.rank(), " and ", rank,
                      ". If each rank has rows of its own, give their files different names");
    }
    if (!is_alike || base_name(names[rank]) != base_name(file.name)) continue;
    ++part.count;
    if (rank < ranks.rank()) ++part.index;
  }
  return part;
}

/// The first lines of the first rank's text that is not blank. A rank whose own is blank reads none
/// of their rows, and so learns the columns and takes part.
[[gnu::cold]] inline FileBytes lend_head(Communicator& ranks, const FileBytes& file) {
  const bool lends = sum_before(ranks, is_blank(file) ? 0 : 1) == 0 && !is_blank(file);
  const std::string_view head = file.bytes.substr(0, lends ? file.bytes.find('\n', 1 << 20) : 0);
  std::string lent;
  for (const std::string& each : ranks.gather(std::string(head))) lent += each;
  return FileBytes::from_string(std::move(lent), file.name);
}

}  // namespace snapml::detail
