#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "snapml/core/bytes.hpp"
#include "snapml/core/portability.hpp"

namespace snapml::detail {

/// The XXH64 hash, on words in the machine's byte order. It is written out here because users of
/// the headers link nothing.
inline std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
  constexpr std::array<std::uint64_t, 5> prime{0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F,
                                               0x165667B19E3779F9, 0x85EBCA77C2B2AE63,
                                               0x27D4EB2F165667C5};
  const auto stir = [&](std::uint64_t lane, std::uint64_t word) {
    return std::rotl(lane + word * prime[1], 31) * prime[0];
  };
  const auto next = [&]<class Word>(Word /*tag*/) -> std::uint64_t {
    const auto word = load_unaligned<Word>(bytes.data());
    bytes.remove_prefix(sizeof(Word));
    return word;
  };
  const std::size_t size = bytes.size();
  std::uint64_t hash = seed + prime[4];
  if (size >= 32) {
    std::array lanes{seed + prime[0] + prime[1], seed + prime[1], seed, seed - prime[0]};
    while (bytes.size() >= 32) {
      SNAPML_UNROLL
      for (std::uint64_t& lane : lanes) lane = stir(lane, next(std::uint64_t{}));
    }
    hash = std::rotl(lanes[0], 1) + std::rotl(lanes[1], 7) + std::rotl(lanes[2], 12) +
           std::rotl(lanes[3], 18);
    for (const std::uint64_t lane : lanes) hash = (hash ^ stir(0, lane)) * prime[0] + prime[3];
  }
  hash += size;
  while (bytes.size() >= 8)
    hash = std::rotl(hash ^ stir(0, next(std::uint64_t{})), 27) * prime[0] + prime[3];
  if (bytes.size() >= 4)
    hash = std::rotl(hash ^ next(std::uint32_t{}) * prime[0], 23) * prime[1] + prime[2];
  while (!bytes.empty()) hash = std::rotl(hash ^ next(std::uint8_t{}) * prime[4], 11) * prime[0];
  hash = (hash ^ hash >> 33) * prime[1];
  hash = (hash ^ hash >> 29) * prime[2];
  return hash ^ hash >> 32;
}

}  // namespace snapml::detail
