#!/bin/sh
# mariadb.sh CONNECTIONS: becomes a MariaDB server on a unix socket in the current folder,
# with that many connections queued for one named lock.
set -eu
connections=$1
data=$(mktemp -d -p "$PWD")

sql() { mariadb --no-defaults --socket="$data/socket" --batch --skip-column-names --execute="$1" 2>/dev/null; }

connect_all() {
    until sql 'DO 1'; do sleep 0.1; done
    for _ in $(seq "$connections"); do sql "DO GET_LOCK('report', 3600), SLEEP(3600)" & done
    until [ "$(sql "SELECT COUNT(*) FROM information_schema.processlist WHERE state LIKE 'User %'")" = "$connections" ]; do
        sleep 0.1
    done
    echo ready
}

connect_all &
exec mariadbd --no-defaults --user=root --datadir="$data" --socket="$data/socket" --skip-networking --skip-grant-tables \
    --max-connections=$((connections + 10)) 2>"$data/log"
