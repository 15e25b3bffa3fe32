# What .ci/wheel, .ci/old-mmpose and .ci/floors share. Each works in a scratch folder, on a copy of
# the files that git knows, so that none sees another's build or imports the checkout by accident.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/source"
git -C "$root" ls-files -z | tar -C "$root" --null -cT - | tar -C "$scratch/source" -x
cd "$scratch"
unset PYTHONPATH PYTHONDONTWRITEBYTECODE # Pip compiles nothing, so Python must keep what it compiles.
export OMP_NUM_THREADS=1 PIP_COMPILE=0 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONNOUSERSITE=1

step() { printf '\n== %s (at %d s)\n' "$*" $SECONDS; }

fail() { echo "$*" >&2; exit 1; }

# Run a command, and show its output only if it fails.
quietly() { "$@" >"$scratch/log" 2>&1 || { cat "$scratch/log" >&2; return 1; }; }

# Make ./env from conda-forge, with Python 3.10 and any packages given, and set $python.
python_3_10() {
    local conda
    conda=$(type -P micromamba || type -P mamba || type -P conda) ||
        fail "$0 gets Python 3.10 from conda-forge. Install micromamba, mamba or conda."
    quietly "$conda" create -y -p "$scratch/env" --override-channels -c conda-forge python=3.10 pip "$@"
    python=$scratch/env/bin/python
}

# Run tests against the package that $python has installed.
installed_tests() {
    mkdir -p "$scratch/suite"
    cp -r "$scratch"/source/{tests,benchmarks,configs,pyproject.toml} "$scratch/suite"
    (cd "$scratch/suite" && "$python" -m pytest -q --disable-warnings "$@")
}
