//! The ways to write a checkpoint.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selector<'a> {
    /// A place in a session; no session means the current one. The session may be `<remote>/<session>`.
    In {
        session: Option<&'a str>,
        place: Place<'a>,
    },
    /// A session, a label or a commit id: only the repository can tell which.
    Word(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place<'a> {
    Newest,
    /// As it was typed, so that every bad number gets the same message.
    Number(&'a str),
    Time(&'a str),
}

impl<'a> Selector<'a> {
    pub fn parse(text: &'a str) -> Self {
        if let Some((session, when)) = text
            .strip_suffix('}')
            .and_then(|rest| rest.split_once("@{"))
        {
            return Self::In {
                session: Some(session).filter(|name| !name.is_empty()),
                place: Place::Time(when),
            };
        }
        let numbered = text
            .rsplit_once('@')
            .or_else(|| text.strip_prefix("cp_")?.rsplit_once('_'));
        let (session, number) = numbered.unwrap_or(("", text));
        let session = Some(session).filter(|name| !name.is_empty());
        let digits = number.strip_prefix('-').unwrap_or(number);
        if number == "last" {
            Self::In {
                session,
                place: Place::Newest,
            }
        } else if numbered.is_some()
            || (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
        {
            Self::In {
                session,
                place: Place::Number(number),
            }
        } else {
            Self::Word(text)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_is_told_apart() {
        let at = |session, place| Selector::In { session, place };
        assert_eq!(Selector::parse("last"), at(None, Place::Newest));
        assert_eq!(Selector::parse("-3"), at(None, Place::Number("-3")));
        assert_eq!(
            Selector::parse("origin/fix@2"),
            at(Some("origin/fix"), Place::Number("2"))
        );
        assert_eq!(
            Selector::parse("cp_my_fix_007"),
            at(Some("my_fix"), Place::Number("007"))
        );
        assert_eq!(
            Selector::parse("@{1 hour ago}"),
            at(None, Place::Time("1 hour ago"))
        );
        assert_eq!(Selector::parse("abc1234"), Selector::Word("abc1234"));
    }
}
