//! The built-in rules, and the pass over a text that applies them.
//!
//! Each rule needs a provider's format or a telling context. Randomness alone is never enough: it would also hit the
//! ids and signatures that an agent needs in order to resume. No rule is a regular expression, since compiling one
//! costs more than a checkpoint does.

use std::ops::Range;
use std::sync::LazyLock;

use super::finding::Finding;
use super::keywords::{Case, Keyword, Keywords};
use super::providers::FORMATS;
use super::shapes::SHAPES;
use super::token::Format;
use super::{assignment, calls, commands, http, name, operands, private_key, shapes};

/// Raised whenever a rule is added or changed. Notes record it.
pub const VERSION: u32 = 2;

pub struct Rule {
    /// The name that the mask shows.
    kind: &'static str,
    /// The rule is tried wherever one of these is, in any case.
    pub keywords: &'static [&'static str],
    locate: Locate,
}

/// Finds credentials, given a text and the place of a keyword in it.
enum Locate {
    One(fn(&[u8], Range<usize>) -> Option<Range<usize>>),
    Many(fn(&[u8], Range<usize>) -> Vec<Range<usize>>),
    /// The function may name a more specific kind.
    WithKind(fn(&[u8], Range<usize>) -> Option<Finding>),
}

pub const RULES: &[Rule] = &[
    Rule {
        kind: "jwt",
        keywords: &[".eyJ"],
        locate: Locate::One(shapes::jwt),
    },
    Rule {
        kind: "azure-key",
        keywords: &[
            "0Q~", "1Q~", "2Q~", "3Q~", "4Q~", "5Q~", "6Q~", "7Q~", "8Q~", "9Q~",
        ],
        locate: Locate::One(shapes::azure_client_secret),
    },
    Rule {
        kind: private_key::KIND,
        keywords: &["PRIVATE KEY"],
        locate: Locate::One(private_key::locate),
    },
    Rule {
        kind: private_key::KIND,
        keywords: &["Private-Lines:"],
        locate: Locate::One(private_key::locate_putty),
    },
    Rule {
        kind: http::AUTHORIZATION_KIND,
        keywords: &["bearer "],
        locate: Locate::One(http::bearer_token),
    },
    Rule {
        kind: "url-password",
        keywords: &["://"],
        locate: Locate::One(http::url_password),
    },
    Rule {
        kind: "url-signature",
        keywords: &[
            "sig=",
            "signature=",
            "?code=",
            "&code=",
            ".office.com/webhook",
        ],
        locate: Locate::One(http::url_signature),
    },
    Rule {
        kind: http::COOKIE_KIND,
        keywords: &["cookie"],
        locate: Locate::Many(http::cookie_header),
    },
    Rule {
        kind: http::COOKIE_KIND,
        keywords: &["sessid=", "jsessionid=", "connect.sid=", "_session="],
        locate: Locate::One(http::session_cookie),
    },
    Rule {
        kind: commands::KIND,
        keywords: commands::PROGRAM_KEYWORDS,
        locate: Locate::Many(commands::arguments),
    },
    Rule {
        kind: commands::KIND,
        keywords: &["identified "],
        locate: Locate::One(commands::sql_identified_by),
    },
    Rule {
        kind: commands::KIND,
        keywords: &[":*:", ":543", ":6432:", ":6543:", ":25060:", ":26257:"],
        locate: Locate::One(commands::pgpass),
    },
    Rule {
        kind: commands::KIND,
        keywords: operands::INPUT_KEYWORDS,
        locate: Locate::One(operands::standard_input),
    },
    Rule {
        kind: commands::KIND,
        keywords: &["htpasswd "],
        locate: Locate::One(operands::htpasswd),
    },
    Rule {
        kind: commands::KIND,
        keywords: &["vault login "],
        locate: Locate::One(operands::vault_token),
    },
    Rule {
        kind: commands::KIND,
        keywords: &["jdbc:oracle:"],
        locate: Locate::One(operands::oracle_password),
    },
    Rule {
        kind: assignment::KIND,
        keywords: calls::KEYWORDS,
        locate: Locate::One(calls::last_string),
    },
    Rule {
        kind: assignment::KIND,
        keywords: name::KEYWORDS,
        locate: Locate::WithKind(assignment::locate),
    },
];

/// What a keyword starts.
enum Trigger {
    Token(&'static Format),
    /// An index into `RULES`.
    Rule(usize),
}

static KEYWORDS: LazyLock<Keywords<Trigger>> = LazyLock::new(|| {
    let mut keywords = Vec::new();
    for format in FORMATS {
        keywords.extend(format.prefixes.iter().map(|text| Keyword {
            text,
            case: Case::Sensitive,
            meaning: Trigger::Token(format),
        }));
    }
    for (index, rule) in RULES.iter().enumerate() {
        keywords.extend(rule.keywords.iter().map(|text| Keyword {
            text,
            case: Case::Insensitive,
            meaning: Trigger::Rule(index),
        }));
    }
    Keywords::new(keywords)
});

/// Adds the credentials in `text`, which may overlap. Of two that start together, the more specific one comes first.
pub fn find(text: &[u8], findings: &mut Vec<Finding>) {
    // Most strings of a transcript are short and have no keyword, so the lists are made only when one is needed.
    let mut by_rule: Vec<Vec<Finding>> = Vec::new();
    KEYWORDS.search(text, |trigger, keyword| match *trigger {
        Trigger::Token(format) => {
            if !is_passed(findings, &keyword) {
                findings.extend(of_kind(format.kind, format.locate(text, keyword)));
            }
        }
        Trigger::Rule(index) => {
            by_rule.resize_with(RULES.len(), Vec::new);
            if !is_passed(&by_rule[index], &keyword) {
                RULES[index].apply(text, keyword, &mut by_rule[index]);
            }
        }
    });
    for word in shapes::long_words(text) {
        for shape in SHAPES {
            findings.extend(of_kind(shape.kind, shape.locate(text, word.clone())));
        }
    }
    for found in &mut by_rule {
        findings.append(found);
    }
}

impl Rule {
    fn apply(&self, text: &[u8], keyword: Range<usize>, findings: &mut Vec<Finding>) {
        match self.locate {
            Locate::One(locate) => findings.extend(of_kind(self.kind, locate(text, keyword))),
            Locate::Many(locate) => findings.extend(of_kind(self.kind, locate(text, keyword))),
            Locate::WithKind(locate) => findings.extend(locate(text, keyword)),
        }
    }
}

/// Whether the last finding reaches past `keyword`. Reading it again from each keyword in it would take quadratic time.
fn is_passed(findings: &[Finding], keyword: &Range<usize>) -> bool {
    findings
        .last()
        .is_some_and(|finding| keyword.start < finding.range.end)
}

fn of_kind(
    kind: &'static str,
    ranges: impl IntoIterator<Item = Range<usize>>,
) -> impl Iterator<Item = Finding> {
    ranges.into_iter().map(move |range| Finding { kind, range })
}
