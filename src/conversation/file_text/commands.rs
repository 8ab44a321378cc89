//! Which files a shell script prints, and what it writes to them.

use std::ops::Range;

use super::names;
use super::scope::{Extent, Found, Scope, Selection};
use super::sections;
use super::shell::{self, Command, Word};

/// Programs that print the files that they are given, or else their input.
const PRINTERS: [&str; 23] = [
    "cat",
    "head",
    "tail",
    "nl",
    "tac",
    "less",
    "more",
    "bat",
    "batcat",
    "sort",
    "uniq",
    "cut",
    "strings",
    "base64",
    "xxd",
    "od",
    "hexdump",
    "column",
    "diff",
    "tee",
    "type",
    "Get-Content",
    "gc",
];
/// Printers whose first argument is a pattern or a program.
const SEARCHERS: [&str; 9] = [
    "grep", "egrep", "fgrep", "rg", "ag", "sed", "awk", "jq", "yq",
];
/// Printers that may part a value from its `NAME=`.
const RESHAPERS: [&str; 9] = [
    "awk", "cut", "tr", "base64", "xxd", "od", "hexdump", "column", "jq",
];
/// Programs that never show what is in a file.
const NON_READERS: [&str; 20] = [
    "ls", "rm", "cp", "mv", "ln", "touch", "chmod", "chown", "mkdir", "test", "[", "[[", "stat",
    "wc", "du", "file", "find", "realpath", "echo", "printf",
];
/// Words that print nothing of their own, and may come before a program.
const PREFIXES: [&str; 12] = [
    "sudo", "command", "time", "if", "then", "else", "fi", "do", "done", "!", "{", "}",
];
/// Programs that may be given a script as an argument.
const SHELLS: [&str; 10] = [
    "sh",
    "bash",
    "zsh",
    "dash",
    "pwsh",
    "powershell",
    "ssh",
    "docker",
    "kubectl",
    "eval",
];
/// Options whose value is not a file that is read.
const SKIPPING_OPTIONS: [&str; 3] = ["--exclude", "--exclude-dir", "--ignore"];
const COUNTING_OPTIONS: [&str; 4] = ["-A", "-B", "-C", "-m"];
/// Programs that run the command which follows their own arguments.
const WRAPPERS: [&str; 6] = ["sudo", "timeout", "env", "docker", "kubectl", "ssh"];
const MAX_NESTING: usize = 3;
/// Codex gives a patch where it might give a command.
pub const PATCH_OPENING: &str = "*** Begin Patch";

/// The wanted files that one or more scripts use.
#[derive(Default)]
pub struct Effects {
    printed: Vec<String>,
    /// Files of variables that a program is given or writes. It may print them too.
    loaded: Vec<String>,
    /// Something other than the wanted files may be printed.
    has_other_output: bool,
    /// Their lines may be printed in another form than `NAME=value`.
    is_reshaped: bool,
    /// What the script gives to be written to those files.
    pub written: Vec<Found>,
}

impl Effects {
    pub fn of(script: &str, selection: &Selection) -> Self {
        let mut effects = Self::default();
        if script.starts_with(PATCH_OPENING) {
            return effects;
        }
        effects.add_script(script, 0..script.len(), selection, 0);
        effects.written.sort_by_key(|found| found.range.start);
        effects
    }

    /// Adds the files of another script, whose output goes to the same place.
    pub fn add_files_of(&mut self, other: Self) {
        self.printed.extend(other.printed);
        self.loaded.extend(other.loaded);
        self.has_other_output |= other.has_other_output;
        self.is_reshaped |= other.is_reshaped;
    }

    /// The scope of the output.
    pub fn scope(self) -> Option<Scope> {
        // Nothing sets the lines of a key apart from other output, so then all of it counts.
        let has_bare_values = self.is_reshaped
            || self
                .printed
                .iter()
                .any(|path| !names::holds_variables(path));
        let extent = if has_bare_values || !self.printed.is_empty() && !self.has_other_output {
            Extent::Everything
        } else {
            Extent::Assignments
        };
        let paths = [self.printed, self.loaded].concat();
        (!paths.is_empty()).then(|| Scope {
            paths: paths.into(),
            extent,
        })
    }

    /// Adds the script that is at `range` of `text`.
    fn add_script(&mut self, text: &str, range: Range<usize>, outer: &Selection, depth: usize) {
        let script = &text[range.clone()];
        let commands = shell::parse(script);
        let passes_names_on = script.contains("xargs") || script.contains("-exec");
        let first_written = self.written.len();
        let mut selection = outer.clone();
        // The commands from here on have not been found to write to a wanted file.
        let mut first_unused = 0;
        for (index, command) in commands.iter().enumerate() {
            let call = Call::of(command);
            if call.program == "cd" {
                if let Some(directory) = call.operands().next() {
                    selection = selection.in_directory(&directory.text);
                }
                continue;
            }
            let printed_before = self.printed.len();
            self.add_reads(&call, &selection, passes_names_on);
            if self.printed.len() > printed_before {
                self.is_reshaped |= prints_reshaped(script, &commands[index..]);
            }
            if let Some(scope) = call.target(&selection) {
                self.loaded.extend(
                    scope
                        .paths
                        .iter()
                        .filter(|path| names::holds_variables(path))
                        .cloned(),
                );
                for source in &commands[first_unused..=index] {
                    // A redirection with no program is that of a group, such as `{ echo A=1; echo B=2; }`.
                    if source.pipeline == command.pipeline || call.program.is_empty() {
                        self.written
                            .extend(Call::of(source).given_text(script, &scope));
                    }
                }
                first_unused = index + 1;
            }
            if depth < MAX_NESTING {
                for inner in call.inner_scripts(script) {
                    self.add_script(script, inner, &selection, depth + 1);
                }
            }
        }
        for found in &mut self.written[first_written..] {
            found.range = range.start + found.range.start..range.start + found.range.end;
        }
    }

    fn add_reads(&mut self, call: &Call, selection: &Selection, passes_names_on: bool) {
        let is_printer = call.is_printer();
        let is_silent = call.program.is_empty() || call.is_local_shell();
        self.has_other_output |= !is_printer && !is_silent;
        if call.never_reads() && !passes_names_on {
            return;
        }
        for file in call.files() {
            match selection.select(file) {
                Some(path) if is_printer => self.printed.push(path),
                Some(path) if names::holds_variables(&path) => self.loaded.push(path),
                Some(_) => {}
                None if is_printer => self.add_other_file(file, selection),
                None => {}
            }
        }
    }

    /// Adds a printed file that is not wanted by that name. It may be a glob that matches one that is.
    fn add_other_file(&mut self, file: &str, selection: &Selection) {
        self.has_other_output = true;
        let matched = names::secret_file_matching(file);
        self.printed
            .extend(matched.and_then(|path| selection.select(&path)));
    }
}

/// Whether the pipeline that `commands` start with changes the form of the lines, and prints them.
fn prints_reshaped(script: &str, commands: &[Command]) -> bool {
    let first = &commands[0];
    let start = first.words.first().map_or(0, |word| word.span.start);
    // The output of `$(…)` goes to the script.
    if script[..start].trim_end().ends_with(['(', '`']) {
        return false;
    }
    let mut pipeline = commands
        .iter()
        .take_while(|command| command.pipeline == first.pipeline);
    pipeline.any(|command| Call::of(command).reshapes())
}

/// A command, as a program and its arguments.
struct Call<'a> {
    program: &'a str,
    arguments: &'a [Word],
    command: &'a Command,
}

impl<'a> Call<'a> {
    fn of(command: &'a Command) -> Self {
        let is_prefix = |word: &Word| {
            let is_variable = word.text.split_once('=').is_some_and(|(name, _)| {
                name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            });
            is_variable || PREFIXES.contains(&word.text.as_str())
        };
        let prefixes = command
            .words
            .iter()
            .take_while(|word| is_prefix(word))
            .count();
        let mut words = &command.words[prefixes..];
        let is_wrapped = command
            .words
            .first()
            .is_some_and(|word| WRAPPERS.contains(&&*word.text));
        if is_wrapped && let Some(start) = words.iter().position(|word| word.text == "cat") {
            words = &words[start..];
        }
        match words.split_first() {
            Some((program, arguments)) => Self {
                program: names::file_name(&program.text),
                arguments,
                command,
            },
            None => Self {
                program: "",
                arguments: &[],
                command,
            },
        }
    }

    /// The arguments that are neither options nor the counts that options take.
    fn operands(&self) -> impl Iterator<Item = &'a Word> + use<'a> {
        let mut previous = "";
        self.arguments.iter().filter(move |word| {
            let is_count = COUNTING_OPTIONS.contains(&previous) && word.text.parse::<u64>().is_ok();
            previous = &word.text;
            !is_count && !word.text.starts_with('-')
        })
    }

    fn has_short_option(&self, letters: &[char]) -> bool {
        self.arguments.iter().any(|word| {
            word.text.starts_with('-')
                && !word.text.starts_with("--")
                && word.text.contains(letters)
        })
    }

    fn edits_in_place(&self) -> bool {
        let has_long_option = self.arguments.iter().any(|word| word.text == "--in-place");
        matches!(self.program, "sed" | "perl") && (has_long_option || self.has_short_option(&['i']))
    }

    fn is_printer(&self) -> bool {
        if self.edits_in_place() || self.never_reads() {
            return false;
        }
        let is_filter = matches!(self.program, "tr" | "xargs");
        is_filter || PRINTERS.contains(&self.program) || SEARCHERS.contains(&self.program)
    }

    fn reshapes(&self) -> bool {
        match self.program {
            "sed" => self.operands().next().is_some_and(|program| {
                ["s/", "s|", "s#", "s,"]
                    .iter()
                    .any(|start| program.text.contains(start))
            }),
            "grep" | "egrep" | "rg" => self.has_short_option(&['o']),
            program => RESHAPERS.contains(&program),
        }
    }

    fn is_local_shell(&self) -> bool {
        matches!(self.program, "sh" | "bash" | "zsh" | "dash") && self.has_short_option(&['c'])
    }

    fn never_reads(&self) -> bool {
        match self.program {
            "git" => !self
                .operands()
                .any(|word| matches!(word.text.as_str(), "diff" | "grep")),
            "grep" | "rg" => self.has_short_option(&['q', 'l', 'c']),
            program => NON_READERS.contains(&program),
        }
    }

    /// The words that may name a file that it reads.
    fn files(&self) -> Vec<&'a str> {
        let mut files: Vec<&str> = self.command.inputs.iter().map(|word| &*word.text).collect();
        let patterns = match self.program {
            "tr" | "xargs" => usize::MAX,
            program => usize::from(SEARCHERS.contains(&program)),
        };
        for operand in self.operands().skip(patterns) {
            if self.is_printer() {
                // The value of an option such as `cut -d =`, or a pattern that leaves files out, is no file.
                let is_name = operand.text.contains(char::is_alphabetic)
                    || (operand.text.contains('.') && operand.text.contains(names::WILDCARDS));
                if is_name && !operand.text.starts_with('!') {
                    files.push(&operand.text);
                }
            } else if operand.text.contains(['"', '\'']) {
                // A program that is given as text names its files in quotes.
                files.extend(operand.text.split(['"', '\'']).skip(1).step_by(2));
            } else if !operand.text.contains(' ') {
                files.push(&operand.text);
            }
        }
        for word in self.arguments {
            if let Some((option, value)) = word.text.split_once('=')
                && option.starts_with("--")
                && !SKIPPING_OPTIONS.contains(&option)
            {
                files.push(value);
            }
        }
        files
    }

    /// The wanted file that it writes to.
    fn target(&self, selection: &Selection) -> Option<Scope> {
        let mut files: Vec<&Word> = self.command.outputs.iter().collect();
        if self.program == "tee" {
            files.extend(self.operands());
        } else if self.edits_in_place() {
            files.extend(self.operands().last());
        }
        files
            .iter()
            .find_map(|file| selection.whole_file(&file.text))
    }

    /// The text in `script` that it passes on to a file.
    fn given_text(&self, script: &str, scope: &Scope) -> Vec<Found> {
        let mut ranges = self.command.documents.clone();
        let mut operands: Vec<&Word> = self.arguments.iter().collect();
        operands.retain(|word| !is_option(&word.text));
        if self.edits_in_place() {
            operands.pop();
        }
        if matches!(self.program, "echo" | "printf" | "sed" | "perl") {
            for word in operands {
                ranges.extend(escaped_lines(script, shell::unquoted_span(script, word)));
            }
        }
        ranges.retain(|range| &script[range.clone()] != "%s");
        let found = ranges
            .into_iter()
            .map(|range| sections::find_within(script, range, scope));
        found.flatten().collect()
    }

    /// Where its arguments hold scripts of their own.
    fn inner_scripts(&self, script: &str) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        for word in &self.command.words {
            let span = shell::unquoted_span(script, word);
            let written = &script[span.clone()];
            if SHELLS.contains(&self.program) && written.contains(' ') {
                ranges.push(span);
            } else if let Some(start) = written.find("$(") {
                ranges.push(span.start + start + 1..span.end);
            }
        }
        if SHELLS.contains(&self.program) {
            ranges.extend(self.command.documents.iter().cloned());
        }
        ranges
    }
}

/// The first line of a key starts with hyphens too.
fn is_option(word: &str) -> bool {
    word.starts_with('-') && !word.starts_with("---")
}

/// The parts of `range` between each `\n` that `printf` or `echo -e` would make a newline of.
fn escaped_lines(script: &str, range: Range<usize>) -> Vec<Range<usize>> {
    const ESCAPE: &str = "\\n";
    let mut lines = Vec::new();
    let mut start = range.start;
    for line in script[range].split(ESCAPE) {
        lines.push(start..start + line.trim_end_matches('\\').len());
        start += line.len() + ESCAPE.len();
    }
    lines
}
