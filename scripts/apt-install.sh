#!/bin/sh
# Installs Debian packages without starting their services. Elsewhere, says what to install.
set -eu

if ! command -v apt-get >/dev/null; then
    echo "Install these with your package manager, put their programs on PATH, and try again: $*" >&2
    exit 1
fi
if [ "$(id -u)" -ne 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "Run this as root, and try again: apt-get install $*" >&2
        exit 1
    fi
    echo "Using sudo to install: $*"
    exec sudo sh "$0" "$@"
fi

# A package asks this script before it starts a service, and 101 means no.
policy=/usr/sbin/policy-rc.d
if [ ! -e "$policy" ]; then
    trap 'rm -f "$policy"' EXIT
    trap 'exit 1' HUP INT TERM
    printf '#!/bin/sh\nexit 101\n' >"$policy"
    chmod +x "$policy"
fi

apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@"
