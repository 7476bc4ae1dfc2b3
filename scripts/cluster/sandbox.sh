# shellcheck shell=bash
# What the trials share: a machine called head, hosts beside it, and ways to check them.

if (($$ != 1)); then
  echo "Run this through scripts/cluster.sh, which gives it namespaces of its own." >&2
  exit 1
fi
trap 'exit 130' INT TERM
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
unset "${!SLURM_@}" "${!OMP_@}" SSH_AUTH_SOCK
work=$1
cd "$work" || exit

mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
hostname head
ip link set lo up
printf '127.0.0.1 localhost\n' >hosts
mount --bind hosts /etc/hosts

fail() {
  echo "FAILED: $*" >&2
  tail -n 30 "$work"/*.log >&2
  exit 1
}

passed() { echo "ok: $*"; }

# await SECONDS COMMAND...
await() {
  local deadline=$((SECONDS + $1))
  until "${@:2}" &>/dev/null; do
    ((SECONDS < deadline)) || fail "waited $1 s for: ${*:2}"
    sleep 0.1
  done
}

# expect_status STATUS COMMAND... leaves what the command prints in run.log.
expect_status() {
  local status=0
  "${@:2}" &>run.log || status=$?
  ((status == $1)) || fail "status $status, not $1, from: ${*:2}"
}

expect_text() { grep -qE -- "$1" "${2:-run.log}" || fail "no '$1' in ${2:-run.log}"; }

# Makes node1 and node2, each a network namespace with a host name and mounts of its own.
add_nodes() {
  ip link add lan type bridge
  ip address add 10.77.0.254/24 dev lan
  ip link set lan up
  echo "10.77.0.254 head" >>hosts
  local number node
  for number in 1 2; do
    node=node$number
    echo "10.77.0.$number $node $node.cluster.test" >>hosts
    unshare --net --uts --mount sh -c "hostname $node; echo \$\$ >$node.pid; exec sleep infinity" &
    await 10 test -s "$node.pid"
    ip link add "$node" type veth peer name eth0 netns "$(<"$node.pid")"
    ip link set "$node" master lan up
    on "$node" ip address add "10.77.0.$number/24" dev eth0
    on "$node" ip link set eth0 up
    on "$node" ip link set lo up
  done
}

# on NODE COMMAND...
on() { nsenter --target "$(<"$work/$1.pid")" --net --uts --mount --wdns="$work" "${@:2}"; }

resumed_rounds() { grep -oE '"resumed_rounds": *[0-9]+' "$1"; }

# train_unbroken ROUNDS sets `training` to arguments of snapml train, and saves unbroken.model from
# one process.
train_unbroken() {
  awk 'BEGIN {
    print "a,b,c,d,y"
    for (i = 0; i < 100000; ++i) {
      y = sin(i) * cos(3 * i) + rand() > 0.5
      print sin(i) "," cos(3 * i) "," sin(7 * i) "," i % 101 "," y
    }
  }' >rows.csv
  training=(snapboost-classifier rows.csv --target y --num-round "$1" --json)
  snapml train "${training[@]}" -o unbroken.model >/dev/null
}
