#!/usr/bin/env bash
# sysbench connects to MySQL with TLS.
# expect: cause("cpu")
# names: TLS
# names: --mysql-ssl
# shellcheck source=examples/scenarios/lib.sh
source "$(dirname "$0")/../lib.sh"

start_mysql
# sysbench looks for these three in its directory.
cp mysql/client-{key,cert}.pem .
cp mysql/ca.pem cacert.pem
connection=(--mysql-host=127.0.0.1 "--mysql-port=$port")
record_sysbench before oltp_read_only --mysql-ssl=off
record_sysbench after oltp_read_only --mysql-ssl=on
