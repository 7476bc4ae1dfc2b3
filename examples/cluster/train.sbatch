#!/usr/bin/env bash
# Trains on a Slurm cluster. Before the time limit it saves a checkpoint and goes back into the
# queue, and its next run resumes. The arguments are those of `snapml train`:
#
#   sbatch train.sbatch snapboost-classifier clicks.snap -o clicks.model --num-round 5000
#
# Options of sbatch override the lines below. On CPUs alone:
#
#   sbatch --gres=none --ntasks-per-node=1 --cpus-per-task=32 train.sbatch ...

#SBATCH --job-name=snapml
#SBATCH --nodes=2
# A rank for each GPU.
#SBATCH --gres=gpu:2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
# The ranks get SIGUSR1 five minutes before the limit. That must cover a round and the saving.
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --output=snapml-%j.log
#SBATCH --open-mode=append

set -u
most_restarts=20
stopped_by_usr1=$((128 + $(kill -l USR1)))

device=cpu
((${SLURM_GPUS_ON_NODE:-0} == 0)) || device=cuda
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK

# A requeued job keeps its number, and so finds its checkpoint. Not every Slurm hands
# --cpus-per-task on to srun. --wait ends the others if one rank dies.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" --wait=60 \
  snapml train "$@" --device "$device" --checkpoint "snapml-$SLURM_JOB_ID.checkpoint"
status=$?

# Slurm itself requeues a job that is preempted or loses a node.
if ((status == stopped_by_usr1 && ${SLURM_RESTART_COUNT:-0} < most_restarts)); then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
