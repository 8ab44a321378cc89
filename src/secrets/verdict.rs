//! Whether a value under a telling name is a credential. The less the name and the syntax say, the more is asked of
//! the value.

use gix::bstr::ByteSlice;

use super::name::{Meaning, Name, is_telling};
use super::placeholder::is_placeholder;
use super::randomness::{
    has_both_cases, has_digit, has_letters_and_digits, has_lower_case, is_short_token,
    longest_unbroken, looks_generated, looks_random,
};
use super::text::{Alphabet, ends_with_any_case, is_one_of, leading, words};

/// The lengths from which generated text counts, under a name that says much, something, or little.
const SHORT_TOKEN: usize = 10;
const TOKEN: usize = 16;
const LONG_TOKEN: usize = 20;

/// A stretch without punctuation that a UUID has, and a name such as `pkcs-9-at-pkcs15Token` has not.
const UNBROKEN: usize = 12;

/// The lengths from which a chosen value counts: where it must be a literal, if it has a digit, and otherwise.
const SHORTEST_PASSWORD: usize = 4;
const SHORT_PASSWORD: usize = 6;
const PLAIN_PASSWORD: usize = 10;

/// Last words that make `password: word` a type annotation or a variable, and not YAML.
#[rustfmt::skip]
const VARIABLE_ENDINGS: &[&str] = &[
    "str", "string", "bytes", "type", "field", "input", "value", "text", "hash", "hashed", "schema", "data", "option",
    "param", "arg", "var", "env", "result", "control", "controller", "rules", "validator",
];

/// How a value is joined to its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// Nothing but a literal can stand here: `NAME=value`, a parameter of a URL, `.netrc`, SQL.
    Literal,
    /// `name = "value"`, or a string in JSON or XML.
    Quoted,
    /// `name: value` with nothing after it, which is YAML unless it is code.
    Line,
    /// `name = value`, `f(name=value)` or `--name value`, where a variable or the next word of a sentence may stand.
    Unquoted,
    /// The value only stands near the name, as in prose or in a list.
    Nearby,
}

pub fn is_credential(name: &Name, syntax: Syntax, value: &[u8]) -> bool {
    // What starts with a space is the code between two strings.
    if value.len() < SHORTEST_PASSWORD || value[0] == b' ' {
        return false;
    }
    if syntax != Syntax::Literal && is_type(syntax, value) {
        return false;
    }
    is_plausible(name, syntax, value) && !is_placeholder(value)
}

fn is_plausible(name: &Name, syntax: Syntax, value: &[u8]) -> bool {
    let is_variable = name.is_upper_case() && syntax != Syntax::Nearby;
    if name.is_upper_case() && is_wordpress_key(value) {
        return true;
    }
    if is_short_token(value) && takes_short_token(name) && !is_label(value) {
        return true;
    }
    match name.meaning {
        Meaning::Password | Meaning::Secret if syntax == Syntax::Nearby => {
            looks_generated(value, TOKEN) && (!name.has_suffix || name.is_upper_case())
        }
        Meaning::Password | Meaning::Secret if name.has_suffix => {
            looks_generated(value, TOKEN) || (is_variable && is_chosen(name, syntax, value))
        }
        Meaning::Password | Meaning::Secret => {
            looks_generated(value, SHORT_TOKEN)
                || is_chosen(name, syntax, value)
                || is_plain_word(name, syntax, value)
        }
        Meaning::Token | Meaning::QualifiedKey if name.has_suffix => {
            let says_enough = is_variable || has_both_cases(value);
            says_enough && looks_generated(value, LONG_TOKEN)
        }
        Meaning::Token if is_variable && syntax == Syntax::Literal => {
            looks_generated(value, SHORT_TOKEN)
                || (has_lower_case(value) && is_chosen(name, syntax, value))
                || (name.ends_with("token")
                    && value.len() >= PLAIN_PASSWORD
                    && is_plain_word(name, syntax, value))
        }
        Meaning::Token if syntax == Syntax::Nearby => {
            looks_generated(value, LONG_TOKEN) && longest_unbroken(value) >= UNBROKEN
        }
        Meaning::Token => looks_generated(value, TOKEN),
        Meaning::QualifiedKey if is_variable && syntax == Syntax::Literal => {
            looks_generated(value, SHORT_TOKEN)
        }
        Meaning::QualifiedKey if is_variable => looks_generated(value, TOKEN),
        Meaning::QualifiedKey => has_both_cases(value) && looks_generated(value, LONG_TOKEN),
        Meaning::BareKey => {
            syntax == Syntax::Literal && !name.has_suffix && looks_generated(value, LONG_TOKEN)
        }
    }
}

/// Whether the name says enough that a short generated value counts, however it is joined to it.
fn takes_short_token(name: &Name) -> bool {
    let member = name.text.rsplit_str(".").next().unwrap_or_default();
    match name.meaning {
        _ if name.has_suffix => false,
        Meaning::Password | Meaning::Secret => !is_abbreviated(name) || name.is_upper_case(),
        Meaning::Token => !has_lower_case(member),
        Meaning::QualifiedKey | Meaning::BareKey => false,
    }
}

/// Whether `value` is what a person or a password manager makes up, such as `hunter2` or `x!Kp#q`.
fn is_chosen(name: &Name, syntax: Syntax, value: &[u8]) -> bool {
    if value.len() < SHORT_PASSWORD || has_space(value) {
        return false;
    }
    if looks_random(value) {
        return true;
    }
    let has_symbol = value.iter().any(|byte| b"!@#$%^&*".contains(byte));
    let is_mixed = has_letters_and_digits(value) || (has_symbol && has_lower_case(value));
    match syntax {
        Syntax::Literal => is_mixed,
        // Rules of validation, such as `required|min:8`.
        _ if value.contains(&b'|') => false,
        Syntax::Unquoted if is_abbreviated(name) => false,
        _ if is_abbreviated(name) && !name.is_upper_case() => {
            is_mixed && value.len() > SHORT_PASSWORD && !is_label(value)
        }
        Syntax::Quoted if name.meaning == Meaning::Password && !name.has_suffix => is_mixed,
        _ if is_label(value) => false,
        _ if name.meaning == Meaning::Password => is_mixed,
        // Tests number their values, as in `access-1`.
        Syntax::Quoted | Syntax::Line => value
            .split(|byte| b"-_".contains(byte))
            .any(has_letters_and_digits),
        _ => false,
    }
}

/// Whether `value` is a credential though it is only words, such as `correct-horse`.
fn is_plain_word(name: &Name, syntax: Syntax, value: &[u8]) -> bool {
    let is_password = name.meaning == Meaning::Password && !is_abbreviated(name);
    let is_one_word = words(value).count() == 1;
    if syntax == Syntax::Literal {
        let min_length = if is_password {
            SHORTEST_PASSWORD
        } else {
            SHORT_PASSWORD
        };
        // Such as `MY_API_KEY=my-api-key`. One word, such as `supersecret`, is what people do choose.
        let describes_itself = is_label(value) && !is_one_word && !is_password;
        return value.len() >= min_length && !describes_itself && !repeats_name(name, value);
    }
    if !value.is_ascii() || repeats_name(name, value) || is_abbreviated(name) {
        return false;
    }
    // In quotes, a capital starts an enum's member or the caption of a form.
    let is_lower_case = !value.iter().any(u8::is_ascii_uppercase);
    let is_long = value.len() >= PLAIN_PASSWORD;
    match syntax {
        Syntax::Line if is_password => {
            let is_variable = words(value)
                .last()
                .is_some_and(|word| is_one_of(word, VARIABLE_ENDINGS));
            value.len() >= SHORT_PASSWORD && !is_variable && Alphabet::Dotted.spells(value)
        }
        Syntax::Line => is_one_word && is_lower_case && value.len() >= TOKEN,
        Syntax::Quoted if has_space(value) => {
            name.ends_with("passphrase") && is_lower_case && is_long
        }
        Syntax::Quoted if is_label(value) => false,
        Syntax::Quoted if name.is_upper_case() => {
            is_long || (is_password && value.len() >= SHORT_PASSWORD)
        }
        Syntax::Quoted => is_password && is_lower_case && is_long && Alphabet::Dotted.spells(value),
        _ => false,
    }
}

/// Such as `Optional` or `HTTPPasswordMgr`, which as a type annotation looks just like YAML.
fn is_type(syntax: Syntax, value: &[u8]) -> bool {
    let is_capitalised = value[0].is_ascii_uppercase() && value.iter().all(u8::is_ascii_alphabetic);
    let has_long_label =
        words(value).any(|word| word.len() > SHORTEST_PASSWORD && is_telling(word));
    is_capitalised && (has_long_label || (syntax != Syntax::Quoted && !looks_random(value)))
}

/// In code, a `pass` is as likely a compiler's or a test's.
fn is_abbreviated(name: &Name) -> bool {
    ends_with_any_case(name.text, "pass") || ends_with_any_case(name.text, "pwd")
}

/// Whether `value` is the name of something, such as `passwordFactor` or `access_token`.
pub fn is_label(value: &[u8]) -> bool {
    words(value).any(is_telling)
}

/// Such as `password: hashedPassword`.
fn repeats_name(name: &Name, value: &[u8]) -> bool {
    let last = words(name.text).last().unwrap_or_default();
    words(value).any(|word| word.eq_ignore_ascii_case(last))
}

/// WordPress's keys and salts are 64 characters of any sort, spaces included.
fn is_wordpress_key(value: &[u8]) -> bool {
    let symbols = value.iter().filter(|byte| byte.is_ascii_punctuation());
    value.len() == 64 && symbols.count() >= 12 && has_both_cases(value) && looks_random(value)
}

fn has_space(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_whitespace)
}

/// Whether an unquoted value is a call, an index, a type, a member or a variable.
pub fn is_code(value: &[u8], syntax: Syntax) -> bool {
    let sigils = leading(value, |byte| b"&*!@$:+-".contains(&byte));
    let fits_path = |byte: u8| Alphabet::Word.contains(byte) || b".:!?".contains(&byte);
    let expression = &value[sigils..];
    let (path, rest) = expression.split_at(leading(expression, fits_path));
    let is_qualified_type =
        path.contains_str("::") || (path.contains(&b'.') && path.ends_with(b"Key"));
    if !is_qualified_type && looks_generated(path, TOKEN) && longest_unbroken(path) >= UNBROKEN {
        return false;
    }
    let has_arguments = matches!(rest, [b'(' | b'[' | b'<', ..] | [b'-', b'>', ..]);
    let is_member = path
        .windows(2)
        .any(|pair| matches!(pair, [b'.' | b':', b'a'..=b'z' | b'A'..=b'Z' | b'_']));
    let is_reference = sigils > 0 && (value[0] == b'$' || !looks_random(expression));
    if syntax == Syntax::Literal {
        let is_expression = has_arguments || (is_member && rest.is_empty());
        return is_expression && !has_digit(path);
    }
    let is_symbolic = rest.iter().any(|byte| b"#%^@".contains(byte)) && looks_random(value);
    !is_symbolic && (has_arguments || is_member || is_reference || is_number(value))
}

/// Such as `0x80310081` or `648u32`.
fn is_number(value: &[u8]) -> bool {
    let digits = leading(value, |byte| byte.is_ascii_digit() || byte == b'_');
    match value[digits..] {
        [b'x', ..] | [b'u' | b'i', b'0'..=b'9', ..] => digits > 0 && value.len() < TOKEN,
        _ => false,
    }
}
