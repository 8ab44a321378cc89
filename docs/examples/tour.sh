#!/bin/sh
# The main job, in a scratch repository. It builds the program, unless GIT_CHECKPOINT_BIN names a directory that has it.
set -eu

if [ -z "${GIT_CHECKPOINT_BIN-}" ]; then
    cd "$(dirname "$0")/../.."
    cargo build --locked --release
    GIT_CHECKPOINT_BIN=$(cd "${CARGO_TARGET_DIR:-target}/release" && pwd)
fi
PATH=$GIT_CHECKPOINT_BIN:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git init -q

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

echo 'fn main() {}' >main.rs
echo '[{"role": "user", "content": "Refactor main"}]' >chat.json
show git checkpoint create -m "before refactor" --conversation chat.json

echo 'fn main() { broken' >main.rs
echo '[]' >chat.json
show git checkpoint list
show git checkpoint restore 1 --conversation-out chat.json
show grep -x 'fn main() {}' main.rs
show grep Refactor chat.json
show git checkpoint undo
show grep broken main.rs
