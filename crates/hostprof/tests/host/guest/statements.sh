# shellcheck shell=dash disable=SC2154 # The test sets $options and $times.
tar -xf /files/postgres.tar -C /
mkdir -p /etc /dev/shm /usr/share/zoneinfo
chmod 1777 /dev/shm
chmod 755 /
printf 'root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n' >/etc/passwd
sed -i '/timezone/d' /data/postgresql.conf
rm -f /data/postmaster.pid
# It finds its libraries from its own place.
mkdir /usr/lib/postgresql/15/bin
mv /bin/postgres /usr/lib/postgresql/15/bin
su nobody -c "/usr/lib/postgresql/15/bin/postgres -D /data -k /tmp -h '' --fsync=off $options" >server.log 2>&1 &
export PGHOST=/tmp PGUSER=postgres
until psql -c 'select pg_stat_statements_reset()' >/dev/null 2>&1; do
  kill -0 $! || { cat server.log && false; }
  sleep 1
done
pid=$(head -n 1 /data/postmaster.pid)
# An emulated machine takes seconds to read the server's code, and until then it has no statements.
hostprof record --quiet --no-server --pid "$pid" -o run.json -- \
  sh -c 'sleep 20; pgbench -n -P 10 -T 60 -M prepared -f /files/load.sql'
psql -Atc "$times" >times
