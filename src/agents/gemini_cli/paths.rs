//! Where Gemini CLI keeps its conversations, and how it names a project, on each system.

use std::path::{Path, PathBuf};
use std::{env, fs};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum System {
    Windows,
    MacOs,
    Other,
}

impl System {
    pub const CURRENT: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::MacOs
    } else {
        Self::Other
    };
}

/// A project's path as `projects.json` and `.project_root` spell it.
pub fn registry_key(project: &str, system: System) -> String {
    if system == System::Windows {
        return project.replace('/', "\\").to_lowercase();
    }
    project.to_owned()
}

/// The directory of `projects.json` and the conversations. `home` is the user's `.gemini`.
pub fn runtime_directory(home: &Path, project: &Path) -> PathBuf {
    if System::CURRENT != System::MacOs {
        return home.to_owned();
    }
    let variables = ["SANDBOX", "GEMINI_SANDBOX"].map(|name| env::var(name).unwrap_or_default());
    let sandbox = match variables.into_iter().find(|value| !value.is_empty()) {
        Some(value) => Some(Value::String(value)),
        None => configured_sandbox(&project.join(".gemini")).or_else(|| configured_sandbox(home)),
    };
    macos_runtime_directory(home, &sandbox.unwrap_or_default())
}

fn configured_sandbox(directory: &Path) -> Option<Value> {
    let text = fs::read_to_string(directory.join("settings.json")).ok()?;
    let document = CstRootNode::parse(&text, &ParseOptions::default()).ok()?;
    document
        .to_serde_value()?
        .pointer("/tools/sandbox")
        .cloned()
}

/// The sandbox of macOS forbids writing to `home`. It is the one that is used unless another is named.
fn macos_runtime_directory(home: &Path, sandbox: &Value) -> PathBuf {
    let is_system_sandbox = match sandbox {
        Value::Bool(is_on) => *is_on,
        Value::String(name) => matches!(name.to_lowercase().trim(), "1" | "true" | "sandbox-exec"),
        _ => false,
    };
    if is_system_sandbox {
        return home.with_file_name(".cache").join(".gemini");
    }
    home.to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_windows_spells_a_project_in_lower_case() {
        assert_eq!(registry_key(r"C:\My/App", System::Windows), r"c:\my\app");
        assert_eq!(registry_key("/My/App", System::MacOs), "/My/App");
    }

    #[test]
    fn the_sandbox_of_macos_moves_the_conversations() {
        let project = tempfile::tempdir().unwrap();
        let settings = "{\"tools\": {\"sandbox\": true}} // on";
        fs::write(project.path().join("settings.json"), settings).unwrap();
        for (sandbox, directory) in [
            (
                configured_sandbox(project.path()).unwrap(),
                "/u/.cache/.gemini",
            ),
            (json!("sandbox-exec"), "/u/.cache/.gemini"),
            (json!("docker"), "/u/.gemini"),
            (json!(false), "/u/.gemini"),
        ] {
            let found = macos_runtime_directory(Path::new("/u/.gemini"), &sandbox);
            assert_eq!(found, Path::new(directory), "{sandbox}");
        }
    }
}
