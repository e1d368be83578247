# Shared by the scripts in this directory.
shopt -s inherit_errexit

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/robot_audition
default_version=$(<"$root/.python-version")

# install_system_packages PACKAGE...: installs the Debian or Ubuntu packages that are missing.
install_system_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "apt-get not found. If a step fails, install your system's equivalents of: $*" >&2
    return
  fi
  local package missing=() sudo=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# get_python_version PYTHON: prints MAJOR.MINOR, or nothing if PYTHON does not run.
get_python_version() {
  "$1" -c 'import sys; print(*sys.version_info[:2], sep=".")' 2>/dev/null || true
}

# find_python VERSION...: prints the path of the first of these versions that is installed.
find_python() {
  local version candidate
  for version; do
    for candidate in "python$version" python3 "$cache/python-$version/bin/python"; do
      if [[ $(get_python_version "$candidate") == "$version" ]]; then
        "$candidate" -c 'import sys; print(sys._base_executable)'
        return
      fi
    done
  done
  return 1
}

find_supported_python() {
  find_python "$default_version" 3.15 3.13 3.12 ||
    { echo "Python 3.12, 3.13, 3.14 or 3.15 is required, and none is on PATH." >&2 && return 1; }
}

# Installs uv, and py-rattler (a conda client), into an environment of their own.
install_tools() {
  local python
  "$cache/tools/bin/python" -c 'import rattler, uv' 2>/dev/null && return
  python=$(find_supported_python)
  "$python" -c 'import ensurepip' 2>/dev/null ||
    install_system_packages "python$(get_python_version "$python")-venv"
  "$python" -m venv --clear "$cache/tools"
  "$cache/tools/bin/pip" install --quiet py-rattler uv >&2
}

# require_python VERSION: prints the path of that version, from conda-forge if it is missing.
require_python() {
  find_python "$1" && return
  echo "Installing Python $1 from conda-forge into $cache" >&2
  install_tools
  "$cache/tools/bin/python" "$root/scripts/install_python.py" "$1" "$cache/python-$1"
  find_python "$1"
}

# install_build_tools PYTHON: what it takes to compile an extension module for PYTHON.
install_build_tools() {
  local header
  command -v g++ >/dev/null && command -v make >/dev/null || install_system_packages g++ make
  header=$("$1" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h
  [[ -e $header ]] || install_system_packages "python$(get_python_version "$1")-dev"
}

# install_into VENV PYTHON ARGUMENT...: creates VENV from PYTHON unless it already has that
# version, and runs `uv pip install ARGUMENT...` in it.
install_into() {
  local venv=$1 python=$2 version
  shift 2
  version=$(get_python_version "$python")
  install_tools
  # hmmlearn and pocketsphinx have no wheels for later versions, so they build from source.
  [[ $version == 3.1[23] ]] || install_build_tools "$python"
  [[ $(get_python_version "$venv/bin/python") == "$version" ]] ||
    "$cache/tools/bin/uv" venv --quiet --clear --seed --python "$python" "$venv"
  "$cache/tools/bin/uv" pip install --quiet --python "$venv/bin/python" "$@"
}

# Prints the tests' environment: .venv, unless that exists with another version of Python.
get_test_venv() {
  case $(get_python_version "$root/.venv/bin/python") in
    "" | "$default_version") echo "$root/.venv" ;;
    *) echo "$root/.venv-$default_version" ;;
  esac
}
