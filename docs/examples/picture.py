"""Draws docs/browse.svg: plays some turns of an agent in a scratch repository, and photographs `browse` there.

It needs git-checkpoint and tmux on PATH, and `pip install rich`. Run it as: python3 picture.py ../browse.svg
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from rich.console import Console
from rich.text import Text

COLUMNS = 112
ROWS = 20

# Rich's own frame loads a font from the network.
FRAME = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font-family: "DejaVu Sans Mono", Menlo, Consolas, monospace; font-size: {char_height}px; }}
.{unique_id}-title {{ font-family: sans-serif; font-size: 18px; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}<g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""

PLAIN = """import urllib.request


def fetch(url: str) -> bytes:
    return urllib.request.urlopen(url).read()
"""
RETRYING = """import time
import urllib.request

ATTEMPTS = 3


def fetch(url: str) -> bytes:
    for attempt in range(ATTEMPTS):
        try:
            return urllib.request.urlopen(url).read()
        except Exception:
            time.sleep(1)
    raise TimeoutError(f"gave up on {url}")
"""
CAREFUL = RETRYING.replace("Exception:", "ConnectionError:\n            # Other errors would only happen again.")
EXPONENTIAL = CAREFUL.replace("sleep(1)", "sleep(0.5 * 2**attempt)")


class Agent:
    """Writes a transcript as Claude Code does, and calls the hook."""

    def __init__(self, repository: Path, session: str) -> None:
        self.repository = repository
        self.session = session
        self.transcript = repository.parent / f"{self.session}.jsonl"
        self.last_record: str | None = None

    def say(self, role: str, text: str) -> None:
        record_id = str(uuid.uuid4())
        record = {"type": role, "uuid": record_id, "parentUuid": self.last_record, "sessionId": self.session}
        with self.transcript.open("a") as transcript:
            print(json.dumps({**record, "message": {"role": role, "content": text}}), file=transcript)
        self.last_record = record_id

    def hook(self, event: str, **fields: str) -> None:
        payload = {"session_id": self.session, "transcript_path": str(self.transcript), "cwd": str(self.repository)}
        text = json.dumps({**payload, "hook_event_name": event, **fields})
        run("git-checkpoint", "hook", "claude-code", feed=text)

    def turn(self, prompt: str, files: dict[str, str], commit: bool = False) -> None:
        self.hook("UserPromptSubmit", prompt=prompt)
        self.say("user", prompt)
        for path, content in files.items():
            (self.repository / path).write_text(content)
        if commit:
            run("git", "add", "--all")
            run("git", "commit", "--message", prompt)
        self.hook("PostToolUse", tool_name="Bash")
        self.say("assistant", "Done.")
        self.hook("Stop")


def run(*command: str, feed: str = "") -> str:
    return subprocess.run(command, input=feed, text=True, check=True, capture_output=True).stdout


def play(repository: Path) -> None:
    run("git", "init", "--initial-branch=main")
    run("git", "config", "user.name", "git-checkpoint")
    run("git", "config", "user.email", "git-checkpoint@localhost")
    first = Agent(repository, "5e1f09c2-0001")
    first.turn("Write a small HTTP client", {"client.py": PLAIN}, commit=True)
    first.turn("Describe it in a README", {"README.md": "# client\n\nFetches a URL.\n"}, commit=True)
    first.hook("SessionEnd")

    run("git", "switch", "--create", "retries")
    second = Agent(repository, "b80c41d7-0002")
    second.turn("Retry failed requests", {"client.py": RETRYING})
    second.turn("Add a test for that", {"test_client.py": "def test_gives_up() -> None: ...\n"}, commit=True)
    second.turn("Rewrite it with asyncio", {"client.py": "import asyncio\n"})
    run("git-checkpoint", "undo")
    second.turn("Only catch ConnectionError, and make the wait exponential", {"client.py": EXPONENTIAL})


def photograph(socket: Path) -> str:
    tmux = ["tmux", "-u", "-S", str(socket)]
    run(*tmux, "new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), "git-checkpoint browse")
    try:
        # The syntax is coloured a moment after the diff appears.
        time.sleep(3)
        return run(*tmux, "capture-pane", "-p", "-e", "-N")
    finally:
        run(*tmux, "kill-server")


def main() -> None:
    output = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as home:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=home, GIT_CONFIG_NOSYSTEM="1", LC_ALL="C.UTF-8", TERM="xterm-256color")
        repository = Path(home, "client")
        repository.mkdir()
        os.chdir(repository)
        play(repository)
        screen = photograph(Path(home, "tmux"))
    with open(os.devnull, "w") as nowhere:
        console = Console(record=True, width=COLUMNS, file=nowhere)
        console.print(Text.from_ansi(screen.rstrip("\n")), no_wrap=True)
        console.save_svg(str(output), title="git checkpoint browse", code_format=FRAME)


if __name__ == "__main__":
    main()
