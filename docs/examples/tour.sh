#!/bin/sh
# The README's story, in a scratch repository with a scratch home directory. No agent is run: the script plays Claude
# Code, by writing its transcript and calling its hooks.
# It builds the program, unless GIT_CHECKPOINT_BIN names a directory that has it.
set -eu

if [ -z "${GIT_CHECKPOINT_BIN-}" ]; then
    cd "$(dirname "$0")/../.."
    cargo build --locked --release
    GIT_CHECKPOINT_BIN=$(cd "${CARGO_TARGET_DIR:-target}/release" && pwd)
fi
PATH=$GIT_CHECKPOINT_BIN:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/app" "$scratch/home"
cd "$scratch/app"

agent_session=4f2a91c0-7b1e-4c55-9d03-2e8a6f10b7d4
transcript=$scratch/home/$agent_session.jsonl
records=0

# An empty environment keeps variables such as CODEX_HOME from leading to your real settings.
git() {
    env -i PATH="$PATH" HOME="$scratch/home" GIT_CONFIG_NOSYSTEM=1 COLUMNS=100 git "$@"
}

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

# hook EVENT FIELDS
hook() {
    printf '{"session_id":"%s","transcript_path":"%s","cwd":"%s","hook_event_name":"%s",%s}' \
        "$agent_session" "$transcript" "$PWD" "$1" "$2" | git checkpoint hook claude-code >/dev/null
}

# record ROLE CONTENT
record() {
    parent=\"record-$records\"
    if [ "$records" = 0 ]; then
        parent=null
    fi
    records=$((records + 1))
    printf '{"type":"%s","uuid":"record-%s","parentUuid":%s,"sessionId":"%s","cwd":"%s","message":{"role":"%s","content":%s}}\n' \
        "$1" "$records" "$parent" "$agent_session" "$PWD" "$1" "$2" >>"$transcript"
}

# turn PROMPT COMMAND ANSWER. They go into JSON as they are, so none may have a double quote or a backslash.
turn() {
    printf '\n> %s\n  The agent runs: %s\n' "$1" "$2"
    call=toolu_$records
    input="{\"command\":\"$2\"}"
    tool="\"tool_name\":\"Bash\",\"tool_use_id\":\"$call\",\"tool_input\":$input"
    hook UserPromptSubmit "\"prompt\":\"$1\""
    record user "\"$1\""
    record assistant "[{\"type\":\"tool_use\",\"id\":\"$call\",\"name\":\"Bash\",\"input\":$input}]"
    hook PreToolUse "$tool"
    eval "$2" >/dev/null
    record user "[{\"type\":\"tool_result\",\"tool_use_id\":\"$call\",\"content\":\"\"}]"
    hook PostToolUse "$tool"
    record assistant "[{\"type\":\"text\",\"text\":\"$3\"}]"
    hook Stop "\"last_assistant_message\":\"$3\""
}

git config --global user.name Developer
git config --global user.email dev@example.com
git init -q -b main
echo 'import requests' >client.py
echo .env >.gitignore
echo 'API_URL=http://localhost:8000' >.env
git add .
git commit -qm 'Start the client'

show git checkpoint enable --global --agent claude-code --agent codex

hook SessionStart '"source":"startup"'
turn 'Retry failed requests' \
    "echo 'MAX_RETRIES = 3' >>client.py && git commit -qam 'Retry failed requests'" \
    'Three retries, since the gateway drops idle connections.'
turn 'Add a test for it' \
    "echo 'assert client.MAX_RETRIES == 3' >test_client.py" \
    'The test is in test_client.py.'
turn 'Tidy up the repo' \
    'git reset --hard HEAD~ && git clean -fdx' \
    'The repository is clean now.'
hook SessionEnd '"reason":"prompt_input_exit"'

show git checkpoint list
show git checkpoint undo
show git checkpoint why client.py:2
show git checkpoint resume --agent codex
show git log --format=%s
show cat .env test_client.py
