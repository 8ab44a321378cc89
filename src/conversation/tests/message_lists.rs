//! The events that the reader of message lists gives.

use serde_json::{Value, json};

use crate::conversation::readers::messages::MessagesReader;
use crate::conversation::readers::{Event, Reader, SUMMARY_MARKER};
use crate::model::Usage;
use crate::model::conversation::Memory;

fn read(record: &Value) -> Vec<Event> {
    MessagesReader.read(record, &mut Memory::default())
}

#[test]
fn text_is_read_by_its_role() {
    let cases = [
        (
            "system",
            json!("rules"),
            Some(Event::SystemPrompt("rules".into())),
        ),
        ("user", json!("hi"), Some(Event::Prompt("hi".into()))),
        (
            "user",
            json!([{"text": "<system-reminder>x"}, {"text": "hi"}]),
            Some(Event::Prompt("hi".into())),
        ),
        (
            "user",
            json!([{"type": "image"}]),
            Some(Event::Prompt("[attachment]".into())),
        ),
        ("user", json!("[SYSTEM] Task state"), None),
        ("assistant", json!(" \n"), None),
        (
            "model",
            json!([{"text": "hm", "thought": true}, {"text": "a"}, "b"]),
            Some(Event::Say("a\nb".into())),
        ),
        ("narrator", json!("x"), None),
    ];
    for (role, content, event) in cases {
        let record = json!({"role": role, "content": content});
        assert_eq!(read(&record), Vec::from_iter(event), "{record}");
    }
    let summary = json!({"role": "user", "content": format!("{SUMMARY_MARKER}\n\nSo far")});
    let expected = [Event::Compaction, Event::Summary("So far".into())];
    assert_eq!(read(&summary), expected);
}

#[test]
fn each_style_of_tool_call_gives_the_same_event() {
    let input = json!({"path": "a"});
    let quoted = input.to_string();
    let records = [
        json!({"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "edit", "input": input}]}),
        json!({"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "edit", "arguments": quoted}}]}),
        json!({"type": "function_call", "call_id": "1", "name": "edit", "arguments": quoted}),
    ];
    let expected = [Event::Call {
        id: "1".into(),
        name: "edit".into(),
        input,
    }];
    for record in records {
        assert_eq!(read(&record), expected, "{record}");
    }
}

#[test]
fn each_style_of_tool_result_gives_the_same_event() {
    let records = [
        json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "ok"}]}),
        json!({"role": "tool", "tool_call_id": "1", "content": "ok"}),
        json!({"type": "function_call_output", "call_id": "1", "output": "ok"}),
    ];
    let expected = [Event::Result {
        id: "1".into(),
        text: "ok".into(),
    }];
    for record in records {
        assert_eq!(read(&record), expected, "{record}");
    }
}

#[test]
fn input_tokens_leave_out_the_cache_in_both_styles() {
    let styles = [
        json!({"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 5}),
        json!({"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 30}, "completion_tokens": 5}),
    ];
    let usage = Usage::of([("input", 70), ("cache_read", 30), ("output", 5)]);
    for counts in styles {
        let events = read(&json!({"role": "assistant", "usage": counts}));
        assert_eq!(events, [Event::Request(100), Event::Spent(usage.clone())]);
    }
}

#[test]
fn a_response_that_is_written_again_is_counted_once() {
    let mut memory = Memory::default();
    for (id, output, spent) in [("a", 5, 5), ("a", 8, 3), ("b", 8, 8), ("a", 8, 0)] {
        let record = json!({"role": "assistant", "id": id, "usage": {"output_tokens": output}});
        let events = MessagesReader.read(&record, &mut memory);
        assert_eq!(
            events[1],
            Event::Spent(Usage::of([("output", spent)])),
            "{record}"
        );
    }
}
