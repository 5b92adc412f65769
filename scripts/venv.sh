#!/bin/sh
# Makes .venv with the Python that is named, or else with the first one that is new enough.
set -eu

new_enough() {
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

for python in ${1:-python3 python3.14 python3.13 python3.12 python3.11}; do
    if new_enough "$python"; then break; fi
done
if ! new_enough "$python"; then
    found=$("${1:-python3}" --version 2>&1) || found="not installed"
    echo "Feedline needs Python 3.11 or later, and ${1:-python3} is $found." \
        "Install a newer one, or name it: make run PYTHON=/path/to/python" >&2
    exit 1
fi

# Debian ships this part of the standard library as a package of its own.
if ! "$python" -c 'import ensurepip' 2>/dev/null; then
    sh "$(dirname "$0")/apt-install.sh" "$("$python" -c 'import sys; print("python3.%d-venv" % sys.version_info[1])')"
fi
"$python" -m venv --clear .venv
