//! Giving an agent a stored conversation as a new session of its own.
//!
//! A stored transcript may have passed through anyone's hands, so every copy is stripped of what has authority:
//! system prompts, developer instructions, and approval or sandbox policy.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;

use super::Agent;
use super::binding::{Binding, HANDOVER};
use crate::conversation::chunks::Records;
use crate::git::Repo;
use crate::model::conversation::Conversation;
use crate::model::text::shell_word;
use crate::model::{Checkpoint, Name, Note, RepoPath};
use crate::platform::disk;
use crate::secrets::is_signed_reasoning;
use crate::store::Notes;

#[derive(Serialize)]
pub struct Continuation {
    pub agent: &'static str,
    /// `None` in a handover, where the agent starts afresh.
    pub native_session_id: Option<String>,
    pub transcript: Option<String>,
    pub command: String,
}

/// A conversation on its way to an agent.
pub struct Copy<'a> {
    pub repo: &'a Repo,
    pub note: &'a Note,
    pub conversation: &'a Conversation,
    pub id: String,
    /// Where the agent is to be started.
    pub directory: PathBuf,
    /// Old text, and what it becomes.
    pub replacements: Vec<(String, String)>,
}

/// Prepares `agent`, or the one that had the conversation, to go on from `source` in `session`. `None` if there is neither.
pub fn prepare(
    repo: &Repo,
    source: &Checkpoint,
    session: &Name,
    agent: Option<&'static dyn Agent>,
) -> Result<Option<Continuation>> {
    let note = Notes::of(repo, source)?;
    let own = note.conversation().and_then(|conversation| {
        Some((conversation, super::named(conversation.agent.as_deref()?)?))
    });
    let Some((conversation, agent)) = own.filter(|(one, own)| {
        one.stats.turns > 0 && agent.is_none_or(|agent| agent.name() == own.name())
    }) else {
        return agent
            .map(|agent| hand_over(repo, session, agent))
            .transpose();
    };
    let (root, old_root) = (
        repo.workdir()?,
        conversation.root.as_deref().unwrap_or_default(),
    );
    let started_in = conversation.directory.as_deref().unwrap_or(old_root);
    // A transcript that was stored by hand may be from a directory outside the repository of that time.
    let (old_root, below) = Path::new(started_in)
        .strip_prefix(old_root)
        .map_or((started_in, Path::new("")), |below| (old_root, below));
    let directory = crate::platform::real_path(&root.join(below))
        .ok()
        .filter(|path| path.starts_with(root) && path.is_dir());
    let (id, directory) = (
        uuid::Uuid::new_v4().to_string(),
        directory.unwrap_or_else(|| root.to_owned()),
    );
    let mut copy = Copy {
        repo,
        note: &note,
        conversation,
        id,
        directory,
        replacements: Vec::new(),
    };
    copy.replace(old_root, &root.to_string_lossy());
    let (transcript, mut command) = agent
        .write_copy(&mut copy)
        .with_context(|| format!("cannot write the conversation for {}", agent.name()))?;
    Binding {
        briefing_due: true,
        source: Some(source.uid),
        copied: conversation.stats.usage.clone(),
        ..Binding::to(session)
    }
    .save(repo, agent, &copy.id)?;
    if copy.directory != repo.on_disk(&repo.prefix)? {
        let inside = repo.locate(&copy.directory).unwrap_or_default();
        let way = if inside.is_root() {
            RepoPath::new(vec![".."; repo.prefix.lineage().count()].join("/"))
        } else {
            inside.relative_to(&repo.prefix)
        };
        command = format!(
            "cd -- {} && {command}",
            shell_word(&String::from_utf8_lossy(way.as_bytes()))
        );
    }
    let transcript = Some(transcript.to_string_lossy().into_owned());
    Ok(Some(Continuation {
        agent: agent.name(),
        native_session_id: Some(copy.id),
        transcript,
        command,
    }))
}

fn hand_over(repo: &Repo, session: &Name, agent: &'static dyn Agent) -> Result<Continuation> {
    Binding::to(session).save(repo, agent, HANDOVER)?;
    let command = format!(
        "{} \"$(git checkpoint brief {session})\"",
        agent.start_command()
    );
    Ok(Continuation {
        agent: agent.name(),
        native_session_id: None,
        transcript: None,
        command,
    })
}

impl Copy<'_> {
    /// Text too short to be a path or an id would match all over.
    pub fn replace(&mut self, old: &str, new: &str) {
        self.replacements
            .extend((old.len() > 3 && old != new).then(|| (old.to_owned(), new.to_owned())));
    }

    /// Gives the copy's id to every mention of the conversation's own.
    pub fn renew_id(&mut self, conversation: &Conversation) {
        self.replace(
            conversation
                .native_session_id
                .as_deref()
                .unwrap_or_default(),
            &self.id.clone(),
        );
    }

    pub fn each_record(
        &self,
        conversation: &Conversation,
        mut each: impl FnMut(Value) -> Result<()>,
    ) -> Result<()> {
        let mut records = Records::of(self.repo, conversation)?;
        while let Some(mut record) = records.next_value()?.filter(Value::is_object) {
            self.localise(&mut record);
            each(record)?;
        }
        Ok(())
    }

    pub fn localise(&self, value: &mut Value) {
        each_string(value, &mut |text| {
            for (old, new) in &self.replacements {
                if text.contains(old.as_str()) {
                    *text = replace_whole(text, old, new);
                }
            }
        });
    }
}

/// Signed reasoning is passed over, since a provider rejects it once it is edited.
pub fn each_string(value: &mut Value, edit: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, edit)),
        _ if is_signed_reasoning(value) => {}
        Value::Object(fields) => {
            // Paths are keys too, as in a list of changed files.
            for (mut key, mut field) in std::mem::take(fields) {
                edit(&mut key);
                each_string(&mut field, edit);
                fields.insert(key, field);
            }
        }
        _ => {}
    }
}

/// `/srv/app` is replaced in `/srv/app/src`, and not in `/srv/apple`.
fn replace_whole(text: &str, old: &str, new: &str) -> String {
    let (mut out, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once(old) {
        let goes_on = after.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '-');
        out.extend([before, if goes_on { old } else { new }]);
        rest = after;
    }
    out + rest
}

pub fn keep_fields(value: &mut Value, kept: &[&str]) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|key, _| kept.contains(&key.as_str()));
    }
}

pub fn drop_fields(value: &mut Value, dropped: &[&str]) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|key, _| !dropped.contains(&key.as_str()));
    }
}

/// Writes JSON Lines to a file that must not exist yet.
pub fn write_lines(
    path: &Path,
    fill: impl FnOnce(&mut dyn FnMut(&Value) -> Result<()>) -> Result<()>,
) -> Result<()> {
    disk::make_private_directory(path.parent().unwrap_or(path))?;
    disk::create_with(path, disk::PRIVATE, |file| {
        let mut out = BufWriter::new(file);
        fill(&mut |record| Ok(writeln!(out, "{record}")?))?;
        Ok(out.flush()?)
    })
    .map(drop)
}
