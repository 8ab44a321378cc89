#!/bin/sh
# Recovers origin's encrypted sessions with age and git alone. Run it in a fresh clone: sh recover.sh KEY-FILE
set -eu
key=$1
bundle=$(mktemp)
trap 'rm -f "$bundle"' EXIT

git fetch --quiet origin '+refs/checkpoint-encrypted/*:refs/recovery/*'
for ref in $(git for-each-ref --format='%(refname)' refs/recovery/); do
    for commit in $(git rev-list --reverse --first-parent --grep='^Checkpoint-Encryption: 1$' "$ref"); do
        # A push from before the key was a recipient cannot be read. A later one has the whole session again.
        git ls-tree --object-only "$commit" | xargs -n 1 git cat-file blob | age --decrypt --identity "$key" >"$bundle" || continue
        git fetch --quiet "$bundle" '+refs/checkpoints/*:refs/checkpoints/*' '+refs/notes/*:refs/notes/*'
    done
done
git for-each-ref refs/checkpoints/ | grep . || { echo 'No session was recovered.' >&2; exit 1; }
