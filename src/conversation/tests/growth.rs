//! A conversation file that grows or is replaced between checkpoints.

use serde_json::json;

use super::fixture::{FORMS, Fixture, lines};

#[test]
fn appended_records_are_stored_without_reading_the_old_ones() {
    let fixture = Fixture::new();
    for form in FORMS {
        let mut first = fixture.store(form("u1 c1 r1 a1"));
        // A comparison would find that these records differ, and store every record again.
        first.chunk = fixture.store(form("u7 c7 r7 a7")).chunk;
        let text = form("u1 c1 r1 a1 u2 c2");
        let later = fixture.ingest(&text, Some(&first)).unwrap();
        let whole = fixture.store(&text);
        assert_eq!(later.tools, ["c2"]);
        assert_eq!(later.conversation.stats, whole.stats);
        assert_eq!(later.conversation.source, whole.source);
        assert_eq!(later.conversation.layout, whole.layout);
    }
}

#[test]
fn an_error_in_appended_records_names_its_line_in_the_file() {
    let fixture = Fixture::new();
    let cases = [
        (
            "{\"role\":\"user\",\"content\":\"u\"}\n",
            "{\"role\":\"user\",\"content\":\"u\"}\n\n7\n",
        ),
        (
            "[\n{\"role\":\"user\",\"content\":\"u\"}]",
            "[\n{\"role\":\"user\",\"content\":\"u\"},\n7]",
        ),
    ];
    for (first, later) in cases {
        let error = fixture
            .ingest(later, Some(&fixture.store(first)))
            .err()
            .unwrap();
        assert!(error.to_string().contains("line 3:"), "{error}");
    }
}

#[test]
fn a_half_written_record_is_left_for_next_time() {
    let fixture = Fixture::new();
    let text = lines("u1 a1");
    let first = fixture.store(&text[..text.len() - 5]);
    assert_eq!(fixture.text(&first), lines("u1"));
    assert_eq!(fixture.text(&fixture.update(&first, &text)), text);
}

#[test]
fn turns_are_numbered_straight_across_segments() {
    let fixture = Fixture::new();
    // The later script, then its segment, the prompts of all turns, and the count of tool calls.
    let cases = [
        ("u1 c1 r1 a1 u2 c2 r2 a2 u3", 1, "u1 u2 u3", 2),
        ("u1 a9", 2, "u1", 0),
        ("u3 a3", 2, "u1 u2 u3", 2),
        ("s u2 c2 r2 a2 u3", 2, "u1 u2 u3", 2),
        ("u2 a2", 2, "u1 u2", 1),
    ];
    for form in FORMS {
        let first = fixture.store(form("u1 c1 r1 a1 u2 c2 r2 a2"));
        for (script, segment, prompts, tool_calls) in cases {
            let later = fixture.update(&first, form(script));
            let turns = fixture.outline(&later);
            let listed = Vec::from_iter(turns.iter().map(|turn| turn.prompt.as_str()));
            assert_eq!(listed.join(" "), prompts, "{script}");
            assert!(
                turns.iter().map(|turn| turn.number).eq(1..=later.turns()),
                "{script}"
            );
            assert_eq!(later.segment, segment, "{script}");
            assert_eq!(later.tool_calls(), tool_calls, "{script}");
        }
    }
}

#[test]
fn a_running_total_of_tokens_is_counted_once() {
    let fixture = Fixture::new();
    let mut previous = None;
    // A total that falls has started again.
    for (total, spent) in [(100, 100), (150, 50), (150, 0), (20, 20)] {
        let text = json!({"token_usage": {"input": total}, "messages": []}).to_string();
        let ingested = fixture.ingest(text, previous.as_ref()).unwrap();
        assert_eq!(ingested.spent.get("input"), spent, "{total}");
        previous = Some(ingested.conversation);
    }
}
