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
train_unbroken

job=$(sbatch --parsable --nodes=1 --gres=none --cpus-per-task=1 --time=3 --signal=USR1@120 \
  "$example" "${training[@]}" --checkpoint-every 1 -o resumed.model)
await 60 test -e "snapml-$job.checkpoint"
# Slurm looks at time limits twice a minute. The ranks stand still till then, so as not to finish.
pkill -STOP --parent "$(pgrep -d, slurmstepd)" -x snapml
rm "snapml-$job.checkpoint"
is_warned() {
  local pending
  pending=$(awk '/^ShdPnd/ { print $2 }' "/proc/$(pgrep -ox snapml)/status")
  ((0x$pending >> ($(kill -l USR1) - 1) & 1))
}
await 120 is_warned
pkill -CONT --parent "$(pgrep -d, slurmstepd)" -x snapml
await 30 job_has "$job" Restarts=1
[[ -e snapml-$job.checkpoint && ! -e resumed.model ]] || fail "no checkpoint, or a model"
passed "warned of the time limit, the job saves and requeues itself"

await 300 job_has "$job" 'JobState=(COMPLETED|FAILED|TIMEOUT)'
expect_status 0 job_has "$job" JobState=COMPLETED
expect_text '"ranks": *2' "snapml-$job.log"
expect_text '"resumed_rounds": *[1-9]' "snapml-$job.log"
cmp unbroken.model resumed.model
[[ ! -e snapml-$job.checkpoint ]] || fail "the checkpoint is still there"
passed "it resumes ($(grep -oE '"resumed_rounds": *[0-9]+' "snapml-$job.log")), and ends with the" \
  "model of an unbroken run"

expect_status 1 sbatch --wait --nodes=1 --gres=none --cpus-per-task=1 "$example" \
  snapboost-classifier absent.csv -o absent.model
expect_status 0 job_has $((job + 1)) Restarts=0
passed "a job that fails is not requeued"

expect_status 0 salloc --ntasks=2 snaprun snapml train "${training[@]}" -o snaprun.model
expect_text '"ranks": *2'
cmp unbroken.model snaprun.model
passed "snaprun trains the same model under salloc"
