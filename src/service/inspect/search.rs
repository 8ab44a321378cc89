//! Finding text in conversations, summaries, tasks and code, with one chunk in memory at a time.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};
use gix::object::Kind as ObjectKind;
use regex::bytes::{Regex, RegexBuilder};
use serde::Serialize;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::agents;
use crate::conversation::chunks;
use crate::conversation::chunks::Records;
use crate::conversation::turns::{Message, Role};
use crate::engine::Workspace;
use crate::git::Objects;
use crate::git::Repo;
use crate::git::diff::is_binary;
use crate::git::tree::Entry;
use crate::model::History;
use crate::model::conversation::{Conversation, Memory};
use crate::model::text::one_line;
use crate::model::{Checkpoint, Note, RepoPath, bad_usage};
use crate::store;
use crate::store::{Address, Notes};

const MAX_CODE_SIZE: u64 = 32 << 20;
const CONTEXT: usize = 60;

#[derive(Serialize)]
pub struct Hit<'a> {
    pub checkpoint: &'a Checkpoint,
    /// `prompt`, `answer`, `tool_call`, `summary`, `task`, `note`, or for code, `added` or `removed`.
    pub source: &'static str,
    pub path: Option<&'a RepoPath>,
    /// The match, with the text around it.
    pub context: String,
}

pub struct Options<'a> {
    pub text: &'a str,
    pub code: bool,
    pub case_sensitive: bool,
    /// Only this session.
    pub session: Option<&'a str>,
}

pub fn search(
    workspace: &Workspace,
    options: &Options,
    found: &mut dyn FnMut(Hit) -> Result<()>,
) -> Result<()> {
    let repo = &workspace.repo;
    let pattern = RegexBuilder::new(&regex::escape(options.text))
        .case_insensitive(!options.case_sensitive && !options.code)
        .build();
    let Some(pattern) = pattern.ok().filter(|_| !options.text.is_empty()) else {
        bail!(
            bad_usage("the text to search for is empty or too long")
                .hint("give a word or a phrase")
        );
    };
    let mut sessions: Vec<Vec<Checkpoint>> = Vec::new();
    for tip in workspace.tips_of(options.session)? {
        let readable = repo.walk(&tip).filter_map(|found| {
            found
                .inspect_err(|error| repo.observer.notice(&format!("{error:#}")))
                .ok()
        });
        sessions.push(readable.collect());
    }
    // A fork comes after its parent, which has the first appearance of what they share.
    sessions.sort_by_key(|session| session.last().map(|first| first.time));
    let mut search = Search {
        repo,
        pattern,
        found,
        chunks: Default::default(),
        said: HashMap::new(),
        memory: HashMap::new(),
    };
    let mut visited = HashSet::new();
    for session in sessions {
        let Some(notes) = session
            .first()
            .and_then(|tip| Notes::open(repo, &Address::of(tip)).ok())
        else {
            continue;
        };
        for checkpoint in session
            .iter()
            .rev()
            .filter(|checkpoint| visited.insert(checkpoint.uid))
        {
            if options.code {
                search.code(checkpoint)?;
                continue;
            }
            let note = notes
                .read(checkpoint)
                .inspect_err(|error| repo.observer.notice(&format!("{error:#}")));
            search.checkpoint(checkpoint, &note.unwrap_or_default())?;
        }
        search.said.clear();
        search.memory.clear();
    }
    Ok(())
}

struct Search<'a> {
    repo: &'a Repo,
    pattern: Regex,
    found: &'a mut dyn FnMut(Hit) -> Result<()>,
    chunks: gix::hashtable::HashSet,
    /// For each text that has matched: the segment last read, how often that has it, and how often it was reported.
    said: HashMap<u64, (u64, u32, u32)>,
    memory: HashMap<String, Memory>,
}

impl Search<'_> {
    fn context(&self, text: &[u8]) -> Option<String> {
        let found = self.pattern.find(text)?;
        let (start, end) = (
            found.start().saturating_sub(CONTEXT),
            text.len().min(found.end() + CONTEXT),
        );
        let around = String::from_utf8_lossy(&text[start..end]);
        let [before, after] = [start > 0, end < text.len()].map(|cut| if cut { "…" } else { "" });
        Some(format!(
            "{before}{}{after}",
            one_line(around.trim_matches('\u{fffd}'), 1000)
        ))
    }

    /// Reports a text unless it has been. Within one `segment` of a conversation, each repeat of it is a new one.
    fn offer(
        &mut self,
        checkpoint: &Checkpoint,
        source: &'static str,
        text: &str,
        segment: Option<u64>,
    ) -> Result<()> {
        let Some(context) = self.context(text.as_bytes()) else {
            return Ok(());
        };
        let (last, here, reported) = self
            .said
            .entry(xxh3_64(one_line(text, text.len()).as_bytes()))
            .or_default();
        if let Some(segment) = segment {
            (*here, *last) = (if *last == segment { *here + 1 } else { 1 }, segment);
        }
        if *reported >= (*here).max(1) {
            return Ok(());
        }
        *reported += 1;
        (self.found)(Hit {
            checkpoint,
            source,
            path: None,
            context,
        })
    }

    fn checkpoint(&mut self, checkpoint: &Checkpoint, note: &Note) -> Result<()> {
        for (name, conversation) in &note.conversations {
            let is_new = conversation
                .earlier
                .is_some_and(|earlier| self.chunks.insert(earlier.0));
            for segment in if is_new {
                chunks::segments(self.repo, conversation)?
            } else {
                vec![conversation.clone()]
            } {
                self.segment(checkpoint, name, &segment)?;
            }
        }
        let last_prompt = note
            .conversation()
            .and_then(|conversation| conversation.stats.last_prompt.as_ref());
        let mut texts = Vec::new();
        texts.extend(
            note.prompt
                .iter()
                .filter(|prompt| !prompt.ends_with('…'))
                .map(|prompt| ("prompt", prompt.clone())),
        );
        texts.extend(note.continuation.iter().map(|text| ("note", text.clone())));
        let mut values = Vec::from_iter(
            note.task
                .as_ref()
                .and_then(|task| serde_json::to_value(task).ok()),
        );
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) => texts.push(("task", text)),
                Value::Array(items) => values.extend(items.into_iter().rev()),
                Value::Object(fields) => values.extend(fields.into_values().rev()),
                _ => {}
            }
        }
        let is_derived = note
            .prompt
            .iter()
            .chain(last_prompt)
            .any(|prompt| one_line(prompt, 100) == checkpoint.summary);
        if !is_derived && checkpoint.kind != crate::model::Kind::TASK {
            texts.push((
                "summary",
                note.message
                    .clone()
                    .unwrap_or_else(|| checkpoint.summary.clone()),
            ));
        }
        texts
            .iter()
            .try_for_each(|(source, text)| self.offer(checkpoint, source, text, None))
    }

    fn segment(
        &mut self,
        checkpoint: &Checkpoint,
        name: &str,
        segment: &Conversation,
    ) -> Result<()> {
        let mut records = Records::new(
            self.repo,
            chunks::unseen(self.repo, segment, &mut self.chunks)?,
        );
        let (reader, key) = (
            agents::readers().named(&segment.format),
            format!("{name} {}", segment.segment),
        );
        while let Some(record) = records.next_value()? {
            let events = reader.read(&record, self.memory.entry(key.clone()).or_default());
            for message in events.into_iter().filter_map(Message::of) {
                let (source, text) = match (message.role, message.tool) {
                    (Role::User, _) => ("prompt", message.text),
                    (Role::Assistant, _) => ("answer", message.text),
                    (_, Some(tool)) => ("tool_call", format!("{tool} {}", message.text)),
                    _ => continue,
                };
                self.offer(checkpoint, source, &text, Some(xxh3_64(key.as_bytes())))?;
            }
        }
        Ok(())
    }

    /// As `git log -S`: the files in which the number of matches changed.
    fn code(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        let repo = self.repo;
        let before = repo.previous(checkpoint)?.map_or_else(
            || repo.tree_or_empty(checkpoint.head.commit),
            |before| before.tree,
        );
        for change in repo.diff_trees(before, checkpoint.tree)? {
            let read = |entry: Option<Entry>| {
                entry
                    .filter(Entry::has_blob)
                    .map(|entry| repo.read_at_most(entry.id, ObjectKind::Blob, MAX_CODE_SIZE))
                    .transpose()
            };
            let (Ok(old), Ok(new)) = (read(change.old), read(change.new)) else {
                repo.observer.notice(&format!(
                    "{}: '{}' is too large to search, or cannot be read",
                    checkpoint.id(),
                    change.path
                ));
                continue;
            };
            let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
            let (source, text, other) = match self
                .pattern
                .find_iter(&new)
                .count()
                .cmp(&self.pattern.find_iter(&old).count())
            {
                std::cmp::Ordering::Greater => ("added", &new, &old),
                std::cmp::Ordering::Less => ("removed", &old, &new),
                std::cmp::Ordering::Equal => continue,
            };
            let matching =
                |text| gix::bstr::ByteSlice::lines(text).filter(|line| self.pattern.is_match(line));
            let unchanged: HashSet<&[u8]> = matching(other.as_slice()).collect();
            let line = matching(text.as_slice())
                .find(|line| !unchanged.contains(line))
                .unwrap_or(text);
            let context = self
                .context(line)
                .filter(|_| !is_binary(text))
                .unwrap_or_default();
            (self.found)(Hit {
                checkpoint,
                source,
                path: Some(&change.path),
                context,
            })?;
        }
        Ok(())
    }
}
