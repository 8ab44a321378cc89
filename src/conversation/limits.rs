//! Size limits. They are far above real use, and turn a wrong or hostile input into a quick error.

pub const MAX_CONVERSATION_SIZE: u64 = 1 << 30;
pub const MAX_RECORD_SIZE: u64 = 64 << 20;

/// The most white space before each record of a document that a layout repeats.
pub const MAX_LEAD_SIZE: usize = 64;
