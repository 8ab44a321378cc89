//! `push` after the project's history was rewritten, its hints, and the caches after a session's copy was.

use crate::support::*;

/// Two commits on `feature`, the second of which redoes a line of the first. `main` has moved on at the remote.
fn with_two_commits() -> (Project, Project) {
    let p = Project::new();
    let remote = p.add_remote();
    p.git("switch -qc feature");
    p.write("a.txt", "a\ndraft\n").ok("create");
    p.commit().write("a.txt", "a\nfinal\n").ok("create");
    p.write("image", b"\0\x01").commit().ok("create");
    p.git("switch -q main");
    p.write("a.txt", "above\na\n").commit().git("push -q");
    (p, remote)
}

const REBASE: &str = "git rebase -q main feature && git push -q origin feature:main";
const PICK: &str = "git cherry-pick main..feature && git push -q";
const SQUASH: &str = "git merge -q --squash feature && git commit -qm squashed && git push -q";

/// The command in the hint that starts with `lead`.
fn hinted(refusal: &str, lead: &str) -> String {
    has(refusal, lead);
    let (_, rest) = refusal.split_once(lead).unwrap();
    rest.lines().next().unwrap().to_owned()
}

#[test]
fn bases_that_were_rebased_picked_or_squashed_go_along() {
    for merge in [REBASE, PICK, SQUASH] {
        let (p, _) = with_two_commits();
        has(&p.refused("push"), "2 project commits");
        p.sh(merge);
        p.ok("create");
        has(&p.ok("push"), "Project commits that go along");
        let mate = p.clone_as("mate");
        mate.ok("resume s@2");
        assert_eq!(mate.read("a.txt"), "a\nfinal\n");
    }
}

#[test]
fn a_squash_at_the_host_counts_before_it_is_fetched() {
    let (p, _) = with_two_commits();
    // The session then has no checkpoint on the second commit.
    p.ok("delete s@3");
    p.sh("git clone -q ../remote.git ../host && cd ../host
        git config user.name host && git config user.email host@example.com
        git fetch -q ../project feature:feature");
    p.at("host").sh(SQUASH);
    p.ok("push");
}

#[test]
fn a_rebase_and_then_a_squash_hide_only_lines_that_checkpoints_have() {
    for first_commit in ["draft", "draft\nunsaved"] {
        let p = Project::new();
        let remote = p.add_remote();
        p.git("switch -qc feature");
        p.write("a.txt", "a\ndraft\n").ok("create");
        p.write("a.txt", format!("a\n{first_commit}\n")).commit();
        p.write("a.txt", "a\ndraft\nsecond\n").ok("create");
        p.commit().git("switch -q main");
        p.write("a.txt", "above\na\n").commit().git("push -q");
        p.git("rebase -q main feature");
        p.write("a.txt", "above\na\nfinal\nsecond\n").ok("create");
        p.commit();
        p.sh("git reset -q --soft main; git commit -qm all; git push -q origin feature");
        if first_commit == "draft" {
            has(&p.ok("push"), "Project commits that go along");
        } else {
            has(&p.refused("push"), "project commit");
            assert!(!remote.stores("draft\nunsaved"));
        }
    }
}

#[test]
fn a_commit_that_was_left_out_still_stops_the_push() {
    let (p, remote) = with_two_commits();
    p.sh("git cherry-pick feature~ && git push -q");
    has(&p.refused("push"), "1 project commit that");
    assert!(!remote.stores("a\nfinal\n"));
}

#[test]
fn what_a_squash_hid_does_not_leave() {
    // A file that the remote never had, and a line that no checkpoint has.
    for (path, is_saved) in [("private", true), ("a.txt", false)] {
        let p = Project::new();
        let remote = p.add_remote();
        p.git("switch -qc feature");
        p.write(path, "walrus").commit();
        if is_saved {
            p.ok("create");
        }
        p.remove(path).write("a.txt", "final").commit().ok("create");
        p.git("switch -q main");
        p.sh(SQUASH);
        has(&p.refused("push"), "1 project commit that");
        assert!(!remote.stores("walrus"));
    }
}

#[test]
fn a_pushed_checkpoint_does_not_publish_the_commit_of_its_files() {
    let p = Project::new();
    p.add_remote();
    p.write("a.txt", "draft").ok("create");
    p.ok("push");
    p.commit().write("next", "n").ok("create");
    has(&p.refused("push"), "1 project commit");
}

#[test]
fn the_old_message_of_a_merged_commit_is_checked() {
    let p = Project::new();
    let remote = p.add_remote();
    let token = fake_token();
    p.write("a.txt", "new").git(&format!("commit -qam {token}"));
    p.ok("create");
    p.sh("git commit -q --amend -m clean && git push -q");
    let refusal = p.refused("push");
    has(&refusal, "1 credential");
    p.sh(&hinted(&refusal, "to leave the project commits behind: "));
    has(&p.ok("push"), "up to date");
    assert!(!remote.stores(&token));
}

#[test]
fn each_hint_works_when_it_is_pasted() {
    let behind = "to leave them behind: ";
    for lead in ["push your branch first: ", "to send them along: ", behind] {
        let p = Project::new();
        let remote = p.add_remote();
        p.git("remote rename origin hub");
        p.ok("create");
        p.ok("push");
        p.write("a.txt", "work").git("commit -qam walrus");
        p.write("draft", "d").ok("create");
        let other = p.session("other");
        other.ok("create");
        let untouched = p.git("rev-parse refs/checkpoints/other");
        p.git("commit -q --amend -m reworded");

        other.sh(&hinted(&other.refused("push --session s"), lead));
        has(&p.ok("push"), "up to date");
        assert_eq!(p.git("rev-parse refs/checkpoints/other"), untouched);
        assert_eq!(remote.stores("walrus"), lead != behind);
    }
}

#[test]
fn pushing_the_branch_is_not_offered_if_it_would_not_help() {
    let p = Project::new();
    p.add_remote();
    p.write("abandoned", "a").commit().ok("create");
    p.git("reset -q --hard HEAD~");
    lacks(&p.refused("push"), "push your branch");
}

#[test]
fn the_hint_to_forget_a_file_names_the_session_that_was_pushed() {
    let p = Project::new();
    p.add_remote();
    p.write("leak", fake_token()).ok("create");
    let other = p.session("other");
    other.remove("leak").ok("create");
    let refusal = other.refused("push --session s");
    other.sh(&hinted(&refusal, "out of the session: "));
    p.ok("push");
}

fn index_has(p: &Project, text: &str) -> bool {
    let index = std::fs::read(p.dir.join(".git/checkpoint/search/index.sqlite"));
    String::from_utf8_lossy(&index.unwrap_or_default()).contains(text)
}

#[test]
fn a_fetch_that_rewrites_or_drops_a_copy_cleans_the_search_index() {
    let rewrite = ["forget --text walrus", "push --rewrite"].as_slice();
    for lines in [rewrite, &["delete s --remote origin"]] {
        let p = Project::new();
        p.add_remote();
        p.save(chat(&["feed the walrus"]));
        p.ok("push");
        let mate = p.clone_as("mate");
        mate.ok("search feed walrus");
        assert!(index_has(&mate, "walrus"));
        for line in lines {
            p.ok(line);
        }
        mate.ok("fetch");
        assert!(!index_has(&mate, "walrus"));
    }
}

#[test]
fn a_push_that_replaces_a_copy_cleans_the_search_index() {
    let p = Project::new();
    p.add_remote();
    p.ok("create");
    p.save(chat(&["feed the walrus"]));
    p.ok("push");
    p.ok("delete s@2");
    p.ok("search feed the");
    assert!(index_has(&p, "walrus"));
    p.ok("push --rewrite");
    assert!(!index_has(&p, "walrus"));
}
