//! The list of tools.

use anyhow::{Result, bail};
use rmcp::model::{JsonObject, Tool as Definition, ToolAnnotations};
use serde_json::Value;

use super::checkpoint_tools::{Brief, Create, Diff, List, Restore, Revert};
use super::history_tools::{ReadTurn, Search, Why};
use super::input_schema::input_schema;
use super::task_tool::KeepTask;
use super::tool::{Effect, MAX_QUOTED_LENGTH, Tool, invoke};
use super::undo_tools::{Redo, Undo};
use crate::model::text::one_line;
use crate::model::{Error, ErrorKind};
use crate::service::Repository;

const TOOLS: [Entry; 12] = [
    entry::<KeepTask>(),
    entry::<Create>(),
    entry::<List>(),
    entry::<Diff>(),
    entry::<Brief>(),
    entry::<Restore>(),
    entry::<Revert>(),
    entry::<Undo>(),
    entry::<Redo>(),
    entry::<Search>(),
    entry::<ReadTurn>(),
    entry::<Why>(),
];

/// A tool without its types, so that tools can be in one list.
struct Entry {
    name: &'static str,
    define: fn() -> Definition,
    invoke: fn(&Repository, JsonObject) -> Result<Value>,
    #[cfg(test)]
    result_schema: fn(&mut schemars::SchemaGenerator) -> schemars::Schema,
}

const fn entry<T: Tool>() -> Entry {
    Entry {
        name: T::NAME,
        define: define::<T>,
        invoke: invoke::<T>,
        #[cfg(test)]
        result_schema: <super::tool::Succeeded<T::Output> as schemars::JsonSchema>::json_schema,
    }
}

fn define<T: Tool>() -> Definition {
    let annotations = ToolAnnotations::new()
        .read_only(T::EFFECT == Effect::Reads)
        .destructive(T::EFFECT == Effect::Overwrites)
        .open_world(false);
    Definition::new(T::NAME, T::DESCRIPTION, input_schema::<T>()).with_annotations(annotations)
}

pub fn definitions() -> Vec<Definition> {
    TOOLS.iter().map(|tool| (tool.define)()).collect()
}

pub fn call(repository: &Repository, name: &str, arguments: JsonObject) -> Result<Value> {
    let Some(tool) = TOOLS.iter().find(|tool| tool.name == name) else {
        let message = format!("there is no tool '{}'", one_line(name, MAX_QUOTED_LENGTH));
        bail!(Error::new(ErrorKind::Usage, message));
    };
    (tool.invoke)(repository, arguments)
}

/// Each tool's definition with the schema of its result, and the schema of a failure, for the documentation.
#[cfg(test)]
pub fn schemas(mut generator: schemars::SchemaGenerator) -> Value {
    use schemars::JsonSchema;
    use serde_json::json;

    use super::tool::Failed;

    let mut tools = Vec::new();
    for tool in TOOLS {
        let mut definition = json!((tool.define)());
        definition["resultSchema"] = (tool.result_schema)(&mut generator).into();
        tools.push(definition);
    }
    let failure = Failed::json_schema(&mut generator);
    json!({"tools": tools, "failureSchema": failure, "$defs": generator.take_definitions(true)})
}
