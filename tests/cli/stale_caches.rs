//! The stat cache, git's index and stored objects are shortcuts, and none is trusted once the world has moved.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::json;

use crate::support::*;

/// Neither the stat cache nor git's index trusts a file that changed in the same tick of the clock.
fn let_the_clock_tick() {
    std::thread::sleep(Duration::from_millis(20));
}

fn omitted(p: &Project) -> Vec<String> {
    let_the_clock_tick();
    column(&p.json("create --allow-empty")["omitted"], "path")
}

/// The session `old` alone has `deep/er/work`, whose objects are packed. The cache's outermost tree is loose.
fn packed_in_one_session() -> Project {
    let p = Project::new();
    p.sh("git config gc.writeCommitGraph false; git config core.logAllRefUpdates false");
    let old = p.session("old");
    old.ok("create");
    p.write("deep/er/work", "precious");
    let_the_clock_tick();
    old.ok("create");
    p.git("repack -adq");
    p.write("a.txt", "two");
    let_the_clock_tick();
    old.ok("create");
    p
}

#[test]
fn a_checkpoint_is_whole_after_git_has_deleted_what_the_cache_names() {
    for (script, session) in [
        ("git checkpoint delete old", "s"),
        ("git update-ref -d refs/checkpoints/old", "s"),
        (
            "git update-ref refs/checkpoints/old refs/checkpoints/old~2",
            "old",
        ),
        (
            "git checkpoint delete old@3; git checkpoint delete old@2",
            "old",
        ),
    ] {
        let p = packed_in_one_session();
        p.sh(script);
        p.git("repack -adq");
        let p = p.session(session);
        p.ok("status");
        p.ok("create");
        p.fsck();
        assert_eq!(
            p.git(&format!("show refs/checkpoints/{session}:deep/er/work")),
            "precious"
        );
    }
}

#[test]
fn a_blob_that_only_the_cache_names_is_made_again() {
    let p = Project::new();
    p.ok("create");
    p.write("deep/work", "precious");
    let_the_clock_tick();
    p.session("old").ok("create");
    let blob = p.object_file("refs/checkpoints/old:deep/work");
    p.ok("delete old");
    fs::remove_file(blob).unwrap();
    p.ok("restore s@1");
    p.fsck();
    p.ok("undo");
    assert_eq!(p.read("deep/work"), "precious");
}

/// Too large for a batch that is written without a look at the packs.
fn large_text() -> String {
    "many bytes\n".repeat(30_000)
}

fn make_objects_old(p: &Project) {
    p.sh("find .git/objects -type f -exec touch -t 200001010000 {} +");
}

fn is_recent(file: &Path) -> bool {
    let modified = file.metadata().unwrap().modified().unwrap();
    modified.elapsed().unwrap_or_default() < Duration::from_secs(3600)
}

/// Whether a `git gc` that listed the refs before the checkpoint was made would spare its blob at `path`.
fn outlasts_a_gc(p: &Project, path: &str) -> bool {
    let blob = p.git(&format!("rev-parse refs/checkpoints/s:{path}"));
    p.git("update-ref -d refs/checkpoints/s");
    p.git("update-ref -d refs/notes/checkpoints/s");
    // Git spares an old object that a recent one leads to, but a gc under way has not seen the new trees.
    let trees =
        "git cat-file --batch-all-objects --batch-check | awk '$2 != \"blob\" { print $1 }'";
    for id in p.sh(trees).lines().filter(|id| p.object_file(id).exists()) {
        p.sh(&format!(
            "touch -t 200001010000 {}",
            p.object_file(id).display()
        ));
    }
    p.git("gc -q");
    p.try_git(&format!("cat-file -e {blob}")).code == 0
}

#[test]
fn an_old_unreachable_object_is_freshened_or_written_again() {
    for store in [
        "git hash-object -w big",
        "git hash-object -w big | git pack-objects -q .git/objects/pack/pack; git prune-packed",
        "git hash-object -w big; find .git/objects -type f -exec touch -t 200001010000 {} +; git repack -qd --cruft",
    ] {
        let p = Project::new();
        p.write("big", large_text()).sh(store);
        make_objects_old(&p);
        p.ok("create");
        assert!(outlasts_a_gc(&p, "big"), "{store}");
    }
}

#[test]
fn an_old_unreachable_object_that_the_cache_names_is_freshened_or_written_again() {
    for store in ["true", "git repack -qd --cruft"] {
        let p = Project::new();
        p.write("deep/work", "precious");
        let_the_clock_tick();
        p.session("old").ok("create");
        p.ok("delete old");
        make_objects_old(&p);
        p.sh(store);
        p.ok("create");
        assert!(outlasts_a_gc(&p, "deep/work"), "{store}");
    }
}

#[test]
fn an_old_object_of_an_alternate_is_freshened() {
    let lender = Project::new();
    lender.write("../big", large_text());
    let blob = lender.git("hash-object -w ../big");
    lender.git("clone -q --shared . ../borrower");
    make_objects_old(&lender);
    lender
        .at("borrower")
        .write("big", large_text())
        .ok("create");
    assert!(is_recent(&lender.object_file(&blob)));
}

/// Commits `file` as it is on disk, under these attributes, so that the index vouches for it.
fn commit_with(p: &Project, attributes: &str, content: &[u8]) {
    p.sh("for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done");
    p.write(".gitattributes", attributes).write("file", content);
    let_the_clock_tick();
    p.commit();
}

#[track_caller]
fn comes_back(p: &Project, content: &[u8]) {
    p.ok("create");
    p.remove("file").ok("restore 1");
    assert_eq!(fs::read(p.dir.join("file")).unwrap(), content);
}

/// `é` takes a byte less here than in the blob, and the CRLF a byte more.
const LATIN: &[u8] = b"caf\xe9\r\n";
const LATIN_ATTRIBUTES: &str = "file text working-tree-encoding=ISO-8859-1\n";

#[test]
fn a_conversion_that_keeps_the_size_does_not_pass_for_the_file() {
    let cases: [(&str, &[u8], &str); 6] = [
        (LATIN_ATTRIBUTES, LATIN, "true"),
        (LATIN_ATTRIBUTES, LATIN, "git rm -q .gitattributes"),
        ("file filter=rot\n", b"text\n", "echo >.gitattributes"),
        (
            "file filter=rot\n",
            b"text\n",
            "git config --remove-section filter.rot",
        ),
        ("", b"text\n", "echo 'file filter=rot' >.gitattributes"),
        (
            "file text\n",
            b"text\r\n",
            "echo 'file -text filter=rot' >.gitattributes",
        ),
    ];
    for (attributes, content, afterwards) in cases {
        let p = Project::new();
        commit_with(&p, attributes, content);
        p.sh(afterwards);
        comes_back(&p, content);
    }
}

#[test]
fn nor_does_it_among_so_many_files_that_the_index_is_trusted() {
    let p = Project::new();
    p.sh("git config filter.gone.clean 'tr a-z n-za-m'");
    p.write("gone/.gitattributes", "file filter=gone\n")
        .write("gone/file", "text\n");
    p.write("was/.gitattributes", "file filter=rot\n")
        .write("was/file", "text\n");
    for number in 0..2001 {
        p.write(format!("many/{number}"), "");
    }
    commit_with(&p, "/file text working-tree-encoding=ISO-8859-1\n", LATIN);
    p.write("was/.gitattributes", "");
    p.git("config --remove-section filter.gone");
    comes_back(&p, LATIN);
    for path in ["was/file", "gone/file"] {
        assert_eq!(p.git(&format!("show refs/checkpoints/s:{path}")), "text");
    }
}

#[test]
fn an_unchanged_file_whose_filter_fails_keeps_the_blob_that_git_has() {
    let p = Project::new();
    commit_with(&p, "file filter=rot\n", b"text\n");
    p.git("config filter.rot.clean false");
    comes_back(&p, b"text\n");
}

/// `app` is omitted for the eight files deep inside it.
fn with_omitted_app(setting: &str) -> Project {
    let p = Project::new();
    p.git(&format!("config checkpoint.{setting}"));
    p.write("app/web/main.js", "code")
        .write("app/web/.gitignore", "");
    for number in 0..8 {
        p.write(format!("app/web/modules/{number}"), "x".repeat(1000));
    }
    assert_eq!(omitted(&p), ["app"]);
    p
}

#[test]
fn an_omitted_directory_is_captured_as_soon_as_it_fits() {
    for (setting, script) in [
        ("maxNewFiles 6", "rm -r app/web/modules"),
        ("maxNewFiles 6", "rm app/web/modules/[0-5]"),
        ("maxNewFiles 6", "echo modules >>app/web/.gitignore"),
        (
            "maxNewFiles 6",
            "cd app/web/modules; git init -q; git commit -q --allow-empty -m new",
        ),
        (
            "maxNewSize 5k",
            "for file in app/web/modules/*; do : >$file; done",
        ),
    ] {
        let p = with_omitted_app(setting);
        assert_eq!(omitted(&p), ["app"]);
        p.sh(script);
        assert!(!omitted(&p).contains(&"app".to_owned()), "{script}");
        assert_eq!(p.git("show refs/checkpoints/s:app/web/main.js"), "code");
    }
}

#[test]
fn what_was_only_crowded_out_is_in_the_next_checkpoint() {
    let p = Project::new();
    p.git("config checkpoint.maxNewSize 5k");
    p.write("one/file", "1".repeat(4000))
        .write("two/file", "2".repeat(3500))
        .write("three", "3".repeat(3000));
    assert_eq!(omitted(&p), ["one", "two"]);
    assert_eq!(omitted(&p), ["one"]);
    assert!(omitted(&p).is_empty());
}

#[test]
fn a_directory_that_one_session_omits_is_not_new_to_another_that_has_it() {
    let p = with_omitted_app("maxNewFiles 6");
    let other = p.session("other");
    other.ok("create --include app");
    // Moving it away and back takes it out of the cache.
    p.sh("mv app ../app; git checkpoint create; mv ../app app");
    assert_eq!(omitted(&p), ["app"]);
    assert_eq!(other.json("create")["omitted"], json!([]));
}

#[test]
fn an_omitted_directory_that_is_removed_leaves_nothing_in_the_cache() {
    let p = with_omitted_app("maxNewFiles 6");
    p.remove("app").write("app", "a file now");
    assert!(omitted(&p).is_empty());
    p.remove("app").write("app/small", "fits");
    assert!(omitted(&p).is_empty());
    assert_eq!(p.paths_in("s"), ["a.txt", "app/small", "src/b.txt"]);
}

#[test]
fn a_loose_object_that_was_cut_short_is_written_again() {
    let p = Project::new();
    let blob = p.write("big", large_text()).git("hash-object -w big");
    let file = p.object_file(&blob);
    let bytes = fs::read(&file).unwrap();
    fs::remove_file(&file).unwrap();
    fs::write(&file, &bytes[..bytes.len() / 2]).unwrap();
    p.ok("create");
    p.fsck();
}
