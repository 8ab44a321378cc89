//! Running the steps of planning, none of which changes the working tree.

use anyhow::Result;

use super::context::PlanContext;
use super::plan::{Options, Plan};
use super::{compare, hold, obstacles, safety, verify};
use crate::git::{ObjectBuffer, Objects};
use crate::platform::Directory;
use crate::worktree::files::Files;
use crate::worktree::names::Naming;
use crate::worktree::scan::Scanner;

/// The plan for getting from `present`, which `scanner` has just scanned, to `target`.
pub fn make_plan(
    objects: &ObjectBuffer,
    scanner: &Scanner,
    present: &Files,
    target: &Files,
    options: Options,
) -> Result<Plan> {
    let repo = objects.repo();
    let context = PlanContext {
        objects,
        root: Directory::open(repo.workdir()?)?,
        naming: Naming::of(repo)?,
        present,
        target,
        options,
    };
    let mut plan = compare::plan_differences(&context)?;
    safety::check_names(&context, &plan)?;
    obstacles::clear(&context, &mut plan)?;
    hold::plan_holds(&context, scanner, &mut plan)?;
    verify::check_files(objects, scanner, &mut plan)?;
    Ok(plan)
}
