//! The public interface, over `service`. Whatever is here stays supported.
//!
//! Its types are its own, so that the rest of the library can change. Each file has the options and the results of
//! a few commands, with their conversions.

mod apply;
mod bisect;
mod carried;
mod checkpoint;
mod checkpoints;
mod context;
mod conversation;
mod create;
mod error;
mod forget_text;
mod git_state;
mod import;
mod inspect;
mod maintain;
mod patch;
mod restore;
mod search_turns;
mod setup;
mod share;
mod task_json;
mod why;

pub use apply::{Applied, Apply};
pub use bisect::{Bisect, Bisected, Verdict};
pub use carried::{Carried, CarriedFile};
pub use checkpoint::{Checkpoint, Details, Omitted, RemoteSession, Session, Status};
pub use checkpoints::Checkpoints;
pub use context::{ContextEvent, ContextSample, ContextStatus};
pub use conversation::{Compacted, Message, Rewound, Role, Turn};
pub use create::Create;
pub use error::{Error, ErrorKind, Result};
pub use forget_text::{ForgetText, Masked, MaskedSession};
pub use git_state::{GitChange, GitItem, GitLeft};
pub use import::{FailedImport, Import, Imported};
pub use inspect::{Blame, BlamedLine, ExportFormat, Hit, HitSource, LineOrigin, Search};
pub use maintain::{Delete, Diagnosis, Doctor, Finding, Forget, Forgotten, Prune, Pruned, Removal};
pub use restore::{Restore, Restored, Resume, Resumed, Revert, Reverted, Undo};
pub use search_turns::{Excerpt, FoundTurn, SearchTurns};
pub use setup::{Integrations, SetupChanges};
pub use share::{Fetch, FetchState, FetchedSession, Push, Pushed};
pub use why::TurnBehind;
