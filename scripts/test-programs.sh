#!/bin/sh
# Installs those of the tests' programs that are missing. The tests start private copies of them.
set -eu

have() {
    for program; do
        if command -v "$program" >/dev/null; then return 0; fi
    done
    return 1
}

set --
have git || set -- "$@" git
have curl || set -- "$@" curl
have redis-server || set -- "$@" redis-server
have openssl || set -- "$@" openssl
have initdb /usr/lib/postgresql/*/bin/initdb || set -- "$@" postgresql
have nginx /usr/sbin/nginx || set -- "$@" nginx
have sqlite3 || set -- "$@" sqlite3
have chromium chromium-browser || set -- "$@" chromium
[ $# -eq 0 ] || sh "$(dirname "$0")/apt-install.sh" "$@"
