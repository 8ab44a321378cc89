//! Recognising credentials, for redaction and for the check before a push.

mod assignment;
mod calls;
mod colours;
mod commands;
mod detector;
mod eraser;
mod escapes;
mod finding;
mod fingerprint;
mod forgotten;
mod http;
mod in_json;
mod keywords;
mod layout;
mod literal;
mod mask;
mod name;
mod operands;
mod placeholder;
mod private_key;
mod providers;
mod randomness;
mod redact;
mod redacted;
mod rules;
pub mod scan;
mod sealed;
mod shapes;
mod strings;
#[cfg(test)]
mod tests;
mod text;
mod token;
mod verdict;

pub use eraser::Eraser;
pub use forgotten::{ForgottenTexts, MASK as FORGOTTEN_MASK};
pub use mask::{FILE_MASK, differ_by_masks, has_mask, is_mask};
pub use redact::Redactor;
pub use redacted::{Redacted, RedactedJson, RedactedText};
pub use sealed::{drop_tainted_reasoning, is_signed_reasoning};
