# shellcheck shell=bash
# Packages and builds, for the other scripts to source. All talk goes to standard error.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")

# The project is kept free of warnings on the first. ThreadSanitizer before 18.1 dies on current kernels.
clang_versions=(19 20 21 22 18)

say() { printf 'heaphammer: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 2
}

# Runs a command while holding the lock NAME, so that two scripts at once take turns.
with_lock() {
  local name=$1
  shift
  mkdir -p "$root/build"
  (
    flock --nonblock 9 || { say "waiting for another script's $name step" && flock 9; }
    "$@" 9>&-
  ) 9>"$root/build/$name.lock"
}

installed_clang_version() {
  local version
  for version in "${clang_versions[@]}"; do
    if command -v "clang++-$version" >/dev/null; then
      echo "$version"
      return
    fi
  done
}

# Prints the versioned name of one of Clang's tools, or the plain name on systems that have no others.
clang_tool() {
  local version
  version=$(installed_clang_version)
  echo "$1${version:+-$version}"
}

# list_packages CLANG_VERSION PURPOSE.., where build includes run
list_packages() {
  local purposes=" ${*:2} "
  awk -v clang="$1" -v purposes="${purposes/ build / build run }" \
    'index(purposes, " " $1 " ") && NF == 2 { gsub("CLANG", clang, $2); print $2 }' "$root/scripts/packages.txt"
}

# missing_packages CLANG_VERSION PURPOSE..
missing_packages() {
  local entries
  entries=$(list_packages "$@")
  # shellcheck disable=SC2046  # One argument for each name.
  awk -F'|' '$2 == "installed" { have[$1] } FILENAME != "-" { next }
             { for (i = 1; i <= NF; i++) if ($i in have) next; print }' \
    <(dpkg-query --show --showformat '${Package}|${db:Status-Status}\n' $(tr '|' ' ' <<<"$entries") 2>/dev/null) \
    - <<<"$entries"
}

# Prints the first of its arguments that apt can install.
first_available() {
  local name
  for name in "$@"; do
    if [[ $(LC_ALL=C apt-cache policy "$name") == "$name:"*"Candidate: "[0-9]* ]]; then
      echo "$name"
      return
    fi
  done
}

apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@" >&2 </dev/null
}

install_missing() {
  local version missing entry name names=() choices optional=(baseline)
  [[ " $* " != *" test "* ]] || optional+=(browser)
  version=$(installed_clang_version)
  missing=$(missing_packages "${version:-${clang_versions[0]}}" "$@" | xargs)
  [[ -n $missing ]] || return 0
  ((EUID == 0)) || command -v sudo >/dev/null || die "there is no sudo; as root, install $missing"

  say "installing $missing"
  apt_get update || say "apt-get update failed; going on with the lists at hand"
  version=${version:-$(first_available "${clang_versions[@]/#/clang-}")}
  [[ -n $version ]] || die "this release has no Clang 18 to 22; Debian 12, Ubuntu 24.04 and later ones do"
  for entry in $(missing_packages "${version#clang-}" "${optional[@]}" "$@"); do
    IFS='|' read -ra choices <<<"$entry"
    name=$(first_available "${choices[@]}")
    if [[ -n $name ]]; then
      names+=("$name")
    elif grep -qxF "$entry" <<<"$(list_packages - "${optional[@]}")"; then
      say "going on without $entry, which this release does not have"
    else
      die "apt has no package $entry"
    fi
  done
  apt_get install --no-install-recommends "${names[@]}" || die "could not install ${names[*]}"
  # CMake has to look again for what it did not find.
  rm -f "$root"/build/*/build.ninja
}

# require_packages PURPOSE.. installs what is missing on Debian and Ubuntu. Elsewhere `build` lists what is needed.
require_packages() {
  if command -v apt-get >/dev/null; then with_lock packages install_missing "$@"; fi
}

configure() {
  local flavour=$1 werror=OFF log
  [[ $(installed_clang_version) != "${clang_versions[0]}" ]] || werror=ON
  say "configuring the $flavour build"
  log=$(cmake -S "$root" --preset "$flavour" --fresh -DHEAPHAMMER_WERROR=$werror \
    -DCMAKE_C_COMPILER="$(clang_tool clang)" -DCMAKE_CXX_COMPILER="$(clang_tool clang++)" 2>&1) && return
  printf '%s\n' "$log" >&2
  die "cannot configure; the build needs, by their Debian names: $(list_packages "${clang_versions[0]}" build | xargs)"
}

# job_count ROOT prints how many compilers or tests may run at once: one for each core, as far as the memory limits of
# this process's control groups leave a GiB for each. ROOT is / outside tests.
job_count() {
  local jobs controllers path file bytes
  jobs=$(nproc)
  while IFS=: read -r _ controllers path; do
    path=${path%/}/
    while [[ $path == */* ]]; do
      path=${path%/*}
      for file in "$1/sys/fs/cgroup/$controllers$path"/memory.{max,high,limit_in_bytes}; do
        [[ -r $file ]] && bytes=$(<"$file") && [[ $bytes != max ]] && ((bytes >> 30 < jobs)) && jobs=$((bytes >> 30))
      done
    done
  done <"$1/proc/self/cgroup"
  echo $((jobs > 0 ? jobs : 1))
}

# Runs a command that starts compilers. Clang takes about a sixth less time on jemalloc with huge pages.
with_fast_malloc() { LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=thp:always "$@"; }

build_unlocked() {
  local flavour=$1 folder=$root/build/$1
  shift
  # A build folder that was copied with its checkout still points at the old sources.
  if [[ ! -f $folder/build.ninja ]] || ! grep -qxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$folder/CMakeCache.txt"; then
    configure "$flavour"
  fi
  cd "$folder" || return
  [[ $(ninja -n "$@" 2>&1) != *"no work to do"* ]] || return 0
  with_fast_malloc ninja -j "$(job_count /)" "$@" >&2 || die "the $flavour build failed"
}

# build FLAVOUR [TARGET..] brings the targets, or everything, up to date in build/FLAVOUR.
build() { with_lock "$1" build_unlocked "$@"; }
