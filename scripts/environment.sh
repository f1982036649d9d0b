# Sourced by the other scripts. Builds .venv from the lock, with only Python 3.11+ on the machine.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${CTX_VENV:-$root/.venv}

find_python() {
    for candidate in ${PYTHON:-python3 python python3.14 python3.13 python3.12 python3.11}; do
        "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11)) if sys.version_info < (3, 11) else print(sys.executable)' 2>/dev/null && return
    done
    echo "ctx needs Python 3.11 or later; put one on PATH or name it in PYTHON." >&2
    return 1
}

find_uv() {
    command -v uv && return
    local tools=$root/.tools/uv
    if [ ! -x "$tools/bin/uv" ]; then
        # Debian's Python may lack venv's pip, and other Pythons may lack a pip of their own.
        { "$python" -m venv "$tools" && "$tools/bin/python" -m pip install --quiet uv; } >&2 ||
            "$python" -m pip install --quiet --upgrade --target "$tools" uv >&2 || return 1
    fi
    echo "$tools/bin/uv"
}

python=$(find_python) || exit 1
uv=$(find_uv) || { echo "Could not install uv; install it, or pip, and run this again." >&2; exit 1; }
stamp=$(cat "$root/requirements.lock" "$root/pyproject.toml" | cksum)
if [ "$(cat "$venv/.stamp" 2>/dev/null)" != "$stamp $root" ]; then
    echo "Setting up $venv" >&2
    "$uv" venv --quiet --allow-existing --python "$python" "$venv"
    "$uv" pip sync --quiet --compile-bytecode --python "$venv" "$root/requirements.lock"
    "$uv" pip install --quiet --no-deps --python "$venv" --editable "$root"
    echo "$stamp $root" >"$venv/.stamp"
fi
# Without cached bytecode, every command would compile the source again.
unset PYTHONDONTWRITEBYTECODE
export PATH="$venv/bin:$(dirname "$uv"):$PATH"
