# shellcheck shell=bash
# What the scripts share. Source it; $root is then the top of the checkout.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"

say() { printf '%s\n' "$*" >&2; }

fail() {
  say "${0##*/}: $*"
  exit 1
}

have() { command -v "$1" >/dev/null; }

in_ci() { [[ ${CI:-} == true ]]; }

# Prints the comment at the top of the running script.
print_help() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

# planned Inst|Remv PLAN prints the packages that a simulated run of apt would install or remove.
planned() { awk -v action="$1" '$1 == action { printf " %s", $2 }' <<<"$2"; }

plan_for() { apt-get satisfy --simulate --no-install-recommends "$@" 2>&1; }

# install_packages DEPENDENCY... installs what is missing, and needs no privileges when nothing is.
install_packages() {
  if ! have apt-get; then
    say "This system has no apt. Going on in the hope that it has its own versions of: $*"
    return
  fi
  local plan
  if plan=$(plan_for "$@") && [[ -z $(planned Inst "$plan") ]]; then return; fi

  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  if ! have "${apt[0]}"; then
    say "Packages are missing, and there is no sudo. As root, run: apt-get update; apt-get satisfy ${*@Q}"
    return 1
  fi
  say "Some system packages are missing. Updating apt's lists and installing them, as root."
  "${apt[@]}" update >&2 || say "Some lists could not be updated; trying with those at hand."
  if ! plan=$(plan_for "$@"); then
    say "$plan"
    say "apt cannot provide these packages. Tidemark builds on Debian 12, Ubuntu 24.04 and later releases."
    return 1
  fi

  say "Installing:$(planned Inst "$plan")"
  # Only one version of Boost's headers can be installed, for one. Removing a package is the user's decision.
  if [[ -z $(planned Remv "$plan") ]] || in_ci; then apt+=(--yes); fi
  "${apt[@]}" satisfy --no-install-recommends "$@" >&2
}

# Makes Java and Maven available, or returns 1.
install_java() { { have javac && have mvn; } || { install_packages "${java_packages[@]}" && have mvn; }; }

# maven DIRECTORY ARGUMENT... runs Maven on one of the checkout's projects.
maven() { mvn --batch-mode --quiet --file "$root/$1/pom.xml" "${@:2}" >&2; }

# python_environment DIRECTORY REQUIREMENTS... keeps a virtual environment in step with its requirement files.
python_environment() {
  local directory=$1 file
  shift
  if cat "$@" | cmp -s - "$directory/requirements.txt"; then return; fi
  install_packages "${python_packages[@]}"
  say "Installing the packages of $* into ${directory#"$root/"}"
  python3 -m venv --clear "$directory"
  for file; do "$directory/bin/pip" install --quiet --requirement "$file" || return; done
  cat "$@" >"$directory/requirements.txt"
}

# for_sanitizers COMMAND... runs it without the wider address randomisation of recent kernels, under which a program
# that has a sanitizer can crash at start-up.
for_sanitizers() { if setarch -R true 2>/dev/null; then setarch -R "$@"; else "$@"; fi; }

# step COMMAND... runs one of several checks. All run, so that one run shows all that is wrong, and
# report_steps then lists them, and fails if any did.
step_results=()
step() {
  local began=$SECONDS result=passed
  printf '\n== %s\n' "$*"
  "$@" || result=FAILED
  step_results+=("$(printf '%s %5d s  %s' "$result" $((SECONDS - began)) "$*")")
}

report_steps() {
  printf '%s\n' '' "${step_results[@]}"
  [[ " ${step_results[*]}" == *" FAILED "* ]] || return 0
  # A long log is read from its end, so the tests that failed are named again there.
  local list
  for list in "$root"/build/*/Testing/Temporary/LastTestsFailed.log; do
    [[ -f $list ]] || continue
    grep --max-count=2 --after-context=4 -E ': Failure$|^(FAIL|ERROR|HUNG):' "${list%/*}/LastTest.log" || true
    sed "s|^[0-9]*:|failed in ${list#"$root/"}: |; s|/Testing/[^:]*||" "$list"
  done
  return 1
}

# Debian has no package of Apache Arrow, whose own wheel for Python holds its C++ libraries and their headers.
provide_arrow() {
  local environment=$root/build/venv/arrow
  mkdir -p "$root/build"
  (
    flock 9 # CI configures two builds at once.
    python_environment "$environment" "$root/scripts/lib/arrow-requirements.txt"
    local wheel=("$environment"/lib/python*/site-packages/pyarrow)
    [[ $root/build/arrow -ef ${wheel[0]} ]] || ln -sfn "${wheel[0]#"$root/build/"}" "$root/build/arrow"
  ) 9>"$root/build/arrow.lock"
}

# The Python package is built only where CMake finds this environment.
provide_nanobind() {
  install_packages "${python_build_packages[@]}"
  mkdir -p "$root/build"
  (
    flock 9
    python_environment "$root/build/venv/nanobind" "$root/scripts/lib/nanobind-requirements.txt"
  ) 9>"$root/build/nanobind.lock"
}

# configure PRESET [CMAKE_OPTION...]
configure() {
  [[ " $* " == *" -DTIDEMARK_WITH_PARQUET=OFF "* ]] || provide_arrow
  cmake -S "$root" --log-level=WARNING --preset "$@" >/dev/null
}

# build PRESET [TARGET...]
build() {
  local preset=$1
  shift
  cmake --build "$root/build/$preset" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:-all}" >&2
}

# provide_program PRESET builds the program alone, unless $TIDEMARK_PROGRAM names one, and sets $program.
provide_program() {
  program=$root/build/$1/bin/tidemark
  if [[ -n ${TIDEMARK_PROGRAM:-} ]]; then
    program=$(realpath "$TIDEMARK_PROGRAM")
    [[ -f $program && -x $program ]] || fail "TIDEMARK_PROGRAM is $TIDEMARK_PROGRAM, which is not a program"
    return
  fi
  install_packages "${build_packages[@]}"
  [[ -x $program ]] || say "Building ${program#"$root/"}. The first time takes a few minutes."
  [[ -f $root/build/$1/build.ninja ]] || configure "$1" -DTIDEMARK_BUILD_TESTS=OFF
  grep -q '^TIDEMARK_WITH_PARQUET:BOOL=OFF' "$root/build/$1/CMakeCache.txt" || provide_arrow
  build "$1" tidemark
}

# Starts an empty broker, and names it in TIDEMARK_TEST_KAFKA. With the thousands of partitions that earlier runs have
# left, one is too busy to create a topic for some time after its start. `scripts/kafka stop` ends it.
start_test_broker() {
  export TIDEMARK_KAFKA_DIR=$root/build/test-kafka
  "$root/scripts/kafka" remove || return
  TIDEMARK_TEST_KAFKA=$("$root/scripts/kafka" start | tail -n 1) || return
  export TIDEMARK_TEST_KAFKA
}
