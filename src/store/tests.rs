//! The store against a real repository.

use gix::ObjectId;
use gix::object::Kind as ObjectKind;
use serde_json::{Value, json};

use super::rewrite::{Bases, Rewrite, dropped, rewrite};
use super::{Address, LockedSession, Notes, Session, SessionLock, resolve};
use crate::git::testing::TempRepo;
use crate::git::{ObjectBuffer, Objects, Repo, refs};
use crate::model::checkpoint::now;
use crate::model::error::kind_of;
use crate::model::{Changes, Checkpoint, ErrorKind, Head, History, Kind, Name, Note, Uid};

struct Fixture {
    objects: ObjectBuffer,
    session: LockedSession,
    temporary: TempRepo,
}

impl Fixture {
    /// The session `fix`, with this many checkpoints.
    fn new(checkpoints: usize) -> Self {
        let temporary = TempRepo::new();
        let lock = SessionLock::acquire(&temporary.repo, &name("fix")).unwrap();
        let mut fixture = Self {
            objects: ObjectBuffer::durable(temporary.repo.clone()).unwrap(),
            session: LockedSession::read(&temporary.repo, lock).unwrap(),
            temporary,
        };
        for _ in 0..checkpoints {
            fixture.append(json!({}), &[]);
        }
        fixture
    }

    fn repo(&self) -> &Repo {
        &self.temporary.repo
    }

    fn next_checkpoint(&self) -> Checkpoint {
        let tip = self.session.tip.as_ref();
        let number = tip.map_or(1, |tip| tip.highest + 1);
        Checkpoint {
            commit: self.repo().hash().null(),
            tree: self.objects.add(ObjectKind::Tree, Vec::new()).unwrap(),
            remote: None,
            summary: "A change".to_owned(),
            session: name("fix"),
            session_id: Uid(1),
            number,
            highest: number,
            uid: Uid::random(),
            kind: Kind::MANUAL,
            time: now(),
            label: Some(name(&format!("label-{number}"))),
            head: Head::default(),
            worktree: Uid::default(),
            previous: tip.map(|tip| tip.commit),
            epoch: tip.map_or(0, |tip| tip.epoch),
            details: Uid::default(),
            turn: None,
            changes: Changes::default(),
            turn_number: None,
            selected_as_turn: false,
            provenance: Default::default(),
            turn_changes: None,
            by: None,
            git_state: None,
            git_changes: 0,
            from: None,
            to: None,
            scope: None,
            unknown: Vec::new(),
        }
    }

    fn append(&mut self, fields: Value, blobs: &[ObjectId]) {
        let checkpoint = self.next_checkpoint();
        let mut note: Note = serde_json::from_value(fields).unwrap();
        note.id = checkpoint.uid;
        assert!(
            self.session
                .append(&self.objects, checkpoint, &note, blobs)
                .unwrap()
        );
    }

    fn checkpoints(&self) -> Vec<Checkpoint> {
        match self.session.address.tip(self.repo()).unwrap() {
            Some(tip) => self.repo().oldest_first(&tip).unwrap(),
            None => Vec::new(),
        }
    }

    fn keep_only(&mut self, numbers: &[u64]) {
        let all = self.checkpoints();
        let survivors: Vec<&Checkpoint> = all
            .iter()
            .filter(|kept| numbers.contains(&kept.number))
            .collect();
        let plan = Rewrite {
            all: &all,
            survivors: &survivors,
            bases: Bases::Keep,
            amend: None,
        };
        rewrite(&self.objects, &mut self.session, plan).unwrap();
    }
}

fn name(text: &str) -> Name {
    Name::session(text).unwrap()
}

#[test]
fn only_refs_that_could_be_ours_have_an_address() {
    let cases = [
        ("refs/checkpoints/fix", Some("fix")),
        (
            "refs/remote-checkpoints/origin/sessions/fix",
            Some("origin/fix"),
        ),
        (
            "refs/remote-checkpoints/team/a/sessions/fix",
            Some("team/a/fix"),
        ),
        ("refs/remote-checkpoints/origin/notes/fix", None),
        ("refs/checkpoints/other-tool/fix", None),
        ("refs/checkpoints/12", None),
        ("refs/heads/fix", None),
    ];
    for (ref_name, expected) in cases {
        let address = Address::of_ref(ref_name);
        assert_eq!(
            address.as_ref().map(Address::to_string).as_deref(),
            expected
        );
        if let Some(address) = address {
            assert_eq!(address.session_ref(), ref_name);
        }
    }
}

#[test]
fn a_selector_names_a_checkpoint_or_fails_with_a_kind() {
    let mut fixture = Fixture::new(4);
    let commit_before_rewrite = fixture.checkpoints()[2].commit.to_string();
    fixture.keep_only(&[1, 3, 4]);
    let cases = [
        ("last", Ok(4)),
        ("fix", Ok(4)),
        ("3", Ok(3)),
        ("cp_fix_001", Ok(1)),
        ("label-3", Ok(3)),
        (&commit_before_rewrite, Ok(3)),
        ("@{now}", Ok(4)),
        ("2", Err(ErrorKind::NotFound)),
        ("5", Err(ErrorKind::NotFound)),
        ("other@1", Err(ErrorKind::NotFound)),
        ("../fix@1", Err(ErrorKind::NotFound)),
        ("@{1 week ago}", Err(ErrorKind::NotFound)),
        ("@{soonish}", Err(ErrorKind::Usage)),
    ];
    for (selector, expected) in cases {
        let found = resolve::checkpoint(fixture.repo(), Some("fix"), selector);
        let found = found
            .map(|found| found.number)
            .map_err(|error| kind_of(&error));
        assert_eq!(found, expected, "{selector}");
    }
}

#[test]
fn a_rewrite_keeps_numbers_and_ids_and_remembers_what_it_dropped() {
    let cases: [&[u64]; 4] = [&[1, 2, 3], &[2, 3], &[1, 3], &[1]];
    for kept in cases {
        let mut fixture = Fixture::new(3);
        let (stay, go): (Vec<_>, Vec<_>) = fixture
            .checkpoints()
            .into_iter()
            .partition(|old| kept.contains(&old.number));
        fixture.keep_only(kept);

        let after = fixture.checkpoints();
        assert_eq!(after.len(), stay.len());
        for (new, old) in after.iter().zip(&stay) {
            assert_eq!(new.number, old.number);
            assert_eq!(new.epoch, 1);
            assert_eq!(Notes::of(fixture.repo(), new).unwrap().id, old.uid);
        }
        let remembered = dropped(fixture.repo(), &fixture.session.note).unwrap();
        assert_eq!(remembered, go.iter().map(|old| old.uid).collect());
        assert_eq!(fixture.next_checkpoint().number, 4, "keeping {kept:?}");
    }
}

#[test]
fn a_rewrite_that_keeps_nothing_deletes_both_refs() {
    let mut fixture = Fixture::new(2);
    fixture.keep_only(&[]);
    assert!(refs::below(fixture.repo(), "refs/").unwrap().is_empty());
}

#[test]
fn a_rewrite_keeps_an_attachment_only_if_it_was_attached() {
    let mut fixture = Fixture::new(1);
    let [attached, only_named] = ["attached", "private"]
        .map(|text| fixture.objects.add(ObjectKind::Blob, text.into()).unwrap());
    let listed = json!([attached.to_string(), only_named.to_string()]);
    fixture.append(json!({"recovery": {"attachments": listed}}), &[attached]);
    fixture.keep_only(&[2]);

    let notes = Notes::open(fixture.repo(), &fixture.session.address).unwrap();
    assert_eq!(notes.attached(attached).unwrap(), Some(attached));
    assert_eq!(notes.attached(only_named).unwrap(), None);
}

#[test]
fn an_append_after_a_tip_that_has_moved_changes_nothing() {
    let mut fixture = Fixture::new(1);
    let stale = fixture.next_checkpoint();
    fixture.append(json!({}), &[]);
    let appended = fixture
        .session
        .append(&fixture.objects, stale.clone(), &Note::default(), &[]);
    assert!(!appended.unwrap());
    assert!(
        fixture
            .checkpoints()
            .iter()
            .all(|stored| stored.uid != stale.uid)
    );
}

#[test]
fn no_checkpoint_is_added_once_its_objects_could_not_be_written() {
    let mut fixture = Fixture::new(1);
    let checkpoint = fixture.next_checkpoint();
    let objects = &fixture.objects;
    let blob = objects.add(ObjectKind::Blob, b"unsaved".into()).unwrap();
    let directory = fixture.repo().paths().new_objects();
    std::fs::remove_dir(&directory).unwrap();
    std::fs::write(&directory, "in the way").unwrap();
    assert!(objects.flush().is_err());
    std::fs::remove_file(&directory).unwrap();

    let appended = fixture
        .session
        .append(objects, checkpoint, &Note::default(), &[blob]);
    assert!(appended.is_err());
    assert_eq!(fixture.checkpoints().len(), 1);
}

#[test]
fn objects_of_a_preview_cannot_reach_a_session() {
    let mut fixture = Fixture::new(1);
    let scratch = ObjectBuffer::scratch(fixture.temporary.repo.clone());
    let blob = scratch.add(ObjectKind::Blob, b"unsaved".into()).unwrap();
    let checkpoint = fixture.next_checkpoint();
    let appended = fixture
        .session
        .append(&scratch, checkpoint, &Note::default(), &[blob]);
    assert!(appended.is_err());
    assert_eq!(fixture.checkpoints().len(), 1);

    scratch.flush().unwrap();
    assert_eq!(scratch.read(blob, ObjectKind::Blob).unwrap(), b"unsaved");
    assert!(!fixture.repo().contains(blob));
    let other = ObjectBuffer::scratch(fixture.temporary.repo.clone());
    assert!(!other.contains(blob));
}

#[test]
fn a_name_is_free_unless_it_differs_from_another_only_by_case() {
    let fixture = Fixture::new(1);
    for (text, expected) in [
        ("fix", None),
        ("fix-2", None),
        ("Fix", Some(ErrorKind::AlreadyExists)),
    ] {
        let error = Session::read(fixture.repo(), &name(text)).err();
        assert_eq!(error.map(|error| kind_of(&error)), expected, "{text}");
    }
}
