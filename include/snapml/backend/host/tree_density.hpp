// DBSCAN's cores and their links, found a pair of a k-d tree's leaves at a time.
#pragma once

#include "snapml/backend/host/kd_tree.hpp"
#include "snapml/core/components.hpp"

namespace snapml::detail {

class TreeDensity {
 public:
  TreeDensity(const Host& host, const KdTree& tree, const DensityRule& rule)
      : host_(host),
        tree_(tree),
        rule_(rule),
        cores_(tree.nodes()),
        anchors_(tree.nodes()),
        components_(tree.size()) {
    for (std::vector<std::uint32_t> pending{0}; !pending.empty();) {
      const std::uint32_t index = pending.back();
      pending.pop_back();
      const std::uint32_t left = tree.node(index).left;
      left == 0 ? leaves_.push_back(index) : void(pending.insert(pending.end(), {left + 1, left}));
    }
  }

  Density find() {
    for_each_leaf(&TreeDensity::find_cores);
    for (std::size_t index = tree_.nodes(); index-- > 0;) {
      if (const std::size_t left = tree_.node(index).left; left != 0)
        cores_[index] = cores_[left] | cores_[left + 1];
      anchors_[index].store(cores_[index] == 0 ? no_cores : not_joined, relaxed);
    }
    for_each_leaf(&TreeDensity::link_cores);
    firsts_.assign(tree_.size(), Density::noise);
    for (const std::uint32_t leaf : leaves_) {
      for_each_place(leaf, cores_[leaf], [&](std::size_t place) {
        std::uint32_t& first = firsts_[components_.root(place)];
        first = std::min(first, static_cast<std::uint32_t>(tree_.row_at(place)));
      });
    }
    density_ = {std::vector<std::uint8_t>(tree_.size()), std::vector(tree_.size(), Density::noise)};
    for_each_leaf(&TreeDensity::label_rows);
    return std::move(density_);
  }

 private:
  using Pending = std::vector<std::uint32_t>;
  enum class Visit { enter, pass, stop };

  static constexpr auto relaxed = std::memory_order_relaxed;
  static constexpr std::uint32_t not_joined = UINT32_MAX;
  static constexpr std::uint32_t no_cores = UINT32_MAX - 1;

  void for_each_leaf(void (TreeDensity::*work)(std::size_t, Pending&)) {
    host_.team.run_blocks(leaves_.size(), std::max<std::size_t>(4, 256 / tree_.columns()),
                          [&](Interval some, std::size_t) {
                            Pending pending;
                            for (std::size_t i = some.begin; i < some.end; ++i)
                              (this->*work)(leaves_[i], pending);
                          });
  }

  template <class Visitor>
  void for_each_place(std::size_t leaf, std::uint32_t lanes, const Visitor& visit) const {
    for (const std::size_t first = tree_.node(leaf).begin; lanes != 0; lanes &= lanes - 1)
      visit(first + static_cast<std::size_t>(std::countr_zero(lanes)));
  }

  template <class Kernel>
  auto compute(const Kernel& kernel) const {
    decltype(kernel(KdKernels<InstructionSet::baseline>{})) result{};
    cpu::dispatch<KdKernels>(host_.set, [&](auto kernels) { result = kernel(kernels); });
    return result;
  }

  std::uint32_t near_point(std::size_t leaf, std::size_t place) const {
    return compute([&](auto kernels) {
      return kernels.near_point(tree_, tree_.node(leaf), place, rule_.limit);
    });
  }

  /// Walks the nodes that are within the limit of a leaf and that `choose` enters, roughly from the
  /// nearest. At each leaf, it calls `meet(other, lanes)` with those of its own points that may
  /// reach it.
  template <class Choose, class Meet>
  void walk(std::size_t leaf, Pending& pending, const Choose& choose, const Meet& meet) const {
    const KdTree::Node& own = tree_.node(leaf);
    for (pending.assign(1, 0); !pending.empty();) {
      const std::uint32_t index = pending.back();
      pending.pop_back();
      const KdTree::Node& node = tree_.node(index);
      const bool holds_leaf = node.begin <= own.begin && own.begin < node.end;
      if (!holds_leaf && compute([&](auto kernels) {
                           return kernels.gap_between(tree_, index, leaf);
                         }) > rule_.limit)
        continue;
      const Visit visit = choose(index);
      if (visit == Visit::stop) return;
      if (visit == Visit::pass) continue;
      if (node.left == 0) {
        meet(index, compute([&](auto kernels) {
               return kernels.near_box(tree_, own, index, rule_.limit);
             }));
        continue;
      }
      const bool is_right = holds_leaf ? own.begin >= tree_.node(node.left).end
                                       : tree_.lowest(leaf)[node.column] > node.split;
      pending.push_back(node.left + (is_right ? 0 : 1));
      pending.push_back(node.left + (is_right ? 1 : 0));
    }
  }

  void find_cores(std::size_t leaf, Pending& pending) {
    const KdTree::Node& own = tree_.node(leaf);
    std::array<std::uint64_t, KdTree::leaf_points> masses{};
    std::uint32_t short_of_mass = own.all_lanes();
    walk(
        leaf, pending, [&](std::size_t) { return short_of_mass != 0 ? Visit::enter : Visit::stop; },
        [&](std::size_t other, std::uint32_t lanes) {
          for_each_place(leaf, lanes & short_of_mass, [&](std::size_t place) {
            std::uint64_t& mass = masses[place - own.begin];
            const std::uint32_t near = near_point(other, place);
            if (rule_.masses.empty()) {
              mass += static_cast<std::uint64_t>(std::popcount(near));
            } else {
              for_each_place(other, near,
                             [&](std::size_t at) { mass += rule_.masses[tree_.row_at(at)]; });
            }
            short_of_mass &= ~(std::uint32_t{mass >= rule_.least} << (place - own.begin));
          });
        });
    cores_[leaf] = own.all_lanes() & ~short_of_mass;
  }

  /// The place of one of a node's cores, if they are known to be all joined.
  std::uint32_t anchor_of(std::size_t index) {
    std::uint32_t anchor = anchors_[index].load(relaxed);
    const std::size_t left = tree_.node(index).left;
    if (anchor != not_joined || left == 0) return anchor;
    const auto [one, other] =
        std::minmax({anchors_[left].load(relaxed), anchors_[left + 1].load(relaxed)});
    if (other == no_cores ||
        (other != not_joined && components_.root(one) == components_.root(other)))
      anchors_[index].store(anchor = one, relaxed);
    return anchor;
  }

  void note_if_joined(std::size_t leaf) {
    std::uint32_t root = not_joined;
    for (std::uint32_t lanes = cores_[leaf]; lanes != 0; lanes &= lanes - 1) {
      const std::uint32_t own = components_.root(tree_.node(leaf).begin +
                                                 static_cast<std::size_t>(std::countr_zero(lanes)));
      if (root != not_joined && own != root) return;
      root = own;
    }
    anchors_[leaf].store(root, relaxed);
  }

  /// Joins a leaf's cores to each other and to those in earlier places.
  void link_cores(std::size_t leaf, Pending& pending) {
    if (cores_[leaf] == 0) return;
    link_within(leaf);
    const auto choose = [&](std::size_t index) {
      if (tree_.node(index).begin >= tree_.node(leaf).begin) return Visit::pass;
      const std::uint32_t theirs = anchor_of(index);
      const std::uint32_t own = anchor_of(leaf);
      const bool is_done =
          theirs == no_cores || (theirs != not_joined && own != not_joined &&
                                 components_.root(theirs) == components_.root(own));
      return is_done ? Visit::pass : Visit::enter;
    };
    walk(leaf, pending, choose, [&](std::size_t other, std::uint32_t lanes) {
      const std::uint32_t anchor = anchor_of(other);
      bool has_joined = false;
      for_each_place(leaf, lanes & cores_[leaf], [&](std::size_t place) {
        if (anchor != not_joined && components_.root(anchor) == components_.root(place)) return;
        std::uint32_t near = near_point(other, place) & cores_[other];
        if (anchor != not_joined) near &= 0 - near;
        has_joined |= near != 0;
        for_each_place(other, near, [&](std::size_t at) { components_.join(at, place); });
      });
      for (const std::size_t each : {leaf, other}) {
        if (has_joined && anchor_of(each) == not_joined) note_if_joined(each);
      }
    });
  }

  /// Floods the leaf's cores, so that each is joined once.
  void link_within(std::size_t leaf) {
    const std::size_t first = tree_.node(leaf).begin;
    for (std::uint32_t unreached = cores_[leaf]; unreached != 0;) {
      const std::size_t start = first + static_cast<std::size_t>(std::countr_zero(unreached));
      std::uint32_t frontier = unreached & (0 - unreached);
      for (unreached &= ~frontier; frontier != 0 && unreached != 0;) {
        const std::uint32_t reached =
            near_point(leaf, first + static_cast<std::size_t>(std::countr_zero(frontier))) &
            unreached;
        for_each_place(leaf, reached, [&](std::size_t place) { components_.join(start, place); });
        unreached &= ~reached;
        frontier = (frontier & (frontier - 1)) | reached;
      }
    }
    note_if_joined(leaf);
  }

  void label_rows(std::size_t leaf, Pending& pending) {
    const auto leader_at = [&](std::size_t place) -> std::uint32_t& {
      return density_.leaders[tree_.row_at(place)];
    };
    for_each_place(leaf, cores_[leaf], [&](std::size_t place) {
      density_.is_core[tree_.row_at(place)] = 1;
      leader_at(place) = firsts_[components_.root(place)];
    });
    const std::uint32_t others = tree_.node(leaf).all_lanes() & ~cores_[leaf];
    if (others == 0) return;
    walk(
        leaf, pending,
        [&](std::size_t index) { return cores_[index] != 0 ? Visit::enter : Visit::pass; },
        [&](std::size_t other, std::uint32_t lanes) {
          for_each_place(leaf, lanes & others, [&](std::size_t place) {
            for_each_place(other, near_point(other, place) & cores_[other], [&](std::size_t at) {
              leader_at(place) = std::min(leader_at(place), firsts_[components_.root(at)]);
            });
          });
        });
  }

  const Host& host_;
  const KdTree& tree_;
  const DensityRule& rule_;
  /// In the order of their places.
  std::vector<std::uint32_t> leaves_;
  /// For a leaf, a bit for each core. For any other node, 0 if it has none.
  std::vector<std::uint32_t> cores_;
  std::vector<std::atomic<std::uint32_t>> anchors_;
  /// Of places.
  Components components_;
  /// For each root, its component's first row.
  std::vector<std::uint32_t> firsts_;
  Density density_;
};

}  // namespace snapml::detail
