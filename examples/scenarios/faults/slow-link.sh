#!/usr/bin/env bash
# After DBSherlock's congested network: the link between two network namespaces is limited, under small replies.
# expect: cause("network")
# names: link|eth0
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

db=hostprof-db-$$ generator=hostprof-client-$$
for space in "$db" "$generator"; do
  ip netns add "$space"
  cleanups+=("ip netns delete $space")
done
ip link add eth0 netns "$db" type veth peer eth0 netns "$generator"
ip -n "$db" address add 192.0.2.1/24 dev eth0
ip -n "$generator" address add 192.0.2.2/24 dev eth0
for space in "$db" "$generator"; do ip -n "$space" link set eth0 up; done

server_wrapper=(ip netns exec "$db")
mysql_options+=(--bind-address=192.0.2.1)
start_mariadb
connection=(--mysql-host=192.0.2.1 "--mysql-port=$port")
sysbench_words oltp_point_select --threads=8
record before --pid "$server" -- ip netns exec "$generator" "${words[@]}" run
tc -n "$db" qdisc add dev eth0 root tbf rate 5mbit burst 4kb latency 100ms
record after --pid "$server" -- ip netns exec "$generator" "${words[@]}" run
