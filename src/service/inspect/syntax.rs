//! Syntax colouring. The grammars are loaded only when a page or a diff is shown.

use serde::Serialize;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

/// Parsing is slow, so a page gets this much of it. The files after that are plain.
const MAX_PARSED_PER_PAGE: usize = 1 << 20;
/// A longer line is generated code, on which a grammar can take very long.
const MAX_LINE_LENGTH: usize = 1000;

/// The scopes that have a colour, each with its class. The first that fits is taken.
const CLASSES: [(&str, SyntaxClass); 12] = [
    ("comment", SyntaxClass::Comment),
    ("string", SyntaxClass::String),
    ("constant", SyntaxClass::Constant),
    ("keyword.operator", SyntaxClass::Plain),
    ("keyword", SyntaxClass::Keyword),
    ("storage", SyntaxClass::Keyword),
    ("entity.name", SyntaxClass::Name),
    ("entity.other", SyntaxClass::Name),
    ("markup.heading", SyntaxClass::Name),
    ("support.function", SyntaxClass::Name),
    ("support.type", SyntaxClass::Constant),
    ("support.class", SyntaxClass::Constant),
];

/// Languages that have no grammar here, each with one that is close.
const STAND_INS: [(&[&str], &str); 4] = [
    (&["ts", "tsx", "mts", "cts", "jsx", "mjs", "cjs"], "js"),
    (&["kt", "kts"], "scala"),
    (&["scss", "less"], "css"),
    (&["vue", "svelte"], "html"),
];

/// As text, each is a class in `page.css`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SyntaxClass {
    Plain,
    Comment,
    String,
    Constant,
    Keyword,
    Name,
}

serde_plain::derive_display_from_serialize!(SyntaxClass);

impl SyntaxClass {
    pub fn is_plain(&self) -> bool {
        *self == Self::Plain
    }
}

/// A part of a line that has one colour.
#[derive(Debug, PartialEq, Eq)]
pub struct Token {
    pub class: SyntaxClass,
    pub text: String,
}

pub struct Highlighter {
    syntaxes: SyntaxSet,
    classes: Vec<ScopeClass>,
    bytes_left: usize,
}

struct ScopeClass {
    scope: Scope,
    class: SyntaxClass,
}

impl Highlighter {
    pub fn new() -> Self {
        let classes = CLASSES.into_iter().filter_map(|(scope, class)| {
            let scope = Scope::new(scope).ok()?;
            Some(ScopeClass { scope, class })
        });
        Self {
            syntaxes: SyntaxSet::load_defaults_newlines(),
            classes: classes.collect(),
            bytes_left: MAX_PARSED_PER_PAGE,
        }
    }

    /// Allows as much parsing as for a new page.
    pub fn start_page(&mut self) {
        self.bytes_left = MAX_PARSED_PER_PAGE;
    }

    /// The tokens of each of `lines`, which are the start of the file `name`.
    pub fn colour(&mut self, name: &str, lines: &[String]) -> Vec<Vec<Token>> {
        let size: usize = lines.iter().map(String::len).sum();
        let mut coloured = Vec::new();
        if size <= self.bytes_left
            && let Some(syntax) = self.syntax_of(name, lines)
        {
            let mut state = ParseState::new(syntax);
            let mut stack = ScopeStack::new();
            let parsed = lines.iter();
            coloured.extend(parsed.map_while(|line| self.tokens(line, &mut state, &mut stack)));
            self.bytes_left -= size;
        }
        // After a line that was not parsed, the parser would not know what it is inside of.
        for line in &lines[coloured.len()..] {
            coloured.push(vec![Token {
                class: SyntaxClass::Plain,
                text: line.clone(),
            }]);
        }
        coloured
    }

    fn syntax_of(&self, name: &str, lines: &[String]) -> Option<&SyntaxReference> {
        let first_line = lines.first()?;
        let mut extension = name.rsplit('.').next()?;
        for (extensions, stand_in) in STAND_INS {
            if extensions.contains(&extension) {
                extension = stand_in;
            }
        }
        let syntaxes = &self.syntaxes;
        syntaxes
            .find_syntax_by_extension(name)
            .or_else(|| syntaxes.find_syntax_by_extension(extension))
            .or_else(|| syntaxes.find_syntax_by_first_line(first_line))
    }

    fn tokens(
        &self,
        line: &str,
        state: &mut ParseState,
        stack: &mut ScopeStack,
    ) -> Option<Vec<Token>> {
        if line.len() > MAX_LINE_LENGTH {
            return None;
        }
        let line = format!("{line}\n");
        let operations = state.parse_line(&line, &self.syntaxes).ok()?;
        let mut tokens: Vec<Token> = Vec::new();
        for (text, operation) in ScopeRegionIterator::new(&operations, &line) {
            stack.apply(operation).ok()?;
            let text = text.trim_end_matches('\n');
            if text.is_empty() {
                continue;
            }
            let class = self.class_of(stack);
            match tokens.last_mut() {
                Some(previous) if previous.class == class => previous.text.push_str(text),
                _ => tokens.push(Token {
                    class,
                    text: text.to_owned(),
                }),
            }
        }
        Some(tokens)
    }

    /// The class of the innermost scope that has one.
    fn class_of(&self, stack: &ScopeStack) -> SyntaxClass {
        for &scope in stack.as_slice().iter().rev() {
            for known in &self.classes {
                if known.scope.is_prefix_of(scope) {
                    return known.class;
                }
            }
        }
        SyntaxClass::Plain
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn colour(name: &str, text: &str) -> Vec<Vec<Token>> {
        let lines: Vec<String> = text.lines().map(str::to_owned).collect();
        let coloured = Highlighter::new().colour(name, &lines);
        for (line, tokens) in lines.iter().zip(&coloured) {
            let joined: String = tokens.iter().map(|token| token.text.as_str()).collect();
            assert_eq!(&joined, line);
        }
        assert_eq!(coloured.len(), lines.len());
        coloured
    }

    #[test]
    fn a_comment_keeps_its_colour_over_several_lines() {
        let coloured = colour("a.ts", "/* é\nreturn */\n\treturn 1");
        assert_eq!(coloured[1][0].class, SyntaxClass::Comment);
        assert_eq!(coloured[2][1].class, SyntaxClass::Keyword);
    }

    #[test]
    fn an_unknown_language_and_all_after_a_long_line_are_plain() {
        assert_eq!(
            colour("a.walrus", "return 1")[0][0].class,
            SyntaxClass::Plain
        );
        let text = format!("// a\n{}\n// b", "x".repeat(MAX_LINE_LENGTH + 1));
        let coloured = colour("a.rs", &text);
        assert_eq!(coloured[0][0].class, SyntaxClass::Comment);
        assert_eq!(coloured[2][0].class, SyntaxClass::Plain);
    }
}
