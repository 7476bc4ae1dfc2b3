# shellcheck shell=bash
# Starts a Slurm of the trial's own. It follows sandbox.sh.

# start_slurm NODES RESOURCES, where NODES is head or node1,node2.
start_slurm() {
  export SLURM_CONF=$PWD/slurm.conf
  mkdir -p /run/munge /run/scratch state
  mungekey --create --keyfile=munge.key
  munged --force --key-file=munge.key --log-file=munged.txt --seed-file=munged.seed
  cat >"$SLURM_CONF" <<END
ClusterName=trial
SlurmctldHost=head
SlurmUser=root
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool-%n
SlurmdPidFile=/run/slurmd-%n.pid
TmpFS=/run/scratch
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
GresTypes=gpu
SlurmdParameters=config_overrides
# A requeued job waits until its credential has expired.
AuthInfo=cred_expire=10
SchedulerParameters=sched_interval=2,batch_sched_delay=0
MailProg=/bin/true
NodeName=$1 $2
PartitionName=all Nodes=ALL Default=YES
END
  slurmctld -D &>slurmctld.log &
  local node
  for node in ${1//,/ }; do
    # PMIx keeps files there, under the same names on every node.
    [[ $node == head ]] || on "$node" mount -t tmpfs tmpfs /run/scratch
    if [[ $node == head ]]; then slurmd -D; else on "$node" slurmd -D; fi &>"slurmd-$node.log" &
    await 60 is_idle "$node"
  done
}

is_idle() { [[ $(sinfo --noheader --nodes "$1" --format %T) == idle ]]; }

job_has() { scontrol show job "$1" | grep -E "$2"; }
