//! Adding up what records say. The records must have been redacted, because their text is shortened here.

use anyhow::Result;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::branches::Branches;
use super::chunks::Records;
use super::readers::{self, Event, Parent, Reader};
use super::record_events::events_of;
use crate::model::Unknown;
use crate::model::conversation::{Stats, ToolUse};
use crate::model::text::{clip, one_line};

/// How many bytes of a prompt a note repeats.
const PROMPT_EXCERPT_SIZE: usize = 2000;
/// The most characters of a model's name or of an agent's session id.
const MAX_NAME_LENGTH: usize = 200;
const MAX_DIRECTORY_SIZE: usize = 4096;
const REMEMBERED_RECORDS: usize = 4;

/// Enough of a prompt to recognise its turn in another segment.
pub struct PromptMark {
    pub digest: u64,
    pub tool_calls_before: u64,
}

/// `stats` goes on from earlier records. The other fields cover only the records added here.
pub struct Tally {
    pub reader: &'static dyn Reader,
    pub stats: Stats,
    pub prompts: Vec<PromptMark>,
    pub tools: Vec<String>,
    /// The latest model.
    pub model: Option<String>,
    /// The first system prompt.
    pub system_prompt: Option<String>,
    /// The latest session id.
    pub native_session_id: Option<String>,
    /// The first directory.
    pub directory: Option<String>,
    /// How many records meant anything to the reader.
    pub understood: u64,
    /// The agent may have gone back, and only [`recount`] can tell which turns are left.
    pub may_have_branched: bool,
}

/// Counts a whole segment, and follows its branches. What abandoned turns called and spent still counts.
pub fn recount(reader: &'static dyn Reader, mut records: Records) -> Result<Stats> {
    let mut tally = Tally::new(reader, Stats::default());
    let mut branches = Branches::default();
    let mut prompts = Vec::new();
    while let Some(record) = records.next_value()? {
        let events = events_of(reader, &record, &mut tally.stats.memory);
        if !branches.begin_record(&events) {
            continue;
        }
        for event in &events {
            branches.follow(event);
            if let Event::Prompt(prompt) = event {
                prompts.push(clip(prompt, PROMPT_EXCERPT_SIZE).into_owned());
            }
        }
        tally.add_events(events);
    }
    let mut stats = tally.stats;
    stats.reading = readers::VERSION;
    stats.abandoned = stats.turns - branches.depth();
    stats.turns = branches.depth();
    stats.last_prompt = branches.current().map(|turn| prompts.swap_remove(turn));
    Ok(stats)
}

fn short_hash(id: &str) -> u32 {
    xxh3_64(id.as_bytes()) as u32
}

impl Tally {
    pub fn new(reader: &'static dyn Reader, mut stats: Stats) -> Self {
        if stats == Stats::default() {
            stats.reading = readers::VERSION;
        }
        Self {
            reader,
            stats,
            prompts: Vec::new(),
            tools: Vec::new(),
            model: None,
            system_prompt: None,
            native_session_id: None,
            directory: None,
            understood: 0,
            may_have_branched: false,
        }
    }

    pub fn add(&mut self, record: &Value) {
        let events = events_of(self.reader, record, &mut self.stats.memory);
        self.add_events(events);
    }

    fn add_events(&mut self, events: Vec<Event>) {
        if let Some(Event::Link { id, parent }) = events.first() {
            self.follow_link(id, parent, &events);
        }
        if !events.is_empty() {
            self.understood += 1;
        }
        for event in events {
            self.count(event);
        }
    }

    /// Remembers the records that surely belong to the last turn, so that the usual prompt needs no recount.
    fn follow_link(&mut self, id: &str, parent: &Parent, events: &[Event]) {
        self.stats.has_parents |= matches!(parent, Parent::Record(_));
        let latest = &mut self.stats.latest;
        let goes_on = match parent {
            _ if self.stats.turns == 0 => true,
            Parent::Latest => true,
            Parent::Record(parent) => latest.contains(&short_hash(parent)),
            Parent::Nothing => !self.stats.has_parents,
        };
        if events.iter().any(|event| matches!(event, Event::Prompt(_))) {
            self.may_have_branched |= !goes_on;
            latest.clear();
        } else if !goes_on && !events.iter().any(Event::is_activity) {
            return;
        }
        latest.push(short_hash(id));
        latest.drain(..latest.len().saturating_sub(REMEMBERED_RECORDS));
    }

    /// Adds the fields of a JSON document other than its records.
    pub fn add_envelope(&mut self, fields: &Value) {
        for event in self.reader.read_envelope(fields) {
            self.count(event);
        }
    }

    fn count(&mut self, event: Event) {
        match event {
            Event::Prompt(prompt) => self.count_prompt(&prompt),
            Event::Say(_) => self.stats.open = false,
            Event::Call { name, input, .. } => self.count_call(&name, &input),
            Event::Result { .. } | Event::Boundary | Event::Link { .. } | Event::Mark(_) => {}
            Event::Summary(_) | Event::KeptFrom(_) | Event::Kept(_) => {}
            Event::RewindTo(_) | Event::RewindBy(_) => {
                self.may_have_branched = true;
                self.stats.open = false;
            }
            Event::Damaged => self.stats.damaged = self.stats.damaged.saturating_add(1),
            Event::Spent(usage) => self.stats.usage = self.stats.usage.plus(&usage),
            Event::Request(tokens) => self.stats.context_tokens = Some(tokens),
            Event::Window(tokens) => self.stats.context_window = Some(tokens),
            Event::Compaction => {
                self.stats.compactions = self.stats.compactions.saturating_add(1);
                self.stats.context_tokens = None;
            }
            Event::Model(model) => self.model = Some(one_line(&model, MAX_NAME_LENGTH)),
            Event::SessionId(id) => self.native_session_id = Some(one_line(&id, MAX_NAME_LENGTH)),
            Event::SystemPrompt(prompt) => {
                if self.system_prompt.is_none() {
                    self.system_prompt = Some(prompt);
                }
            }
            Event::Directory(path) => {
                if self.directory.is_none() {
                    self.directory = Some(clip(&path, MAX_DIRECTORY_SIZE).into_owned());
                }
            }
        }
    }

    fn count_prompt(&mut self, prompt: &str) {
        self.prompts.push(PromptMark {
            digest: xxh3_64(prompt.as_bytes()),
            tool_calls_before: self.stats.tool_calls,
        });
        self.stats.last_prompt = Some(clip(prompt, PROMPT_EXCERPT_SIZE).into_owned());
        self.stats.turns = self.stats.turns.saturating_add(1);
        self.stats.open = true;
    }

    fn count_call(&mut self, name: &str, input: &Value) {
        readers::list_tool(&mut self.tools, name);
        let target = readers::target_of(input);
        self.stats.last_tool = Some(ToolUse {
            name: readers::short_tool_name(name),
            target: target.as_deref().map(readers::short_target),
            unknown: Unknown::default(),
        });
        self.stats.tool_calls = self.stats.tool_calls.saturating_add(1);
        self.stats.open = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conversation::readers::messages::MessagesReader;

    fn needs_recount(parents: Vec<Parent>) -> bool {
        let mut tally = Tally::new(&MessagesReader, Stats::default());
        for (number, parent) in parents.into_iter().enumerate() {
            let id = number.to_string();
            tally.add_events(vec![Event::Link { id, parent }, Event::Prompt("go".into())]);
        }
        tally.may_have_branched
    }

    #[test]
    fn only_a_prompt_that_may_be_a_rewind_costs_a_recount() {
        let first = || Parent::Record("0".into());
        assert!(!needs_recount(vec![Parent::Nothing, first()]));
        assert!(!needs_recount(vec![Parent::Nothing, Parent::Nothing]));
        assert!(needs_recount(vec![Parent::Nothing, first(), first()]));
        assert!(needs_recount(vec![
            Parent::Nothing,
            first(),
            Parent::Nothing
        ]));
    }
}
