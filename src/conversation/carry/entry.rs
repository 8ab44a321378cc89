//! One thing that is carried over.

/// In the order in which they are given up when the conversation does not fit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    ToolResult,
    ToolCall,
    Answer,
    Summary,
    Prompt,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub kind: Kind,
    pub text: String,
    /// Only the start of the text is here.
    pub is_cut: bool,
}
