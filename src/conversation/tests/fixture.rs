//! A place to store conversations, and short ways to write them.

use anyhow::Result;
use serde_json::{Value, json};

use crate::conversation::chunks::{self, Records};
use crate::conversation::ingest::Ingested;
use crate::conversation::readers::Readers;
use crate::conversation::turns::{self, Turn};
use crate::conversation::{IngestOptions, Input, ingest, output};
use crate::git::ObjectBuffer;
use crate::git::testing::TempRepo;
use crate::model::Uid;
use crate::model::conversation::Conversation;
use crate::secrets::Redactor;

pub struct Fixture {
    pub objects: ObjectBuffer,
    pub redactor: Redactor,
    pub readers: Readers,
    _repo: TempRepo,
}

impl Fixture {
    pub fn new() -> Self {
        let repo = TempRepo::new();
        Self {
            objects: ObjectBuffer::scratch(repo.repo.clone()),
            redactor: Redactor::built_in(),
            readers: Readers::new([]),
            _repo: repo,
        }
    }

    pub fn ingest(
        &self,
        text: impl AsRef<[u8]>,
        previous: Option<&Conversation>,
    ) -> Result<Ingested> {
        let input = Input::from_stream("given", text.as_ref())?;
        let options = IngestOptions {
            previous,
            redactor: &self.redactor,
            readers: &self.readers,
            digest_key: Uid(7),
            is_tracked: &|path| path.as_bytes() == b"tracked/.env",
        };
        ingest(&self.objects, &input, options)
    }

    pub fn store(&self, text: impl AsRef<[u8]>) -> Conversation {
        self.ingest(text, None).unwrap().conversation
    }

    pub fn update(&self, previous: &Conversation, text: impl AsRef<[u8]>) -> Conversation {
        self.ingest(text, Some(previous)).unwrap().conversation
    }

    /// The file that a restore would write.
    pub fn written(&self, conversation: &Conversation) -> Vec<u8> {
        let mut out = Vec::new();
        output::write(
            &self.objects,
            conversation,
            conversation.layout.encoding,
            &mut out,
        )
        .unwrap();
        out
    }

    pub fn text(&self, conversation: &Conversation) -> String {
        String::from_utf8(self.written(conversation)).unwrap()
    }

    pub fn records(&self, conversation: &Conversation) -> Result<Vec<Value>> {
        let mut records = Records::of(&self.objects, conversation)?;
        let mut values = Vec::new();
        while let Some(value) = records.next_value()? {
            values.push(value);
        }
        Ok(values)
    }

    pub fn segments(&self, conversation: &Conversation) -> Vec<Conversation> {
        chunks::segments(&self.objects, conversation).unwrap()
    }

    pub fn outline(&self, conversation: &Conversation) -> Vec<Turn> {
        turns::outline(&self.objects, &self.readers, &self.segments(conversation)).unwrap()
    }
}

/// One message for each word. Its first letter gives the kind: `s`ystem, `u`ser, `a`ssistant, tool `c`all or tool
/// `r`esult. The rest of the word pairs a result with its call.
pub fn messages(script: &str) -> Vec<Value> {
    script.split_whitespace().map(message).collect()
}

fn message(word: &str) -> Value {
    let (kind, id) = word.split_at(1);
    match kind {
        "s" => json!({"role": "system", "content": word}),
        "u" => json!({"role": "user", "content": word}),
        "a" => json!({"role": "assistant", "content": word}),
        "c" => json!({"role": "assistant", "tool_calls": [{"id": id, "function": {"name": word}}]}),
        "r" => json!({"role": "tool", "tool_call_id": id, "content": word}),
        _ => panic!("no kind of message starts with {kind}"),
    }
}

/// The messages of `script` as JSON Lines.
pub fn lines(script: &str) -> String {
    let lines = messages(script)
        .into_iter()
        .map(|message| format!("{message}\n"));
    lines.collect()
}

/// The messages of `script` as an indented JSON object.
pub fn document(script: &str) -> String {
    format!(
        "{:#}\n",
        json!({"model": "m", "messages": messages(script)})
    )
}

/// Both ways of writing a script.
pub const FORMS: [fn(&str) -> String; 2] = [lines, document];
