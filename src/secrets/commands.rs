//! Passwords that only their place gives away: after a short flag of a known program, in SQL, and in `.pgpass`.

use std::ops::Range;

use gix::bstr::ByteSlice;

use super::http;
use super::literal::Literal;
use super::placeholder::is_placeholder;
use super::randomness::looks_generated;
use super::text::{
    Alphabet, after, before, ends_line, is_blank, is_quote, leading, starts_with_any_case,
    starts_word, trailing,
};

pub const KIND: &str = "password";

/// How much of a command is read.
const MAX_COMMAND_LENGTH: usize = 1024;

/// How much of a line of `.pgpass`, or of a clause of SQL, is read.
const MAX_ENTRY_LENGTH: usize = 256;

const MIN_PASSWORD_LENGTH: usize = 4;

/// The shortest token that is recognised in the place of a user's name.
const MIN_TOKEN_LENGTH: usize = 16;

/// The start of each name in `FLAGS`.
#[rustfmt::skip]
pub const PROGRAM_KEYWORDS: &[&str] = &[
    "curl ", "mysql", "mariadb", "sshpass ", "login ", "mongo", "redis-cli ", "sqlcmd ", "ldap", "zip ", "openssl ",
    "ssh-keygen ",
];

/// How a flag's argument holds a credential.
#[derive(Clone, Copy)]
enum Argument {
    /// `-p password` or `-ppassword`
    Password,
    /// Only `-ppassword`: the word after `mysql -p` is a database.
    Attached,
    /// `-u user:password`
    UserAndPassword,
    /// `-b name=value`
    Cookies,
}

struct Flag {
    program: &'static str,
    flag: &'static str,
    argument: Argument,
}

#[rustfmt::skip]
const FLAGS: &[Flag] = &[
    Flag { program: "curl ", flag: "-u", argument: Argument::UserAndPassword },
    Flag { program: "curl ", flag: "--user", argument: Argument::UserAndPassword },
    Flag { program: "curl ", flag: "--proxy-user", argument: Argument::UserAndPassword },
    Flag { program: "curl ", flag: "-b", argument: Argument::Cookies },
    Flag { program: "mysql", flag: "-p", argument: Argument::Attached },
    Flag { program: "mariadb", flag: "-p", argument: Argument::Attached },
    Flag { program: "sshpass ", flag: "-p", argument: Argument::Password },
    // `docker login`, `az login`, `oc login` and others.
    Flag { program: "login ", flag: "-p", argument: Argument::Password },
    Flag { program: "mongo", flag: "-p", argument: Argument::Password },
    Flag { program: "redis-cli ", flag: "-a", argument: Argument::Password },
    Flag { program: "sqlcmd ", flag: "-P", argument: Argument::Password },
    Flag { program: "ldap", flag: "-w", argument: Argument::Password },
    Flag { program: "zip ", flag: "-P", argument: Argument::Password },
    Flag { program: "ssh-keygen ", flag: "-N", argument: Argument::Password },
    Flag { program: "ssh-keygen ", flag: "-P", argument: Argument::Password },
    Flag { program: "openssl ", flag: "pass:", argument: Argument::Attached },
];

/// The credentials among the arguments of the program whose name starts at `keyword`.
pub fn arguments(text: &[u8], keyword: Range<usize>) -> Vec<Range<usize>> {
    let program = &text[keyword.clone()];
    let mut secrets = Vec::new();
    // `unzip` has the flags of `zip`.
    if !starts_word(text, keyword.start) && !text[..keyword.start].ends_with(b"un") {
        return secrets;
    }
    let command = after(text, keyword.start, MAX_COMMAND_LENGTH);
    for offset in 1..command.len() {
        let rest = &command[offset..];
        if ends_command(&command[..offset], rest) {
            break;
        }
        if !is_blank(command[offset - 1]) {
            continue;
        }
        // The next use of the program has its own turn.
        if rest.starts_with(program) {
            break;
        }
        for flag in FLAGS {
            let Some(length) = flag.length_in(program, rest) else {
                continue;
            };
            secrets.extend(flag.read(text, keyword.start + offset + length));
            // What follows the password of `sshpass` is another command, whose `-p` is a port.
            if flag.program == "sshpass " {
                return secrets;
            }
        }
    }
    secrets
}

fn ends_command(earlier: &[u8], rest: &[u8]) -> bool {
    match rest {
        [b'\n', ..] => !matches!(earlier, [.., b'\\'] | [.., b'\\', b'\r']),
        [b'\\', b'n', ..] => !earlier.ends_with(b"\\"),
        [b'|' | b';', b' ', ..] | [b'&', b'&', ..] => true,
        _ => false,
    }
}

impl Flag {
    /// The length of this flag, if it is one of `program` and `arguments` start with it.
    fn length_in(&self, program: &[u8], arguments: &[u8]) -> Option<usize> {
        if self.program.as_bytes() != program {
            return None;
        }
        if arguments.starts_with_str(self.flag) {
            return Some(self.flag.len());
        }
        // It may be the last of several, as in `curl -fsu`.
        let letters = arguments.strip_prefix(b"-")?;
        let count = leading(letters, |byte| byte.is_ascii_alphabetic());
        let is_last = self.flag == "-u" && letters[..count].ends_with(b"u");
        is_last.then_some(count + 1)
    }

    /// The credentials in the argument of this flag, which ends at `offset`.
    fn read(&self, text: &[u8], offset: usize) -> Vec<Range<usize>> {
        let gap = leading(after(text, offset, 2), |byte| {
            is_blank(byte) || byte == b'='
        });
        let is_another_flag = gap == 0 && self.flag.starts_with("--");
        if is_another_flag {
            return Vec::new();
        }
        let argument = Literal::at(text, offset + gap).range(text);
        let secret = match self.argument {
            Argument::Cookies => return http::cookies(text, argument.start),
            Argument::Attached if gap > 0 => None,
            Argument::Attached | Argument::Password => password(text, argument),
            Argument::UserAndPassword => after_user(text, argument),
        };
        Vec::from_iter(secret)
    }
}

/// The password in `user:password`, or the token in `token:`.
pub fn after_user(text: &[u8], argument: Range<usize>) -> Option<Range<usize>> {
    let colon = argument.start + text[argument.clone()].rfind_byte(b':')?;
    let user = &text[argument.start..colon];
    if colon + 1 == argument.end {
        let is_token = looks_generated(user, MIN_TOKEN_LENGTH) && !is_placeholder(user);
        return is_token.then_some(argument.start..colon);
    }
    // The user's name may be a mask, which has a colon of its own.
    let user_length = match user {
        [b'[', ..] => user.find_byte(b']')? + 1,
        _ => leading(user, |byte| byte != b':'),
    };
    password(text, argument.start + user_length + 1..argument.end)
}

pub fn password(text: &[u8], range: Range<usize>) -> Option<Range<usize>> {
    let value = &text[range.clone()];
    // `docker run --name mongo -p 27017:27017` publishes a port.
    let is_port = value.iter().all(|byte| b"0123456789:.".contains(byte)) && value.contains(&b':');
    let is_flag = value.starts_with(b"-") && !looks_generated(value, MIN_TOKEN_LENGTH);
    // The quote after `mysql -p` may be one that ends the command, in prose or in code.
    let is_other_text = value.starts_with(b" ");
    let is_password = value.len() >= MIN_PASSWORD_LENGTH && !is_port && !is_flag && !is_other_text;
    (is_password && !is_placeholder(value)).then_some(range)
}

/// `IDENTIFIED BY 'password'`, or `IDENTIFIED WITH plugin BY 'password'`.
pub fn sql_identified_by(text: &[u8], keyword: Range<usize>) -> Option<Range<usize>> {
    let mut start = keyword.end;
    if starts_with_any_case(&text[start..], "with ") {
        start += "with ".len();
        start += Alphabet::Word.leading(after(text, start, MAX_ENTRY_LENGTH)) + 1;
    }
    if !starts_with_any_case(text.get(start..)?, "by ") {
        return None;
    }
    let value = Literal::at(text, start + "by ".len());
    // In prose, things are identified by a "name" too.
    let is_sql = text[keyword.start].is_ascii_uppercase() || text[..keyword.start].ends_with(b"' ");
    if !value.is_quoted() || !is_sql {
        return None;
    }
    password(text, value.range(text))
}

/// The last field of `host:port:database:user:password`, given a keyword that starts at the first colon.
pub fn pgpass(text: &[u8], keyword: Range<usize>) -> Option<Range<usize>> {
    let earlier = before(text, keyword.start, MAX_ENTRY_LENGTH);
    let host_length = trailing(earlier, |byte| {
        Alphabet::Dotted.contains(byte) || byte == b'*'
    });
    // Only a line's number may stand before the host. An ARN has more fields there.
    let has_more_fields = matches!(earlier[..earlier.len() - host_length], [.., last, b':'] if !last.is_ascii_digit());
    let has_host = host_length > 0 && !has_more_fields;
    let rest = after(text, keyword.start + 1, MAX_ENTRY_LENGTH);
    let entry = &rest[..leading(rest, |byte| byte > b' ' && byte != b'\\' && !is_quote(byte))];
    let fields: Vec<&[u8]> = entry.splitn_str(4, ":").collect();
    let [port, database, user, secret] = fields[..] else {
        return None;
    };
    let is_number = |field: &[u8]| field.iter().all(u8::is_ascii_digit);
    let is_name =
        |field: &[u8]| field == b"*" || (Alphabet::Dotted.spells(field) && !is_number(field));
    let end = keyword.start + 1 + entry.len();
    let is_whole = ends_line(text, end) || is_quote(text[end]);
    let is_entry = (port == b"*" || is_number(port)) && is_name(database) && is_name(user);
    if !has_host || !is_entry || !is_whole || secret.contains(&b':') {
        return None;
    }
    password(text, end - secret.len()..end)
}
