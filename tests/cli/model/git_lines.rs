//! Lines of shell that change git's own state. None has a single quote, so that `run` can take it.

use super::dice::Dice;
use super::git_view::KEY_FILE;

/// It is in each stash's and tag's message, and must never reach the remote.
pub const PRIVATE_MARK: &str = "private-";
/// It is in each version of `KEY_FILE`, and must never be in a git object.
pub const PRECIOUS_MARK: &str = "precious-";

/// The marks as lines of shell spell them, since `run` puts its line into a checkpoint that may be pushed.
const PRIVATE: &str = "private\"-\"";
const PRECIOUS: &str = "precious\"-\"";

const ADD: &str = "git add -A -- . \":!inner\"";
const BRANCHES: [&str; 3] = ["main", "topic", "side"];
const TAGS: [&str; 2] = ["v1", "v2"];

/// What an agent's tool may do.
pub fn by_agent(dice: &mut Dice) -> String {
    let word = dice.token();
    let branch = dice.pick(&BRANCHES);
    let edit = format!("echo {word} >>a.txt");
    let commit = format!("{edit}; {ADD} && git commit -qm {word}");
    match dice.below(20) {
        0 | 1 => commit,
        2 => format!("{commit} --amend"),
        3 => format!("{edit}; {ADD}"),
        4 => {
            let how = ["--hard", "--hard origin/main", "--soft HEAD^", "HEAD^"];
            format!("git reset -q {}", dice.pick(&how))
        }
        5 | 6 => format!("git switch -q {branch} || git switch -qc {branch}"),
        7 => "git switch -q --detach".to_owned(),
        8 => "git stash clear".to_owned(),
        9 => "git stash pop -q".to_owned(),
        10 => "git pull -q --rebase --autostash origin main".to_owned(),
        11 => format!("{commit}; git pull -q --rebase origin main && git push -q origin HEAD:main"),
        12 => "git clean -qfdx".to_owned(),
        13 => format!("echo {word} >.env"),
        14 => String::from(
            "git reset -q --hard origin/main; git branch -qD topic side; git tag -d v1; git stash clear; \
            git clean -qfdx; git reflog expire --expire=now --all; git gc -q --prune=now",
        ),
        _ => by_either(dice),
    }
}

/// What the user may do between two tools.
pub fn by_user(dice: &mut Dice) -> String {
    let word = dice.token();
    match dice.below(8) {
        0 => format!("echo {word} >mine.txt; git add mine.txt; git commit -qm {word}"),
        1 => format!("echo {word} >mine.txt; git add mine.txt"),
        2 => format!("echo {word} >mine.txt"),
        _ => by_either(dice),
    }
}

/// These leave HEAD where it is.
fn by_either(dice: &mut Dice) -> String {
    let word = dice.token();
    let branch = dice.pick(&BRANCHES[1..]);
    let tag = dice.pick(&TAGS);
    match dice.below(8) {
        0 | 1 => format!("git branch -qD {branch} || git branch {branch}"),
        2 => format!("git tag -d {tag} || git tag -am {PRIVATE}{word} {tag}"),
        3 => format!("git tag -f {tag}"),
        4 => format!("echo {word} >>a.txt; git stash push -qm {PRIVATE}{word}"),
        5 => "git stash drop -q \"stash@{1}\" || git stash drop -q".to_owned(),
        6 => format!("echo {word} >later.txt; git add -N later.txt"),
        _ => format!("echo {PRECIOUS}{word} >{KEY_FILE}"),
    }
}

/// Gives a new clone something to lose.
pub fn first_work() -> String {
    format!(
        "git branch side; git tag -am {PRIVATE}tag v1; echo {PRECIOUS}first >{KEY_FILE}; \
        for n in 1 2; do echo $n >>a.txt; git stash push -qm {PRIVATE}$n; done"
    )
}
