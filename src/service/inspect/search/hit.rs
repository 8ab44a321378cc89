//! What a search reports.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Checkpoint, RepoPath};

/// Takes each hit as it is found. An error stops the search.
pub type OnHit<'a> = dyn FnMut(Hit) -> Result<()> + 'a;

#[derive(Serialize, JsonSchema)]
pub struct Hit {
    /// The checkpoint where the text first appeared, or that added it to a file or removed it.
    pub checkpoint: Checkpoint,
    pub source: Source,
    /// The file, in a search of code.
    pub path: Option<RepoPath>,
    /// The match, with the text around it. It is empty for a binary file.
    pub context: String,
}

/// Where the text was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Prompt,
    Answer,
    ToolCall,
    /// Only with `--tool-results`.
    ToolResult,
    /// The checkpoint's summary or message.
    Summary,
    Task,
    /// The note that says how to continue.
    Note,
    /// A file has more matches than it had.
    Added,
    /// A file has fewer matches than it had.
    Removed,
}

serde_plain::derive_display_from_serialize!(Source);
