//! Splitting a shell script into commands and words, far enough to tell which files it names.

use std::ops::Range;

pub struct Word {
    /// Without its quotes and escapes.
    pub text: String,
    /// Where it is in the script, with them.
    pub span: Range<usize>,
}

#[derive(Default)]
pub struct Command {
    pub words: Vec<Word>,
    /// The files after `<`.
    pub inputs: Vec<Word>,
    /// The files after `>` or `>>`.
    pub outputs: Vec<Word>,
    /// The bodies of its here-documents and here-strings.
    pub documents: Vec<Range<usize>>,
    /// Commands that are joined by `|` have the same number.
    pub pipeline: usize,
}

/// What the next word is.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Argument,
    Input,
    Output,
    Descriptor,
    Delimiter,
    HereString,
}

const REDIRECTIONS: [(&str, Role); 10] = [
    ("<<<", Role::HereString),
    ("<<-", Role::Delimiter),
    ("<<", Role::Delimiter),
    ("<", Role::Input),
    ("&>>", Role::Output),
    ("&>", Role::Output),
    (">>", Role::Output),
    (">&", Role::Descriptor),
    (">|", Role::Output),
    (">", Role::Output),
];

/// A here-document whose body starts on the next line.
struct PendingDocument {
    delimiter: String,
    command: usize,
}

/// Any text gives some commands, so a script that is cut short or malformed is no error.
pub fn parse(script: &str) -> Vec<Command> {
    let mut parser = Parser {
        script,
        position: 0,
        commands: Vec::new(),
        current: Command::default(),
        role: Role::Argument,
        pending: Vec::new(),
    };
    while parser.position < script.len() {
        parser.advance();
    }
    parser.end_command(0);
    parser.commands
}

struct Parser<'a> {
    script: &'a str,
    position: usize,
    commands: Vec<Command>,
    current: Command,
    role: Role,
    pending: Vec<PendingDocument>,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.script[self.position..]
    }

    fn advance(&mut self) {
        let rest = self.rest();
        let after_descriptor = rest.strip_prefix(['1', '2']).unwrap_or(rest);
        for (operator, role) in REDIRECTIONS {
            if let Some(after) = after_descriptor.strip_prefix(operator) {
                self.position += rest.len() - after.len();
                self.role = role;
                return;
            }
        }
        let pipeline = self.current.pipeline;
        match rest.as_bytes() {
            [b'\\', b'\n', ..] => self.position += 2,
            [b' ' | b'\t' | b'\r', ..] => self.position += 1,
            [b'#', ..] => self.position += rest.find('\n').unwrap_or(rest.len()),
            [b'|', b'|', ..] => {
                self.position += 2;
                self.end_command(pipeline + 1);
            }
            [b'|', ..] => {
                self.position += 1;
                self.end_command(pipeline);
            }
            [b'\n', ..] => {
                self.position += 1;
                self.end_command(pipeline + 1);
                self.read_documents();
            }
            [b';' | b'&' | b'(' | b')' | b'`', ..] => {
                self.position += 1;
                self.end_command(pipeline + 1);
            }
            _ => self.add_word(),
        }
    }

    fn end_command(&mut self, next_pipeline: usize) {
        let next = Command {
            pipeline: next_pipeline,
            ..Command::default()
        };
        self.commands
            .push(std::mem::replace(&mut self.current, next));
        self.role = Role::Argument;
    }

    fn add_word(&mut self) {
        let word = self.read_word();
        match std::mem::replace(&mut self.role, Role::Argument) {
            Role::Argument => self.current.words.push(word),
            Role::Input => self.current.inputs.push(word),
            Role::Output => self.current.outputs.push(word),
            Role::Descriptor => {}
            Role::HereString => self
                .current
                .documents
                .push(unquoted_span(self.script, &word)),
            Role::Delimiter => self.pending.push(PendingDocument {
                delimiter: word.text,
                command: self.commands.len(),
            }),
        }
    }

    fn read_word(&mut self) -> Word {
        let start = self.position;
        let mut end = self.script.len();
        let mut text = String::new();
        let mut quote = None;
        let mut characters = self.rest().char_indices().peekable();
        while let Some((index, character)) = characters.next() {
            match (quote, character) {
                (Some(open), _) if open == character => quote = None,
                (None | Some('"'), '\\') => {
                    // Before a letter it is more likely to be part of a Windows path.
                    let escaped = characters.next_if(|(_, next)| " \"'\\$`;()\n".contains(*next));
                    text.push(escaped.map_or('\\', |(_, next)| next));
                }
                (None, '"' | '\'') => quote = Some(character),
                (None, _) if " \t\r\n;&|()<>`".contains(character) => {
                    end = start + index;
                    break;
                }
                _ => text.push(character),
            }
        }
        self.position = end;
        Word {
            text,
            span: start..end,
        }
    }

    fn read_documents(&mut self) {
        for document in std::mem::take(&mut self.pending) {
            let start = self.position;
            let mut end = start;
            for line in self.rest().split_inclusive('\n') {
                self.position += line.len();
                if line.trim() == document.delimiter {
                    break;
                }
                end = self.position;
            }
            self.commands[document.command].documents.push(start..end);
        }
    }
}

/// Where `word` is in `script`, without a pair of quotes around all of it.
pub fn unquoted_span(script: &str, word: &Word) -> Range<usize> {
    let written = &script[word.span.clone()];
    for quote in ['"', '\''] {
        if written.len() >= 2 && written.starts_with(quote) && written.ends_with(quote) {
            return word.span.start + 1..word.span.end - 1;
        }
    }
    word.span.clone()
}
