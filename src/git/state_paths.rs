//! Every file that git-checkpoint keeps in the git directory, other than objects and refs.
//!
//! Other releases may be running in the same repository, and must agree on these names.

use std::path::{Path, PathBuf};

use crate::model::{Name, Uid};
use crate::platform::sharing::{self, SharedPermissions};

#[derive(Clone, Copy)]
pub struct StatePaths<'a> {
    pub(super) git_dir: &'a Path,
    pub(super) common_dir: &'a Path,
}

impl<'a> StatePaths<'a> {
    /// In the directory of an event whose hook could not get a lock.
    pub const DEFERRED_EVENT_FILE: &'static str = "event.json";

    /// The paths of the worktree, of the same repository, whose git directory is `git_dir`.
    pub fn of_worktree(self, git_dir: &'a Path) -> Self {
        Self { git_dir, ..self }
    }

    /// This worktree's state directory. Deleting it loses no checkpoint.
    pub fn directory(self) -> PathBuf {
        self.git_dir.join("checkpoint")
    }

    /// Makes `core.sharedRepository` hold for all that we keep here, unless it is made private.
    pub(super) fn share(self, permissions: SharedPermissions) {
        let common_state = self.common_dir.join("checkpoint");
        let lasting = [
            self.rescued(),
            self.precious(),
            self.lfs(),
            self.forgotten_texts(),
        ];
        for directory in [self.directory(), common_state].into_iter().chain(lasting) {
            sharing::set_rule(directory, permissions);
        }
        // These are on their way out of the git directory.
        for path in [self.prepared_files(), self.prepared_conversation()] {
            sharing::set_rule(path, SharedPermissions::Umask);
        }
    }

    /// Held by the one process that may change this worktree.
    pub fn worktree_lock(self) -> PathBuf {
        self.directory().join("lock")
    }

    /// The current session, and the held paths.
    pub fn worktree_state(self) -> PathBuf {
        self.directory().join("state.json")
    }

    /// The file that becomes the ref of the paths that have been ignored here. See `refs::Claim`.
    pub fn seen_ignored_claim(self) -> PathBuf {
        self.directory().join("ignored+")
    }

    pub fn stat_cache(self) -> PathBuf {
        self.directory().join("stat-cache")
    }

    pub fn git_state_cache(self) -> PathBuf {
        self.directory().join("git-state.json")
    }

    /// Objects wait here until they have been flushed.
    pub fn new_objects(self) -> PathBuf {
        self.directory().join("new-objects")
    }

    /// It exists for as long as a restore is unfinished.
    pub fn journal(self) -> PathBuf {
        self.directory().join("journal.json")
    }

    /// The files that a restore is about to move into the working tree.
    pub fn prepared_files(self) -> PathBuf {
        self.directory().join("staged")
    }

    /// The conversation that a restore is about to move into place.
    pub fn prepared_conversation(self) -> PathBuf {
        self.directory().join("conversation-out")
    }

    pub fn context_samples(self) -> PathBuf {
        self.directory().join("context")
    }

    /// The context sample that waits for the session's next checkpoint.
    pub fn context_sample(self, session: &Name) -> PathBuf {
        let file = format!("s-{session}.json");
        self.context_samples().join(file)
    }

    /// The directory of the watcher's socket and lock.
    pub fn watcher(self) -> PathBuf {
        self.directory().join("watcher")
    }

    /// The directory in which the watcher makes files to learn that it has seen every earlier event.
    pub fn watcher_cookies(self) -> PathBuf {
        self.directory().join("cookies")
    }

    /// The directory of the files that bind agents' sessions to ours.
    pub fn bindings(self) -> PathBuf {
        self.directory().join("agents")
    }

    /// Describes the last conversation that was written for an agent to resume.
    pub fn last_copy(self, agent: &str) -> PathBuf {
        self.directory().join(format!("last-copy-{agent}"))
    }

    pub fn binding(self, agent: &str, native_session_id: &str) -> PathBuf {
        // The id is the agent's own text, so only its digest is safe in a path.
        let digest = xxhash_rust::xxh3::xxh3_128(native_session_id.as_bytes());
        self.bindings().join(format!("{agent}-{digest:032x}"))
    }

    /// Held for a moment by a hook, in any worktree, that changes the next two.
    pub fn agents_lock(self) -> PathBuf {
        self.common_dir.join("checkpoint/agents/lock")
    }

    /// The latest events, and which of our hooks have had each.
    pub fn recent_events(self) -> PathBuf {
        self.common_dir.join("checkpoint/agents/recent-events")
    }

    /// The working trees in which an agent's session is at work.
    pub fn whereabouts(self, agent: &str, native_session_id: &str) -> PathBuf {
        let main = self.of_worktree(self.common_dir);
        main.binding(agent, native_session_id)
            .with_added_extension("where")
    }

    /// The agent's session that is calling the MCP server.
    pub fn server_caller(self) -> PathBuf {
        self.common_dir.join("checkpoint/agents/server-caller")
    }

    /// The other working trees that the session's agent has worked in.
    pub fn other_places(self, session: &Name) -> PathBuf {
        self.bindings().join(format!("elsewhere-{session}"))
    }

    /// What the next hook of the session is to show the user.
    pub fn message_for_user(self, session: &Name) -> PathBuf {
        self.bindings().join(format!("message-{session}"))
    }

    /// Whether the user has enabled or disabled the agent in this worktree.
    pub fn hooks_wanted(self, agent: &str) -> PathBuf {
        self.directory().join(format!("hook-{agent}.wanted"))
    }

    /// Which of the project's settings files had our entries when the latest turn began.
    pub fn hooks_at_turn_start(self) -> PathBuf {
        self.directory().join("hooks-present.json")
    }

    /// Its modification time is when a watcher that hooks had started found that it could not serve.
    pub fn watcher_gave_up(self) -> PathBuf {
        self.directory().join("watcher-gave-up")
    }

    /// It has a directory for each session whose agent is running a tool.
    pub fn running_tools(self) -> PathBuf {
        self.directory().join("tools")
    }

    pub fn running_tools_of(self, session: &Name) -> PathBuf {
        self.running_tools().join(format!("s-{session}"))
    }

    /// It names the agent that was last prompted in the session, until that agent says that it has ended.
    pub fn open_agent(self, session: &Name) -> PathBuf {
        self.bindings().join(format!("open-{session}"))
    }

    /// It exists while the agent calls a hook before its tools.
    pub fn announces_tools(self, agent: &str) -> PathBuf {
        self.directory().join(format!("hook-{agent}.before-tools"))
    }

    /// The directory of the events whose hooks could not get a lock.
    pub fn deferred_events(self) -> PathBuf {
        self.directory().join("deferred")
    }

    pub fn hook_log(self) -> PathBuf {
        self.directory().join("hooks.log")
    }

    pub fn older_hook_log(self) -> PathBuf {
        self.directory().join("hooks.log.old")
    }

    pub fn last_hook_success(self, agent: &str) -> PathBuf {
        self.directory().join(format!("hook-{agent}.ok"))
    }

    pub fn last_hook_failure(self, agent: &str) -> PathBuf {
        self.directory().join(format!("hook-{agent}.failed"))
    }

    /// Held by the one process, in any worktree, that may change the session.
    pub fn session_lock(self, session: &Name) -> PathBuf {
        // In lower case, so that two names that differ only by case cannot both be made at once.
        let file = format!("s-{}", session.as_str().to_lowercase());
        self.common_dir.join("checkpoint/sessions").join(file)
    }

    /// The file that becomes the session's ref. See `refs::Claim`.
    pub fn session_claim(self, session: &Name) -> PathBuf {
        self.session_lock(session).with_added_extension("session+")
    }

    /// The file that becomes the session's notes ref.
    pub fn notes_claim(self, session: &Name) -> PathBuf {
        self.session_lock(session).with_added_extension("notes+")
    }

    /// The file that becomes the ref of the session's git states.
    pub fn git_state_claim(self, session: &Name) -> PathBuf {
        self.session_lock(session).with_added_extension("state+")
    }

    /// Held by the one push that has gathered its refs.
    pub fn push_lock(self) -> PathBuf {
        self.common_dir.join("checkpoint/push-lock")
    }

    /// The cache of what has been decrypted of one session at one remote.
    pub fn decrypted(self, remote: &str, opaque_name: &str) -> PathBuf {
        let digest = xxhash_rust::xxh3::xxh3_64(remote.as_bytes());
        let directory = self.common_dir.join("checkpoint/decrypted");
        directory.join(format!("{opaque_name}-{digest:016x}"))
    }

    /// The sessions that wait to be pushed in the background.
    pub fn sync_queue(self) -> PathBuf {
        self.common_dir.join("checkpoint/sync/queue")
    }

    /// Held by the one process that works through that queue.
    pub fn sync_worker_lock(self) -> PathBuf {
        self.common_dir.join("checkpoint/sync/worker")
    }

    /// Held during a push or a fetch, if pushes also run in the background.
    pub fn transfer_lock(self) -> PathBuf {
        self.common_dir.join("checkpoint/sync/transfer")
    }

    /// Its modification time is when git's maintenance was last started.
    pub fn maintenance_stamp(self) -> PathBuf {
        self.common_dir.join("checkpoint/maintained")
    }

    /// The corrupt objects that repairs have moved aside.
    pub fn damaged(self) -> PathBuf {
        self.common_dir.join("checkpoint/damaged")
    }

    pub fn damage_log(self) -> PathBuf {
        self.damaged().join("log")
    }

    /// The sessions that were begun last, one name to a line.
    pub fn recent_sessions(self) -> PathBuf {
        self.common_dir.join("checkpoint/recent-sessions")
    }

    /// It exists if an agent's session has been bound to `session`.
    pub fn bound_session(self, session: &Name) -> PathBuf {
        self.bindings().join(format!("s-{session}"))
    }

    /// When `resume` replaced the files of the session's checkpoints.
    pub fn replaced_in(self, session: &Name) -> PathBuf {
        self.session_lock(session).with_added_extension("replaced+")
    }

    /// The cache of which of the session's steps explain committed lines.
    pub fn explaining_in(self, session: &Name) -> PathBuf {
        self.session_lock(session).with_added_extension("explains+")
    }

    /// The ref of the last session that a new one has pruned.
    pub fn sweep_cursor(self) -> PathBuf {
        self.common_dir.join("checkpoint/swept")
    }

    /// The cache of which nested checkpoints each session names.
    pub fn nested_links(self) -> PathBuf {
        self.common_dir.join("checkpoint/nested-links.json")
    }

    /// The cache in which `blame` and `why` look up the sessions' changes.
    pub fn authorship_index(self) -> PathBuf {
        self.common_dir.join("checkpoint/authorship/index.sqlite")
    }

    /// The cache that `search` finds words in.
    pub fn search_index(self) -> PathBuf {
        self.common_dir.join("checkpoint/search/index.sqlite")
    }

    /// Held by the one process that uses the search index.
    pub fn search_lock(self) -> PathBuf {
        self.common_dir.join("checkpoint/search/lock")
    }

    /// The loose objects that pruning has dropped, one id to a line.
    pub fn dropped_objects(self) -> PathBuf {
        self.common_dir.join("checkpoint/dropped-objects")
    }

    /// The last measurement of the disk that checkpoints take.
    pub fn measured_size(self) -> PathBuf {
        self.common_dir.join("checkpoint/size.json")
    }

    /// Its length tells how much has been written since that measurement.
    pub fn size_tally(self) -> PathBuf {
        self.common_dir.join("checkpoint/size-tally")
    }

    /// The files that restores have moved aside. They are the only copy, so they are not in the state directory.
    pub fn rescued(self) -> PathBuf {
        self.common_dir.join("checkpoint-rescued")
    }

    /// The copies of precious files. They may be the only ones, so they are not in the state directory.
    pub fn precious(self) -> PathBuf {
        self.common_dir.join("checkpoint-precious")
    }

    pub fn precious_key(self) -> PathBuf {
        self.precious().join("key")
    }

    pub fn precious_of(self, session: &Name) -> PathBuf {
        self.precious().join(format!("s-{session}"))
    }

    /// The fingerprints of forgotten texts. They cannot be found again, so they are not in the state directory.
    pub fn forgotten_texts(self) -> PathBuf {
        self.common_dir.join("checkpoint-forgotten")
    }

    /// It may have the only copy of some LFS content, so it is not in the state directory.
    fn lfs(self) -> PathBuf {
        self.common_dir.join("checkpoint-lfs")
    }

    /// The LFS content that checkpoints name.
    pub fn lfs_kept(self) -> PathBuf {
        self.lfs().join("objects")
    }

    /// It has the id of the session's newest checkpoint whose LFS content is kept.
    pub fn lfs_marker(self, session: &Name) -> PathBuf {
        let file = format!("s-{session}");
        self.lfs().join("sessions").join(file)
    }

    /// It exists once the LFS content of every session has been kept.
    pub fn lfs_stamp(self) -> PathBuf {
        self.lfs().join("sessions/all")
    }

    /// The files that one restore moved out of the working tree.
    pub fn rescued_by(self, restore: Uid) -> PathBuf {
        self.rescued().join(restore.to_string())
    }

    /// The file outside the working tree that one restore replaced.
    pub fn rescued_outside_by(self, restore: Uid) -> PathBuf {
        self.rescued_by(restore).with_extension("outside")
    }

    /// Says why `import` must not take an agent's session for a new one. No ref has that, so it is not in the state
    /// directory.
    pub fn import_mark(self, native_session_id: &str) -> PathBuf {
        let digest = xxhash_rust::xxh3::xxh3_128(native_session_id.as_bytes());
        let directory = self.common_dir.join("checkpoint-known");
        directory.join(format!("{digest:032x}"))
    }
}
