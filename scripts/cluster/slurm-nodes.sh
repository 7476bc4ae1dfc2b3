#!/usr/bin/env bash
# snaprun and the sbatch example on a Slurm of two namespaces, with no sshd. The nodes claim CPUs
# and GPUs that they lack, so a stand-in program shows what the ranks are given.
set -euo pipefail
example=$PWD/examples/cluster/train.sbatch
# shellcheck source=scripts/cluster/sandbox.sh
source "$(dirname "$0")/sandbox.sh"
# shellcheck source=scripts/cluster/slurm.sh
source "$(dirname "$0")/slurm.sh"

add_nodes
mknod gpu0 c 1 3
mknod gpu1 c 1 5
echo "Name=gpu File=$work/gpu[0-1]" >gres.conf
start_slurm node1,node2 'CPUs=16 Gres=gpu:2'

train_unbroken 1500
command=(sbatch --parsable --nodes=2 --output=train.log --wrap
  "exec snaprun snapml train ${training[*]} --checkpoint saved --checkpoint-every 1 -o two.model")
job=$("${command[@]}")
await 60 test -e saved
sleep 0.5
rm saved
scancel --batch --signal=TERM "$job"
await 60 job_has "$job" ExitCode=143:0
expect_status 0 sbatch --wait "${command[@]:1}"
expect_text '"ranks": *2' train.log
expect_text '"resumed_rounds": *[1-9]' train.log
cmp unbroken.model two.model
passed "after SIGTERM to snaprun, two nodes resume ($(resumed_rounds train.log)) to the same model"

mkdir bin
cat >bin/snapml <<'END'
#!/bin/sh
echo "rank on $(hostname) threads=$OMP_NUM_THREADS gpus=$CUDA_VISIBLE_DEVICES $*"
END
chmod +x bin/snapml
PATH=$work/bin:$PATH

# expect_ranks COUNT TEXT FILE
expect_ranks() {
  for node in node1 node2; do
    (($(grep -c "^rank on $node $2" "$3") == $1)) || fail "not $1 of '$node $2' in $3"
  done
}

expect_status 0 sbatch --wait --output=example.log "$example" svm rows.csv
expect_ranks 2 'threads=8 gpus=0,1 train svm rows.csv --device cuda' example.log
passed "the example, as it stands, starts a rank for each GPU"

expect_status 0 sbatch --wait --nodes=2 --ntasks-per-node=3 --cpus-per-task=4 --output=tasks.log \
  --wrap 'snaprun snapml'
expect_ranks 3 threads=4 tasks.log
passed "under sbatch, snaprun starts the job's tasks with their CPUs"

expect_status 0 salloc --nodes=2 --exclusive --gres=gpu:2 snaprun snapml --device cuda
expect_ranks 2 'threads=8 gpus=0,1' run.log
passed "under salloc, it starts a rank for each of the job's GPUs"

on node2 mount -t tmpfs tmpfs "$work/bin"
expect_status 1 salloc --nodes=2 snaprun bin/snapml
expect_text 'node2: there is no .*bin/snapml'
passed "it names the node that lacks the program"
