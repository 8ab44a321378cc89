//! Going through the strings of a record, and working out which files each comes from.

use gix::bstr::ByteSlice;
use serde_json::Value;

use super::access::{self, ARGUMENT_FIELDS, COMMAND_FIELDS};
use super::calls::Calls;
use super::commands::Effects;
use super::scope::{Extent, Found, Scope, Selection};
use super::{scripts, sections, splice};
use crate::conversation::limits::MAX_WEIGHT;
use crate::model::json;
use crate::secrets::is_signed_reasoning;

/// Fields that hold a file's text or a tool's output, and nothing else.
const CONTENT_FIELDS: [&str; 35] = [
    "content",
    "contents",
    "text",
    "file_text",
    "output",
    "stdout",
    "aggregated_output",
    "formatted_output",
    "result",
    "resultDisplay",
    "value",
    "data",
    "preview",
    "snippet",
    "lines",
    "old_string",
    "new_string",
    "oldString",
    "newString",
    "old_str",
    "new_str",
    "oldText",
    "newText",
    "insert_text",
    "originalFile",
    "originalContent",
    "newContent",
    "before",
    "after",
    "diff",
    "patch",
    "fileDiff",
    "unified_diff",
    "chunk",
    "toolUseResult",
];
/// Fields that an agent needs as they are in order to resume, besides those that end in `id`.
const STRUCTURAL_FIELDS: [&str; 13] = [
    "type",
    "role",
    "name",
    "model",
    "requestedModel",
    "cwd",
    "hash",
    "timestamp",
    "version",
    "gitBranch",
    "signature",
    "thoughtSignature",
    "encrypted_content",
];
/// How deep JSON inside JSON strings is followed.
const MAX_QUOTING_DEPTH: usize = 3;

/// Claude Code records a command that the user has run with `!`, and then its output, in these tags.
const USER_COMMAND: &str = "<bash-input>";
const USER_COMMAND_END: &str = "</bash-input>";
const USER_OUTPUT: &str = "<bash-stdout>";

/// Where a string stands in its record.
#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Ordinary,
    /// It is how an attachment is shown to the model. A later record may repeat it without naming the file.
    Rendered,
}

pub trait Visitor {
    /// Is given each string that may hold talk or a file's text. It may return another to take its place.
    fn visit(&mut self, text: &str, found: &[Found], field: Field) -> Option<String>;
}

/// What the objects around a value say of it.
#[derive(Clone)]
struct Context<'a> {
    selection: Selection<'a>,
    scope: Option<Scope>,
    field: Field,
    /// The number of JSON strings that it is quoted in.
    depth: usize,
}

pub struct Finder<'a> {
    pub calls: &'a mut Calls,
    pub visitor: &'a mut dyn Visitor,
}

impl Finder<'_> {
    /// Returns whether the visitor has changed anything.
    pub fn read_record(&mut self, record: &mut Value, selection: Selection) -> bool {
        self.calls.start_record();
        let context = Context {
            selection,
            scope: None,
            field: Field::Ordinary,
            depth: 0,
        };
        self.read("", record, &context)
    }

    /// `key` is that of the field which has `value`, or which has the array that it is in.
    fn read(&mut self, key: &str, value: &mut Value, context: &Context) -> bool {
        match value {
            Value::String(text) => {
                let Some(replacement) = self.read_string(key, text, context) else {
                    return false;
                };
                *text = replacement;
                true
            }
            Value::Array(items) => self.read_array(key, items, context),
            Value::Object(_) if !is_signed_reasoning(value) => self.read_object(value, context),
            _ => false,
        }
    }

    fn read_array(&mut self, key: &str, items: &mut [Value], context: &Context) -> bool {
        let mut changed = false;
        let mut announced = None;
        for item in items {
            let inner = Context {
                scope: announced.take().or_else(|| context.scope.clone()),
                ..context.clone()
            };
            announced = announced_file(item).and_then(|path| context.selection.whole_file(path));
            changed |= self.read(key, item, &inner);
        }
        changed
    }

    fn read_object(&mut self, object: &mut Value, outer: &Context) -> bool {
        let selection = access::in_its_directory(object, &outer.selection);
        let scope = self.scope_of(object, &selection);
        let scope = scope.or_else(|| outer.scope.clone());
        // Claude Code repeats a result beside the message that has it.
        let mut results = json::items(&object["message"]["content"]).iter();
        let result_scope =
            results.find_map(|block| self.calls.scope_of(block["tool_use_id"].as_str()?));

        let step_scope = self.scope_of_step(object, &selection);
        let has_failed = object["status"] == "error";

        let mut changed = false;
        for (key, value) in object.as_object_mut().into_iter().flatten() {
            let mut context = Context {
                selection: selection.clone(),
                scope: scope.clone(),
                ..outer.clone()
            };
            match key.as_str() {
                "toolUseResult" if result_scope.is_some() => context.scope = result_scope.clone(),
                // Gemini CLI shows its reason here when it has refused to read the file.
                "resultDisplay" if has_failed => {
                    context.scope = context
                        .scope
                        .map(|scope| scope.with_extent(Extent::Assignments));
                }
                "observation" if step_scope.is_some() => context.scope = step_scope.clone(),
                "rendered" => context.field = Field::Rendered,
                // Codex lists the changes of a patch by their paths.
                path if value.is_object() && path.contains(['.', '/']) => {
                    context.scope = selection.whole_file(path).or(context.scope);
                }
                _ => {}
            }
            changed |= self.read(key, value, &context);
        }
        changed
    }

    /// A step of ATIF has calls and their results, in either order. Returns the scope of results that name no call.
    fn scope_of_step(&mut self, step: &Value, selection: &Selection) -> Option<Scope> {
        let results = step["observation"]["results"].as_array()?;
        let mut scope = None;
        for call in json::items(&step["tool_calls"]) {
            scope = self.scope_of(call, selection).or(scope);
        }
        let is_unnamed = |result: &Value| access::answered_call(result).is_none();
        if !results.iter().any(is_unnamed) {
            return None;
        }
        scope
    }

    fn scope_of(&mut self, object: &Value, selection: &Selection) -> Option<Scope> {
        if let Some(arguments) = access::arguments(object) {
            let scope = access::scope_of_call(arguments, selection);
            self.calls.add(access::id_of_call(object), scope.as_ref());
            return scope.or_else(|| access::scope_of(object, selection));
        }
        let described = object.get("attachment").unwrap_or(object);
        access::scope_of(described, selection)
            .or_else(|| self.calls.scope_of(access::answered_call(object)?))
    }

    fn read_string(&mut self, key: &str, text: &str, context: &Context) -> Option<String> {
        if is_structural(key, context) {
            return None;
        }
        if let Some(mut inner) = quoted_json(key, text, context) {
            let deeper = Context {
                depth: context.depth + 1,
                ..context.clone()
            };
            if !self.read(key, &mut inner, &deeper) {
                return None;
            }
            let json = splice::rewritten(text.as_bytes(), &inner);
            return Some(json.to_str_lossy().into_owned());
        }
        if ARGUMENT_FIELDS.contains(&key) && scripts::is_script(text) {
            return self.read_script(text, context);
        }
        let found = self.find(key, text, context);
        self.visitor.visit(text, &found, context.field)
    }

    fn read_script(&mut self, script: &str, context: &Context) -> Option<String> {
        let mut replacements = Vec::new();
        for literal in scripts::literals(script) {
            let found = in_command(&literal.text, &context.selection);
            if let Some(text) = self.visitor.visit(&literal.text, &found, context.field) {
                replacements.push((literal.span, scripts::quote(text)));
            }
        }
        let changed = splice::apply(script, replacements);
        let script = changed.as_deref().unwrap_or(script);
        self.visitor.visit(script, &[], context.field).or(changed)
    }

    fn find(&mut self, key: &str, text: &str, context: &Context) -> Vec<Found> {
        let selection = &context.selection;
        if COMMAND_FIELDS.contains(&key) || ARGUMENT_FIELDS.contains(&key) {
            return in_command(text, selection);
        }
        if let Some(command) = text.strip_prefix(USER_COMMAND) {
            return self.in_user_command(command, selection);
        }
        if text.starts_with(USER_OUTPUT) {
            return sections::find(text, self.calls.scope_of(USER_COMMAND).as_ref(), selection);
        }
        let Some(scope) = &context.scope else {
            return sections::find(text, None, selection);
        };
        match key {
            "description" | "title" => in_description(text, scope, selection),
            "url" if text.starts_with("data:") => vec![rest_of(text, "data:".len(), scope)],
            _ if CONTENT_FIELDS.contains(&key) => sections::find(text, Some(scope), selection),
            _ => sections::find(
                text,
                Some(&scope.with_extent(Extent::Assignments)),
                selection,
            ),
        }
    }

    fn in_user_command(&mut self, command: &str, selection: &Selection) -> Vec<Found> {
        let command = command.strip_suffix(USER_COMMAND_END).unwrap_or(command);
        let mut effects = Effects::of(command, selection);
        let mut written = std::mem::take(&mut effects.written);
        for found in &mut written {
            found.range =
                found.range.start + USER_COMMAND.len()..found.range.end + USER_COMMAND.len();
        }
        self.calls.add(USER_COMMAND, effects.scope().as_ref());
        written
    }
}

fn is_structural(key: &str, context: &Context) -> bool {
    // It is an image or encrypted reasoning, unless it is known to be the file.
    if key == "data" {
        return context.scope.is_none();
    }
    let is_id = ["_id", "Id", "ID", "uuid", "Uuid", "UUID", "Ids"]
        .iter()
        .any(|end| key.ends_with(end));
    key == "id" || is_id || STRUCTURAL_FIELDS.contains(&key)
}

/// Gemini CLI puts a file that the prompt names with `@` in the part after one that says so.
fn announced_file(part: &Value) -> Option<&str> {
    let text = part["text"].as_str()?.trim();
    text.strip_prefix("Content from @")?.strip_suffix(':')
}

/// The value that `text` is the JSON of, as arguments and results often are. A file's own JSON is left as text.
fn quoted_json(key: &str, text: &str, context: &Context) -> Option<Value> {
    if context.depth == MAX_QUOTING_DEPTH
        || !text.starts_with(['{', '['])
        || json::is_heavier_than(text.as_bytes(), MAX_WEIGHT)
    {
        return None;
    }
    let value: Value = json::parse(text.as_bytes()).ok()?;
    let may_be_file = context.scope.is_some() && CONTENT_FIELDS.contains(&key);
    let is_result = ["output", "stdout", "content"]
        .iter()
        .any(|field| value.get(field).is_some());
    (is_result || !may_be_file).then_some(value)
}

/// What a command or a patch writes to wanted files.
fn in_command(command: &str, selection: &Selection) -> Vec<Found> {
    let mut found = sections::find(command, None, selection);
    found.extend(Effects::of(command, selection).written);
    found.sort_by_key(|found| found.range.start);
    found
}

/// An agent describes a call by its command, and Gemini CLI an edit as `FILE: OLD => NEW`.
fn in_description(text: &str, scope: &Scope, selection: &Selection) -> Vec<Found> {
    match text.find(": ") {
        Some(colon) if text.contains(" => ") => {
            vec![rest_of(text, colon + 2, scope)]
        }
        _ => in_command(text, selection),
    }
}

fn rest_of(text: &str, start: usize, scope: &Scope) -> Found {
    Found {
        range: start..text.len(),
        name: None,
        paths: scope.paths.clone(),
    }
}
