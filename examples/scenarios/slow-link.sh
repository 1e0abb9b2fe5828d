#!/usr/bin/env bash
# The link between two network namespaces is limited to 5 Mbit/s, under small replies.
# expect: .causes[0].cause == "network"
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/lib.sh"

db=hostprof-db-$$ client=hostprof-client-$$
for space in "$db" "$client"; do
  ip netns add "$space"
  cleanups+=("ip netns delete $space")
done
ip link add eth0 netns "$db" type veth peer eth0 netns "$client"
ip -n "$db" address add 192.0.2.1/24 dev eth0
ip -n "$client" address add 192.0.2.2/24 dev eth0
for space in "$db" "$client"; do ip -n "$space" link set eth0 up; done

server_wrapper=(ip netns exec "$db")
start_mariadb --skip-networking=0 --skip-name-resolve --bind-address=192.0.2.1
prepare
connection=(--mysql-host=192.0.2.1)
sysbench_words oltp_point_select
record before --pid "$server" -- ip netns exec "$client" "${words[@]}" run
tc -n "$db" qdisc add dev eth0 root tbf rate 5mbit burst 4kb latency 100ms
record after --pid "$server" -- ip netns exec "$client" "${words[@]}" run
answer diff before.json after.json
