//! The directory that Gemini CLI keeps for each project, with its conversations.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::paths::{System, registry_key};
use crate::agents::transcript_files::{TranscriptFile, entries_of};
use crate::model::{Error, ErrorKind};
use crate::platform::disk;

/// The file in a project's data directory that holds the path of the project.
const OWNER_FILE: &str = ".project_root";
const MAX_NAMES_TRIED: u32 = 10_000;

/// The conversations of the projects at `root` and below. Earlier versions named a project's directory by its hash.
pub fn transcripts(home: &Path, root: &Path) -> Vec<TranscriptFile> {
    let registered = registered_names(home).unwrap_or_default();
    let key = registry_key(&root.to_string_lossy(), System::CURRENT);
    let mut files = Vec::new();
    for directory in entries_of(&home.join("tmp")) {
        let project = if directory.ends_with(project_hash(root)) {
            Some(key.clone())
        } else {
            owner_of(&directory, &registered)
        };
        let Some(project) = project else {
            continue;
        };
        let Ok(inside) = Path::new(&project).strip_prefix(&key) else {
            continue;
        };
        for path in entries_of(&directory.join("chats")) {
            if path.is_file() {
                let mut file = TranscriptFile::at(path);
                file.directory = Some(root.join(inside));
                files.push(file);
            }
        }
    }
    files
}

fn owner_of(directory: &Path, registered: &Value) -> Option<String> {
    if let Ok(owner) = fs::read_to_string(directory.join(OWNER_FILE)) {
        return Some(registry_key(owner.trim(), System::CURRENT));
    }
    let name = directory.file_name()?.to_str()?;
    let mut projects = registered.as_object()?.iter();
    let (path, _) = projects.find(|(_, taken)| *taken == name)?;
    Some(path.clone())
}

pub fn project_hash(project: &Path) -> String {
    let digest = Sha256::digest(project.to_string_lossy().as_bytes());
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Where Gemini CLI keeps a project's data: under the name that it has registered, or else the first free name.
pub fn project_data_directory(home: &Path, project: &Path) -> Result<PathBuf> {
    let project_path = registry_key(&project.to_string_lossy(), System::CURRENT);
    let registered = registered_names(home).unwrap_or_default();
    if let Some(name) = registered[project_path.as_str()].as_str() {
        return Ok(home.join("tmp").join(name));
    }
    let slug = project_slug(project);
    for number in 0..MAX_NAMES_TRIED {
        let name = match number {
            0 => slug.clone(),
            _ => format!("{slug}-{number}"),
        };
        if is_registered(&registered, &name) {
            continue;
        }
        let directory = home.join("tmp").join(name);
        let owner_file = directory.join(OWNER_FILE);
        let owner = fs::read_to_string(&owner_file);
        if owner.is_ok_and(|owner| registry_key(owner.trim(), System::CURRENT) != project_path) {
            continue;
        }
        disk::make_directories(&directory)?;
        if !owner_file.exists() {
            disk::create(&owner_file, disk::ORDINARY, project_path.as_bytes())?;
        }
        return Ok(directory);
    }
    bail!(Error::new(
        ErrorKind::AlreadyExists,
        "every name for the project is taken"
    ))
}

/// A JSON object that maps the path of each project to its name.
fn registered_names(home: &Path) -> Option<Value> {
    let json = fs::read(home.join("projects.json")).ok()?;
    let mut registry: Value = serde_json::from_slice(&json).ok()?;
    Some(registry.get_mut("projects")?.take())
}

fn is_registered(registered: &Value, name: &str) -> bool {
    let projects = registered.as_object();
    projects.is_some_and(|projects| projects.values().any(|taken| taken == name))
}

/// The words of the project directory's name, in lower case and joined by hyphens.
fn project_slug(project: &Path) -> String {
    let name = project.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    let words: Vec<&str> = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        return "project".to_owned();
    }
    words.join("-")
}
