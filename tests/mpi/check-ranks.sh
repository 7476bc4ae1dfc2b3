#!/usr/bin/env bash
# The snapml program under mpirun does what one process does.
# shellcheck source=tests/mpi/support.sh
source "$(dirname "$0")/support.sh"

boost=(train snapboost-classifier --target y --max-num-round 8 --json)
"$snapml" "${boost[@]}" rows.csv -o alone.model >report
on_ranks 3 "${boost[@]}" rows.csv -o ranks.model >report
cmp alone.model ranks.model
[[ $(reported ranks) == 3 && $(reported rows) == 3000 && $(grep -c estimator report) == 1 ]]
(($(reported threads) <= ($(nproc) + 2) / 3))

head -n 11 rows.csv >part-0.csv
: >part-1.csv
sed 2,11d rows.csv >part-2.csv
"$snapml" convert rows.csv alone.snap --target y
on_ranks 3 convert 'part-{rank}.csv' ranks.snap --target y
cmp alone.snap ranks.snap
on_ranks 2 convert 'part-{rank}.csv' - --target y >report
grep -q 'part-2.csv is not read' errors
mkdir 0 1
cp part-0.csv 0/same.csv
cp part-0.csv 1/same.csv
on_ranks 2 info '{rank}/same.csv' --json >report
[[ $(reported rows) == 20 ]]

"$snapml" train random-forest-classifier rows.csv --target y --n-estimators 5 -q -o alone.model
on_ranks 2 train random-forest-classifier ranks.snap --n-estimators 5 -q -o ranks.model
cmp alone.model ranks.model
for command in evaluate predict; do
  "$snapml" $command alone.model rows.csv >alone.out
  on_ranks 2 $command alone.model rows.csv >ranks.out
  cmp alone.out ranks.out
done

path=(train logistic-regression rows.csv --target y --path '1e4,1' --validation rows.csv --json)
"$snapml" "${path[@]}" -o alone.model >report
least=$(reported objective)
on_ranks 2 "${path[@]}" -o ranks.model >report
awk "BEGIN { exit ($(reported objective) / $least - 1) ^ 2 > 1e-8 }"

numbers=(--drop 'colour,y')
"$snapml" train kmeans rows.csv "${numbers[@]}" -o alone.model --labels - >alone.out
on_ranks 3 train kmeans 'part-{rank}.csv' "${numbers[@]}" -o ranks.model --labels - >ranks.out
cmp alone.out ranks.out
"$snapml" search rows.csv part-0.csv -k 12 "${numbers[@]}" >alone.out
on_ranks 3 search 'part-{rank}.csv' part-0.csv -k 12 "${numbers[@]}" >ranks.out
cmp alone.out ranks.out
"$snapml" train pca rows.csv "${numbers[@]}" --n-components 1 --json -o alone.model >report
share=$(reported variance_kept)
on_ranks 2 train pca rows.csv "${numbers[@]}" --n-components 1 --json -o ranks.model >report
awk "BEGIN { exit ($(reported variance_kept) - $share) ^ 2 > 1e-20 }"
refuses 'one process' on_ranks 2 train dbscan rows.csv "${numbers[@]}" -o none.model

echo 1,2 >>part-2.csv
refuses 'rank 2: part-2.csv, line 2992' on_ranks 3 "${boost[@]}" 'part-{rank}.csv' -o none.model
refuses 'cannot write absent/none.model' on_ranks 2 "${boost[@]}" rows.csv -o absent/none.model
[[ ! -e none.model ]]

# srun without MPI would leave each task to train alone.
export SLURM_STEP_NUM_TASKS=2
refuses 'srun --mpi=pmix' "$snapml" info rows.csv
"$snapml" info rows.csv --no-mpi >report
