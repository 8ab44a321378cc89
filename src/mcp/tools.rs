//! The tools that the MCP server offers.

use anyhow::{Result, anyhow, bail};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::model::task::{STEP_STATUSES, TASK_STATUSES, TaskChange};
use crate::model::text;
use crate::service::Repository;
use crate::service::inspect::{brief, diff, list};
use crate::service::restore::checkpoint;
use crate::service::save::{create, task};

/// More than this would crowd the model's context.
const MAX_PATCH_SIZE: usize = 40_000;

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Reads,
    Adds,
    Overwrites,
}

fn tool(
    name: &'static str,
    effect: Effect,
    description: &'static str,
    properties: Value,
    required: &[&str],
) -> Tool {
    let schema = json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
    let annotations = ToolAnnotations::new()
        .read_only(effect == Effect::Reads)
        .destructive(effect == Effect::Overwrites)
        .open_world(false);
    Tool::new(name, description, object(schema)).with_annotations(annotations)
}

fn object(value: Value) -> JsonObject {
    if let Value::Object(fields) = value {
        fields
    } else {
        JsonObject::new()
    }
}

pub fn all() -> Vec<Tool> {
    let string = |description: &str| json!({"type": "string", "description": description});
    let strings = |description: &str| json!({"type": "array", "items": {"type": "string"}, "description": description});
    let flag = |description: &str| json!({"type": "boolean", "description": description});
    let id = string("A checkpoint, as checkpoint_list names it. By default the newest.");
    let step = json!({
        "type": "object",
        "properties": {"step": {"type": "string"}, "status": {"type": "string", "enum": STEP_STATUSES}, "result": {"type": "string"}},
        "required": ["step"],
    });
    vec![
        tool(
            "checkpoint",
            Effect::Adds,
            "Keep your task's state outside your context, so that it survives compaction and restarts. Write it when you begin work of \
             several steps, update it after each step or decision, read it when unsure where you were, and clear it when done. Earlier \
             versions are kept.",
            json!({
                "action": {"type": "string", "enum": ["write", "update", "read", "clear"]},
                "task": string("The task in one line. Required by write."),
                "status": {"type": "string", "enum": TASK_STATUSES},
                "progress": {"type": "array", "items": step, "description": "Steps. Update changes a step with the same text, and appends the others."},
                "state": {"type": "object", "description": "Any facts worth keeping, such as tests_status. Update merges them by key."},
                "decisions": strings("What was decided, and why. Update appends."),
                "blocked": strings("What blocks the task. Replaces the list; an empty one clears it."),
                "unresolved": strings("Open questions. Replaces the list; an empty one clears it."),
            }),
            &["action"],
        ),
        tool(
            "checkpoint_create",
            Effect::Adds,
            "Save all the files in the working tree, untracked ones too, without touching git's branches or index. Call it before a risky \
             change, and at a state worth returning to.",
            json!({"message": string("What this state is."), "label": string("A short name to find it by."), "note": string("What to do next.")}),
            &[],
        ),
        tool(
            "checkpoint_list",
            Effect::Reads,
            "List checkpoints, newest first. Call it to find the id of an earlier state.",
            json!({"limit": {"type": "integer", "minimum": 1}, "steps": flag("List each tool call, not whole turns."), "all_sessions": flag("Not only your own session.")}),
            &[],
        ),
        tool(
            "checkpoint_diff",
            Effect::Reads,
            "Show what a checkpoint changed, or compare it with another or with the working tree. Call it to review your work, and before a restore.",
            json!({"id": id, "other": string("The checkpoint to compare it with."), "worktree": flag("Compare it with the files as they are now."), "paths": strings("Only these paths.")}),
            &[],
        ),
        tool(
            "checkpoint_brief",
            Effect::Reads,
            "Get your task, its open steps and decisions, and how the repository has changed since. Call it after your context was compacted, or when you take over earlier work.",
            json!({"id": id}),
            &[],
        ),
        tool(
            "checkpoint_restore",
            Effect::Overwrites,
            "Put the files back as a checkpoint has them, overwriting edits and removing newer files. The present files are saved first, so \
             the user can undo it. Call it to abandon an approach, or when the user asks; try dry_run first.",
            json!({"id": string("The checkpoint."), "paths": strings("Only these paths."), "dry_run": flag("Only report what would change."), "keep_new": flag("Leave newer files.")}),
            &["id"],
        ),
    ]
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    id: Option<Value>,
    other: Option<Value>,
    message: Option<String>,
    label: Option<String>,
    note: Option<String>,
    limit: Option<usize>,
    steps: bool,
    all_sessions: bool,
    worktree: bool,
    dry_run: bool,
    keep_new: bool,
    paths: Vec<String>,
}

fn parse<T: DeserializeOwned>(arguments: JsonObject) -> Result<T> {
    T::deserialize(Value::Object(arguments)).map_err(|error| anyhow!("invalid arguments: {error}"))
}

pub fn call(repository: &Repository, name: &str, mut given: JsonObject) -> Result<JsonObject> {
    let Some(tool) = all().into_iter().find(|tool| tool.name == name) else {
        bail!("there is no tool '{}'", text::one_line(name, 60))
    };
    given.retain(|_, value| !value.is_null());
    if name == "checkpoint" {
        return keep_task(repository, given).map(object);
    }
    if let Some(unknown) = given
        .keys()
        .find(|key| tool.input_schema["properties"].get(key).is_none())
    {
        bail!("{name} has no argument '{}'", text::one_line(unknown, 60));
    }
    let given = parse::<Arguments>(given)?;
    // A model may well write a checkpoint's number as a number.
    let [id, other] = [given.id, given.other]
        .map(|id| id.map(|id| id.as_str().map_or_else(|| id.to_string(), str::to_owned)));
    let paths: Vec<_> = given.paths.into_iter().map(Into::into).collect();
    let result = match name {
        "checkpoint_create" => {
            let options = create::CreateRequest {
                message: given.message,
                label: given.label,
                note: given.note,
                ..Default::default()
            };
            serde_json::to_value(create::create(repository, options)?)?
        }
        "checkpoint_list" => {
            let sessions = if given.all_sessions {
                list::Sessions::All
            } else {
                list::Sessions::Current
            };
            let request = list::ListRequest {
                sessions,
                limit: Some(given.limit.unwrap_or(20)),
                steps: given.steps,
                ..Default::default()
            };
            json!({"checkpoints": list::list(repository, request)?})
        }
        "checkpoint_diff" => {
            let request = diff::DiffRequest {
                id,
                other,
                worktree: given.worktree,
                paths,
                style: diff::PatchStyle::Readable,
                max_patch_size: Some(MAX_PATCH_SIZE),
            };
            let mut report = diff::diff(repository, request)?;
            report.files.truncate(500);
            json!({"files": report.files, "patch": report.patch, "truncated": report.truncated})
        }
        "checkpoint_brief" => {
            json!({"briefing": brief::brief(repository, brief::BriefRequest { id })?.text})
        }
        _ => {
            let id = Some(id.ok_or_else(|| anyhow!("the argument 'id' is required"))?);
            // The caller's conversation goes on, so only its files can go back.
            let options = checkpoint::RestoreRequest {
                id,
                dry_run: given.dry_run,
                keep_new: given.keep_new,
                only: Some(checkpoint::Part::Files),
                paths,
                ..Default::default()
            };
            let report = checkpoint::restore(repository, options)?.restored;
            if let Some(failure) = report.failed.first() {
                bail!(
                    "'{}' could not be restored: {}",
                    failure.path,
                    failure.reason
                );
            }
            serde_json::to_value(report)?
        }
    };
    Ok(object(result))
}

fn keep_task(workspace: &Repository, mut given: JsonObject) -> Result<Value> {
    Ok(
        match given
            .shift_remove("action")
            .as_ref()
            .and_then(Value::as_str)
        {
            Some("read") => json!({"task": task::read(workspace, Default::default())?}),
            Some("clear") => {
                json!({"checkpoint": task::clear(workspace)?.checkpoint.map(|checkpoint| checkpoint.id())})
            }
            Some(action @ ("write" | "update")) => {
                let change = TaskChange::from_json(Value::Object(given))?;
                let report = if action == "update" {
                    task::update(workspace, change)?
                } else {
                    task::write(workspace, change)?
                };
                json!({"checkpoint": report.checkpoint.map(|checkpoint| checkpoint.id()), "task": report.task})
            }
            _ => bail!("the argument 'action' must be write, update, read or clear"),
        },
    )
}
