//! Recognising credentials, for redaction and for the check before a push.

mod assignment;
mod detector;
mod eraser;
mod fingerprint;
mod forgotten;
mod masks;
mod placeholder;
mod private_key;
mod redact;
mod redacted;
mod rules;
pub mod scan;
mod sealed;
mod strings;
#[cfg(test)]
mod tests;

pub use eraser::Eraser;
pub use forgotten::{ForgottenTexts, MASK as FORGOTTEN_MASK};
pub use masks::{FILE_MASK, drop_signed_reasoning, has_mask, is_mask};
pub use redact::Redactor;
pub use redacted::{Redacted, RedactedJson, RedactedText};
pub use sealed::is_signed_reasoning;
