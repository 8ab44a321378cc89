//! Times as people type them.

use anyhow::{Result, bail};
use time::format_description::well_known::Rfc3339;
use time::{Duration, OffsetDateTime};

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

/// A date in any form that git takes, or an age such as `90m`, `12h`, `30d`, `2w` or `3 days`.
pub fn parse(text: &str) -> Result<OffsetDateTime> {
    let Some(time) = try_parse(text) else {
        let message = format!("'{}' is not a time", one_line(text, 60));
        bail!(
            Error::new(ErrorKind::Usage, message)
                .hint("write it like '10 minutes ago', '30d' or '2026-01-31'")
        );
    };
    Ok(time)
}

fn try_parse(text: &str) -> Option<OffsetDateTime> {
    if text == "now" {
        return Some(now());
    }
    // Git would drop the fraction of a second.
    if let Ok(exact) = OffsetDateTime::parse(text, &Rfc3339) {
        return Some(exact);
    }
    if let Some(age) = parse_age(text) {
        return now().checked_sub(age);
    }
    let date = gix::date::parse(text, Some(gix::date::ZonedDateTime::now())).ok()?;
    OffsetDateTime::from_unix_timestamp(date.seconds).ok()
}

fn parse_age(text: &str) -> Option<Duration> {
    let age = text.trim().trim_end_matches("ago");
    let age = age.trim_end_matches([' ', '.']);
    let (count, unit) = age.split_at(age.find(|c: char| !c.is_ascii_digit())?);
    let unit = unit.trim_start_matches([' ', '.']);
    let (_, length) = UNITS.iter().find(|(name, _)| name.starts_with(unit))?;
    let count: i64 = count.parse().ok()?;
    let seconds = count.checked_mul(length.whole_seconds())?;
    Some(Duration::seconds(seconds))
}
