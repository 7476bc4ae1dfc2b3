#!/usr/bin/env bash
# What the given snaprun checks and starts, with stand-ins for ssh, MPI, Slurm and the hardware.
# shellcheck disable=SC2016
set -euo pipefail
here=$(realpath "$(dirname "$0")")
# shellcheck source=tests/snaprun/support.sh
source "$here/support.sh"
unset LD_LIBRARY_PATH

mkdir bin
ln -s "$here/stand-ins/ssh" bin
for name in getconf nproc cat nvidia-smi ldd scontrol srun mpirun; do
  ln -s "$here/stand-ins/machine" "bin/$name"
done
PATH=$work/bin:$PATH
install /dev/null job

# Placement
run 0 --dry-run ./job
prints "# rank 0=localhost slot=0-3" "mpirun -n 1 --host localhost:1 --rankfile /"
omits started
[[ ! -e calls ]] || fail "this machine needs no ssh"
run 0 -H a,small -N 2 --rankfile kept ./job
prints "<-n><4><--host><a:2,small:2><--rankfile><kept><--mca><plm_rsh_no_tree_spawn><1><$work/job>"
[[ $(<kept) == "$(printf 'rank %s slot=%s\n' 0=a 0-3 1=a 4-7 2=small 0 3=small 1-2)" ]] ||
  fail "the rankfile is $(<kept)"
run 0 -H a:1,b -H c.example -n 5 ./job
prints "<a:1,b:2,c.example:2>" "<orte_keep_fqdn_hostnames><1>"
run 0 -H a,down -n 1 ./job
run 0 -H a,confined -N 2 ./job
prints "<--bind-to><none>" "<OMP_NUM_THREADS=4>" "confined: 2 ranks on 6 CPUs"
OMP_NUM_THREADS=5 run 0 -H small:4 ./job
prints "<--bind-to><none><--mca><mpi_yield_when_idle><1><-x><OMP_NUM_THREADS><$work"
run 0 -H down --no-checks ./job
prints "<--bind-to><none><./job>"

# GPUs
run 0 -H gpu2,gpu4 ./job --device cuda
prints "<gpu2:2,gpu4:4>"
run 0 -H gpu2:1,gpu4 ./job --device=cuda --device-ids 0,1,2
prints "<gpu2:1,gpu4:3>"
GPUS=4 CUDA_VISIBLE_DEVICES=3,1,-1,0 run 0 --rank-per-gpu ./job
prints "<localhost:2>"
run 1 -H gpu2,a ./job --device cuda
prints "a: it has no GPU"

# Other MPIs, and the user's own arguments
MPI_VERSION='mpirun (Open MPI) 5.0.3' run 0 -H a,b ./job
prints "<--map-by><rankfile:file=/" "<--prtemca><plm_ssh_no_tree_spawn>"
MPI_VERSION='HYDRA build details: Version: 4.0.2' run 0 -H a:2 ./job
prints "<-n><2><-hosts><a:2><-genv><OMP_NUM_THREADS><4><$work/job>"
MPI_VERSION='Other MPI 1' run 1 ./job
prints "is not Open MPI's or MPICH's" "Other MPI 1"
run 1 --mpirun absent ./job
prints "cannot find absent"
run 0 --mpiarg "--bind-to socket -x 'A=b \$c'" --mpiarg --tag-output ./job -h '[a,b]' -- -n
prints '<--bind-to><socket><-x><A=b $c><--tag-output>' "job><-h><[a,b]><--><-n>"
omits rankfile none
STATUS=9 run 9 --quiet -- ./job
omits snaprun:

# Host files
printf '\xEF\xBB\xBF# ours\r\n\r\n a slots = 2 max_slots=8 # big\r\nb:3\r\nc\r\nd\t4\r\nc' >hosts
run 0 --hostfile hosts --no-checks ./job
prints "<a:2,b:3,c:2,d:4>"
printf '\xFF\xFEa\0\r\0\n\0b\0' >hosts
run 0 --hostfile hosts --no-checks ./job
prints "<a:1,b:1>"
for line in 'b slots=0' 'b:x' 'b gpus=2' -oProxyCommand; do
  printf 'a\n%s\n' "$line" >hosts
  run 2 --hostfile hosts ./job
  prints "hosts, line 2: "
done
echo '# none' >hosts
run 2 --hostfile hosts ./job
run 1 --hostfile . ./job
prints "cannot read ."

# Nothing of the user's becomes shell text or an option.
rm calls
for host in -V 'a;b' '$(b)' 'a b' me@a ''; do run 2 -H "$host" ./job; done
[[ ! -e calls ]] || fail "ssh was run"
odd=$'it\'s "$(touch run)"\n`touch run`'
install /dev/null "$odd"
run 0 -H a "./$odd"
[[ ! -e run && $(<calls) == "ssh -x -T -o BatchMode=yes a sh -s" ]] || fail "$(<calls)"

# Checks
run 1 -H a,down,locked,silent,older,nolibrary --timeout 2 ./job
prints "down: ssh failed: ssh: connect to host down port 22: Connection refused" \
  "ssh-copy-id locked" "silent: ssh failed: no answer in time" \
  "older: it has Open MPI 4.0.3, but this machine has Open MPI 4.1.4" \
  "nolibrary: $work/job needs libraries that are missing: libmpi.so.40" \
  "failed on down, locked, silent, older, nolibrary"
omits "<started>"
run 1 -H a ./absent
prints "a: there is no $work/absent"
run 1 absent
prints "localhost: absent is not on the PATH"
run 1 ./hosts
prints "is not an executable file"

# The command line
run 0 -h
prints --mpiarg
run 2
run 2 --bind-to core ./job
run 2 --hostfile '' ./job
run 2 --mpiarg '-np 2' ./job
run 2 --mpiarg "'" ./job
run 0 --rankfile 'my ranks' ./job
omits 'my ranks'
[[ -s 'my ranks' ]] || fail "the rankfile is not kept"
left_nothing

# Slurm
rm calls
export SLURM_JOB_ID=7 SLURM_JOB_NODELIST='n[1-3]' SLURM_JOB_CPUS_PER_NODE='12(x2),6' \
  SLURM_TASKS_PER_NODE='2(x2),1' SLURMD_NODENAME=n1 SLURM_GPUS_ON_NODE=2
run 0 ./job
prints "<n1:1,n2:1,n3:1><--bind-to><none>" "<OMP_NUM_THREADS=12>" "n3: 1 rank on 6 CPUs"
[[ $(grep -c '^srun' calls) == 2 && $(<calls) != *ssh* ]] || fail "$(<calls)"
SLURM_NTASKS=5 run 0 ./job
prints "<n1:2,n2:2,n3:1>" "<OMP_NUM_THREADS=6>"
run 0 -H n1,n3 ./job --device cuda
prints "<n1:2,n3:3>"
run 2 -H n4 ./job
prints "n4 is not among"
SLURM_JOB_CPUS_PER_NODE='12(x2)' run 1 ./job
prints "SLURM_JOB_CPUS_PER_NODE=12(x2) does not match"
