// A few blocks are resident at once. A thread that is picked at random runs until it has to wait,
// or now and then until an atomic operation.

#include "grid.hpp"

#include <sanitizer/common_interface_defs.h>

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <filesystem>
#include <list>
#include <map>
#include <numeric>

#include "guarded_memory.hpp"

namespace emulator {
namespace {

namespace context = boost::context;

/// Runs one CUDA thread after another. ASan is told of every change of stack.
class Fiber {
 public:
  explicit Fiber(void (*work)()) : stack_(Stacks(stack_bytes).allocate()) {
    own_ = {std::allocator_arg, context::preallocated(stack_.sp, stack_.size, stack_),
            Stacks(stack_bytes), [this, work](context::fiber&& caller) -> context::fiber {
              caller_ = std::move(caller);
              arrive(nullptr, &caller_stack_);
              for (;; suspend()) work();
            }};
  }

  void resume() {
    void* frames = nullptr;
    leave(&frames, {static_cast<char*>(stack_.sp) - stack_.size, stack_.size});
    own_ = std::move(own_).resume();
    Extent left;
    arrive(frames, &left);
  }

  void suspend() {
    void* frames = nullptr;
    leave(&frames, caller_stack_);
    caller_ = std::move(caller_).resume();
    arrive(frames, &caller_stack_);
  }

 private:
  using Stacks = context::protected_fixedsize_stack;
  static constexpr std::size_t stack_bytes = 128 << 10;

  struct Extent {
    const void* bottom = nullptr;
    std::size_t size = 0;
  };

  static void leave([[maybe_unused]] void** frames, [[maybe_unused]] Extent to) {
    if constexpr (is_sanitized) __sanitizer_start_switch_fiber(frames, to.bottom, to.size);
  }

  static void arrive([[maybe_unused]] void* frames, [[maybe_unused]] Extent* from) {
    if constexpr (is_sanitized) __sanitizer_finish_switch_fiber(frames, &from->bottom, &from->size);
  }

  context::stack_context stack_;
  Extent caller_stack_;
  context::fiber own_;
  context::fiber caller_;
};

struct Block;

struct Thread {
  Block* block;
  unsigned index;
  Fiber* fiber = nullptr;
  bool has_ended = false;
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
    for (int i = 0; i < resident_blocks; ++i) start_block();
    while (!ready_.empty() && fault_.empty()) {
      std::swap(ready_[draw(ready_.size())], ready_.back());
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
    current_->fiber->suspend();
  }

  void* shared_memory() const { return current_->block->shared.data(); }

 private:
  static constexpr int resident_blocks = 3;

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
      entry->second = name == run_.removed_barrier;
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

void* shared_memory() { return Grid::running->shared_memory(); }

}  // namespace emulator
