//! Storing an event's transcripts, and learning from them how full the context is.

use anyhow::{Context, Result, bail};

use crate::agents;
use crate::agents::binding::Binding;
use crate::agents::event::{Event, Moment, Transcript, TranscriptSource};
use crate::conversation::Input;
use crate::conversation::readers::Readers;
use crate::engine::CheckpointBuilder;
use crate::model::context::{Confidence, Sample, SampleSource};
use crate::model::{Error, ErrorKind, Note, Unknown};
use crate::service::save::compaction;

pub struct Stored {
    /// The main conversation has been compacted since it was last stored.
    pub was_compacted: bool,
    /// The last failure. The other transcripts are stored all the same.
    pub error: Option<anyhow::Error>,
}

pub fn store(builder: &mut CheckpointBuilder, binding: &Binding, event: &Event) -> Stored {
    let compactions_before = compactions(builder.note());
    if !binding.copied.is_empty() {
        builder.continue_as(&event.native_id, &binding.copied);
    }
    let readers = agents::readers().preferring(event.reader);
    let mut error = None;
    for transcript in &event.transcripts {
        let result = store_one(builder, transcript, &readers)
            .with_context(|| format!("the conversation '{}' was not stored", transcript.name));
        if let Err(failure) = result {
            error = Some(failure);
        }
    }
    let bases = event.transcripts.iter().filter(|base| base.is_base());
    let bases: Vec<String> = bases.rev().map(|base| base.name.clone()).collect();
    if error.is_none() {
        error = builder.continue_from(&bases).err();
    }
    let compactions_after = compactions(builder.note());
    Stored {
        was_compacted: compactions_before.is_some() && compactions_after > compactions_before,
        error,
    }
}

fn compactions(note: &Note) -> Option<u64> {
    note.conversation().map(|main| main.stats.compactions)
}

fn store_one(
    builder: &mut CheckpointBuilder,
    transcript: &Transcript,
    readers: &Readers,
) -> Result<()> {
    let input = match &transcript.source {
        // The first events of a session come before its transcript exists.
        TranscriptSource::File(path) if !path.exists() => return Ok(()),
        // Opening a pipe would wait for a writer, with the locks held.
        TranscriptSource::File(path) if !path.is_file() => {
            let message = format!("'{}' is not a regular file", path.display());
            bail!(Error::new(ErrorKind::InvalidInput, message));
        }
        TranscriptSource::File(path) => Input::open(path)?,
        TranscriptSource::Inline(json) => Input::from_stream("the transcript", json.as_slice())?,
    };
    let input = input.up_to(transcript.limit.unwrap_or(u64::MAX));
    if input.is_empty() {
        return Ok(());
    }
    builder.ingest(&transcript.name, &input, readers)
}

/// Takes a context sample from the main conversation. Returns whether that is news.
pub fn sample_context(builder: &mut CheckpointBuilder, event: &Event) -> Result<bool> {
    // The transcript has no figure for the new context until the model has answered again.
    if event.moment == Moment::AfterCompaction {
        return Ok(false);
    }
    match sample_of(builder.note(), event) {
        Some(sample) => compaction::observe(builder, &sample),
        None => Ok(false),
    }
}

fn sample_of(note: &Note, event: &Event) -> Option<Sample> {
    let stats = &note.conversation()?.stats;
    let used_tokens = stats.context_tokens?;
    let earlier_window = note
        .context
        .as_ref()
        .and_then(|sample| sample.window_tokens);
    let confidence = if event.window_is_guessed {
        Confidence::Estimated
    } else {
        Confidence::Reported
    };
    let sample = Sample {
        window_tokens: stats.context_window.or(event.window).or(earlier_window),
        used_tokens: Some(used_tokens),
        used_percentage: None,
        model: note.model.clone(),
        source: SampleSource::Transcript,
        confidence,
        unknown: Unknown::default(),
    };
    Some(sample.with_percentage())
}
