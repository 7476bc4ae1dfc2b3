#!/usr/bin/env bash
# snaprun between network namespaces that run sshd.
set -euo pipefail
# shellcheck source=scripts/cluster/sandbox.sh
source "$(dirname "$0")/sandbox.sh"

add_nodes
ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f user_key
cp user_key.pub authorized_keys
echo "node1,node2,*.cluster.test $(<host_key.pub)" >known_hosts
cat >ssh_config <<END
IdentityFile $work/user_key
UserKnownHostsFile $work/known_hosts
END
mount --bind ssh_config /etc/ssh/ssh_config
cat >sshd_config <<END
HostKey $work/host_key
AuthorizedKeysFile $work/authorized_keys
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
PidFile none
END
mkdir /run/sshd
for node in node1 node2; do
  on $node mount --bind ssh_config /etc/ssh/ssh_config
  on $node /usr/sbin/sshd -f "$work/sshd_config" -E "$work/sshd-$node.txt"
  await 10 ssh -o BatchMode=yes $node true
done

program="$work/it's a \"\$folder\"/show rank"
mkdir "${program%/*}"
cat >"$program" <<'END'
#!/bin/sh
echo "$(hostname) $(nproc) $(printf '<%s>' "$@")"
END
chmod +x "$program"
# shellcheck disable=SC2016
words=('a b' '$(touch run)' '' ';' "'")
for extra in plain :; do
  expect_status 0 snaprun -H node1,node2.cluster.test "$program" "${words[@]}" $extra
  for node in node1 node2; do
    grep -qxF "$node $(nproc) $(printf '<%s>' "${words[@]}" $extra)" run.log || fail "$node's words"
  done
done
passed "a rank on each host has all its CPUs, and gets its arguments as they were given"

expect_status 7 on node1 snaprun -H node1,node2:2 sh -c 'exit 7'
expect_text 'node2: 2 ranks'
passed "started from one of the hosts, it ends with the program's status"

on node2 mount -t tmpfs tmpfs "${program%/*}"
echo "10.77.0.9 unplugged" >>hosts
expect_status 1 snaprun -H node1,node2,10.77.0.1,unplugged "$program"
expect_text "node2: there is no .*show rank"
expect_text "10.77.0.1: ssh failed: Host key verification failed"
expect_text "unplugged: ssh failed: .*No route to host"
expect_text "failed on node2, 10.77.0.1, unplugged"
mv authorized_keys withheld_keys
expect_status 1 snaprun -H node1 true
expect_text "node1: ssh failed: .*Permission denied.*ssh-copy-id"
mv withheld_keys authorized_keys
passed "it names the hosts with no program, an unknown key, no route or no login"

train_unbroken 1500
# The hosts share this machine's cores.
training+=(--threads 1)
expect_status 0 on node1 snaprun -H localhost,node2 snapml train "${training[@]}" -o two.model
expect_text '"ranks": *2'
cmp unbroken.model two.model
passed "two hosts train the model that one process does"

command=(snaprun -H "node1,node2" snapml train "${training[@]}" --checkpoint saved -o resumed.model)
for signal in INT TERM; do
  rm -f saved resumed.model
  # In a process group of its own, all of which gets the signal, as from a terminal.
  setsid "${command[@]}" --checkpoint-every 1 &>stopped.log &
  job=$!
  await 60 test -e saved
  sleep 0.5
  rm saved
  kill -s $signal -- -$job
  expect_status $((128 + $(kill -l $signal))) wait $job
  [[ -e saved && ! -e resumed.model ]] || fail "SIG$signal left no checkpoint, or a model"
  ! pgrep -x snapml || fail "a rank outlived SIG$signal"
  expect_status 0 "${command[@]}"
  expect_text '"resumed_rounds": *[1-9]'
  cmp unbroken.model resumed.model
  passed "after SIG$signal it resumes ($(resumed_rounds run.log)), and ends with the same model"
done
