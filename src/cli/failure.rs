//! Telling the user why a command failed, and choosing the exit code.

use std::io;
use std::path::Path;

use clap::error::{ContextKind, ErrorKind as ClapErrorKind};
use schemars::JsonSchema;
use serde::Serialize;

use super::context::Context;
use super::exit::{Cancelled, Exit, ExitWithError};
use crate::model::ErrorKind;
use crate::model::error::io_kind;
use crate::service::Failure;

const FAILED: i32 = 1;
const BAD_USAGE: i32 = 2;
/// What a shell reports for a program that SIGPIPE ended.
const BROKEN_PIPE: i32 = 141;

/// What `--json` prints when a command fails before it has printed a report.
#[derive(Serialize, JsonSchema)]
pub struct ErrorDocument {
    error: Failure,
}

/// Reports the error that a command ended with, and returns the exit code.
pub fn report(cx: &Context, error: &anyhow::Error) -> i32 {
    if let Some(Exit(code)) = error.downcast_ref() {
        return *code;
    }
    if let Some(ExitWithError { code, error }) = error.downcast_ref() {
        report(cx, error);
        return *code;
    }
    if io_kind(error) == Some(io::ErrorKind::BrokenPipe) {
        return BROKEN_PIPE;
    }
    let mut failure = Failure::from(error);
    if error.is::<Cancelled>() {
        failure.kind = ErrorKind::Interrupted;
    } else {
        cx.terminal.say(&format!("error: {}", failure.message));
        for hint in &failure.hints {
            cx.terminal.hint(hint);
        }
    }
    let code = match failure.kind {
        ErrorKind::Usage => BAD_USAGE,
        _ => FAILED,
    };
    print_document(cx, failure);
    code
}

/// Reports a command line that was not run, and returns the exit code. To clap, help and the version are errors too.
pub fn report_usage(cx: &Context, error: &clap::Error) -> i32 {
    let _ = error.print();
    if !error.use_stderr() {
        return error.exit_code();
    }
    let mut failure = usage_failure(error);
    if is_stray_path(error) {
        let hint = "a path goes after '--'";
        cx.terminal.hint(hint);
        failure.hints.push(hint.to_owned());
    }
    print_document(cx, failure);
    error.exit_code()
}

/// Clap has no accessor for its message: it is the first paragraph of the text, and the tips follow it.
fn usage_failure(error: &clap::Error) -> Failure {
    let text = error.render().to_string();
    let message = match text.strip_prefix("error: ") {
        Some(rest) => rest.split("\n\n").next().unwrap_or(rest).trim_end(),
        // The text is the whole help, which clap prints when it is given no argument.
        None => "a command or an argument is missing",
    };
    let mut hints = Vec::new();
    for line in text.lines() {
        if let Some(tip) = line.trim_start().strip_prefix("tip: ") {
            hints.push(tip.to_owned());
        }
    }
    Failure {
        kind: ErrorKind::Usage,
        message: message.to_owned(),
        hints,
    }
}

fn is_stray_path(error: &clap::Error) -> bool {
    if error.kind() != ClapErrorKind::UnknownArgument {
        return false;
    }
    let argument = error.get(ContextKind::InvalidArg);
    argument.is_some_and(|word| Path::new(&word.to_string()).exists())
}

/// With `--json`, standard output holds one document: the report if one was begun, and else this.
fn print_document(cx: &Context, failure: Failure) {
    if !cx.global.json || cx.has_printed() {
        return;
    }
    let mut out = cx.plain_output();
    // Standard error has the message already, so a failure to print it again is not reported.
    if out.json(&ErrorDocument { error: failure }).is_ok() {
        let _ = out.finish();
    }
}
