# shellcheck shell=sh
# Makes a repository with a long history, the same each time, and has git show, blame and repack it.
set -eu
GIT_DIR=$(mktemp -d)
trap 'rm -rf "$GIT_DIR"' EXIT
# A hook's variables would point git at the user's repository, and the user's settings would change the work.
# shellcheck disable=SC2046  # One argument for each name.
unset $(git rev-parse --local-env-vars | grep -vx GIT_DIR)
export GIT_DIR GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
git init --quiet --bare --template= --initial-branch=main

awk 'BEGIN {
  for (commit = 1; commit <= 600; commit++) {
    file = commit % 8
    for (edit = 0; edit < 6; edit++) version[file, (commit * 37 + edit * 101) % 400] = commit
    printf "commit refs/heads/main\ncommitter A <a@example.com> %d +0000\n", 1000000000 + commit
    printf "data <<END\nChange %d\nEND\nM 644 inline file%d\ndata <<END\n", commit, file
    for (line = 0; line < 400; line++) print "line", line, "as of", version[file, line] + 0
    print "END"
  }
}' | git -c core.fsync=none fast-import --quiet

git log --patch --stat --histogram main
git blame -M main -- file0
git -c core.fsync=none repack -adfq --threads=1 --no-write-bitmap-index
