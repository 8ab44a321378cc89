//! `--json` may gain fields, but it keeps every one that the release printed, with its type.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::release::released;
use crate::support::*;

/// Run in this order, after two checkpoints with a conversation.
const COMMANDS: [&str; 39] = [
    "status",
    "create --label three --usage input=1",
    "create",
    "list",
    "show 2",
    "diff 2",
    "restore 1 --dry-run",
    "restore 1",
    "undo",
    "redo",
    "undo",
    "history",
    "history 1",
    "rewind 1",
    "task write --task t --step s",
    "task read",
    "task update --blocked b",
    "context status",
    "context signal pre-compact",
    "brief",
    "task clear",
    "blame a.txt",
    "search one",
    "bisect -- grep -q a a.txt",
    "export 2",
    "revert 2",
    "push",
    "fetch",
    "sessions",
    "clone ../remote.git ../clone",
    "fork 1 child",
    "resume s",
    "forget a.txt",
    "prune --keep 9",
    "delete child",
    "enable --agent codex --remote origin",
    "status",
    "doctor",
    "disable",
];

/// Each value in a report, as its path and type: `.files[].path: string`.
fn fields(report: &Value) -> BTreeSet<String> {
    let mut fields = BTreeSet::new();
    let mut pending = vec![(String::new(), report)];
    while let Some((path, value)) = pending.pop() {
        let type_name = match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(items) => {
                for item in items {
                    pending.push((format!("{path}[]"), item));
                }
                "array"
            }
            Value::Object(members) => {
                for (key, member) in members {
                    pending.push((format!("{path}.{key}"), member));
                }
                "object"
            }
        };
        fields.insert(format!("{path}: {type_name}"));
    }
    fields
}

fn prepare(p: Project) -> Project {
    p.add_remote();
    p.save(chat(&["one"]));
    p.write("a.txt", "two\n").save(chat(&["one", "two"]));
    p.write("unsaved", "x\n");
    p
}

#[test]
fn every_field_that_it_printed_is_still_printed() {
    let old = prepare(released(&Project::new()));
    let ours = prepare(Project::new());
    let mut missing = Vec::new();
    for line in COMMANDS {
        let printed_then = fields(&old.json(line));
        let printed_now = fields(&ours.json(line));
        assert!(printed_then.len() > 1, "{line} printed no field");
        for field in printed_then.difference(&printed_now) {
            missing.push(format!("{line}: {field}"));
        }
    }
    assert!(missing.is_empty(), "{missing:#?}");
}
