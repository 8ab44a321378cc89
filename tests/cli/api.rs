//! The public Rust interface.

use std::path::Path;
use std::{env, thread};

use git_checkpoint::{
    Bisect, Blame, Checkpoint, Checkpoints, ContextEvent, ContextSample, Create, Delete, Doctor,
    ErrorKind, ExportFormat, Fetch, FetchState, Forget, ForgetText, HitSource, Integrations,
    LineOrigin, Prune, Push, Restore, Resume, Revert, Role, Search, Undo, Verdict,
};

use crate::support::*;

/// The library reads this process's environment, so each test runs itself again in a process that has a scratch one.
pub fn with_scratch_home(test: impl FnOnce()) {
    const MARKER: &str = "API_TEST_HAS_SCRATCH_HOME";
    if env::var_os(MARKER).is_some() {
        return test();
    }
    let scratch = Project::outside().env(MARKER, "1");
    let mut command = scratch.command(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]);
    has(&finish(&mut command, b"").ok().out, "1 passed");
}

#[test]
fn an_embedding_program_can_do_the_main_job() {
    with_scratch_home(|| {
        let p = Project::new();
        let checkpoints = Checkpoints::open(p.dir.join("src")).unwrap().session("s");
        assert!(checkpoints.list(10).unwrap().is_empty());
        let first = checkpoints
            .create(
                Create::new()
                    .conversation(chat(&["one"]))
                    .usage("input", 3)
                    .label("start"),
            )
            .unwrap()
            .unwrap();
        assert_eq!(
            (
                first.checkpoint.summary.as_str(),
                first.total_usage["input"]
            ),
            ("one", 3)
        );
        assert!(checkpoints.create(Create::new()).unwrap().is_none());
        p.write("src/b.txt", "edited\n");
        assert_eq!(
            checkpoints.status().unwrap().unsaved,
            [Path::new("src/b.txt")]
        );
        has(
            &String::from_utf8(checkpoints.diff_worktree("start").unwrap()).unwrap(),
            "+edited",
        );
        assert_eq!(
            checkpoints
                .restore("start", Restore::new().path("b.txt"))
                .unwrap()
                .written,
            [Path::new("src/b.txt")]
        );
        assert_eq!(p.read("src/b.txt"), "b\n");
        thread::scope(|scope| scope.spawn(|| checkpoints.undo().unwrap()).join().unwrap());
        assert_eq!(p.read("src/b.txt"), "edited\n");
        checkpoints.write_task(r#"{"task": "embed it"}"#).unwrap();
        has(&checkpoints.brief().unwrap(), "embed it");
        assert_eq!(
            checkpoints.conversation("1").unwrap(),
            chat(&["one"]).as_bytes()
        );
        assert_eq!(
            Vec::from_iter(checkpoints.list(10).unwrap().into_iter().map(|one| one.id)),
            p.ids("list")
        );
        let error = checkpoints.show("9").unwrap_err();
        assert!(error.to_string().contains("no checkpoint 9") && !error.hints().is_empty());
    });
}

fn open(p: &Project) -> Checkpoints {
    Checkpoints::open(&p.dir).unwrap().session("s")
}

/// A session whose checkpoints 1 to 3 each add one file, and one turn that is named after it.
fn three_steps() -> (Project, Checkpoints) {
    let p = Project::new();
    let checkpoints = open(&p);
    let names = ["one", "two", "three"];
    for (index, name) in names.iter().enumerate() {
        p.write(name, format!("text of {name}\n"));
        let options = Create::new().conversation(chat(&names[..=index]));
        checkpoints.create(options).unwrap();
    }
    (p, checkpoints)
}

#[test]
fn errors_have_a_kind() {
    with_scratch_home(|| {
        let outside = Project::outside();
        let error = Checkpoints::open(&outside.dir).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::NoRepository);

        let (_p, checkpoints) = three_steps();
        assert_eq!(
            checkpoints.show("9").unwrap_err().kind(),
            ErrorKind::NotFound
        );
        assert_eq!(
            checkpoints.redo().unwrap_err().kind(),
            ErrorKind::NothingToDo
        );
        assert_eq!(
            checkpoints.write_task("{").unwrap_err().kind(),
            ErrorKind::InvalidInput
        );
    });
}

#[test]
fn undo_and_redo_take_options() {
    with_scratch_home(|| {
        let (p, checkpoints) = three_steps();
        let preview = checkpoints.undo_with(Undo::new().dry_run()).unwrap();
        assert_eq!(preview.removed, [Path::new("three")]);
        assert!(p.exists("three"));

        checkpoints.undo_with(Undo::new().steps()).unwrap();
        let preview = checkpoints.redo_with(Undo::new().dry_run()).unwrap();
        assert_eq!(preview.written, [Path::new("three")]);
        assert!(!p.exists("three"));
    });
}

#[test]
fn revert_keeps_later_work_and_a_conflict_is_an_error() {
    with_scratch_home(|| {
        let (p, checkpoints) = three_steps();
        let reverted = checkpoints.revert(Revert::new("2")).unwrap();
        assert_eq!(reverted.ids, ["s@2"]);
        assert!(!p.exists("two") && p.exists("three"));

        p.write("three", "edited\n");
        let error = checkpoints.revert(Revert::new("3")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Conflict);
        let merged = checkpoints.revert(Revert::new("3").merge()).unwrap();
        assert_eq!(merged.conflicts, [Path::new("three")]);
    });
}

#[test]
fn bisect_asks_a_closure() {
    with_scratch_home(|| {
        let (p, checkpoints) = three_steps();
        let has_two = |_: &Checkpoint, directory: &Path| {
            if directory.join("two").exists() {
                Verdict::Bad
            } else {
                Verdict::Good
            }
        };
        let bisected = checkpoints.bisect(Bisect::new(), has_two).unwrap();
        assert_eq!(bisected.first_bad.id, "s@2");
        assert_eq!(bisected.last_good.unwrap().id, "s@1");

        let skip_two = |checkpoint: &Checkpoint, directory: &Path| match checkpoint.number {
            2 => Verdict::Skip,
            _ => has_two(checkpoint, directory),
        };
        assert_eq!(
            checkpoints.bisect(Bisect::new(), skip_two).unwrap().skipped,
            ["s@2"]
        );

        let before = p.files();
        let abort_at_an_old_one = |checkpoint: &Checkpoint, _: &Path| match checkpoint.number {
            3 => Verdict::Bad,
            _ => Verdict::Abort,
        };
        let aborted = checkpoints.bisect(Bisect::new().in_place(), abort_at_an_old_one);
        assert_eq!(aborted.unwrap_err().kind(), ErrorKind::Interrupted);
        assert_eq!(p.files(), before);
    });
}

#[test]
fn blame_search_and_export_read_the_timeline() {
    with_scratch_home(|| {
        let (_p, checkpoints) = three_steps();
        let lines = checkpoints.blame(Blame::new("two").lines(1, 1)).unwrap();
        assert_eq!(lines[0].origin, LineOrigin::Checkpoint);
        assert_eq!(lines[0].checkpoint.as_deref(), Some("s@2"));
        assert_eq!(lines[0].text, "text of two");
        assert_eq!(checkpoints.why("two:1").unwrap()[0].checkpoint, "s@2");

        let hits = checkpoints.search(Search::new("THREE")).unwrap();
        assert!(hits.iter().any(|hit| hit.source == HitSource::Prompt));
        let hits = checkpoints
            .search(Search::new("text of two").code())
            .unwrap();
        assert_eq!(hits.len(), 1);
        assert_eq!(hits[0].source, HitSource::Added);
        assert_eq!(hits[0].path.as_deref(), Some(Path::new("two")));

        let markdown = checkpoints.export("2", ExportFormat::Markdown).unwrap();
        has(&markdown, "+text of two");
        lacks(&markdown, "text of three");
        has(
            &checkpoints.export("s", ExportFormat::Html).unwrap(),
            "</html>",
        );
    });
}

#[test]
fn a_conversation_can_be_read_rewound_and_compacted() {
    with_scratch_home(|| {
        let (_p, checkpoints) = three_steps();
        let turns = checkpoints.history("last").unwrap();
        let prompts: Vec<&str> = turns.iter().map(|turn| turn.prompt.as_str()).collect();
        assert_eq!(prompts, ["one", "two", "three"]);
        let turn = checkpoints.turn("last", 2).unwrap();
        assert_eq!(turn.checkpoint, "s@2");
        assert_eq!(turn.messages[0].role, Role::User);
        assert_eq!(turn.messages[0].text, "two");

        let rewound = checkpoints.rewind(2).unwrap();
        assert_eq!(rewound.dropped_turns, 1);
        assert_eq!(rewound.previous, "s@3");
        let compacted = checkpoints.compact("the story so far").unwrap();
        assert_eq!(compacted.folded_turns, 2);
        let conversation = checkpoints.conversation(&compacted.checkpoint.id).unwrap();
        has(
            &String::from_utf8(conversation).unwrap(),
            "the story so far",
        );
    });
}

#[test]
fn the_task_can_be_read_and_cleared() {
    with_scratch_home(|| {
        let p = Project::new();
        let checkpoints = open(&p);
        let written = checkpoints.write_task(r#"{"task": "embed it"}"#).unwrap();
        assert!(checkpoints.clear_task().unwrap().is_some());
        assert!(checkpoints.clear_task().unwrap().is_none());
        assert_eq!(
            checkpoints.read_task("last").unwrap_err().kind(),
            ErrorKind::NotFound
        );
        has(
            &checkpoints.read_task(&written.id).unwrap(),
            r#""task":"embed it""#,
        );
    });
}

#[test]
fn a_full_context_makes_a_checkpoint_and_a_compaction_a_briefing() {
    with_scratch_home(|| {
        let (_p, checkpoints) = three_steps();
        let roomy = checkpoints
            .record_context(ContextSample::tokens(50, 200))
            .unwrap();
        assert_eq!(roomy.used_percentage, Some(25.0));
        assert_eq!(roomy.checkpoint, None);
        let full = checkpoints
            .record_context(ContextSample::percentage(95.0))
            .unwrap();
        assert_eq!(full.checkpoint.unwrap().kind, "pressure");

        checkpoints
            .signal_context(ContextEvent::PreCompact)
            .unwrap();
        checkpoints
            .signal_context(ContextEvent::PostCompact)
            .unwrap();
        assert!(checkpoints.context_status().unwrap().briefing_due);
        let delivered = checkpoints.signal_context(ContextEvent::Delivered).unwrap();
        assert!(!delivered.briefing_due);
        assert_eq!(delivered.phase, "recovered");
    });
}

#[test]
fn a_session_is_pushed_cloned_fetched_resumed_and_forked() {
    with_scratch_home(|| {
        let (p, checkpoints) = three_steps();
        let remote = p.add_remote();
        assert_eq!(checkpoints.push(Push::new()).unwrap().checkpoints.len(), 3);

        let directory = p.root.join("teammate");
        let teammate =
            Checkpoints::clone_repository(remote.dir.to_str().unwrap(), &directory).unwrap();
        assert_eq!(teammate.sessions().unwrap()[0].id, "origin/s@3");

        p.write("four", "text of four\n");
        checkpoints.create(Create::new()).unwrap();
        let session = &checkpoints.session_details().unwrap()[0];
        assert_eq!((session.checkpoints, session.turns), (4, 3));
        assert_eq!(session.remotes[0].ahead, 1);
        assert!(
            checkpoints
                .push(Push::new().remote("origin"))
                .unwrap()
                .changed
        );

        assert_eq!(
            teammate.fetch(Fetch::new()).unwrap()[0].state,
            FetchState::Advanced
        );
        let resumed = teammate.resume("origin/s", Resume::new()).unwrap();
        assert_eq!(resumed.target.number, 4);
        assert!(directory.join("four").exists());
        assert_eq!(
            teammate.fork("s@2", "other").unwrap().checkpoint.id,
            "other@1"
        );
    });
}

#[test]
fn a_refused_push_is_an_error_and_sends_nothing() {
    with_scratch_home(|| {
        let p = Project::new();
        let remote = p.add_remote();
        p.write("a.txt", "not pushed\n").commit();
        let checkpoints = open(&p);
        checkpoints.create(Create::new()).unwrap();
        for options in [Push::new().dry_run(), Push::new()] {
            assert_eq!(
                checkpoints.push(options).unwrap_err().kind(),
                ErrorKind::WouldPublish
            );
        }
        lacks(&remote.git("for-each-ref"), "checkpoints");
        let pushed = checkpoints.push(Push::new().with_commits()).unwrap();
        assert_eq!(pushed.project_commits, [p.git("rev-parse HEAD").trim()]);
    });
}

#[test]
fn a_text_can_be_forgotten() {
    with_scratch_home(|| {
        let (p, checkpoints) = three_steps();
        p.write("draft", "walrus").save(chat(&["walrus"]));
        let masked = checkpoints.forget_text(ForgetText::new("walrus")).unwrap();
        assert_eq!(masked.sessions[0].records, 2);
        assert_eq!(masked.in_files, [Path::new("draft")]);
        lacks(&p.ok("show --conversation"), "walrus");

        let masked = checkpoints.forget_text(ForgetText::secrets()).unwrap();
        assert_eq!(masked.sessions, []);
        let refused = checkpoints.forget_text(ForgetText::new("a")).unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::InvalidInput);
    });
}

#[test]
fn checkpoints_can_be_forgotten_pruned_and_deleted() {
    with_scratch_home(|| {
        let (p, checkpoints) = three_steps();
        let forgotten = checkpoints.forget(Forget::new("one")).unwrap();
        assert_eq!(forgotten.paths, [Path::new("one")]);
        assert!(!p.paths_in("s").contains(&"one".to_owned()));

        let pruned = checkpoints.prune(Prune::new().keep(2)).unwrap();
        assert_eq!(pruned.sessions[0].removed, ["s@1"]);
        checkpoints.delete(Delete::new("s").dry_run()).unwrap();
        assert_eq!(checkpoints.delete(Delete::new("s@2")).unwrap().kept, 1);
        assert_eq!(p.ids("list"), ["s@3"]);
    });
}

#[test]
fn doctor_reports_a_fault_as_a_finding() {
    with_scratch_home(|| {
        let (p, checkpoints) = three_steps();
        let healthy = checkpoints.doctor(Doctor::new()).unwrap();
        assert_eq!((healthy.checkpoints, healthy.faults), (3, 0));
        p.set_note("s", "not a note");
        let damaged = checkpoints.doctor(Doctor::new()).unwrap();
        assert!(damaged.faults > 0);
        assert!(damaged.findings.iter().any(|finding| finding.is_fault));
    });
}

#[test]
fn an_agent_and_a_remote_can_be_enabled_and_disabled() {
    with_scratch_home(|| {
        let p = Project::new();
        p.add_remote();
        let checkpoints = open(&p);
        let integrations = || Integrations::new().agent("claude-code").remote("origin");
        let enabled = checkpoints.enable(integrations()).unwrap();
        assert_eq!(enabled.remotes, ["origin"]);
        assert!(
            enabled
                .files
                .iter()
                .any(|file| p.read(file).contains("hook claude-code"))
        );
        has(
            &p.git("config --get-all remote.origin.fetch"),
            "checkpoints",
        );

        assert_eq!(
            checkpoints.disable(integrations()).unwrap().files,
            enabled.files
        );
        lacks(
            &p.git("config --get-all remote.origin.fetch"),
            "checkpoints",
        );
    });
}
