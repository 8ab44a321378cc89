//! Which files exist to hold secrets, going by their names.

use std::path::Path;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use gix::glob::wildmatch::Mode;

use crate::model::RepoPath;

/// Each matches the end of a path, in whole components.
const SECRET_FILES: [&str; 23] = [
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".htpasswd",
    ".git-credentials",
    ".vault-token",
    ".aws/credentials",
    ".docker/config.json",
    ".kube/config",
    "kubeconfig",
    "credentials.json",
    "credentials.toml",
    "secrets.json",
    "secrets.toml",
    "secrets.yaml",
    "secrets.yml",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];

const SECRET_EXTENSIONS: [&str; 7] = [
    ".pem",
    ".key",
    ".ppk",
    ".tfvars",
    ".tfvars.json",
    ".tfstate",
    ".tfstate.backup",
];

/// How the names of files of `NAME=value` lines start.
const VARIABLE_FILES: [&str; 4] = [".env", ".dev.vars", ".flaskenv", ".secrets"];

/// A name with one of these words is an example, or code that loads the real file.
const HARMLESS_WORDS: [&str; 17] = [
    "example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema",
    "baseline", "md", "js", "mjs", "cjs", "ts", "py", "rb",
];

/// Expressions that look like the name of a file such as `prod.env`.
const EXPRESSIONS: [&str; 2] = ["process.env", "import.meta.env"];

pub const WILDCARDS: [char; 3] = ['*', '?', '['];
/// A glob that gives less of a name than this, such as `*.json`, is mostly about other files.
const MIN_GLOB_STEM: usize = 3;
/// No listed name is longer.
const MAX_GLOB_STEM: usize = 20;

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Whether `path` is `.env` or the like. It may be a glob such as `.env*` or `*.pem`.
pub fn is_secret_file(path: &str) -> bool {
    let name = file_name(path);
    let is_listed = holds_variables(path)
        || SECRET_EXTENSIONS.iter().any(|end| name.ends_with(end))
        || SECRET_FILES.iter().any(|file| ends_with_file(path, file));
    let mut words = name.split(['.', '-', '_']);
    is_listed && !words.any(|word| HARMLESS_WORDS.contains(&word))
}

/// Whether every value in the file comes after a name and `=`.
pub fn holds_variables(path: &str) -> bool {
    let name = file_name(path);
    if EXPRESSIONS.iter().any(|start| name.starts_with(start)) {
        return false;
    }
    VARIABLE_FILES.iter().any(|start| name.starts_with(start))
        || name.ends_with(".env")
        || name.contains(".env.")
}

fn ends_with_file(path: &str, file: &str) -> bool {
    let mut components = path.rsplit(['/', '\\']);
    file.rsplit('/').all(|part| components.next() == Some(part))
}

/// A quick test that rules out most text, also in JSON.
pub fn may_name_secret_file(text: &[u8]) -> bool {
    static NAMES: LazyLock<AhoCorasick> = LazyLock::new(|| {
        // JSON may escape a separator, so only the first component is looked for.
        let files = SECRET_FILES.map(|file| file.split('/').next().unwrap_or(file));
        let names = [&files[..], &SECRET_EXTENSIONS, &VARIABLE_FILES].concat();
        AhoCorasick::new(names).expect("a few short names fit any automaton")
    });
    NAMES.is_match(text) || has_telling_glob(text)
}

/// The secret file that a glob such as `.e*` or `~/.aws/*` could match.
pub fn secret_file_matching(glob: &str) -> Option<String> {
    let pattern = file_name(glob);
    let directory = &glob[..glob.len() - pattern.len()];
    let stem = &pattern[..pattern.find(WILDCARDS)?];
    for listed in VARIABLE_FILES.iter().chain(&SECRET_FILES) {
        let name = file_name(listed);
        let path = format!("{directory}{name}");
        let is_telling = listed.contains('/') || is_stem_of(listed, stem.as_bytes());
        if is_telling
            && ends_with_file(&path, listed)
            && gix::glob::wildmatch(pattern.into(), name.into(), Mode::empty())
        {
            return Some(path);
        }
    }
    None
}

/// Whether `stem` is enough of the start of `name` to point to it. A shell's `*` matches no leading dot.
fn is_stem_of(name: &str, stem: &[u8]) -> bool {
    let says_enough = stem.starts_with(b".") || stem.len() >= MIN_GLOB_STEM;
    says_enough && name.as_bytes().starts_with(stem)
}

fn has_telling_glob(text: &[u8]) -> bool {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    memchr::memchr3_iter(b'*', b'?', b'[', text).any(|end| {
        let earlier = text[..end].iter().rev().take(MAX_GLOB_STEM);
        let stem = &text[end - earlier.take_while(is_in_name).count()..end];
        let mut names = VARIABLE_FILES.iter().chain(&SECRET_FILES);
        !stem.is_empty() && names.any(|name| is_stem_of(name, stem))
    })
}

/// `path` as seen from outside `directory`, which may be empty.
pub fn joined(directory: &str, path: &str) -> String {
    let path = path.strip_prefix("file://").unwrap_or(path);
    if directory.is_empty() || is_absolute(path) {
        return path.to_owned();
    }
    format!("{directory}/{path}")
}

/// The transcript may come from another system, and the shell may not have expanded the path yet.
fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\', '~', '$']) || path.get(1..2) == Some(":")
}

/// Where `path` is in the working tree at `root`. A relative path starts there. `None` if it is outside.
pub fn within(root: &Path, path: &str) -> Option<RepoPath> {
    let mut relative = path.to_owned();
    if is_absolute(path) {
        let is_on_network = path.starts_with("//") || path.starts_with(r"\\");
        let path = Path::new(path);
        let top = if path.starts_with(root) {
            root
        } else if is_on_network {
            // To look such a path up would contact a host that the transcript has chosen.
            return None;
        } else {
            // The agent may know the working tree by way of a symbolic link.
            let is_root = |top: &&Path| top.canonicalize().is_ok_and(|real| real == root);
            path.ancestors().find(is_root)?
        };
        relative = path.strip_prefix(top).ok()?.to_str()?.to_owned();
    }
    let mut components = Vec::new();
    for component in relative.split(['/', '\\']) {
        match component {
            "" | "." => {}
            ".." => {
                components.pop()?;
            }
            name => components.push(name),
        }
    }
    Some(RepoPath::new(components.join("/")))
}
