//! What a tool is, and what a call of one returns.

use anyhow::{Result, bail};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::input_schema::input_schema;
use crate::model::text::one_line;
use crate::model::{Error, ErrorKind};
use crate::service::{Failure, Repository};

/// An error quotes at most this much of a name that the model made up.
pub const MAX_QUOTED_LENGTH: usize = 60;

/// What a tool does to the repository. Agents ask the user for permission by this.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    Adds,
    Overwrites,
}

/// A tool is the struct of its arguments. The doc comments of its fields are what the model reads.
pub trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const DESCRIPTION: &str;
    const EFFECT: Effect;

    /// It must serialize as an object.
    type Output: Serialize + JsonSchema;

    /// Refuses an argument that the schema does not list: a misspelt `dry_run` must not restore for real.
    fn check_names(arguments: &JsonObject) -> Result<()> {
        let schema = input_schema::<Self>();
        for name in arguments.keys() {
            if schema["properties"].get(name).is_none() {
                let name = one_line(name, MAX_QUOTED_LENGTH);
                let message = format!("{} has no argument '{name}'", Self::NAME);
                bail!(Error::new(ErrorKind::Usage, message));
            }
        }
        Ok(())
    }

    fn call(self, repository: &Repository) -> Result<Self::Output>;
}

/// The result of a call that succeeded.
#[derive(Serialize, JsonSchema)]
pub struct Succeeded<T> {
    /// Always true.
    success: bool,
    #[serde(flatten)]
    output: T,
}

/// The result of a call that failed.
#[derive(Serialize, JsonSchema)]
pub struct Failed {
    /// Always false.
    success: bool,
    /// What went wrong.
    error: String,
    kind: ErrorKind,
    /// What can be done next.
    hints: Vec<String>,
}

impl From<Failure> for Failed {
    fn from(failure: Failure) -> Self {
        Self {
            success: false,
            error: failure.message,
            kind: failure.kind,
            hints: failure.hints,
        }
    }
}

/// Reads the arguments of `T`, and calls it.
pub fn invoke<T: Tool>(repository: &Repository, mut arguments: JsonObject) -> Result<Value> {
    // Some models write null for an argument that they mean to leave out.
    arguments.retain(|_, value| !value.is_null());
    T::check_names(&arguments)?;
    let tool = T::deserialize(Value::Object(arguments))
        .map_err(|error| Error::new(ErrorKind::Usage, format!("invalid arguments: {error}")))?;
    let result = Succeeded {
        success: true,
        output: tool.call(repository)?,
    };
    Ok(serde_json::to_value(result)?)
}
