//! The ways to write a checkpoint.

/// A checkpoint as the user wrote it, before it is looked up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selector<'a> {
    /// A place in a session; no session means the current one. The session may be `<remote>/<session>`.
    In {
        session: Option<&'a str>,
        place: Place<'a>,
    },
    /// A session, a label or a commit id: only the repository can tell which.
    Word(&'a str),
    /// `<selector>^`: just before that checkpoint or turn began.
    Before(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place<'a> {
    Newest,
    /// As it was typed, so that every bad number gets the same message.
    Number(&'a str),
    Time(&'a str),
    /// The end of the turn with this number, as it was typed.
    Turn(&'a str),
}

const NEWEST: &str = "last";

impl<'a> Selector<'a> {
    pub fn parse(text: &'a str) -> Self {
        if let Some(later) = text.strip_suffix('^')
            && !later.is_empty()
        {
            return Self::Before(later);
        }
        // `<session>@t<number>`
        if let Some((session, turn)) = text.rsplit_once("@t")
            && is_integer(turn)
        {
            return Self::in_session(session, Place::Turn(turn));
        }
        // `<session>@{<time>}`
        if let Some(rest) = text.strip_suffix('}')
            && let Some((session, time)) = rest.split_once("@{")
        {
            return Self::in_session(session, Place::Time(time));
        }
        // `<session>@<number>`
        if let Some((session, number)) = text.rsplit_once('@') {
            return Self::numbered(session, number);
        }
        // `cp_<session>_<number>`
        if let Some(rest) = text.strip_prefix("cp_")
            && let Some((session, number)) = rest.rsplit_once('_')
        {
            return Self::numbered(session, number);
        }
        if text == NEWEST || is_integer(text) {
            return Self::numbered("", text);
        }
        Self::Word(text)
    }

    fn numbered(session: &'a str, number: &'a str) -> Self {
        if number == NEWEST {
            Self::in_session(session, Place::Newest)
        } else {
            Self::in_session(session, Place::Number(number))
        }
    }

    /// An empty `session` is the current one.
    fn in_session(session: &'a str, place: Place<'a>) -> Self {
        let session = (!session.is_empty()).then_some(session);
        Self::In { session, place }
    }
}

fn is_integer(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_is_told_apart() {
        let cases = [
            ("last", None, Place::Newest),
            ("fix@last", Some("fix"), Place::Newest),
            ("-3", None, Place::Number("-3")),
            ("origin/fix@2", Some("origin/fix"), Place::Number("2")),
            ("cp_my_fix_007", Some("my_fix"), Place::Number("007")),
            ("@t7", None, Place::Turn("7")),
            ("origin/fix@t7", Some("origin/fix"), Place::Turn("7")),
            ("@{1 hour ago}", None, Place::Time("1 hour ago")),
        ];
        for (text, session, place) in cases {
            assert_eq!(Selector::parse(text), Selector::In { session, place });
        }
        assert_eq!(Selector::parse("abc1234"), Selector::Word("abc1234"));
        assert_eq!(Selector::parse("t7"), Selector::Word("t7"));
        assert_eq!(Selector::parse("@t7^^"), Selector::Before("@t7^"));
    }
}
