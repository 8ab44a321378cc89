//! Rewinding and compacting.

use anyhow::Result;
use serde_json::{Value, json};

use super::fixture::{FORMS, Fixture, lines, messages};
use crate::conversation::edit::{self, CompactOptions, Compaction};
use crate::conversation::readers::{Event, Reader, Readers, SUMMARY_MARKER};
use crate::model::ErrorKind;
use crate::model::conversation::{Conversation, Memory};
use crate::model::error::kind_of;
use crate::model::task::Task;

fn rewind(fixture: &Fixture, conversation: &Conversation, turn: usize) -> Conversation {
    let turn = &fixture.outline(conversation)[turn - 1];
    let segments = fixture.segments(conversation);
    edit::ending_at(&fixture.objects, &fixture.readers, &segments, turn).unwrap()
}

fn compact(
    fixture: &Fixture,
    conversation: &Conversation,
    task: Option<&Task>,
) -> Result<Compaction> {
    let options = CompactOptions {
        summary: fixture.redactor.text("So far."),
        task,
        redactor: &fixture.redactor,
        readers: &fixture.readers,
    };
    edit::compact(&fixture.objects, conversation, options)
}

#[test]
fn a_rewind_gives_the_file_as_it_stood_after_that_turn() {
    let fixture = Fixture::new();
    let cases = [(1, "s u1 c1 r1 a1"), (2, "s u1 c1 r1 a1 u2 a2")];
    for form in FORMS {
        let whole = fixture.store(form("s u1 c1 r1 a1 u2 a2 u3 c3"));
        let compacted = compact(&fixture, &whole, None).unwrap().conversation;
        for (turn, script) in cases {
            for conversation in [&whole, &compacted] {
                let rewound = rewind(&fixture, conversation, turn);
                assert_eq!(fixture.text(&rewound), form(script));
                assert_eq!(rewound.stats, fixture.store(form(script)).stats);
                assert_eq!(rewound.segment, 1);
                assert_eq!(rewound.source, None);
            }
        }
    }
}

#[test]
fn compaction_keeps_the_system_prompt_and_the_turn_in_flight() {
    let fixture = Fixture::new();
    // The script, what is kept before the summary, and what is kept after it.
    let cases = [
        ("u1 a1 u2 a2", "", ""),
        ("s1 s2 u1 a1 s3 u2 a2", "s1 s2", ""),
        ("s u1 a1 u2", "s", "u2"),
        ("u1 a1 u2 c2 r2", "", "u2 c2 r2"),
        // A cut at u3 would part a result from its call.
        ("u1 a1 u2 c2 u3 r2", "", "u2 c2 u3 r2"),
        ("s c1 r1", "s", "c1 r1"),
    ];
    let summary = json!({"role": "user", "content": format!("{SUMMARY_MARKER}\n\nSo far.")});
    for (script, before, after) in cases {
        let old = fixture.store(lines(script));
        let Compaction {
            conversation,
            folded,
            ..
        } = compact(&fixture, &old, None).unwrap();
        let expected = [messages(before), vec![summary.clone()], messages(after)].concat();
        assert_eq!(
            fixture.records(&conversation).unwrap(),
            expected,
            "{script}"
        );
        assert_eq!(
            folded.kept_system_messages,
            messages(before).len() as u64,
            "{script}"
        );
        assert_eq!(
            folded.kept_messages,
            messages(after).len() as u64,
            "{script}"
        );
        assert_eq!(
            folded.folded_messages,
            old.records + 1 - conversation.records,
            "{script}"
        );
        assert_eq!(conversation.turns(), old.turns(), "{script}");
        assert_eq!(conversation.tool_calls(), old.tool_calls(), "{script}");
        assert_eq!(
            fixture.outline(&conversation).len() as u64,
            old.turns(),
            "{script}"
        );
    }
}

#[test]
fn the_task_follows_the_summary() {
    let fixture = Fixture::new();
    let old = fixture.store(lines("u1 a1"));
    let task = Task::default();
    let compaction = compact(&fixture, &old, Some(&task)).unwrap();
    let records = fixture.records(&compaction.conversation).unwrap();
    assert_eq!(
        records[1]["content"],
        format!("[SYSTEM] Task state:\n\n{:#}", json!(task))
    );
    assert!(compaction.folded.kept_task);
}

struct AgentReader;

impl Reader for AgentReader {
    fn name(&self) -> &'static str {
        "some-agent"
    }

    fn recognises(&self, _record: &Value) -> bool {
        true
    }

    fn read(&self, _record: &Value, _memory: &mut Memory) -> Vec<Event> {
        Vec::new()
    }
}

#[test]
fn only_message_lists_are_compacted() {
    let mut fixture = Fixture::new();
    fixture.readers = Readers::new([&AgentReader as &dyn Reader]);
    let transcript = fixture.store("{\"kind\":1}\n");
    let error = compact(&fixture, &transcript, None).err().unwrap();
    assert_eq!(kind_of(&error), ErrorKind::Unsupported);
    // The agent's reader would take these records too, but message lists are tried first.
    assert!(compact(&fixture, &fixture.store(lines("u1 a1")), None).is_ok());
}

/// The objects of a conversation to which a later release might add a field.
const EXTENSIBLE: [&str; 4] = ["", "/stats", "/layout", "/source"];

fn with_new_fields(conversation: &Conversation) -> Conversation {
    let mut value = json!(conversation);
    for pointer in EXTENSIBLE {
        value.pointer_mut(pointer).unwrap()["new"] = json!(true);
    }
    serde_json::from_value(value).unwrap()
}

fn places_of_new_fields(conversation: &Conversation) -> Vec<&'static str> {
    let value = json!(conversation);
    let has_field = |pointer: &&str| value.pointer(&format!("{pointer}/new")).is_some();
    EXTENSIBLE.into_iter().filter(has_field).collect()
}

#[test]
fn unknown_fields_survive_except_in_what_is_rebuilt() {
    let fixture = Fixture::new();
    for form in FORMS {
        let old = with_new_fields(&fixture.store(form("u1 a1 u2 a2")));
        let compacted = compact(&fixture, &old, None).unwrap().conversation;
        let closed = fixture.segments(&compacted).remove(0);
        let cases = [
            (
                "extended",
                fixture.update(&old, form("u1 a1 u2 a2 u3")),
                vec!["", "/stats"],
            ),
            ("replaced", fixture.update(&old, form("u9")), vec![""]),
            ("rewound", rewind(&fixture, &old, 1), vec!["", "/layout"]),
            ("compacted", compacted, vec!["", "/layout"]),
            ("closed", closed, vec!["", "/stats", "/layout"]),
        ];
        for (name, conversation, places) in cases {
            assert_eq!(places_of_new_fields(&conversation), places, "{name}");
        }
    }
}
