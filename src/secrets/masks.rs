//! The masks that stand for values in stored text, for code that makes or explains them without the rules.

use serde_json::Value;

use super::sealed;

/// Stands for a value from `.env` or the like.
pub const FILE_MASK: &str = "[REDACTED:secret-file]";

const OPENING: &str = "[REDACTED:";

/// Whether `text` is one mask and nothing else.
pub fn is_mask(text: &str) -> bool {
    let kind = text
        .strip_prefix(OPENING)
        .and_then(|rest| rest.strip_suffix(']'));
    kind.is_some_and(|kind| {
        kind.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    })
}

pub fn has_mask(text: &[u8]) -> bool {
    memchr::memmem::find(text, OPENING.as_bytes()).is_some()
}

/// Drops each block of signed reasoning that needs a mask, since it cannot be edited. Returns whether any went.
pub fn drop_signed_reasoning(record: &mut Value, needs_mask: &impl Fn(&Value) -> bool) -> bool {
    sealed::drop_tainted_reasoning(record, needs_mask)
}
