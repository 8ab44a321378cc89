//! Telling from a shell command whether it has git bring lines from elsewhere into the files.

/// Git's own options that take the next word as their value.
const OPTIONS_WITH_VALUE: [&str; 4] = ["-C", "-c", "--git-dir", "--work-tree"];

pub fn brings_lines(script: &str) -> bool {
    // A here-document is text for a file, which may mention any command.
    let commands = script.split("<<").next().unwrap_or_default();
    commands.split([';', '&', '|', '(', ')']).any(brings)
}

fn brings(command: &str) -> bool {
    // A summary has spaces for line breaks, so a command may begin at any word.
    command.split(" git ").skip(1).any(git_brings)
        || command.strip_prefix("git ").is_some_and(git_brings)
}

/// `line` is what follows the word "git".
fn git_brings(line: &str) -> bool {
    let mut words = line.split_whitespace();
    while let Some(word) = words.next() {
        if OPTIONS_WITH_VALUE.contains(&word) {
            words.next();
        } else if !word.starts_with('-') {
            let arguments: Vec<&str> = words.collect();
            return subcommand_brings(word, &arguments);
        }
    }
    false
}

fn subcommand_brings(name: &str, arguments: &[&str]) -> bool {
    let has = |start: &str| arguments.iter().any(|word| word.starts_with(start));
    match name {
        "cherry-pick" | "revert" | "am" => true,
        "merge" | "pull" => has("--squash"),
        "stash" => matches!(arguments.first(), Some(&("pop" | "apply" | "branch"))),
        "restore" => has("--source") || has("-s"),
        "checkout" => names_a_commit_and_paths(arguments),
        "show" => has(">") && arguments.iter().any(|word| word.contains(':')),
        _ => false,
    }
}

fn names_a_commit_and_paths(arguments: &[&str]) -> bool {
    let is_operand = |word: &&&str| !word.starts_with('-') && !word.contains('>');
    let starts_with_operand = arguments.iter().find(|word| !matches!(**word, "-q" | "-f"));
    starts_with_operand.is_some_and(|word| is_operand(&word))
        && arguments.iter().filter(is_operand).count() > 1
}

#[cfg(test)]
mod tests {
    use super::brings_lines;

    #[test]
    fn only_a_command_that_takes_lines_from_commits_counts() {
        let bringing = [
            "cd sub && GIT_EDITOR=true git -C . cherry-pick -n other",
            "git checkout -q other -- f",
            "git show other:f > f",
            "Bash: git status git stash pop",
        ];
        for script in bringing {
            assert!(brings_lines(script), "{script}");
        }
        let others = [
            "git checkout -b fix main && make",
            "git checkout main 2>/dev/null; git checkout -- f g",
            "git stash; git merge other",
            "echo 'git revert it' >notes",
            "cat >notes <<END git stash pop END",
        ];
        for script in others {
            assert!(!brings_lines(script), "{script}");
        }
    }
}
