//! The places at which a shell command may write, as far as its words show. That is where else to make a checkpoint.

use std::path::{Path, PathBuf};

use crate::conversation::shell::{self, Command};
use crate::platform;

/// They change the files that they are given.
const WRITING_PROGRAMS: [&str; 8] = ["cp", "ln", "mkdir", "mv", "patch", "rm", "tee", "touch"];
/// They do so with `-i`.
const EDITING_PROGRAMS: [&str; 2] = ["perl", "sed"];
/// They take the directory to work in after `-C`.
const MOVING_PROGRAMS: [&str; 2] = ["git", "make"];

/// `directory` is where the script starts.
pub fn of(script: &str, directory: &Path) -> Vec<PathBuf> {
    let mut directory = directory.to_owned();
    let mut targets = vec![directory.clone()];
    for command in shell::parse(script) {
        let words: Vec<&str> = command.words.iter().map(|word| &*word.text).collect();
        if let ["cd" | "pushd", .., destination] = words[..] {
            directory = resolve(&directory, destination);
            targets.push(directory.clone());
        }
        let named = written_by(&command, &words);
        targets.extend(named.iter().map(|word| resolve(&directory, word)));
    }
    targets
}

fn written_by<'a>(command: &'a Command, words: &[&'a str]) -> Vec<&'a str> {
    let mut named: Vec<&str> = command.outputs.iter().map(|word| &*word.text).collect();
    let Some((program, arguments)) = words.split_first() else {
        return named;
    };
    let edits_in_place = EDITING_PROGRAMS.contains(program)
        && arguments
            .iter()
            .any(|word| word.starts_with("-i") || *word == "-pi");
    if matches!(*program, "cp" | "ln") {
        named.extend(arguments.last());
    } else if WRITING_PROGRAMS.contains(program) || edits_in_place {
        named.extend(arguments.iter().filter(|word| !word.starts_with('-')));
    } else if MOVING_PROGRAMS.contains(program) {
        let after_option = arguments.iter().skip_while(|word| **word != "-C");
        named.extend(after_option.skip(1).take(1));
    }
    named
}

fn resolve(directory: &Path, word: &str) -> PathBuf {
    if let Some(rest) = word.strip_prefix("~/")
        && let Some(home) = platform::home()
    {
        return home.join(rest);
    }
    directory.join(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_cd_and_names_what_is_written_and_not_what_is_read() {
        let script =
            "cat /r/a > /w/b; cd /c && sed -i s d; cp /r/e /w/f; git -C /g status; sed -n p /r/h";
        let expected = ["/p", "/w/b", "/c", "/c/s", "/c/d", "/w/f", "/g"];
        assert_eq!(of(script, Path::new("/p")), expected.map(PathBuf::from));
    }
}
