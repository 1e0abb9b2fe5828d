# shellcheck shell=dash
trap 'journalctl --no-pager -u hostprof | tail -n 40' EXIT
main_pid() { systemctl show -P MainPID hostprof; }
as_member() { setpriv --reuid=member --regid=member --init-groups "$@"; }
load() {
  as_member hostprof-feed -- sysbench oltp_update_index --mysql-user=load --table-size=1000 --threads=2 \
    --time=15 --report-interval=1 "$1" >/dev/null
}
runs() { as_member hostprof runs --format names | wc -l; }

# Runs the benchmark as a member of the group, once the service follows the server.
benchmark() {
  until journalctl --no-pager -u hostprof "_PID=$(main_pid)" | grep -q "$(pidof mariadbd)"; do sleep 1; done
  local before
  before=$(runs)
  load run
  until [ "$(runs)" -gt "$before" ]; do sleep 1; done
  sleep 3
  as_member hostprof report last --format json >"$1.json"
}

dpkg -i /files/*.deb
systemctl is-active hostprof
systemctl is-enabled hostprof
systemd-analyze verify --man=no /lib/systemd/system/hostprof.service >verify.txt 2>&1
systemd-analyze security --no-pager hostprof | grep Overall | tee security.txt
useradd --groups hostprof member
mariadb -e "CREATE DATABASE sbtest; CREATE USER \`load\`@localhost; GRANT ALL ON sbtest.* TO \`load\`@localhost"
load prepare

benchmark first
service=$(main_pid)
systemctl restart mariadb
benchmark after-restart
[ "$(main_pid)" = "$service" ]

kill -9 "$service"
until [ "$(main_pid)" != "$service" ] && systemctl is-active --quiet hostprof; do sleep 1; done
benchmark after-kill
as_member hostprof diff last~2 last >diff.txt
if setpriv --reuid=65534 --regid=65534 --clear-groups ls /var/lib/hostprof; then exit 1; fi

# An upgrade restarts the service, and keeps the configuration and the runs.
echo 'keep_history = "3d"' >>/etc/hostprof/config.toml
service=$(main_pid)
dpkg -i /files/*.deb
systemctl is-active hostprof
[ "$(main_pid)" != "$service" ]
grep -q '^keep_history = "3d"' /etc/hostprof/config.toml
[ "$(runs)" = 3 ]

dpkg --purge hostprof
if pidof hostprof; then exit 1; fi
dpkg -i /files/*.deb
systemctl is-active hostprof
[ "$(runs)" = 3 ]
