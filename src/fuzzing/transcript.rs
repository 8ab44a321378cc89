//! Targets for what agents write: transcripts and the payloads of hooks.

use std::rc::Rc;

use anyhow::Result;
use gix::bstr::BString;

use crate::agents;
use crate::agents::event::Reply;
use crate::conversation::edit::{self, CompactOptions};
use crate::conversation::readers::Readers;
use crate::conversation::{IngestOptions, Input, chunks, ingest, output, turns};
use crate::git::{ObjectBuffer, Repo};
use crate::model::conversation::Conversation;
use crate::model::{Encoding, Uid, json};
use crate::secrets::Redactor;

pub fn read_hook_payload(input: &[u8]) -> Result<()> {
    let payload = json::parse(input)?;
    let mut understood = 0;
    for agent in agents::AGENTS {
        if let Ok(event) = agent.read_event(&payload) {
            let reply = Reply {
                for_model: Some("briefing".to_owned()),
                for_user: Some("warning".to_owned()),
            };
            agent.hook_output(&event, &reply);
            understood += 1;
        }
    }
    anyhow::ensure!(understood > 0, "no agent sends this");
    Ok(())
}

pub fn read_transcript(repo: &Rc<Repo>, input: &[u8]) -> Result<()> {
    let store = Store {
        objects: ObjectBuffer::scratch(repo.clone()),
        redactor: Redactor::built_in(),
        readers: agents::readers(),
    };
    let whole = store.ingest(input, None)?;
    let written = store.written(&whole);

    // A hook sees the file while it grows, and may see half of a line.
    if let Ok(first_half) = store.ingest(&input[..input.len() / 2], None) {
        let grown = store.ingest(input, Some(&first_half));
        let grown = grown.expect("it is refused only after its first half");
        assert_eq!(store.written(&grown), written);
    }

    store.rewind_to_each_turn(&whole);
    let options = CompactOptions {
        summary: store.redactor.text("summary"),
        task: None,
        redactor: &store.redactor,
        readers: &store.readers,
    };
    if let Ok(compaction) = edit::compact(&store.objects, &whole, options) {
        store.rewind_to_each_turn(&compaction.conversation);
    }
    Ok(())
}

struct Store {
    objects: ObjectBuffer,
    redactor: Redactor,
    readers: Readers,
}

impl Store {
    fn ingest(&self, bytes: &[u8], previous: Option<&Conversation>) -> Result<Conversation> {
        let input = Input::from_stream("fuzzed", bytes)?;
        let options = IngestOptions {
            previous,
            redactor: &self.redactor,
            readers: &self.readers,
            digest_key: Uid(1),
            is_tracked: &|_| false,
        };
        Ok(ingest(&self.objects, &input, options)?.conversation)
    }

    fn written(&self, conversation: &Conversation) -> BString {
        let mut bytes = Vec::new();
        output::write(&self.objects, conversation, Encoding::Utf8, &mut bytes)
            .expect("what was stored cannot be written");
        bytes.into()
    }

    /// Whatever a rewind gives back must be a conversation that can be stored.
    fn rewind_to_each_turn(&self, conversation: &Conversation) {
        let segments = chunks::segments(&self.objects, conversation).expect("no segments");
        let outline = turns::outline(&self.objects, &self.readers, &segments).expect("no outline");
        for turn in &outline {
            let rewound = edit::ending_at(&self.objects, &self.readers, &segments, turn);
            let written = self.written(&rewound.expect("it cannot be rewound"));
            self.ingest(&written, None).expect("a rewind is refused");
        }
    }
}
