//! Sessions that are only lists, for unit tests.

use anyhow::Result;
use gix::ObjectId;
use time::{Duration, OffsetDateTime};

use crate::model::{Changes, Checkpoint, Head, History, Kind, Name, Scope, Uid};

/// Checkpoints of any number of sessions.
#[derive(Default)]
pub struct Timeline {
    pub checkpoints: Vec<Checkpoint>,
}

impl Timeline {
    /// The session `s`, from words such as `manual:a prompt:a tool:b turn:b undo:a>2`.
    ///
    /// A word is a kind, a letter that stands for the files, and for a restore the number that it went to.
    /// `other/manual:c` is a checkpoint of another session. Each is made a minute after the one before.
    pub fn of(words: &str) -> Self {
        let mut timeline = Self::default();
        for word in words.split_whitespace() {
            timeline.push(word);
        }
        timeline
    }

    fn push(&mut self, word: &str) {
        let (session, word) = word.split_once('/').unwrap_or(("s", word));
        let (kind, rest) = word.split_once(':').unwrap();
        let (files, target) = rest.split_once('>').unwrap_or((rest, ""));
        let kind: Kind = serde_plain::from_str(kind).unwrap();
        let previous = self.of_session(session).last();
        let number = previous.map_or(1, |previous| previous.number + 1);
        let turn = if kind == Kind::PROMPT {
            Some(number)
        } else if kind == Kind::TOOL || kind == Kind::TURN {
            previous.and_then(|previous| previous.turn)
        } else {
            None
        };
        let to = target
            .parse()
            .ok()
            .map(|number| self.get(session, number).uid);
        let place = self.checkpoints.len() as u8;
        self.checkpoints.push(Checkpoint {
            commit: ObjectId::from([place; 20]),
            tree: ObjectId::from([files.as_bytes()[0]; 20]),
            remote: None,
            summary: word.to_owned(),
            session: Name::session(session).unwrap(),
            session_id: Uid(xxhash_rust::xxh3::xxh3_128(session.as_bytes())),
            number,
            highest: number,
            uid: Uid::random(),
            kind,
            time: Self::minute(place.into()),
            label: None,
            head: Head::default(),
            worktree: Uid::default(),
            previous: previous.map(|previous| previous.commit),
            epoch: 0,
            details: Uid::default(),
            turn,
            changes: Changes::default(),
            turn_number: None,
            selected_as_turn: false,
            provenance: Default::default(),
            turn_changes: None,
            by: None,
            git_state: None,
            git_changes: 0,
            from: None,
            to,
            scope: to.map(|_| Scope::Files),
            unknown: Vec::new(),
        });
    }

    /// When the checkpoint at this place, counted from 0, was made.
    pub fn minute(place: i64) -> OffsetDateTime {
        OffsetDateTime::UNIX_EPOCH + Duration::minutes(place)
    }

    fn of_session(&self, session: &str) -> impl Iterator<Item = &Checkpoint> {
        let all = self.checkpoints.iter();
        all.filter(move |checkpoint| checkpoint.session.as_str() == session)
    }

    pub fn get(&self, session: &str, number: u64) -> &Checkpoint {
        let mut checkpoints = self.of_session(session);
        checkpoints
            .find(|checkpoint| checkpoint.number == number)
            .unwrap()
    }

    /// The newest checkpoint of the session `s`.
    pub fn tip(&self) -> &Checkpoint {
        self.of_session("s").last().unwrap()
    }

    /// The newest checkpoint of each session.
    pub fn tips(&self) -> Vec<Checkpoint> {
        let has_successor = |checkpoint: &Checkpoint| {
            let mut all = self.checkpoints.iter();
            all.any(|other| other.previous == Some(checkpoint.commit))
        };
        let tips = self
            .checkpoints
            .iter()
            .filter(|checkpoint| !has_successor(checkpoint));
        tips.cloned().collect()
    }
}

impl History for Timeline {
    fn previous(&self, checkpoint: &Checkpoint) -> Result<Option<Checkpoint>> {
        let mut all = self.checkpoints.iter();
        Ok(all
            .find(|other| Some(other.commit) == checkpoint.previous)
            .cloned())
    }
}
