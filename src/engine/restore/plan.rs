//! Working out what a restore must change, here and in nested repositories. Planning changes nothing.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use gix::ObjectId;

use super::options::{RestoreOptions, Switch};
use super::precious_files::{PreciousFiles, Returning};
use super::report::{FileAction, FileChange, RestoreReport};
use super::reversal::Reversal;
use super::target::Target;
use super::unsaved;
use crate::engine::access::Access;
use crate::engine::capture::capture;
use crate::engine::nested;
use crate::engine::nested_worktree::restore_in;
use crate::engine::working_state::WorkingState;
use crate::git::tree::EntryKind;
use crate::git::{Repo, head, index, tree};
use crate::git_state;
use crate::model::note::{Link, Omission};
use crate::model::text::listing;
use crate::model::{Checkpoint, Error, ErrorKind, Name, RepoPath, Uid};
use crate::worktree::Files;
use crate::worktree::checkout::make_plan;
use crate::worktree::checkout::plan::{self, Action, Plan};

/// The plan for one repository, with those for the repositories inside it.
pub struct RestorePlan<A: Access> {
    pub(super) checkout: Plan,
    pub(super) present: Start,
    pub(super) target: Files,
    pub(super) switch: Option<Switch>,
    pub(super) git: git_state::Plan,
    pub(super) precious: Vec<Returning>,
    pub(super) unsaved_turn: Option<u64>,
    pub(super) nested: Vec<NestedPlan<A>>,
}

/// The files that a restore starts from, as a checkpoint of them would describe them.
#[derive(Clone, Copy)]
pub(super) struct Start {
    pub tree: ObjectId,
    pub details: Uid,
}

/// A nested repository stays held from its plan until that has been applied.
pub(super) struct NestedPlan<A: Access> {
    pub path: RepoPath,
    pub plan: RestorePlan<A>,
    pub session: A::Session,
    pub access: A,
}

/// Plans the way from `present` to `target`, or refuses if it is not safe.
pub fn plan<A: Access>(
    access: &mut A,
    present: &WorkingState,
    target: &WorkingState,
    options: &RestoreOptions,
) -> Result<RestorePlan<A>> {
    let mut plan = plan_with_nested(access, present, target, options)?;
    // The two states list what their nested repositories omit too, so this is done once, from the outside.
    if let Some(checkpoint) = &target.checkpoint {
        let repo = access.repo();
        let mut unsaved = unsaved::changed_since(repo, checkpoint, &target.files.omitted)?;
        if !options.keep_new {
            unsaved.extend(unsaved::appeared_since(repo, target, present)?);
        }
        unsaved.retain(|omission| (options.selects)(&omission.path));
        let unsaved = plan.report().unmentioned(unsaved);
        plan.checkout.left.extend(unsaved);
    }
    Ok(plan)
}

fn plan_with_nested<A: Access>(
    access: &mut A,
    present: &WorkingState,
    target: &WorkingState,
    options: &RestoreOptions,
) -> Result<RestorePlan<A>> {
    let reversal = Reversal::plan(&access.worktree().workspace, target, options)?;
    let precious = PreciousFiles::plan(access.repo(), options, present, target, &reversal)?;
    let checkout = plan_checkout(access, present, target, options, reversal, &precious)?;
    let git = options
        .git
        .as_ref()
        .map(|git| git.plan.clone())
        .unwrap_or_default();
    if git.work.changes_index() {
        index::check_is_unlocked(access.repo())?;
    }
    // A merge that was in progress at the target too is a part of the state that comes back.
    let operation =
        || head::operation_in_progress(access.repo()).map(|operation| operation.to_string());
    let goes_on = options
        .git
        .as_ref()
        .is_some_and(|git| git.operation == operation());
    let changes_something = !checkout.is_empty() || !git.work.is_empty();
    if options.switch.is_some() {
        check_switch_is_safe(access.repo(), options)?;
    } else if changes_something && !options.force && !goes_on {
        let hint =
            "nothing was changed; finish or abort it, or add --force to change the files anyway";
        check_no_operation_in_progress(access.repo(), hint)?;
    }

    let mut plan = RestorePlan {
        checkout,
        present: Start {
            tree: present.files.tree,
            details: present.details,
        },
        target: target.files.clone(),
        switch: options.switch.clone(),
        git,
        precious: precious.returning,
        unsaved_turn: options.unsaved_turn,
        nested: Vec::new(),
    };
    for wanted in &target.links {
        let Some(current) = nested::link_at(&present.links, &wanted.path) else {
            plan.leave_if_not_checked_out(wanted, target, options);
            continue;
        };
        // Even if its files are the same, it may have rescued or precious files to get back.
        let has_precious = options
            .git
            .as_ref()
            .is_some_and(|git| git.inside(&wanted.path).is_some());
        if current.files != wanted.files || !options.reverses.is_empty() || has_precious {
            plan.add_nested(access, wanted, &current.session, options)
                .with_context(|| format!("in '{}'", wanted.path))?;
        }
    }
    Ok(plan)
}

fn plan_checkout<A: Access>(
    access: &mut A,
    present: &WorkingState,
    target: &WorkingState,
    options: &RestoreOptions,
    reversal: Reversal,
    precious: &PreciousFiles,
) -> Result<Plan> {
    let repo = access.worktree().workspace.repo.clone();
    let precious_placements = || precious.returning.iter().map(|file| &file.placement);
    // A file outside a sparse checkout needs no place on disk if the index gets it back.
    let stays_sparse = |path: &RepoPath| {
        options
            .git
            .as_ref()
            .is_some_and(|git| git.plan.work.changes_entry(path))
            && target.files.details.of(path, EntryKind::Blob).is_sparse()
            && repo
                .on_disk(path)
                .is_ok_and(|file| file.symlink_metadata().is_err())
    };
    let selects = |path: &RepoPath| {
        (options.selects)(path) && !reversal.untouched.contains(path) && !stays_sparse(path)
    };
    let placements = options
        .placement
        .iter()
        .chain(&reversal.returning)
        .chain(precious_placements());
    let placements = placements.map(|file| (file.path.clone(), file.source.clone()));
    let protects = |path: &RepoPath, entry| {
        let would_lose_hooks = options.hook_files.would_lose_hooks(&repo, path, entry);
        would_lose_hooks.then_some("it holds the checkpoint hooks")
    };
    let checkout_options = plan::Options {
        selects: &selects,
        protects: &protects,
        // A file that an incomplete target lacks may be one that it omitted.
        keep_new: options.keep_new || !target.is_complete,
        foreign: target.worktree != repo.worktree_id() || !target.is_complete,
        remove_ignored: !options.reverses.is_empty(),
        placements: placements.collect(),
        to_rewrite: reversal.rewritten.iter().cloned().collect(),
        unwanted: reversal
            .created
            .iter()
            .chain(&precious.unwanted)
            .cloned()
            .collect(),
    };
    let scanning = access.worktree_mut().scanning();
    let mut checkout = make_plan(
        scanning.objects,
        scanning.scanner,
        &present.files,
        &target.files,
        checkout_options,
    )?;
    // What was ignored or held when it was rescued must not be captured when it is back.
    for file in &reversal.returning {
        if !reversal.public.contains(&file.path)
            && tree::entry_at(scanning.objects, target.files.tree, &file.path)?.is_none()
        {
            checkout.to_hold.push(file.path.clone());
        }
    }
    checkout
        .to_hold
        .extend(precious_placements().map(|file| file.path.clone()));
    checkout.left.extend(reversal.left);
    checkout.left.extend(precious.left.iter().cloned());
    Ok(checkout)
}

fn check_no_operation_in_progress(repo: &Repo, hint: &str) -> Result<()> {
    let Some(operation) = head::operation_in_progress(repo) else {
        return Ok(());
    };
    let root = repo.workdir()?.display();
    let message = format!("a {operation} is in progress in '{root}'");
    bail!(Error::new(ErrorKind::Conflict, message).hint(hint))
}

fn check_switch_is_safe(repo: &Repo, options: &RestoreOptions) -> Result<()> {
    check_no_operation_in_progress(repo, "nothing was changed; finish or abort it")?;
    // `git stash pop` leaves conflicts with no operation in progress.
    if index::has_conflicts(repo)? {
        let message = "cannot switch branches while the index has conflicts";
        bail!(
            Error::new(ErrorKind::Conflict, message)
                .hint("nothing was changed; resolve them, or unstage them with 'git reset'")
        );
    }
    if options.force {
        return Ok(());
    }
    let at_risk = index::paths_only_in_index(repo)?;
    if !at_risk.is_empty() {
        let message = format!(
            "switching branches would drop staged content that is nowhere else: {}",
            listing(at_risk, 5)
        );
        bail!(
            Error::new(ErrorKind::Conflict, message).hint("commit or unstage it, or add --force")
        );
    }
    Ok(())
}

impl<A: Access> RestorePlan<A> {
    pub fn is_empty(&self) -> bool {
        self.checkout.is_empty()
            && self.switch.is_none()
            && self.git.work.is_empty()
            && self.nested.iter().all(|inner| inner.plan.is_empty())
    }

    /// Whether it moves any file aside.
    pub fn rescues_files(&self) -> bool {
        !self.checkout.rescues.is_empty()
            || self.nested.iter().any(|inner| inner.plan.rescues_files())
    }

    /// What applying it would do.
    pub fn report(&self) -> RestoreReport {
        let mut report = RestoreReport {
            switched_to: self.switch.as_ref().map(|switch| switch.head().to_string()),
            git: self.git.work.describe(),
            git_left: self.git.left.clone(),
            ..RestoreReport::default()
        };
        self.add_to_report(&RepoPath::default(), &mut report);
        report
    }

    /// `root` is where this repository is in the outermost one.
    fn add_to_report(&self, root: &RepoPath, report: &mut RestoreReport) {
        let checkout = &self.checkout;
        let full_path = |path: &RepoPath| root.join(path.as_bytes());
        for (path, step) in &checkout.steps {
            let action = match step.action {
                Action::Remove => FileAction::Removed,
                _ if step.existed => FileAction::Modified,
                _ => FileAction::Added,
            };
            let path = full_path(path);
            report.changes.push(FileChange { path, action });
        }

        // A directory is listed only if nothing but its mode changes.
        let parents: HashSet<&[u8]> = checkout
            .steps
            .keys()
            .flat_map(RepoPath::ancestors)
            .collect();
        for directory in checkout.directory_modes.keys() {
            if !parents.contains(directory.as_bytes()) {
                report.changes.push(FileChange {
                    path: full_path(directory),
                    action: FileAction::Modified,
                });
            }
        }

        for (path, reason) in &checkout.rescues {
            report.rescued.push(Omission::new(full_path(path), reason));
        }
        report
            .left
            .extend(nested::from_outside(root, &checkout.left));
        for inner in &self.nested {
            inner.plan.add_to_report(&full_path(&inner.path), report);
        }
    }

    /// After `git submodule deinit` the trees are the same, so nothing else would name the work that stays behind.
    fn leave_if_not_checked_out(
        &mut self,
        link: &Link,
        target: &WorkingState,
        options: &RestoreOptions,
    ) {
        let is_named = self.checkout.left.iter().any(|left| left.path == link.path);
        if !link.uncommitted || is_named || !(options.selects)(&link.path) {
            return;
        }
        let id = target
            .checkpoint
            .as_ref()
            .map(Checkpoint::id)
            .unwrap_or_default();
        let reason = format!(
            "it is not checked out; after 'git submodule update --init', 'git checkpoint restore {id}' brings back its uncommitted work"
        );
        self.checkout
            .left
            .push(Omission::new(link.path.clone(), reason));
    }

    /// Whether one of the nested plans has the locks of `repo`, so that to ask for them would wait for ever.
    fn holds(&self, repo: &Repo) -> bool {
        let mut nested = self.nested.iter();
        nested.any(|inner| inner.access.repo().git_dir == repo.git_dir || inner.plan.holds(repo))
    }

    /// Plans the way to the checkpoint that `link` names, in the repository that it is in.
    fn add_nested(
        &mut self,
        outer: &A,
        link: &Link,
        session_name: &Name,
        options: &RestoreOptions,
    ) -> Result<()> {
        if self.holds(&outer.repo().open_nested(&link.path)?) {
            let reason = "it uses the git directory of another nested repository";
            self.checkout
                .left
                .push(Omission::new(link.path.clone(), reason));
            return Ok(());
        }
        let mut access = nested::open(outer, &link.path, session_name)?;
        let Some(checkpoint) = nested::linked_checkpoint(access.repo(), link)? else {
            let reason = "its checkpoint is not in that repository; fetch it there";
            self.checkout
                .left
                .push(Omission::new(link.path.clone(), reason));
            return Ok(());
        };
        let session = access.current_session()?;
        let present = capture(&mut access, session.as_ref())?;
        let target = Target::load(access.repo(), &checkpoint)?;

        let selects = |path: &RepoPath| (options.selects)(&link.path.join(path.as_bytes()));
        let mut reverses = options.reverses.clone();
        // The first release gave a linked worktree neither a session nor ids of its own.
        if link.session == *session_name {
            for restore in &mut reverses {
                *restore = restore_in(access.repo(), *restore);
            }
        }
        let inner_options = RestoreOptions {
            reverses,
            selects: &selects,
            placement: None,
            switch: None,
            git: options.git.as_ref().and_then(|git| git.inside(&link.path)),
            unsaved_turn: None,
            ..options.clone()
        };
        let plan = plan_with_nested(&mut access, &present, &target.state, &inner_options)?;
        self.nested.push(NestedPlan {
            path: link.path.clone(),
            plan,
            session,
            access,
        });
        Ok(())
    }
}
