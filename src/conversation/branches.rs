//! Following an agent's own rewinds: the turns of a transcript form a tree, and one branch of it is live.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

use super::readers::{Event, Parent};

/// A turn, by its place among all the prompts. `None` is the time before the first.
type Place = Option<usize>;

struct Node {
    parent: Place,
    /// The turn's number on its own branch.
    depth: u64,
}

/// It must be given every event of a segment, in order.
#[derive(Default)]
pub struct Branches {
    turns: Vec<Node>,
    /// The turn in flight.
    current: Place,
    /// The turn that each record belongs to, by the hash of its id.
    records: HashMap<u64, Place>,
    /// The record that is being read, if it has an id.
    record: Option<u64>,
    /// Some record has named a parent. Until then a record without one need not be a new start.
    is_tree: bool,
}

impl Branches {
    /// Starts on a record. Returns false for one that has been written before, whose events must be skipped.
    pub fn begin_record(&mut self, events: &[Event]) -> bool {
        self.record = None;
        let Some(Event::Link { id, parent }) = events.first() else {
            return true;
        };
        let id = xxh3_64(id.as_bytes());
        if self.records.contains_key(&id) {
            return false;
        }
        let place = match parent {
            Parent::Nothing if self.is_tree => None,
            Parent::Record(parent) => {
                self.is_tree = true;
                // The parent may have been on a damaged line.
                self.place_of(parent).unwrap_or(self.current)
            }
            Parent::Nothing | Parent::Latest => self.current,
        };
        self.records.insert(id, place);
        self.record = Some(id);
        true
    }

    pub fn follow(&mut self, event: &Event) {
        match event {
            Event::Prompt(_) => self.start_turn(),
            Event::Mark(id) => {
                let entry = self.records.entry(xxh3_64(id.as_bytes()));
                entry.or_insert(self.current);
            }
            Event::RewindTo(id) => self.current = self.place_of(id).unwrap_or(self.current),
            Event::RewindBy(turns) => {
                let turns = usize::try_from(*turns).unwrap_or(usize::MAX);
                let kept = self.ancestry().nth(turns);
                self.current = kept;
            }
            // Tools that run side by side have parents out of order, and only a prompt starts a branch.
            _ if event.is_activity() => self.place_record(),
            _ => {}
        }
    }

    /// The turn in flight, by its place among all the prompts.
    pub fn current(&self) -> Option<usize> {
        self.current
    }

    /// The number of the turn in flight, on its branch.
    pub fn depth(&self) -> u64 {
        self.current.map_or(0, |turn| self.turns[turn].depth)
    }

    /// For each prompt so far, whether its turn is on the live branch.
    pub fn live(&self) -> Vec<bool> {
        let mut live = vec![false; self.turns.len()];
        for turn in self.ancestry() {
            live[turn] = true;
        }
        live
    }

    fn ancestry(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(self.current, |&turn| self.turns[turn].parent)
    }

    fn place_of(&self, id: &str) -> Option<Place> {
        self.records.get(&xxh3_64(id.as_bytes())).copied()
    }

    fn start_turn(&mut self) {
        if let Some(record) = self.record {
            self.current = self.records[&record];
        }
        self.turns.push(Node {
            parent: self.current,
            depth: self.depth() + 1,
        });
        self.current = Some(self.turns.len() - 1);
        self.place_record();
    }

    fn place_record(&mut self) {
        if let Some(record) = self.record {
            self.records.insert(record, self.current);
        }
    }
}
