//! Size limits. They are far above real use, and turn a wrong or hostile input into a quick error.

pub const MAX_CONVERSATION_SIZE: u64 = 1 << 30;
pub const MAX_RECORD_SIZE: u64 = 64 << 20;

/// Redaction may have made a stored record longer than it was.
pub const MAX_STORED_RECORD_SIZE: u64 = MAX_RECORD_SIZE + MAX_RECORD_SIZE / 2;

/// The greatest `json::weight` of a stored record, of an envelope, and of all the segments of a conversation together.
pub const MAX_WEIGHT: usize = 4_000_000;

/// The most white space before each record of a document that a layout repeats.
pub const MAX_LEAD_SIZE: usize = 64;
