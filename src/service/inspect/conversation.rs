//! `show --conversation`: a checkpoint's conversation, in the form in which it was given.

use std::io::Write;

use anyhow::{Result, bail};

use crate::conversation::{chunks, output};
use crate::git::Repo;
use crate::model::conversation::{Conversation, Layout};
use crate::model::note::MAIN;
use crate::model::text::listing;
use crate::model::{Checkpoint, Encoding, Error, ErrorKind, Note};
use crate::service::Repository;
use crate::store::Notes;

const MAX_NAMES_IN_HINT: usize = 20;

#[derive(Clone, Default)]
pub struct ConversationRequest {
    /// The checkpoint; by default the newest.
    pub id: Option<String>,
    /// Which of its conversations; by default the main one.
    pub name: Option<String>,
    /// Write one JSON document, so that JSON Lines become an array.
    pub one_document: bool,
}

/// A conversation that has been found and is still to be written, so that a caller need open its output only now.
pub struct ConversationStream<'a> {
    repo: &'a Repo,
    conversation: Conversation,
    one_document: bool,
}

pub fn conversation(
    repository: &Repository,
    request: ConversationRequest,
) -> Result<ConversationStream<'_>> {
    let repo = repository.repo();
    let checkpoint = repository.workspace.resolve(request.id.as_deref())?;
    let name = request.name.as_deref().unwrap_or(MAIN);
    Ok(ConversationStream {
        repo,
        conversation: conversation_of(repo, &checkpoint, name)?,
        one_document: request.one_document,
    })
}

impl ConversationStream<'_> {
    /// Writes it in UTF-8.
    pub fn write_to(mut self, out: &mut dyn Write) -> Result<()> {
        if self.conversation.layout.document || !self.one_document {
            return output::write(self.repo, &self.conversation, Encoding::Utf8, out);
        }
        // A missing chunk must be found before the bracket is written.
        chunks::chain(self.repo, &self.conversation, 0)?;
        self.conversation.layout = Layout {
            document: true,
            ..Layout::default()
        };
        out.write_all(b"[")?;
        output::write(self.repo, &self.conversation, Encoding::Utf8, out)?;
        out.write_all(b"]\n")?;
        Ok(())
    }
}

pub(in crate::service) fn conversation_of(
    repo: &Repo,
    checkpoint: &Checkpoint,
    name: &str,
) -> Result<Conversation> {
    take_named(Notes::of(repo, checkpoint)?, checkpoint, name)
}

fn take_named(mut note: Note, checkpoint: &Checkpoint, name: &str) -> Result<Conversation> {
    if let Some(conversation) = note.conversations.remove(name) {
        return Ok(conversation);
    }
    let id = checkpoint.id();
    if note.conversations.is_empty() {
        bail!(
            Error::new(ErrorKind::NotFound, format!("{id} has no conversation"))
                .hint("store one with 'git checkpoint create --conversation FILE'")
        );
    }
    let message = format!("{id} has no conversation named '{name}'");
    let names = listing(note.conversations.keys(), MAX_NAMES_IN_HINT);
    bail!(Error::new(ErrorKind::NotFound, message).hint(format!("it has: {names}")))
}
