// A few blocks are resident at once. A thread that is picked at random runs until it has to wait,
// or now and then until an atomic operation. In half of the launches the pick favours the thread
// that became ready last, so that one warp runs far ahead of the others.

#include "grid.hpp"

#include <filesystem>
#include <list>
#include <map>
#include <numeric>

#include "fiber.hpp"

namespace emulator {
namespace {

struct Block;

struct Copy {
  void* to;
  const void* from;
  std::size_t bytes;
  std::size_t batch;
};

struct Thread {
  Block* block;
  unsigned index;
  Fiber* fiber = nullptr;
  bool has_ended = false;
  std::vector<Copy> copies{};
  std::size_t batches = 0;
};

/// Where some threads wait for each other. One that has been let go may come back before the
/// others have read the outcome, so outcomes take turns in two places.
struct Meeting {
  std::vector<Thread*> waiting;
  unsigned turn = 0;
};

struct Warp : Meeting {
  std::array<std::array<std::byte, 32 * WarpValues::slot_bytes>, 2> slots;
  std::size_t bytes = 0;
};

using Site = std::pair<const char*, int>;

struct Block {
  dim3 index;
  GuardedMemory shared;
  std::vector<Thread> threads{};
  std::unique_ptr<Warp[]> warps{};
  Meeting barrier{};
  std::array<bool, 2> votes{};
  Site site{};
  unsigned ended = 0;
};

class Grid {
 public:
  static inline Grid* running = nullptr;

  explicit Grid(const GridRun& run)
      : run_(run),
        shape_(run.config.gridDim),
        unstarted_(std::size_t{shape_.x} * shape_.y * shape_.z),
        random_(run.random()) {
    std::iota(unstarted_.begin(), unstarted_.end(), 0);
    std::shuffle(unstarted_.begin(), unstarted_.end(), run.random);
  }

  std::string run() {
    running = this;
    gridDim = shape_;
    blockDim = run_.config.blockDim;
    for (int i = 0; i < run_.settings.resident_blocks; ++i) start_block();
    const bool is_greedy = draw(2) == 0;
    while (!ready_.empty() && fault_.empty()) {
      if (!is_greedy || draw(256) == 0) stir();
      current_ = ready_.back();
      ready_.pop_back();
      step();
    }
    running = nullptr;
    if (fault_.empty() && !blocks_.empty()) return "some threads wait for others that never come";
    return fault_;
  }

  WarpValues meet_warp(unsigned mask, const void* value, std::size_t bytes) {
    const unsigned lane = current_->index % 32;
    Warp& warp = current_->block->warps[current_->index / 32];
    if (mask != ~0U) fault_ = "only whole warps are emulated";
    if (std::exchange(warp.bytes, bytes) != bytes && !warp.waiting.empty())
      fault_ = "a warp's lanes are at different operations";
    std::byte* slots = warp.slots[warp.turn].data();
    std::memcpy(slots + lane * WarpValues::slot_bytes, value, bytes);
    meet(warp, 32);
    return {slots, lane};
  }

  bool meet_block(bool vote, Site site) {
    if (is_removed(site)) return vote;
    Block& block = *current_->block;
    const bool is_first = block.barrier.waiting.empty();
    if (std::exchange(block.site, site) != site && !is_first)
      fault_ = "a block's threads are at different barriers";
    bool& votes = block.votes[block.barrier.turn];
    votes = vote || (votes && !is_first);
    meet(block.barrier, block.threads.size());
    return votes;
  }

  void maybe_yield() {
    if (draw(16) != 0) return;
    ready_.push_back(current_);
    stir();
    current_->fiber->suspend();
  }

  void start_copy(void* to, const void* from, std::size_t bytes) {
    const auto addresses =
        reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from);
    if ((bytes != 4 && bytes != 8 && bytes != 16) || addresses % bytes != 0)
      fault_ = "a misaligned copy to shared memory";
    // Whatever was there cannot be relied on from now on.
    std::memset(to, 0xFF, bytes);
    current_->copies.push_back({to, from, bytes, current_->batches});
  }

  void commit_copies() { ++current_->batches; }

  void await_copies(std::size_t batches) {
    std::erase_if(current_->copies, [&](const Copy& copy) {
      const bool lands = copy.batch + batches < current_->batches;
      if (lands) std::memcpy(copy.to, copy.from, copy.bytes);
      return lands;
    });
  }

  void* shared_memory() const { return current_->block->shared.data(); }

 private:
  /// Fibers are never destroyed, because one that a fault has stranded could not be unwound.
  struct Fibers {
    std::list<Fiber> all;
    std::vector<Fiber*> idle;
  };

  static Fibers& fibers() {
    static Fibers& kept = *new Fibers;
    return kept;
  }

  std::size_t draw(std::size_t bound) {
    random_ = random_ * 6364136223846793005U + 1442695040888963407U;
    return (random_ >> 32) * bound >> 32;
  }

  void stir() { std::swap(ready_[draw(ready_.size())], ready_.back()); }

  void start_block() {
    if (unstarted_.empty()) return;
    const unsigned at = unstarted_.back();
    unstarted_.pop_back();
    Block& block = blocks_.emplace_back(
        Block{{at % shape_.x, at / shape_.x % shape_.y, at / shape_.x / shape_.y},
              GuardedMemory(run_.config.dynamicSmemBytes)});
    block.warps.reset(new Warp[(blockDim.x + 31) / 32]);  // NOLINT(modernize-make-unique): unset
    block.threads.reserve(blockDim.x);
    for (unsigned i = 0; i < blockDim.x; ++i)
      ready_.push_back(&block.threads.emplace_back(Thread{&block, i}));
  }

  static void run_thread() {
    running->run_.thread();
    running->current_->has_ended = true;
  }

  void step() {
    Thread& thread = *current_;
    Block& block = *thread.block;
    std::vector<Fiber*>& idle = fibers().idle;
    if (thread.fiber == nullptr) {
      if (idle.empty()) idle.push_back(&fibers().all.emplace_back(run_thread));
      thread.fiber = idle.back();
      idle.pop_back();
    }
    threadIdx = {thread.index, 0, 0};
    blockIdx = block.index;
    thread.fiber->resume();
    if (!thread.has_ended) return;
    idle.push_back(thread.fiber);
    if (++block.ended < block.threads.size()) return;
    if (!block.shared.has_clean_margins()) fault_ = "a write beyond shared memory";
    blocks_.remove_if([&](const Block& each) { return &each == &block; });
    start_block();
  }

  void meet(Meeting& meeting, std::size_t members) {
    meeting.waiting.push_back(current_);
    if (meeting.waiting.size() == members) {
      if (draw(2) == 0) std::reverse(meeting.waiting.begin(), meeting.waiting.end());
      ready_.insert(ready_.end(), meeting.waiting.begin(), meeting.waiting.end());
      meeting.waiting.clear();
      meeting.turn ^= 1;
    }
    current_->fiber->suspend();
  }

  bool is_removed(Site site) {
    const auto [entry, is_new] = removed_.try_emplace(site);
    if (is_new) {
      const std::string name =
          std::filesystem::path(site.first).filename().string() + ":" + std::to_string(site.second);
      run_.barriers.insert(name);
      entry->second = name == run_.settings.removed_barrier;
    }
    return entry->second;
  }

  const GridRun& run_;
  dim3 shape_;
  std::vector<unsigned> unstarted_;
  std::uint64_t random_;
  std::list<Block> blocks_;
  std::vector<Thread*> ready_;
  Thread* current_ = nullptr;
  std::map<Site, bool> removed_;
  std::string fault_;
};

}  // namespace

std::string run_grid(const GridRun& run) { return Grid(run).run(); }

WarpValues meet_warp(unsigned mask, const void* value, std::size_t bytes) {
  return Grid::running->meet_warp(mask, value, bytes);
}

bool meet_block(bool vote, const char* file, int line) {
  return Grid::running->meet_block(vote, {file, line});
}

void maybe_yield() { Grid::running->maybe_yield(); }

void start_copy(void* to, const void* from, std::size_t bytes) {
  Grid::running->start_copy(to, from, bytes);
}

void commit_copies() { Grid::running->commit_copies(); }

void await_copies(std::size_t batches) { Grid::running->await_copies(batches); }

void* shared_memory() { return Grid::running->shared_memory(); }

}  // namespace emulator
