//! Keeps `docs/schemas` equal to what the reports' types generate.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::Value;

use super::definition::definition;
use super::failure::ErrorDocument;
use crate::mcp;
use crate::model::Checkpoint;
use crate::model::task::Task;
use crate::service::import;
use crate::service::inspect::{
    blame, brief, diff, export, history, list, search, sessions, show, status, why,
};
use crate::service::maintain::{delete, doctor, forget, forget_text, prune, rename};
use crate::service::restore::{RestoreReport, apply, bisect, checkpoint, fork, resume, revert};
use crate::service::save::{compact, context, create, rewind, task};
use crate::service::setup::{disable, enable, extras};
use crate::service::share::{clone, fetch, push};

/// If this is set, the test writes the files before it compares them.
const UPDATE_VARIABLE: &str = "UPDATE_SCHEMAS";

/// Their standard output belongs to an agent, a program or the shell.
const COMMANDS_WITHOUT_A_REPORT: [&str; 4] = ["browse", "hook", "run", "complete"];

fn generator() -> SchemaGenerator {
    SchemaSettings::draft2020_12()
        .for_serialize()
        .into_generator()
}

fn schema<T: JsonSchema>() -> Value {
    generator().into_root_schema_for::<T>().into()
}

/// Each schema, by the name of its command.
fn schemas() -> BTreeMap<&'static str, Value> {
    BTreeMap::from([
        ("apply", schema::<apply::ApplyReport>()),
        ("bisect", schema::<bisect::BisectReport>()),
        ("blame", schema::<blame::BlameReport>()),
        ("why", schema::<why::WhyReport>()),
        ("brief", schema::<brief::BriefReport>()),
        ("clone", schema::<clone::CloneReport>()),
        ("compact", schema::<compact::CompactReport>()),
        ("context", schema::<context::ContextReport>()),
        ("create", schema::<create::CreateReport>()),
        ("delete", schema::<delete::DeleteReport>()),
        ("delete-several", schema::<delete::DeleteSeveralReport>()),
        ("diff", schema::<diff::DiffReport>()),
        ("disable", schema::<disable::DisableReport>()),
        ("doctor", schema::<doctor::DoctorReport>()),
        ("enable", schema::<enable::EnableReport>()),
        ("error", schema::<ErrorDocument>()),
        ("export", schema::<export::ExportReport>()),
        ("fetch", schema::<fetch::FetchReport>()),
        ("forget", schema::<forget::ForgetReport>()),
        ("forget-text", schema::<forget_text::ForgetTextReport>()),
        ("fork", schema::<fork::ForkReport>()),
        ("history", schema::<history::HistoryReport>()),
        ("import", schema::<import::ImportReport>()),
        ("install-extras", schema::<extras::InstallExtrasReport>()),
        ("list", schema::<list::ListReport>()),
        ("mcp", mcp::schemas(generator())),
        ("prune", schema::<prune::PruneReport>()),
        ("push", schema::<push::PushReport>()),
        ("redo", schema::<RestoreReport>()),
        ("rename", schema::<rename::RenameReport>()),
        ("restore", schema::<checkpoint::RestoredCheckpoint>()),
        ("resume", schema::<resume::ResumeReport>()),
        ("revert", schema::<revert::RevertReport>()),
        ("rewind", schema::<rewind::RewindReport>()),
        ("search", schema::<Vec<search::Hit>>()),
        ("search-words", schema::<Vec<search::FoundTurn>>()),
        ("sessions", schema::<sessions::SessionsReport>()),
        ("show", schema::<show::ShowReport>()),
        ("status", schema::<status::StatusReport>()),
        ("task", schema::<task::TaskReport>()),
        ("task-read", schema::<Task>()),
        ("undo", schema::<RestoreReport>()),
        ("watch", schema::<Vec<Checkpoint>>()),
    ])
}

#[test]
fn every_command_that_prints_json_has_a_schema() {
    let schemas = schemas();
    for command in definition().get_subcommands() {
        let name = command.get_name();
        let has_report = !COMMANDS_WITHOUT_A_REPORT.contains(&name);
        assert_eq!(
            schemas.contains_key(name),
            has_report,
            "the schema of {name}"
        );
    }
}

#[test]
fn the_published_schemas_have_not_drifted() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/schemas");
    let advice = format!("run: {UPDATE_VARIABLE}=1 cargo test --lib schemas");
    let schemas = schemas();
    for (name, schema) in &schemas {
        let path = directory.join(format!("{name}.json"));
        let generated = format!("{schema:#}\n");
        if env::var_os(UPDATE_VARIABLE).is_some() {
            fs::create_dir_all(&directory).unwrap();
            fs::write(&path, &generated).unwrap();
        }
        let published = fs::read_to_string(&path).unwrap_or_default();
        assert!(published == generated, "{name}.json has drifted; {advice}");
    }
    for entry in fs::read_dir(&directory).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(
            schemas.contains_key(name),
            "{name}.json is no command's schema; remove it"
        );
    }
}
