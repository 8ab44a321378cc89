"""An agent loop that checkpoints each step, and takes a step back when its check fails.

Run it in a scratch repository, with git-checkpoint on PATH.
"""

import json
import subprocess
from pathlib import Path
from typing import Any


def checkpoint(*arguments: str, given: object = None) -> Any:
    """Run one command, with `given` as JSON on its standard input, and return what it reports."""
    command = ["git", "checkpoint", "--json", "--session", "python-example", *arguments]
    done = subprocess.run(command, input=json.dumps(given), text=True, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def main() -> None:
    checkpoint("task", "write", "--task", "Find the answer")
    messages: list[dict[str, str]] = []
    # These stand for what a model would propose.
    for attempt in ["41", "42"]:
        messages.append({"role": "user", "content": "Write the answer to answer.txt"})
        before = checkpoint("create", "--conversation", "-", given=messages)

        Path("answer.txt").write_text(attempt, encoding="utf-8")
        messages.append({"role": "assistant", "content": f"I wrote {attempt}."})
        checkpoint("create", "--conversation", "-", "--tool", "write", "--usage", "output=5", given=messages)

        if attempt != "42":
            checkpoint("restore", before["id"])
            messages = checkpoint("show", "--conversation")[:-1]
            checkpoint("task", "update", "--decision", f"{attempt} is wrong")
    print(checkpoint("brief")["text"], end="")


if __name__ == "__main__":
    main()
