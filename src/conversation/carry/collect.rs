//! Finding what the model would still see: the live turns, from the latest summary on.

use std::collections::HashMap;

use anyhow::Result;

use super::entry::{Entry, Kind};
use crate::conversation::readers::{Event, Readers, arguments_text};
use crate::conversation::turns;
use crate::git::Objects;
use crate::model::conversation::Conversation;
use crate::model::text::clip;

/// How many bytes of one tool call, or of one result, are carried.
const MAX_TOOL_TEXT_SIZE: usize = 4000;

/// `localise` is given each text with the index of its segment, to put this machine's paths into it.
pub fn collect(
    objects: &dyn Objects,
    readers: &Readers,
    segments: &[Conversation],
    localise: &dyn Fn(usize, &mut String),
) -> Result<Vec<Entry>> {
    let mut context = Context::default();
    turns::walk(objects, readers, segments, |position, event| {
        if let Some(mut entry) = context.follow(event) {
            localise(position.segment, &mut entry.text);
            context.add(entry);
        }
        Ok(())
    })?;
    Ok(context.entries.split_off(context.start))
}

#[derive(Default)]
struct Context {
    entries: Vec<Entry>,
    /// The entries before this one have been compacted.
    start: usize,
    /// How many entries came before each record that has an id.
    places: HashMap<String, usize>,
    /// The first entry that the next summary does not cover.
    kept_from: Option<usize>,
}

impl Context {
    fn follow(&mut self, event: Event) -> Option<Entry> {
        let entry = |kind, text| {
            let is_cut = false;
            Some(Entry { kind, text, is_cut })
        };
        match event {
            Event::Prompt(text) => entry(Kind::Prompt, text),
            Event::Say(text) => entry(Kind::Answer, text),
            Event::Call { name, input, .. } => entry(
                Kind::ToolCall,
                format!("{name}\n{}", arguments_text(&input)),
            ),
            Event::Result { text, .. } => entry(Kind::ToolResult, text),
            // A summary that the provider has encrypted has no text, and the turns must stand in for it.
            Event::Summary(text) if !text.trim().is_empty() => entry(Kind::Summary, text),
            Event::Kept(event) => self.follow(*event),
            Event::Link { id, .. } | Event::Mark(id) => {
                self.places.entry(id).or_insert(self.entries.len());
                None
            }
            Event::KeptFrom(id) => {
                self.kept_from = self.places.get(&id).copied();
                None
            }
            _ => None,
        }
    }

    fn add(&mut self, mut entry: Entry) {
        let is_tools = matches!(entry.kind, Kind::ToolCall | Kind::ToolResult);
        if is_tools && entry.text.len() > MAX_TOOL_TEXT_SIZE {
            entry.text = clip(&entry.text, MAX_TOOL_TEXT_SIZE).into_owned();
            entry.is_cut = true;
        }
        if entry.kind != Kind::Summary {
            self.entries.push(entry);
            return;
        }
        // The summary goes before what it does not cover, in the place of the last entry that it does.
        let kept_from = self.kept_from.take().unwrap_or(self.entries.len());
        let kept_from = kept_from.clamp(self.start, self.entries.len());
        if kept_from == self.start {
            self.entries.insert(kept_from, entry);
            self.places.clear();
        } else {
            self.start = kept_from - 1;
            self.entries[self.start] = entry;
        }
    }
}
