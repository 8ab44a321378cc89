//! The task, context samples and the briefing.

use serde_json::json;

use crate::support::*;

#[test]
fn update_merges_each_field_in_its_own_way() {
    let p = Project::new();
    for line in ["task read", "task update --status completed"] {
        has(&p.session("").refused(line), "write one first");
        has(&p.refused(line), "task write");
    }
    let yaml = "task: Fix it\nprogress:\n  - {step: one, status: in_progress}\nstate: {a: 1, b: 1}\ndecisions: [x]\nblocked: [wall]\nunresolved: [why]\n";
    p.feed("task write --from -", yaml).ok();
    let update = json!({"progress": [{"step": "two"}, {"step": "one", "status": "completed", "result": "ok"}], "state": {"b": 2}, "decisions": ["y"], "blocked": []});
    p.feed("task update --from -", update.to_string()).ok();
    let task = p.json("task read");
    assert_eq!(
        task["progress"],
        json!([{"step": "one", "status": "completed", "result": "ok"}, {"step": "two", "status": "pending"}])
    );
    assert_eq!(
        task["state"],
        json!({"a": 1, "b": 2, "active_branch": "main", "last_commit": p.git("rev-parse HEAD")})
    );
    assert_eq!(
        [&task["decisions"], &task["blocked"], &task["unresolved"]],
        [&json!(["x", "y"]), &json!([]), &json!(["why"])]
    );
    p.feed("task write --from -", task.to_string()).ok();
    p.ok("fork last child");
    p.ok("task clear");
    p.refused("task read");
    assert_eq!(
        p.session("child").json("task read")["progress"],
        task["progress"]
    );
    assert_eq!(p.ids("list --session s").len(), 4);
}

#[test]
fn a_bad_task_is_refused_by_name_and_the_stored_one_stays() {
    let p = Project::new();
    p.ok("task write --task kept");
    let laughs = (1..12).fold("state:\n  k0: &k0 [a, a]\n".to_owned(), |text, at| {
        text + &format!(
            "  k{at}: &k{at} [{}]\n",
            vec![format!("*k{}", at - 1); 9].join(", ")
        )
    });
    let cases = [
        ("{\"decisons\": []}".to_owned(), "decisons"),
        ("progress: [{step: a, status: done}]".to_owned(), "'done'"),
        (format!("decisions: [{}]", "x".repeat(300_000)), "256 KiB"),
        (laughs, "task document"),
        ("[1".to_owned(), "neither JSON nor YAML"),
    ];
    for (document, complaint) in cases {
        let ran = p.feed("task update --from -", document);
        assert_eq!(ran.code, 1);
        has(&ran.err, complaint);
    }
    has(&p.refused("task update --step a=complete"), "'complete'");
    has(
        &p.refused("task write --status blocked"),
        "'task' is required",
    );
    assert_eq!(
        (p.json("task read")["task"].clone(), p.ids("list").len()),
        (json!("kept"), 1)
    );
}

#[test]
fn each_shape_of_report_is_understood() {
    let p = Project::new();
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 30});
    let cases = [
        (
            json!({"context_window": {"context_window_size": 200, "used_tokens": 50}, "model": "m"}),
            json!([200, 50, 25.0, "m"]),
        ),
        (
            json!({"context_window": {"window_tokens": 200, "current_usage": usage}, "model": {"id": "i"}}),
            json!([200, 60, 30.0, "i"]),
        ),
        (
            json!({"context_window_size": 600, "usage": usage, "model": {"display_name": "d"}}),
            json!([600, 60, 10.0, "d"]),
        ),
        (
            json!({"context_window": 100, "used_tokens": -5, "used_percentage": "many"}),
            json!([100, null, null, null]),
        ),
        (
            json!({"context_window": {"input_tokens": 7, "used_percentage": 250}}),
            json!([null, 7, 100.0, null]),
        ),
    ];
    for (report, expected) in cases {
        p.feed("context record", report.to_string()).ok();
        let status = p.json("context status");
        assert_eq!(
            json!([
                status["window_tokens"],
                status["used_tokens"],
                status["used_percentage"],
                status["model"]
            ]),
            expected
        );
    }
    assert_eq!(p.feed("context record", "[]").code, 1);
}

#[test]
fn phases_and_generations() {
    let p = Project::new();
    let record = |percent: u32| {
        p.feed(
            "context record --json",
            json!({"used_percentage": percent}).to_string(),
        )
        .ok()
        .json()["checkpoint"]["kind"]
            .clone()
    };
    let signal = |line: &str| {
        let status = p.json(&format!("context signal {line}"));
        format!(
            "{} {} {}",
            status["phase"].as_str().unwrap(),
            status["generation"],
            !status["checkpoint"].is_null()
        )
    };
    assert_eq!(
        [record(50), record(85), record(85), record(95)],
        [json!(null), json!("pressure"), json!(null), json!(null)]
    );
    assert_eq!(signal("pre-compact"), "checkpointed 1 true");
    assert_eq!(signal("pre-compact"), "checkpointed 1 false");
    assert_eq!(signal("pre-compact --manual"), "checkpointed 2 true");
    assert_eq!(signal("post-compact"), "checkpointed 2 true");
    p.ok("brief");
    assert_eq!(p.json("context status")["phase"], "checkpointed");
    assert_eq!(signal("delivered"), "recovered 2 true");
    assert_eq!(record(90), "pressure");
    assert_eq!(signal("post-compact"), "degraded 3 true");
    has(&p.ok("context status"), "no checkpoint before it");
    assert_eq!(
        p.json("context signal session-end")["checkpoint"]["kind"],
        "session_end"
    );
}

#[test]
fn the_briefing_is_in_order_and_reports_drift() {
    let p = Project::new();
    p.write("again", "1")
        .write("cleaned", "1")
        .save(fixture_text("conversations/blocks-open-turn.json"));
    p.ok("task write --task TASK --step OPEN --step CANCELLED=cancelled --step DONE=completed --blocked BLOCKER --unresolved QUESTION --decision DECISION");
    p.ok("create --note CONTINUE");
    let text = p.ok("brief");
    let parts = [
        "TASK",
        "OPEN",
        "BLOCKER",
        "QUESTION",
        "DECISION",
        "not to be resumed",
        "CANCELLED",
        "CONTINUE",
        "DONE",
        "Now run the tests",
        "again, cleaned",
        "shell",
        "repository matches",
    ];
    assert!(
        parts
            .map(|part| text
                .find(part)
                .unwrap_or_else(|| panic!("no {part} in {text}")))
            .is_sorted(),
        "{text}"
    );
    p.sh("git switch -qc other; git add cleaned; git commit -qm c; echo 2 >again; echo n >newly");
    let drift = p.json("brief")["drift"].clone();
    assert_eq!(
        [
            &drift["newly_dirty"],
            &drift["no_longer_dirty"],
            &drift["changed_again"]
        ],
        [&json!(["newly"]), &json!(["cleaned"]), &json!(["again"])]
    );
    has(
        &p.ok("brief"),
        "branch changed from main to other.\n- HEAD moved",
    );
}

#[test]
fn the_briefing_fits_whatever_the_input() {
    let p = Project::new();
    let many = |word: &str| {
        Vec::from_iter((0..30).map(|at| format!("{word} {at} {}", "長\n".repeat(150))))
    };
    let steps = Vec::from_iter(many("step").into_iter().map(|step| json!({"step": step})));
    let task = json!({"task": format!("THE TASK {}", "長".repeat(9000)), "progress": steps, "decisions": many("decision"), "blocked": many("wall"), "unresolved": many("why")});
    p.feed("task write --from -", task.to_string()).ok();
    for at in 0..200 {
        p.write(format!("{}{at}", "長".repeat(60)), "x");
    }
    let text = p.ok("brief");
    assert!(text.len() <= 9000, "{}", text.len());
    for part in [
        "THE TASK",
        "step 0",
        "wall 0",
        "Newly dirty (200 paths)",
        "Cut to fit",
        "git checkpoint task read",
    ] {
        has(&text, part);
    }
}
