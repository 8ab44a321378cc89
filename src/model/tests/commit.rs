//! The bytes of a checkpoint's commit, and walks over checkpoints.

use anyhow::{Result, bail};
use gix::ObjectId;

use crate::model::error::kind_of;
use crate::model::identity::Identity;
use crate::model::{Checkpoint, ErrorKind, History, Scope, commit};

/// A commit of format 1 with every trailer.
const COMMIT: &str = "\
tree 1111111111111111111111111111111111111111
parent 2222222222222222222222222222222222222222
parent 3333333333333333333333333333333333333333
author git-checkpoint <git-checkpoint@localhost> 1767225600 +0000
committer git-checkpoint <git-checkpoint@localhost> 1767225600 +0000

Undo the café

Checkpoint-Version: 1
Checkpoint-Session: fix
Checkpoint-Number: 4
Checkpoint-Kind: undo
Checkpoint-Label: good
Checkpoint-Time: 2026-01-01T00:00:00.25Z
Checkpoint-Base: 3333333333333333333333333333333333333333
Checkpoint-Branch: main
Checkpoint-Changes: 2 +3 -1
Checkpoint-Turn: 2
Checkpoint-Turn-Changes: 5
Checkpoint-From: 0000000000000000000000000000000a
Checkpoint-To: 0000000000000000000000000000000b
Checkpoint-Scope: files
Checkpoint-Previous: 2222222222222222222222222222222222222222
Checkpoint-Epoch: 0
Checkpoint-Highest: 6
Checkpoint-Id: 0000000000000000000000000000000c
Checkpoint-Session-Id: 0000000000000000000000000000000d
Checkpoint-Worktree: 0000000000000000000000000000000e
Checkpoint-Details: 0000000000000000000000000000000f
Checkpoint-Future: kept
";

fn decode(text: &str) -> Result<Option<Checkpoint>> {
    commit::decode(ObjectId::from_bytes_or_panic(&[9; 20]), text.as_bytes())
}

fn encode(checkpoint: &Checkpoint) -> String {
    String::from_utf8(commit::encode(checkpoint, true, &Identity::default())).unwrap()
}

#[test]
fn a_commit_is_written_back_byte_for_byte() {
    let checkpoint = decode(COMMIT).unwrap().unwrap();
    assert_eq!(checkpoint.scope, Some(Scope::Files));
    assert_eq!(encode(&checkpoint), COMMIT);
}

#[test]
fn an_unknown_scope_survives_a_rewrite() {
    let text = COMMIT.replace("Scope: files", "Scope: index");
    let checkpoint = decode(&text).unwrap().unwrap();
    assert_eq!(checkpoint.scope, None);
    assert!(encode(&checkpoint).contains("\nCheckpoint-Scope: index\n"));
}

#[test]
fn the_commits_of_other_tools_are_not_checkpoints() {
    let edits = [
        ("tree 1", "tree x"),
        ("author ", "writer "),
        ("Checkpoint-Version", "Version"),
        ("Checkpoint-Session-Id", "Session-Id"),
    ];
    for (old, new) in edits {
        let decoded = decode(&COMMIT.replace(old, new)).unwrap();
        assert!(decoded.is_none(), "{new}");
    }
}

#[test]
fn bad_trailers_are_errors_with_a_kind() {
    let edits = [
        ("Version: 1", "Version: 2", ErrorKind::NewerFormat),
        ("Number: 4", "Number: 0", ErrorKind::Damaged),
        ("Number: 4", "Number: 9007199254740992", ErrorKind::Damaged),
        ("Label: good", "Label: ../up", ErrorKind::Damaged),
        ("Checkpoint-Epoch", "Epoch", ErrorKind::Damaged),
    ];
    for (old, new, kind) in edits {
        let error = decode(&COMMIT.replace(old, new)).unwrap_err();
        assert_eq!(kind_of(&error), kind, "{new}");
    }
}

/// A session of checkpoints numbered from 1, of which one may be unreadable.
struct Session {
    unreadable: Option<u64>,
}

impl History for Session {
    fn previous(&self, checkpoint: &Checkpoint) -> Result<Option<Checkpoint>> {
        let number = checkpoint.number - 1;
        if number == 0 {
            return Ok(None);
        }
        if Some(number) == self.unreadable {
            bail!("unreadable");
        }
        Ok(Some(Checkpoint {
            number,
            ..checkpoint.clone()
        }))
    }
}

#[test]
fn a_whole_history_is_listed_oldest_first() {
    let tip = decode(COMMIT).unwrap().unwrap();
    let session = Session { unreadable: None };
    let checkpoints = session.oldest_first(&tip).unwrap();
    let numbers = Vec::from_iter(checkpoints.iter().map(|checkpoint| checkpoint.number));
    assert_eq!(numbers, [1, 2, 3, 4]);
    assert!(session.find(&tip, |_| false).unwrap().is_none());
}

#[test]
fn a_walk_ends_after_an_error_that_it_reaches() {
    let tip = decode(COMMIT).unwrap().unwrap();
    let session = Session {
        unreadable: Some(2),
    };
    let numbers = session.walk(&tip).map(|step| Some(step.ok()?.number));
    assert_eq!(Vec::from_iter(numbers), [Some(4), Some(3), None]);

    let find = |number| session.find(&tip, |checkpoint| checkpoint.number == number);
    assert_eq!(find(3).unwrap().unwrap().number, 3);
    assert!(find(1).is_err());
}
