// Sums a batch of histograms over the ranks.
#pragma once

#include <bit>
#include <span>
#include <vector>

#include "snapml/backend/cpu/histogram_layout.hpp"
#include "snapml/comm/communicator.hpp"
#include "snapml/core/buffer.hpp"
#include "snapml/core/bytes.hpp"
#include "snapml/core/threads.hpp"

namespace snapml::detail::cpu {

/// One block of one node's histogram.
struct HistogramPart {
  std::size_t block;
  std::size_t words;
  /// Over all ranks.
  std::uint64_t rows;
};

/// With few blocks, every rank gets every sum. Otherwise each block has an owner, which alone
/// receives, keeps and searches it. That halves the traffic, and lets the histograms of small nodes
/// travel without their zeros.
class HistogramExchange {
 public:
  using Word = std::uint64_t;
  /// Writes this rank's share of a part, given its index and the thread.
  using Collect = FunctionRef<void(std::size_t, std::size_t, Word*)>;

  HistogramExchange(const ThreadTeam& team, const HistogramLayout& layout)
      : team_(team), layout_(layout), scratch_(team.size()) {}

  bool has_owners(const Communicator& ranks) const {
    const std::vector<Block>& blocks = layout_.blocks;
    return blocks.size() > 1 &&
           (2 * blocks.size() >= ranks.size() || blocks.back().storage == Storage::sparse);
  }

  bool is_searched_here(const Communicator& ranks, std::size_t block) const {
    return !has_owners(ranks) || block % ranks.size() == ranks.rank();
  }

  void exchange(Communicator& ranks, std::vector<HistogramPart> parts, Collect collect) {
    parts_ = std::move(parts);
    ranks_ = &ranks;
    has_owners(ranks) ? send_to_owners(collect) : sum_everywhere(collect);
  }

  /// Writes the sum of a part that `is_searched_here`.
  void write_sum(std::size_t index, std::size_t thread, Collect collect, Word* sum) const {
    const std::span<Word> words(sum, parts_[index].words);
    if (!has_owners(*ranks_)) return void(std::copy_n(&sent_[starts_[index]], words.size(), sum));
    collect(index, thread, sum);
    for (std::size_t rank = 0; rank < ranks_->size(); ++rank) {
      if (rank == ranks_->rank()) continue;
      const Word* other = arrivals_[index * ranks_->size() + rank];
      is_packed(index) ? add_packed(other + 1, words)
                       : add_unaligned(reinterpret_cast<const char*>(other), words);
    }
  }

 private:
  /// Whether a rank's rows can be expected to leave most cells empty.
  bool is_packed(std::size_t index) const {
    const HistogramPart& part = parts_[index];
    return static_cast<double>(part.rows) * layout_.blocks[part.block].cost_per_row <
           static_cast<double>(layout_.blocks[part.block].cells.size() * ranks_->size());
  }

  /// A packed part is its length and then, for each 64 words, a mask and those that are not zero.
  static void pack(std::span<const Word> words, Word* packed) {
    Word* next = packed + 1;
    for (std::size_t first = 0; first < words.size(); first += 64) {
      Word* mask_place = next++;
      Word mask = 0;
      for (std::size_t line = first; line < std::min(first + 64, words.size()); line += 8) {
        Word any = 0;
        SNAPML_UNROLL
        for (std::size_t i = 0; i < 8; ++i) any |= words[line + i];
        if (any == 0) continue;
        SNAPML_UNROLL
        for (std::size_t i = 0; i < 8; ++i) {
          const Word is_kept = words[line + i] != 0 ? 1 : 0;
          *next = words[line + i];
          next += is_kept;
          mask |= is_kept << (line + i - first);
        }
      }
      *mask_place = mask;
    }
    *packed = static_cast<Word>(next - packed);
  }

  static void add_packed(const Word* packed, std::span<Word> sums) {
    for (std::size_t first = 0; first < sums.size(); first += 64) {
      for (Word mask = *packed++; mask != 0; mask &= mask - 1)
        sums[first + static_cast<std::size_t>(std::countr_zero(mask))] += *packed++;
    }
  }

  void sum_everywhere(Collect collect) {
    starts_.assign(1, 0);
    for (const HistogramPart& part : parts_) starts_.push_back(starts_.back() + part.words);
    sent_.make_room(starts_.back());
    team_.run(parts_.size(),
              [&](std::size_t i, std::size_t thread) { collect(i, thread, &sent_[starts_[i]]); });
    ranks_->sum({sent_.data(), starts_.back()});
  }

  /// Each owner's parts, in the order of its messages: those of a fixed size come first.
  std::vector<std::vector<std::size_t>> list_by_owner() const {
    std::vector<std::vector<std::size_t>> lists(ranks_->size());
    for (const bool packed : {false, true}) {
      for (std::size_t i = 0; i < parts_.size(); ++i) {
        if (is_packed(i) == packed) lists[parts_[i].block % lists.size()].push_back(i);
      }
    }
    return lists;
  }

  std::size_t length_at(std::size_t index, const Word* start) const {
    return is_packed(index) ? *start : parts_[index].words;
  }

  void send_to_owners(Collect collect) {
    std::vector<std::vector<std::size_t>> lists = list_by_owner();
    const std::vector<std::size_t> own = std::exchange(lists[ranks_->rank()], {});
    const std::vector<std::string_view> messages = write_messages(lists, collect);
    received_.resize(lists.size());
    ranks_->exchange(messages, [&](std::size_t rank, std::size_t bytes) {
      // Growing in large steps saves on page faults.
      received_[rank].make_room(std::bit_ceil(bytes / sizeof(Word)));
      return reinterpret_cast<char*>(received_[rank].data());
    });
    arrivals_.resize(parts_.size() * lists.size());
    for (std::size_t rank = 0; rank < lists.size(); ++rank) {
      const Word* next = received_[rank].data();
      for (std::size_t i = 0; rank != ranks_->rank() && i < own.size(); ++i)
        next += length_at(own[i], arrivals_[own[i] * lists.size() + rank] = next);
    }
  }

  std::vector<std::string_view> write_messages(const std::vector<std::vector<std::size_t>>& lists,
                                               Collect collect) {
    starts_.resize(parts_.size());
    std::size_t room = 0;
    for (const std::vector<std::size_t>& list : lists) {
      for (const std::size_t i : list) {
        const std::size_t words = parts_[i].words;
        starts_[i] = std::exchange(room, room + words + (is_packed(i) ? words / 64 + 3 : 0));
      }
    }
    sent_.make_room(room);
    team_.run(parts_.size(), [&](std::size_t i, std::size_t thread) {
      if (is_searched_here(*ranks_, parts_[i].block)) return;
      if (!is_packed(i)) return collect(i, thread, &sent_[starts_[i]]);
      scratch_[thread].make_room(parts_[i].words);
      collect(i, thread, scratch_[thread].data());
      pack({scratch_[thread].data(), parts_[i].words}, &sent_[starts_[i]]);
    });
    std::vector<std::string_view> messages;
    for (const std::vector<std::size_t>& list : lists) {
      Word* first = sent_.data() + (list.empty() ? 0 : starts_[list[0]]);
      std::size_t length = 0;
      for (const std::size_t i : list) {
        const Word* part = &sent_[starts_[i]];
        const std::size_t words = length_at(i, part);
        if (part != first + length) std::memmove(first + length, part, words * sizeof(Word));
        length += words;
      }
      messages.push_back(bytes_of(first, length));
    }
    return messages;
  }

  const ThreadTeam& team_;
  const HistogramLayout& layout_;
  Communicator* ranks_ = nullptr;
  std::vector<HistogramPart> parts_;
  Buffer<Word> sent_;
  /// Each part's place in `sent_`.
  std::vector<std::size_t> starts_;
  std::vector<Buffer<Word>> received_;
  /// For each part that this rank owns, where each other rank's share of it is.
  std::vector<const Word*> arrivals_;
  std::vector<Buffer<Word>> scratch_;
};

}  // namespace snapml::detail::cpu
