#!/usr/bin/env bash
# The CPU form of the sbatch example on a one-node Slurm on loopback: Slurm's own warning before
# the time limit, the requeue, and the resumed run.
set -euo pipefail
example=$PWD/examples/cluster/train.sbatch
# shellcheck source=scripts/cluster/sandbox.sh
source "$(dirname "$0")/sandbox.sh"
# shellcheck source=scripts/cluster/slurm.sh
source "$(dirname "$0")/slurm.sh"

# The resolver answers nothing on a machine whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
echo "127.0.0.2 head" >>hosts
start_slurm head CPUs=2
train_unbroken 6000

job=$(sbatch --parsable --nodes=1 --gres=none --cpus-per-task=1 --time=3 --signal=USR1@120 \
  "$example" "${training[@]}" --checkpoint-every 1 -o resumed.model)
await 60 test -e "snapml-$job.checkpoint"
sleep 0.5
# The warning is a minute away at most. The ranks stand still, so as not to finish first, until the
# SIGCONT that Slurm sends with it.
pkill -STOP -x snapml
rm "snapml-$job.checkpoint"
await 120 job_has "$job" Restarts=1
[[ -e snapml-$job.checkpoint && ! -e resumed.model ]] || fail "no checkpoint, or a model"
passed "warned of the time limit, the job saves and requeues itself"

await 300 job_has "$job" 'JobState=(COMPLETED|FAILED|TIMEOUT)'
expect_status 0 job_has "$job" JobState=COMPLETED
expect_text '"ranks": *2' "snapml-$job.log"
expect_text '"resumed_rounds": *[1-9]' "snapml-$job.log"
cmp unbroken.model resumed.model
[[ ! -e snapml-$job.checkpoint ]] || fail "the checkpoint is still there"
passed "it resumes ($(resumed_rounds "snapml-$job.log")), and ends with an unbroken run's model"

expect_status 1 sbatch --wait --nodes=1 --gres=none --cpus-per-task=1 "$example" \
  snapboost-classifier absent.csv -o absent.model
expect_status 0 job_has $((job + 1)) Restarts=0
passed "a job that fails is not requeued"
