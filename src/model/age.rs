//! How long ago something was, in words.

use time::OffsetDateTime;

use super::checkpoint::now;
use super::text::count;

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// Each unit of time with its length in seconds, longest first.
const UNITS: [(&str, i64); 7] = [
    ("year", 365 * DAY),
    ("month", 30 * DAY),
    ("week", 7 * DAY),
    ("day", DAY),
    ("hour", HOUR),
    ("minute", MINUTE),
    ("second", 1),
];

/// How long ago `time` was, in the longest unit that has passed at least twice.
pub fn age(time: OffsetDateTime) -> String {
    let seconds = (now() - time).whole_seconds();
    for (unit, length) in UNITS {
        if seconds >= 2 * length {
            return format!("{} ago", count(seconds / length, unit));
        }
    }
    "just now".to_owned()
}

/// As `age`, in a few characters: `now`, `5m`, `3d`.
pub fn brief_age(time: OffsetDateTime) -> String {
    let seconds = (now() - time).whole_seconds();
    for (unit, length) in UNITS {
        if seconds >= 2 * length {
            let symbol = if unit == "month" { "mo" } else { &unit[..1] };
            return format!("{}{symbol}", seconds / length);
        }
    }
    "now".to_owned()
}
