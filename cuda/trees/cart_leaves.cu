#include "trees/cart_leaves.hpp"

namespace snapml::detail::cuda {
namespace {

/// Classes are summed this many at a time.
constexpr std::uint32_t class_window = 512;

/// One block's leaf, by the weights as they were given.
struct LeafRows {
  const CartView& all;
  std::span<const DrawnRow> rows;

  __device__ double weight_of(DrawnRow drawn) const {
    return all.given_weights != nullptr ? all.given_weights[drawn.row] : 1;
  }

  __device__ __forceinline__ NodeSurvey survey() const {
    NodeSurvey own;
    for (std::size_t i = threadIdx.x; i < rows.size(); i += blockDim.x) {
      const double target = all.target_of(rows[i]);
      own.merge({target, target, weight_of(rows[i]), rows[i].draws});
    }
    return block_reduce(own, Merge());
  }

  __device__ __forceinline__ LeafTotals average(const NodeSurvey& survey) const {
    const NodeScale scale(survey);
    Sums<3, Word> sums;
    for (std::size_t i = threadIdx.x; i < rows.size(); i += blockDim.x) {
      const double weight = weight_of(rows[i]);
      const double target = all.target_of(rows[i]);
      // Within 1 of 0, so the sum of the squares has as much room as that of the targets.
      const double distance = (target - scale.centre) * (1 / scale.reach);
      sums.merge(
          {{rows[i].draws * scale.weight(weight), rows[i].draws * scale.target(weight, target),
            rows[i].draws * scale.target(weight * distance, target)}});
    }
    sums = block_reduce(sums, Merge());
    const double weight = as_signed(sums.of[0]);
    const double shift = as_signed(sums.of[1]) / weight;
    const double mean = scale.centre + shift * scale.reach;
    return {weight / scale.steps, std::min(std::max(mean, survey.lowest), survey.highest),
            (as_signed(sums.of[2]) / weight - shift * shift) * scale.reach * scale.reach, 0};
  }

  /// Only the first thread gets the totals.
  __device__ __forceinline__ LeafTotals list_classes(const NodeSurvey& survey,
                                                     ClassWeight* listed) const {
    const NodeScale scale(survey);
    Word* sums = shared_memory<Word>(scratch_bytes);
    LeafTotals totals{};
    const auto end = static_cast<std::uint32_t>(survey.highest) + 1;
    for (auto first = static_cast<std::uint32_t>(survey.lowest); first < end;
         first += class_window) {
      const std::uint32_t width = std::min(end - first, +class_window);
      for (std::uint32_t k = threadIdx.x; k < width; k += blockDim.x) sums[k] = 0;
      __syncthreads();
      for (std::size_t i = threadIdx.x; i < rows.size(); i += blockDim.x) {
        if (const std::uint32_t k = rows[i].label - first; k < width)
          add_by_halves(&sums[k], rows[i].draws * scale.weight(weight_of(rows[i])));
      }
      __syncthreads();
      for (std::uint32_t k = 0; threadIdx.x == 0 && k < width; ++k) {
        if (sums[k] == 0) continue;
        const double weight = as_signed(sums[k]) / scale.steps;
        listed[totals.classes++] = {first + k, weight};
        totals.weight += weight;
      }
      __syncthreads();
    }
    return totals;
  }
};

__global__ void __launch_bounds__(node_threads.back())
    sum_leaves(const CartView all, const DrawnRow* first_list, const DrawnRow* second_list,
               const LeafJob* jobs, LeafTotals* totals, ClassWeight* classes) {
  const LeafJob job = jobs[blockIdx.x];
  const DrawnRow* list = job.is_in_second_list ? second_list : first_list;
  const LeafRows leaf{all, {list + job.rows.begin, job.rows.size()}};
  const NodeSurvey survey = leaf.survey();
  const LeafTotals own = all.classes == 0 ? leaf.average(survey)
                                          : leaf.list_classes(survey, classes + job.first_class);
  if (threadIdx.x == 0) totals[blockIdx.x] = own;
}

}  // namespace

void CartLeaves::sum(const NodeRows<DrawnRow>& nodes) {
  job_of_node_.resize(nodes.nodes());
  host_jobs_.clear();
  std::uint32_t classes = 0;
  std::array<std::size_t, node_threads.size() + 1> starts{};
  for (std::size_t size = 0; size < node_threads.size(); ++size) {
    for (std::size_t node = 0; node < nodes.nodes(); ++node) {
      const RowRange range = nodes.range(node);
      if (!nodes.is_leaf(node) || size_class(range.size()) != size) continue;
      job_of_node_[node] = static_cast<std::uint32_t>(host_jobs_.size());
      host_jobs_.push_back({range, nodes.is_in_second_list(node), classes});
      classes += std::min(range.size(), rows_.classes);
    }
    starts[size + 1] = host_jobs_.size();
  }
  jobs_.upload(host_jobs_);
  totals_.resize(host_jobs_.size());
  classes_.zeros(classes);
  for (std::size_t size = 0; size < node_threads.size(); ++size) {
    gpu_.launch({starts[size + 1] - starts[size], node_threads[size],
                 scratch_bytes + class_window * sizeof(Word)},
                sum_leaves, rows_, nodes.list(false), nodes.list(true), jobs_.data() + starts[size],
                totals_.data() + starts[size], classes_.data());
  }
  host_totals_ = totals_.download();
  host_classes_ = classes_.download();
}

void CartLeaves::read(std::size_t node, LeafContents& leaf) const {
  const LeafTotals& totals = host_totals_[job_of_node_[node]];
  leaf.weight = totals.weight;
  leaf.mean = totals.mean;
  leaf.variance = totals.variance;
  leaf.classes.clear();
  const std::size_t first = host_jobs_[job_of_node_[node]].first_class;
  for (const ClassWeight own : std::span(host_classes_).subspan(first, totals.classes))
    leaf.classes.emplace_back(own.label, own.weight);
}

}  // namespace snapml::detail::cuda
