//! Adding up what records say.

use serde_json::Value;

use super::readers::{Event, Reader, short_target, target_of};
use crate::model::conversation::{Stats, ToolUse};
use crate::model::text::{clip, one_line};

/// How much of a prompt a note repeats.
const PROMPT_EXCERPT: usize = 2000;

pub struct Tally {
    reader: &'static dyn Reader,
    pub stats: Stats,
    /// A digest of each prompt, and the number of tool calls before it.
    pub prompts: Vec<(u64, u64)>,
    pub tools: Vec<String>,
    pub model: Option<String>,
    pub system_prompt: Option<String>,
    pub native_session_id: Option<String>,
    pub directory: Option<String>,
}

impl Tally {
    pub fn new(reader: &'static dyn Reader, stats: Stats) -> Self {
        let (prompts, tools) = Default::default();
        Self {
            reader,
            stats,
            prompts,
            tools,
            model: None,
            system_prompt: None,
            native_session_id: None,
            directory: None,
        }
    }

    pub fn add(&mut self, record: &Value) {
        for event in self.reader.read(record, &mut self.stats.memory) {
            self.note(event);
        }
    }

    pub fn note(&mut self, event: Event) {
        let stats = &mut self.stats;
        match event {
            Event::Prompt(prompt) => {
                self.prompts.push((
                    xxhash_rust::xxh3::xxh3_64(prompt.as_bytes()),
                    stats.tool_calls,
                ));
                stats.last_prompt = Some(clip(&prompt, PROMPT_EXCERPT).into_owned());
                stats.turns = stats.turns.saturating_add(1);
                stats.open = true;
            }
            Event::Say(_) => stats.open = false,
            Event::Call { name, input, .. } => {
                let name = one_line(&name, 100);
                if !self.tools.contains(&name) && self.tools.len() < 100 {
                    self.tools.push(name.clone());
                }
                stats.last_tool = Some(ToolUse {
                    name,
                    target: target_of(&input).as_deref().map(short_target),
                    unknown: Default::default(),
                });
                stats.tool_calls = stats.tool_calls.saturating_add(1);
                stats.open = true;
            }
            Event::Result { .. } | Event::Boundary => {}
            Event::Spent(usage) => stats.usage = stats.usage.plus(&usage),
            Event::Request(tokens) => stats.context_tokens = Some(tokens),
            Event::Window(tokens) => stats.context_window = Some(tokens),
            Event::Compaction => {
                stats.compactions = stats.compactions.saturating_add(1);
                stats.context_tokens = None;
            }
            Event::Model(model) => self.model = Some(one_line(&model, 200)),
            Event::SystemPrompt(prompt) => drop(self.system_prompt.get_or_insert(prompt)),
            Event::SessionId(id) => self.native_session_id = Some(one_line(&id, 200)),
            Event::Directory(path) => drop(
                self.directory
                    .get_or_insert_with(|| clip(&path, 4096).into_owned()),
            ),
        }
    }
}
