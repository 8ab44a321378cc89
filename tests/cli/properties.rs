//! Seeded random tests, against simple models and against git.

use std::path::Path;

use git_checkpoint::{Checkpoints, Create};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::*;

/// Plain `cargo test` runs one case in this many.
const SAMPLE: u32 = 5;

/// `PROPTEST_CASES` asks for another number of cases.
fn check<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let cases = match std::env::var("PROPTEST_CASES") {
        Ok(number) => number.parse().unwrap(),
        Err(_) if is_full_run() => cases,
        Err(_) => cases / SAMPLE,
    };
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 60,
        ..Config::default()
    };
    TestRunner::new(config)
        .run(&strategy, |value| {
            test(value);
            Ok(())
        })
        .unwrap();
}

#[derive(Clone, Debug)]
enum Action {
    Write(&'static str, &'static str, u32),
    Link(&'static str, &'static str),
    Remove(&'static str),
    Move(&'static str, &'static str),
    Create,
    Restore(Index),
    Undo,
    Redo,
}

fn actions(
    paths: &'static [&'static str],
    contents: &'static [&'static str],
) -> impl Strategy<Value = Vec<Action>> {
    let path = || select(paths);
    let action = prop_oneof![
        6 => (path(), select(contents), select(&[0o644, 0o644, 0o755, 0o600, 0o640][..])).prop_map(|(path, content, mode)| Action::Write(path, content, mode)),
        1 => (path(), path()).prop_map(|(path, target)| Action::Link(path, target)),
        2 => path().prop_map(Action::Remove),
        2 => (path(), path()).prop_map(|(from, to)| Action::Move(from, to)),
        4 => Just(Action::Create),
        2 => any::<Index>().prop_map(Action::Restore),
        3 => Just(Action::Undo),
        2 => Just(Action::Redo),
    ];
    vec(action, 20..45)
}

fn is_there(p: &Project, path: &str) -> bool {
    let mut above = Path::new(path).ancestors().skip(1);
    above.all(|directory| {
        p.dir
            .join(directory)
            .symlink_metadata()
            .is_ok_and(|found| found.is_dir())
    }) && p.exists(path)
}

/// Removes whatever is at `path`, or in the way of it.
fn clear(p: &Project, path: &str) {
    for part in Path::new(path)
        .ancestors()
        .filter_map(Path::to_str)
        .filter(|part| !part.is_empty())
    {
        if is_there(p, part)
            && (part == path || !p.dir.join(part).symlink_metadata().unwrap().is_dir())
        {
            p.remove(part);
        }
    }
    std::fs::create_dir_all(p.dir.join(path).parent().unwrap()).unwrap();
}

/// False if the action is not an edit.
fn edit(p: &Project, action: &Action) -> bool {
    match *action {
        Action::Write(path, content, mode) => {
            if !is_there(p, path) || !p.dir.join(path).symlink_metadata().unwrap().is_file() {
                clear(p, path);
            }
            p.write(path, content).chmod(path, mode);
        }
        Action::Link(path, target) => {
            clear(p, path);
            p.link(path, target);
        }
        Action::Remove(path) => clear(p, path),
        Action::Move(from, to)
            if is_there(p, from)
                && !Path::new(from).starts_with(to)
                && !Path::new(to).starts_with(from) =>
        {
            clear(p, to);
            std::fs::rename(p.dir.join(from), p.dir.join(to)).unwrap();
        }
        Action::Move(..) => {}
        _ => return false,
    }
    true
}

/// An editor's undo history: the states behind us, the present one last, and those that undo has passed.
struct Model {
    behind: Vec<Files>,
    ahead: Vec<Vec<Files>>,
}

impl Model {
    fn save(&mut self, files: Files) -> bool {
        let is_new = self.behind.last() != Some(&files);
        if is_new {
            self.behind.push(files);
        }
        is_new
    }
}

fn follows_the_model(watched: bool) {
    const PATHS: &[&str] = &[
        "a.txt",
        "src",
        "src/b.txt",
        "src/d",
        "src/d/e",
        "src/d/e/f",
        "x",
        "x/y",
        "x.y",
        "z/deep/er",
    ];
    const CONTENTS: &[&str] = &["", "1\n", "2\n", "1\r\n", "1\r\n2\n", "\0binary\r\n"];
    check(
        10,
        (any::<bool>(), actions(PATHS, CONTENTS)),
        |(autocrlf, actions)| {
            let p = Project::new();
            p.git(&format!("config core.autocrlf {autocrlf}"));
            p.ok("create");
            let _watcher = watched.then(|| p.watcher("watch --no-auto"));
            let mut model = Model {
                behind: vec![p.files()],
                ahead: Vec::new(),
            };
            let mut saved = vec![("s@1".to_owned(), p.files())];
            for action in actions.iter().filter(|action| !edit(&p, action)) {
                let now = p.files();
                match action {
                    Action::Create => {
                        let made = p.json("create");
                        assert_eq!(made["created"], model.save(now.clone()));
                        if made["created"] == true {
                            model.ahead.clear();
                        }
                        saved.push((made["id"].as_str().unwrap().to_owned(), now));
                        continue;
                    }
                    Action::Restore(index) => {
                        let (id, files) = index.get(&saved);
                        p.ok(&format!("restore {id}"));
                        if *files == now {
                            assert_eq!(p.files(), now);
                            continue;
                        }
                        model.save(now);
                        model.save(files.clone());
                        model.ahead.clear();
                    }
                    Action::Undo => {
                        if model.save(now) {
                            model.ahead.clear();
                        }
                        let possible = model.behind.len() > 1;
                        assert_eq!(p.run("undo").code, i32::from(!possible));
                        if possible {
                            model.ahead.push(model.behind.clone());
                            model.behind.pop();
                        }
                    }
                    _ => {
                        assert_eq!(p.run("redo").code, i32::from(model.ahead.is_empty()));
                        let Some(behind) = model.ahead.pop() else {
                            continue;
                        };
                        model.behind = behind;
                    }
                }
                assert_eq!(&p.files(), model.behind.last().unwrap(), "after {action:?}");
            }
            p.fsck();
        },
    );
}

#[test]
fn restore_undo_and_redo_follow_a_simple_model() {
    follows_the_model(false);
}

#[test]
#[cfg(target_os = "linux")]
fn they_follow_it_with_a_watcher_too() {
    follows_the_model(true);
}

#[test]
fn a_snapshot_is_the_tree_that_git_would_write() {
    const PATHS: &[&str] = &[
        ".gitignore",
        "d/.gitignore",
        "a.txt",
        "a.log",
        "d",
        "d/a.log",
        "d/e/f",
        "d/e",
        "d.x",
        "d-x/y",
        "src",
    ];
    const CONTENTS: &[&str] = &["", "*.log\n", "e/\n", "d\n", "!a.log\n", "/d/*\n!/d/e\n"];
    check(
        10,
        (any::<bool>(), actions(PATHS, CONTENTS)),
        |(watched, actions)| {
            let p = Project::new();
            let _watcher =
                (watched && cfg!(target_os = "linux")).then(|| p.watcher("watch --no-auto"));
            for action in actions.iter().filter(|action| !edit(&p, action)) {
                match action {
                    Action::Undo => drop(p.try_git("add -f d/a.log d/e")),
                    Action::Redo => drop(p.try_git("rm -rqf --cached d")),
                    _ => {}
                }
                p.ok("create");
                let oracle = p.sh("cp .git/index .git/copy; export GIT_INDEX_FILE=.git/copy; touch -r .git/index .git/copy; git add -A 2>/dev/null; git ls-tree -r $(git write-tree)");
                assert_eq!(p.git("ls-tree -r refs/checkpoints/s"), oracle.trim_end());
            }
        },
    );
}

/// Versions of a file, each a few edits on from the last. Every line is unique, so that there is one right diff.
fn versions() -> impl Strategy<Value = Vec<String>> {
    vec(vec((any::<Index>(), 0..3usize, 0..3usize), 1..3), 3..7).prop_map(|steps| {
        let mut lines: Vec<String> = (0..30).map(|at| format!("line {at}\n")).collect();
        let mut versions = vec![lines.concat()];
        for (step, edits) in steps.iter().enumerate() {
            for (edit, (at, removed, added)) in edits.iter().enumerate() {
                let at = at.index(lines.len());
                lines.splice(
                    at..lines.len().min(at + removed),
                    (0..*added.max(&usize::from(*removed == 0)))
                        .map(|line| format!("new {step} {edit} {line}\n")),
                );
            }
            versions.push(lines.concat());
        }
        versions
    })
}

fn with_versions(versions: &[String]) -> Project {
    let p = Project::new();
    p.write("file", &versions[0]).commit();
    for version in versions {
        p.write("file", version).ok("create --allow-empty");
    }
    p
}

#[test]
fn revert_agrees_with_git_merge_file() {
    check(25, (versions(), any::<Index>()), |(versions, index)| {
        let p = with_versions(&versions);
        let at = 1 + index.index(versions.len() - 1);
        let newest = versions.last().unwrap();
        let oracle = p
            .write("../base", &versions[at])
            .write("../theirs", &versions[at - 1])
            .try_git("merge-file -p file ../base ../theirs");
        let ours = p.run(&format!("revert {}", at + 1));
        assert_eq!(
            (ours.code, p.read("file")),
            if oracle.code == 0 {
                (0, oracle.out)
            } else {
                (1, newest.clone())
            }
        );
    });
}

#[test]
fn blame_agrees_with_git_blame() {
    check(15, versions(), |versions| {
        let p = with_versions(&versions);
        let listed = p.json("list");
        let id_of = |line: &str| {
            column(&listed, "commit")
                .iter()
                .position(|commit| line.starts_with(commit))
                .map_or("null".to_owned(), |at| column(&listed, "id")[at].clone())
        };
        assert_eq!(
            column(&p.json("blame file"), "checkpoint"),
            Vec::from_iter(
                p.git("blame -ls --root refs/checkpoints/s -- file")
                    .lines()
                    .map(id_of)
            )
        );
    });
}

/// Puts `value` in the place of the value that `choices` leads to.
fn mutate(json: &mut serde_json::Value, choices: &[Index], value: &serde_json::Value) {
    let children: Vec<&mut serde_json::Value> = match json {
        serde_json::Value::Array(items) => items.iter_mut().collect(),
        serde_json::Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    match choices.split_first() {
        Some((choice, rest)) if !children.is_empty() => {
            let at = choice.index(children.len());
            mutate(children.into_iter().nth(at).unwrap(), rest, value);
        }
        _ => *json = value.clone(),
    }
}

#[test]
fn no_reader_panics_or_loses_a_record_on_mangled_input() {
    use serde_json::{Value, json};
    let samples = [
        "claude-code/transcript.jsonl",
        "codex/transcript.jsonl",
        "gemini-cli/transcript-auto-compaction.jsonl",
        "opencode/export.json",
        "../conversations/wrapped.json",
        "../conversations/blocks-open-turn.json",
    ];
    let records = |sample: &str| -> Vec<Value> {
        let text = fixture_text(&format!("agents/{sample}"));
        let document = serde_json::from_str::<Value>(&text).map(|whole| {
            whole
                .get("messages")
                .unwrap_or(&whole)
                .as_array()
                .unwrap()
                .clone()
        });
        document.unwrap_or_else(|_| {
            text.lines()
                .map(|line| serde_json::from_str(line).unwrap())
                .collect()
        })
    };
    let values = vec![
        json!(null),
        json!(-1),
        json!(u64::MAX),
        json!(1e300),
        json!(""),
        json!("user"),
        json!("é".repeat(3000)),
        json!([]),
        json!([[null]]),
        json!({"type": {}}),
    ];
    let changes = vec(
        (any::<Index>(), vec(any::<Index>(), 1..6), select(values)),
        0..40,
    );
    let p = Project::new();
    let cases = std::cell::Cell::new(0);
    check(
        120,
        (
            select(samples.map(records).to_vec()),
            changes,
            vec((any::<Index>(), any::<u8>()), 0..2),
        ),
        |(mut records, changes, damage)| {
            for (record, choices, value) in &changes {
                mutate(record.get_mut(&mut records), choices, value);
            }
            let mut bytes: Vec<u8> = records
                .iter()
                .flat_map(|record| format!("{record}\n").into_bytes())
                .collect();
            damage
                .iter()
                .for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
            let session = format!("s{}", cases.replace(cases.get() + 1) / 3);
            let checkpoints = Checkpoints::open(&p.dir).unwrap().session(&session);
            match checkpoints.create(Create::new().conversation(bytes.clone()).allow_empty()) {
                Err(error) => assert!(
                    !damage.is_empty() && error.to_string().contains("line"),
                    "{error}"
                ),
                Ok(_) => {
                    assert!(
                        !damage.is_empty() || checkpoints.conversation("last").unwrap() == bytes
                    );
                    p.session(&session).ok("history");
                    assert!(p.session(&session).run("rewind 1").code <= 1);
                }
            }
        },
    );
}
