//! Finding the value that a telling name introduces, in configuration, code, commands and prose.

use std::ops::Range;

use gix::bstr::ByteSlice;

use super::finding::Finding;
use super::literal::Literal;
use super::name::{Meaning, Name};
use super::placeholder::is_placeholder;
use super::randomness::{has_both_cases, has_letters_and_digits, looks_generated};
use super::text::{
    Alphabet, after, before, ends_line, ends_with_any_case, is_blank, is_one_of, is_quote, leading,
    starts_with_any_case, trailing, without_escape,
};
use super::verdict::{Syntax, is_code, is_credential};
use super::{http, literal};

pub const KIND: &str = "assigned-secret";
const AWS_KIND: &str = "aws-secret-key";
const AWS_MIN_LENGTH: usize = 40;

/// How far a name reaches on each side of its keyword.
const MAX_NAME_PART: usize = 48;

/// How far after a name its value may start.
const MAX_GAP: usize = 80;

/// How much text before `password` shows that it is in a `.netrc` file.
const NETRC_ENTRY_LENGTH: usize = 200;

/// A string that only a function's name speaks for must be this long.
const MIN_ARGUMENT_LENGTH: usize = 20;

/// Longer ones come first, so that `=>` is not read as `=`.
const OPERATORS: &[&str] = &[":=", "?=", "=>", ":-", "=", ":"];

/// The value of the name that has `keyword` in it, if it is a credential.
pub fn locate(text: &[u8], keyword: Range<usize>) -> Option<Finding> {
    let start =
        keyword.start - Alphabet::Dotted.trailing(before(text, keyword.start, MAX_NAME_PART));
    let end = keyword.end + Alphabet::UrlSafe.leading(after(text, keyword.end, MAX_NAME_PART));
    let span = without_escape(text, start..end);
    let name = Name::parse(&text[span.clone()])?;
    let site = Site { text, span, name };
    site.find()
}

/// The part of `value` that is a credential, given that it is the whole value of the field `name`.
pub fn locate_in_field(name: &[u8], value: &[u8]) -> Option<Finding> {
    let name = Name::parse(after(name, 0, 4 * MAX_NAME_PART))?;
    if let Some(finding) = http::after_scheme(value, 0) {
        return Some(finding);
    }
    let sample = after(value, 0, literal::SAMPLE_LENGTH);
    if !is_credential(&name, Syntax::Quoted, sample) {
        return None;
    }
    Some(finding(&name, 0..value.trim_ascii_end().len()))
}

/// The token in `ApiClient("…")`, given the keyword that ends with the parenthesis.
pub fn client_argument(text: &[u8], keyword: Range<usize>) -> Option<Range<usize>> {
    let argument = Literal::at(text, keyword.end);
    let value = &text[argument.sample.clone()];
    // An id in this place is most often a UUID.
    let is_token = argument.is_quoted()
        && looks_generated(value, MIN_ARGUMENT_LENGTH)
        && (has_both_cases(value) || !value.contains(&b'-'));
    (is_token && !is_placeholder(value)).then(|| argument.range(text))
}

fn finding(name: &Name, range: Range<usize>) -> Finding {
    let is_aws = name.ends_with("secretaccesskey") || name.ends_with("sessiontoken");
    let kind = if is_aws && range.len() >= AWS_MIN_LENGTH {
        AWS_KIND
    } else {
        KIND
    };
    Finding { kind, range }
}

/// A telling name, and where it is in the text.
struct Site<'a> {
    text: &'a [u8],
    span: Range<usize>,
    name: Name<'a>,
}

impl Site<'_> {
    fn find(&self) -> Option<Finding> {
        let next = self.after_closing();
        if let Some(operator) = self.operator_at(next) {
            return self.assigned(operator);
        }
        self.paired(next)
            .or_else(|| self.in_element(next))
            .or_else(|| self.as_argument(next))
            .or_else(|| self.after_blanks(next))
    }

    /// The place after the quote and the bracket, or the emphasis, that close the name.
    fn after_closing(&self) -> usize {
        let rest = self.ahead(self.span.end);
        let quotes = leading(rest, |byte| is_quote(byte) || byte == b'\\' || byte == b'*');
        // Without a quote, a backslash escapes the end of the line, and a bracket may be that of a mask.
        if rest[..quotes].iter().all(|byte| *byte == b'\\') {
            return self.span.end;
        }
        let closing = quotes - trailing(&rest[..quotes], |byte| byte == b'\\');
        self.span.end + closing + leading(&rest[closing..], |byte| byte == b']')
    }

    fn operator_at(&self, offset: usize) -> Option<Range<usize>> {
        let start = self.skip(offset, is_blank);
        let rest = self.ahead(start);
        if rest.starts_with(b"==") || rest.starts_with(b"::") {
            return None;
        }
        let operator = OPERATORS
            .iter()
            .find(|operator| rest.starts_with_str(operator))?;
        Some(start..start + operator.len())
    }

    /// `name = value`, `name: value` and their like.
    fn assigned(&self, operator: Range<usize>) -> Option<Finding> {
        let is_colon = self.text[operator.clone()] == *b":";
        let mut start = operator.end;
        if self.ahead(start).starts_with(b"** ") {
            start += "**".len();
        }
        start = self.skip(start, is_blank);
        // `A_SECRET= B=1` gives nothing to the first name.
        if !is_colon && operator.start == self.span.end && start > operator.end {
            return self.judge(Literal::at(self.text, start), Syntax::Nearby);
        }
        if is_colon && let Some(after_type) = self.after_type(start) {
            return self
                .judge_quoted(after_type, Syntax::Quoted)
                .or_else(|| self.in_wrapper(after_type));
        }
        if let Some(below) = self.on_next_line(start) {
            let value = Literal::at(self.text, below);
            return self
                .paired(start)
                .or_else(|| self.judge(value, Syntax::Nearby));
        }
        let value = Literal::at(self.text, start);
        if let Some(finding) = http::after_scheme(self.text, value.sample.start) {
            return Some(finding);
        }
        // In `"TOKEN=" + token`, the quote ends a string and does not start one.
        let opening = before(self.text, self.span.start, 1);
        if value.is_quoted()
            && operator.start == self.span.end
            && opening == before(self.text, value.sample.start, 1)
            && !looks_generated(&self.text[value.sample.clone()], MIN_ARGUMENT_LENGTH)
        {
            return None;
        }
        let is_tight = self.text[operator.clone()] == *b"=" && start == operator.end;
        let syntax = if is_tight && self.takes_only_literals(&value) {
            Syntax::Literal
        } else if value.is_quoted() {
            Syntax::Quoted
        } else if is_colon && start > operator.end && self.has_line_to_itself(&value) {
            Syntax::Line
        } else {
            Syntax::Unquoted
        };
        self.judge(value, syntax).or_else(|| self.in_wrapper(start))
    }

    /// Whether `name=` is an environment variable, a flag, or a parameter of a URL or of a connection string.
    fn takes_only_literals(&self, value: &Literal) -> bool {
        let is_parameter = matches!(self.text[..self.span.start], [.., b'?' | b'&' | b';']);
        self.name.is_upper_case() || self.is_flag() || (is_parameter && !value.is_quoted())
    }

    fn is_flag(&self) -> bool {
        self.name.text.starts_with(b"-")
    }

    /// Whether only a margin, such as a line number, shares the line with the name and `value`.
    fn has_line_to_itself(&self, value: &Literal) -> bool {
        let earlier = before(self.text, self.span.start, MAX_GAP);
        let margin = trailing(earlier, |byte| byte != b'\n' && !byte.is_ascii_alphabetic());
        let starts_line = matches!(
            earlier[..earlier.len() - margin],
            [] | [.., b'\n'] | [.., b'\\', b'n' | b't']
        );
        starts_line && ends_line(self.text, value.sample.end)
    }

    /// The start of the value in `name: Type = value`.
    fn after_type(&self, offset: usize) -> Option<usize> {
        let rest = self.ahead(offset);
        let fits = |byte: u8| Alphabet::Word.contains(byte) || b"&'.:<>[]|? ".contains(&byte);
        let length = leading(rest, fits);
        let is_type = rest[..length].ends_with(b" ") && rest[length..].starts_with(b"= ");
        is_type.then(|| self.skip(offset + length + 1, is_blank))
    }

    /// Where the next line's text starts, if this line ends at `offset`, or with YAML's `|` or `>`.
    fn on_next_line(&self, offset: usize) -> Option<usize> {
        let end = self.skip(offset, |byte| b"|>-({\r".contains(&byte));
        let next_line = match self.ahead(end) {
            [b'\n', ..] => end + 1,
            [b'\\', b'n', ..] => end + 2,
            _ => return None,
        };
        let number_start = self.skip(next_line, is_blank);
        let number_end = self.skip(number_start, |byte| byte.is_ascii_digit());
        let margin_end = self.skip(number_end, |byte| {
            is_blank(byte) || !byte.is_ascii() || byte == b'|'
        });
        if margin_end > number_end {
            return Some(margin_end);
        }
        Some(self.skip(number_start, |byte| byte == b'-' || is_blank(byte)))
    }

    /// `name = SecretString::from("value")`
    fn in_wrapper(&self, offset: usize) -> Option<Finding> {
        let fits = |byte: u8| Alphabet::Word.contains(byte) || b".:! ".contains(&byte);
        let end = self.skip(offset, fits);
        if !matches!(self.ahead(end), [b'(' | b'[', ..]) {
            return None;
        }
        self.judge_quoted(end + 1, Syntax::Nearby)
    }

    /// `name: NAME` with `value: …` after it, as Kubernetes, cloud consoles and XML attributes have it.
    fn paired(&self, offset: usize) -> Option<Finding> {
        if self.name.meaning == Meaning::BareKey {
            return None;
        }
        let is_filler = |byte: u8| !byte.is_ascii_alphabetic() && !b"}.(".contains(&byte);
        let mut start = self.skip(offset, is_filler);
        // An escaped newline has a letter in it.
        if self.text[..start].ends_with(b"\\") && self.ahead(start).starts_with(b"n") {
            start = self.skip(start + 1, is_filler);
        }
        let field_end = self.skip(start, |byte| byte.is_ascii_alphabetic());
        if !is_one_of(&self.text[start..field_end], &["value", "ParameterValue"]) {
            return None;
        }
        let separator = self.skip(field_end, |byte| {
            is_quote(byte) || byte == b'\\' || is_blank(byte)
        });
        if !matches!(self.ahead(separator), [b':' | b'=' | b'>', ..]) {
            return None;
        }
        let value = Literal::at(self.text, self.skip(separator + 1, is_blank));
        let syntax = if value.is_quoted() {
            Syntax::Quoted
        } else {
            Syntax::Line
        };
        self.judge(value, syntax)
    }

    /// `<name>value</name>`
    fn in_element(&self, offset: usize) -> Option<Finding> {
        if !self.ahead(offset).starts_with(b">") {
            return None;
        }
        let value = Literal::word_at(self.text, offset + 1);
        if !self.text[value.sample.end..].starts_with(b"</") {
            return None;
        }
        self.judge(value, Syntax::Quoted)
    }

    /// `setName("value")`, `define("NAME", "value")`, `env.NAME || "value"` and `name == "value"`.
    fn as_argument(&self, offset: usize) -> Option<Finding> {
        let end = self.skip(offset, |byte| b"(),|?=! ".contains(&byte));
        let between = self.text[offset..end].trim_ascii();
        if between.is_empty() {
            return None;
        }
        let opening = before(self.text, self.span.start, MAX_GAP);
        let opening = opening.trim_end_with(|character| "\"'\\ ".contains(character));
        let is_first_argument = between == b"," && opening.ends_with(b"(");
        let is_fallback = between == b"||" || between == b"??";
        let is_setter = between == b"(" && self.name.text.contains_str("set");
        let is_given = (self.name.is_upper_case() && (is_first_argument || is_fallback))
            || (self.is_flag() && between == b",")
            || is_setter;
        let value = Literal::at(self.text, end);
        if !value.is_quoted() {
            return None;
        }
        if let Some(finding) = http::after_scheme(self.text, value.sample.start) {
            return Some(finding);
        }
        // Only a value with a digit is told from the next item of a list, or from a message.
        let has_mix = has_letters_and_digits(&self.text[value.sample.clone()]);
        if (is_given && has_mix) || (is_first_argument && opening.ends_with(b"define(")) {
            return self.judge(value, Syntax::Quoted);
        }
        self.judge(value, Syntax::Nearby)
    }

    /// `--name value`, `PASSWORD 'value'`, a row of a table, or a sentence.
    fn after_blanks(&self, offset: usize) -> Option<Finding> {
        let start = self.skip(offset, |byte| is_blank(byte) || byte == b'|');
        if start == offset {
            return None;
        }
        let value = Literal::at(self.text, start);
        let is_password = self.name.text.eq_ignore_ascii_case(b"password");
        let is_sql = is_password && self.ahead(start).starts_with(b"'") && self.follows_sql();
        let syntax = if is_sql || (is_password && self.is_in_netrc()) {
            Syntax::Literal
        } else if self.is_flag() && self.name.meaning == Meaning::BareKey {
            Syntax::Nearby
        } else if self.is_flag() && value.is_quoted() {
            Syntax::Quoted
        } else if self.is_flag() || self.name.text == b"requirepass" {
            Syntax::Unquoted
        } else {
            Syntax::Nearby
        };
        self.judge(value, syntax)
            .or_else(|| self.in_sentence(start))
    }

    fn follows_sql(&self) -> bool {
        let earlier = before(self.text, self.span.start, MAX_GAP).trim_ascii_end();
        let keywords = ["with", "login", "encrypted"];
        self.name.is_upper_case()
            || keywords
                .iter()
                .any(|word| ends_with_any_case(earlier, word))
    }

    /// Whether `machine HOST login USER` comes just before, on one line or on several.
    fn is_in_netrc(&self) -> bool {
        let entry = before(self.text, self.span.start, NETRC_ENTRY_LENGTH).replace("\\n", "\n");
        // Line numbers have no letter.
        let mut earlier = entry
            .rsplit(|byte| byte.is_ascii_whitespace())
            .filter(|word| word.iter().any(u8::is_ascii_alphabetic));
        let mut follows = |keyword: &str| {
            earlier
                .nth(1)
                .is_some_and(|word| word.ends_with_str(keyword))
        };
        follows("login") && follows("machine")
    }

    /// `the token for staging is value`, `set the key to value` and `gh secret set NAME --body value`.
    fn in_sentence(&self, offset: usize) -> Option<Finding> {
        let mut start = offset;
        let is_about_something = starts_with_any_case(self.ahead(offset), "for ");
        let max_words = if is_about_something { 5 } else { 1 };
        for _ in 0..max_words {
            let end = self.skip(start, |byte| byte.is_ascii_alphabetic() || byte == b'-');
            let is_link = is_one_of(
                &self.text[start..end],
                &["is", "was", "to", "--body", "--value"],
            );
            let has_colon = self.ahead(end).starts_with(b": ");
            start = self.skip(end, |byte| is_blank(byte) || byte == b':');
            if start == end {
                return None;
            }
            if is_link || (has_colon && is_about_something) {
                let value = Literal::at(self.text, start);
                let is_password = self.name.ends_with("password")
                    && has_letters_and_digits(&self.text[value.sample.clone()]);
                let syntax = if is_password {
                    Syntax::Unquoted
                } else {
                    Syntax::Nearby
                };
                return self.judge(value, syntax);
            }
        }
        None
    }

    fn judge_quoted(&self, offset: usize, syntax: Syntax) -> Option<Finding> {
        let value = Literal::at(self.text, offset);
        if !value.is_quoted() {
            return None;
        }
        self.judge(value, syntax)
    }

    fn judge(&self, value: Literal, syntax: Syntax) -> Option<Finding> {
        let spaced_name = self.with_previous_word();
        let name = spaced_name.as_ref().unwrap_or(&self.name);
        let sample = &self.text[value.sample.clone()];
        if !is_credential(name, syntax, sample) || (!value.is_quoted() && is_code(sample, syntax)) {
            return None;
        }
        Some(finding(name, value.range(self.text)))
    }

    /// In prose, the name of a key is two words, as in `API key`.
    fn with_previous_word(&self) -> Option<Name<'_>> {
        if self.name.meaning != Meaning::BareKey {
            return None;
        }
        let earlier = before(self.text, self.span.start, MAX_NAME_PART).strip_suffix(b" ")?;
        let length = trailing(earlier, |byte| byte.is_ascii_alphabetic());
        if length == 0 || self.name.is_upper_case() && self.ahead(self.span.end).starts_with(b"=") {
            return None;
        }
        Name::parse(&self.text[self.span.start - 1 - length..self.span.end])
    }

    fn ahead(&self, offset: usize) -> &[u8] {
        after(self.text, offset, MAX_GAP)
    }

    /// The place after the bytes at `offset` that fit.
    fn skip(&self, offset: usize, fits: impl Fn(u8) -> bool) -> usize {
        offset + leading(self.ahead(offset), fits)
    }
}
