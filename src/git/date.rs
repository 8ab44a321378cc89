//! Times as people type them.

use anyhow::{Result, bail};
use time::format_description::well_known::{Iso8601, Rfc3339};
use time::{Date, Duration, OffsetDateTime};

use crate::model::checkpoint::now;
use crate::model::text::one_line;
use crate::model::{Error, ErrorKind};

/// Any start of a unit's name stands for the unit.
const UNITS: [(&str, Duration); 5] = [
    ("seconds", Duration::SECOND),
    ("minutes", Duration::MINUTE),
    ("hours", Duration::HOUR),
    ("days", Duration::DAY),
    ("weeks", Duration::WEEK),
];

/// The other words that git knows in a relative date. It skips any word that it does not know.
const LONG_UNITS: &str = "second minute hour day week month year";
const COUNTS: &str = "zero one two three four five six seven eight nine ten last";
const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "sundays mondays tuesdays wednesdays thursdays fridays saturdays";
const PLAIN_WORDS: &str = "ago at and now today yesterday never noon midnight tea am pm";

/// A date in any form that git takes, or an age such as `90m`, `12h`, `30d`, `2w` or `3 days`.
///
/// Git takes a number without a unit for a day of this month, so that `31` and `6mo` are about now. Those are refused.
pub fn parse(text: &str) -> Result<OffsetDateTime> {
    let Some(time) = try_parse(text) else {
        let message = format!("'{}' is not a time", one_line(text, 60));
        bail!(Error::new(ErrorKind::Usage, message).hint(
            "an age needs a unit: write it like '10 minutes ago', '30d', '6 months' or '2026-01-31'"
        ));
    };
    Ok(time)
}

/// As `parse`, for the time before which things are removed. One in the future would remove everything.
pub fn parse_past(text: &str) -> Result<OffsetDateTime> {
    let time = parse(text)?;
    // A date without a time of day takes the present one, which may have been rounded up.
    if time > now() + Duration::SECOND {
        let message = format!("'{}' is in the future", one_line(text, 60));
        bail!(
            Error::new(ErrorKind::Usage, message).hint("give an age such as 30d, or a past date")
        );
    }
    Ok(time)
}

/// Whether `text` is an age, a whole date or `never`. Others, such as `noon` or `May 1`, are about now every so often.
pub fn is_age_or_whole_date(text: &str) -> bool {
    let words = words(text);
    parse_age(text).is_some()
        || is_whole_date(text)
        || words.iter().any(|word| is_long_unit(word))
        || words == ["never"]
        || words == ["yesterday"]
}

fn try_parse(text: &str) -> Option<OffsetDateTime> {
    if text == "now" {
        return Some(now());
    }
    // Git would drop the fraction of a second.
    if let Ok(exact) = OffsetDateTime::parse(text, &Rfc3339) {
        return Some(exact);
    }
    // Git would take the present time of day, so that today's date would mean now.
    if Date::parse(text, &Iso8601::DATE).is_ok() && text.len() == "2026-01-31".len() {
        return try_parse(&format!("{text} 00:00"));
    }
    if let Some(age) = parse_age(text) {
        return now().checked_sub(age);
    }
    if !is_whole_date(text) && !is_every_word_understood(text) {
        return None;
    }
    let date = gix::date::parse(text, Some(gix::date::ZonedDateTime::now())).ok()?;
    OffsetDateTime::from_unix_timestamp(date.seconds).ok()
}

/// Whether it can be read without knowing what time it is.
fn is_whole_date(text: &str) -> bool {
    gix::date::parse(text, None).is_ok()
}

/// Whether git would use each word of a relative date, and each number says what it counts.
fn is_every_word_understood(text: &str) -> bool {
    let words = words(text);
    let names_a_day = words.iter().any(|word| starts_one_of(MONTHS, word));
    for (place, word) in words.iter().enumerate() {
        let next = words.get(place + 1).map_or("", String::as_str);
        let is_understood = if word.bytes().all(|byte| byte.is_ascii_digit()) {
            is_long_unit(next) || next == "am" || next == "pm" || names_a_day
        } else if is_among(COUNTS, word) {
            is_long_unit(next) || starts_one_of(WEEKDAYS, next)
        } else {
            word.contains(':')
                || is_long_unit(word)
                || is_among(PLAIN_WORDS, word)
                || starts_one_of(MONTHS, word)
                || starts_one_of(WEEKDAYS, word)
        };
        if !is_understood {
            return false;
        }
    }
    true
}

/// The runs of letters, and of digits with their colons, in lower case.
fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for part in text.split([' ', '.', ',']) {
        let is_numeric = |byte: &u8| byte.is_ascii_digit() || *byte == b':';
        for run in part
            .as_bytes()
            .chunk_by(|a, b| is_numeric(a) == is_numeric(b))
        {
            words.push(String::from_utf8_lossy(run).to_lowercase());
        }
    }
    words
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

fn is_long_unit(word: &str) -> bool {
    is_among(LONG_UNITS, word.strip_suffix('s').unwrap_or(word))
}

fn starts_one_of(names: &str, word: &str) -> bool {
    word.len() >= 3 && names.split(' ').any(|name| name.starts_with(word))
}

fn parse_age(text: &str) -> Option<Duration> {
    let age = text.trim().trim_end_matches("ago");
    let age = age.trim_end_matches([' ', '.']);
    let (count, unit) = age.split_at(age.find(|c: char| !c.is_ascii_digit())?);
    let unit = unit.trim_start_matches([' ', '.']);
    if unit.is_empty() {
        return None;
    }
    let (_, length) = UNITS.iter().find(|(name, _)| name.starts_with(unit))?;
    let count: i64 = count.parse().ok()?;
    let seconds = count.checked_mul(length.whole_seconds())?;
    Some(Duration::seconds(seconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_that_git_would_guess_at_is_refused() {
        let unclear = "31|7|0|86400|2592000|31 ago|31.|ten|last|6mo|1y|6M|30 dys|1.5h|1.5 days|1h30m|-5d|-5 days|P30D|\
            2 wks|3 days 4|days||6 mon|30 days from now";
        for text in unclear.split('|') {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn ages_and_dates_are_read() {
        let ages = [
            ("90m", 0),
            ("30d", 30),
            ("2 weeks ago", 14),
            ("2.weeks.ago", 14),
            ("3 Days", 3),
            ("two days 1 hour ago", 2),
        ];
        for (text, days) in ages {
            let time = parse_past(text).unwrap();
            let hours_off = (now() - Duration::days(days) - time).whole_hours();
            assert!(hours_off.abs() <= 2, "{text}");
            assert!(is_age_or_whole_date(text), "{text}");
        }
        for text in [
            "6 months",
            "1 year ago",
            "2020-01-31",
            "2020-01-31 12:00:00 +0100",
            "@1600000000",
            "never",
        ] {
            assert!(
                parse_past(text).is_ok() && is_age_or_whole_date(text),
                "{text}"
            );
        }
        for text in ["now", "noon", "12:30", "5pm", "May 1", "last friday"] {
            assert!(parse(text).is_ok() && !is_age_or_whole_date(text), "{text}");
        }
        assert!(parse("2098-01-01").is_ok() && parse_past("2098-01-01").is_err());
    }
}
