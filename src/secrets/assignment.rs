//! Finding the value that a telling name introduces, in configuration, code, commands and prose.

use std::ops::Range;

use gix::bstr::ByteSlice;

use super::finding::Finding;
use super::literal::Literal;
use super::name::{Meaning, Name};
use super::randomness::{has_letters_and_digits, has_lower_case, looks_generated};
use super::text::{
    Alphabet, after, before, is_blank, is_one_of, is_quote, leading, starts_with_any_case,
    trailing, without_escape,
};
use super::verdict::{Syntax, is_code, is_credential, is_label};
use super::{http, layout, literal};

pub const KIND: &str = "assigned-secret";
const AWS_KIND: &str = "aws-secret-key";
const AWS_MIN_LENGTH: usize = 40;

/// How far a name reaches on each side of its keyword.
const MAX_NAME_PART: usize = 48;

/// How far after a name its value may start.
const MAX_GAP: usize = 80;

/// Generated text of this length is not a piece of code.
const LONG_TOKEN: usize = 20;

/// The length of `parameter`. In prose, such a word follows a flag as its argument would.
const LONGEST_USUAL_WORD: usize = 9;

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
    if is_hash_of_type(name.text, value) {
        return None;
    }
    if let Some(finding) = http::after_scheme(value, 0) {
        return Some(finding);
    }
    let sample = after(value, 0, literal::SAMPLE_LENGTH);
    if !is_credential(&name, Syntax::Quoted, sample) {
        return None;
    }
    Some(finding(&name, 0..value.trim_ascii_end().len()))
}

/// Tools keep a hash for each type of resource, under a name such as `AWS::ApiGateway::ApiKey`.
fn is_hash_of_type(qualified_name: &[u8], value: &[u8]) -> bool {
    let Some((_, name)) = qualified_name.rsplit_once_str("::") else {
        return false;
    };
    matches!(name, [b'A'..=b'Z', b'a'..=b'z', ..])
        && Alphabet::Alphanumeric.spells(name)
        && Alphabet::Hex.spells(value)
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
            .or_else(|| self.named_afterwards())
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
        // One field among others, as in `arn:aws:secretsmanager:…:secret:name`.
        let is_field = is_colon
            && self.text[..self.span.start].ends_with(b":")
            && !matches!(self.ahead(operator.end), [b' ' | b'\t', ..]);
        if is_field && operator.start == self.span.end {
            return None;
        }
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
        if let Some(below) = layout::next_line(self.text, start) {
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
            && !looks_generated(&self.text[value.sample.clone()], LONG_TOKEN)
        {
            return None;
        }
        let is_tight = self.text[operator.clone()] == *b"=" && start == operator.end;
        let is_setting = if is_colon {
            start > operator.end
        } else {
            is_tight || layout::is_in_ini_section(self.text, self.span.start)
        };
        let syntax = if is_tight && self.takes_only_literals(&value) {
            Syntax::Literal
        } else if value.is_quoted() {
            Syntax::Quoted
        } else if is_setting
            && layout::has_line_to_itself(self.text, self.span.start..value.sample.end)
        {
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

    /// The start of the value in `name: Type = value`.
    fn after_type(&self, offset: usize) -> Option<usize> {
        let rest = self.ahead(offset);
        let fits = |byte: u8| Alphabet::Word.contains(byte) || b"&'.:<>[]|? ".contains(&byte);
        let length = leading(rest, fits);
        let is_type = rest[..length].ends_with(b" ") && rest[length..].starts_with(b"= ");
        is_type.then(|| self.skip(offset + length + 1, is_blank))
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
        let is_sql = is_password
            && self.ahead(start).starts_with(b"'")
            && (self.name.is_upper_case() || layout::follows_sql(self.text, self.span.start));
        let syntax = if is_sql || (is_password && layout::is_in_netrc(self.text, self.span.start)) {
            Syntax::Literal
        } else if self.is_flag() && self.name.meaning == Meaning::BareKey {
            Syntax::Nearby
        } else if self.is_flag() && (value.is_quoted() || value.sample.len() > LONGEST_USUAL_WORD) {
            Syntax::Literal
        } else if self.is_flag()
            || self.name.text == b"requirepass"
            || layout::follows_declaration(self.text, self.span.start)
        {
            Syntax::Unquoted
        } else {
            Syntax::Nearby
        };
        self.judge(value, syntax)
            .or_else(|| self.in_sentence(start))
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

    /// `use value as the API key`
    fn named_afterwards(&self) -> Option<Finding> {
        let earlier = before(self.text, self.span.start, MAX_NAME_PART);
        let link = self.span.start - earlier.len() + earlier.rfind(" as ")?;
        if !self.text[link..self.span.start]
            .iter()
            .all(|byte| byte.is_ascii_alphabetic() || *byte == b' ')
        {
            return None;
        }
        let word = before(self.text, link, literal::SAMPLE_LENGTH);
        let start = link - trailing(word, |byte| !byte.is_ascii_whitespace());
        self.judge(Literal::at(self.text, start), Syntax::Nearby)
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
        let mut sample = &self.text[value.sample.clone()];
        // In single quotes a dollar starts no variable, unless they are those of SQL in a longer string.
        if self.text[..value.sample.start].ends_with(b"'")
            && let [b'$', rest @ ..] = sample
            && has_lower_case(rest)
            && rest[0].is_ascii_alphanumeric()
            && !rest.contains(&b'$')
            && !is_label(rest)
        {
            sample = rest;
        }
        if !is_credential(name, syntax, sample) || (!value.is_quoted() && is_code(sample, syntax)) {
            return None;
        }
        let qualified_name = &self.text[self.span.start.saturating_sub("::".len())..self.span.end];
        if is_hash_of_type(qualified_name, sample) {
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
