//! The contents of a directory, held in memory to be compared or copied.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    /// The content and the mode.
    File(Vec<u8>, u32),
    Link(PathBuf),
}

pub type Files = BTreeMap<PathBuf, Node>;

/// Every file and link below `root`, outside `.git` directories.
pub fn files_below(root: &Path) -> Files {
    let mut files = Files::new();
    let mut pending = vec![root.to_owned()];
    while let Some(directory) = pending.pop() {
        for entry in fs::read_dir(directory).unwrap() {
            let entry = entry.unwrap();
            if entry.file_name() == ".git" {
                continue;
            }
            let path = entry.path();
            let metadata = entry.metadata().unwrap();
            let name = path.strip_prefix(root).unwrap().to_owned();
            if metadata.is_dir() {
                pending.push(path);
            } else if metadata.is_symlink() {
                files.insert(name, Node::Link(fs::read_link(path).unwrap()));
            } else {
                let mode = metadata.mode() & 0o777;
                files.insert(name, Node::File(fs::read(path).unwrap(), mode));
            }
        }
    }
    files
}

/// A repository to copy, with its `.git`. It is kept in memory, so that nothing is left when the tests end.
#[derive(Default)]
pub struct Template {
    /// Each comes after its parent.
    directories: Vec<PathBuf>,
    files: Vec<TemplateFile>,
}

struct TemplateFile {
    path: PathBuf,
    content: Vec<u8>,
    mode: u32,
}

impl Template {
    pub fn read(root: &Path) -> Self {
        let mut template = Self::default();
        let mut pending = vec![root.to_owned()];
        while let Some(directory) = pending.pop() {
            for entry in fs::read_dir(directory).unwrap() {
                let on_disk = entry.unwrap().path();
                let path = on_disk.strip_prefix(root).unwrap().to_owned();
                if on_disk.is_dir() {
                    template.directories.push(path);
                    pending.push(on_disk);
                } else {
                    template.files.push(TemplateFile {
                        path,
                        content: fs::read(&on_disk).unwrap(),
                        mode: on_disk.metadata().unwrap().mode(),
                    });
                }
            }
        }
        template
    }

    pub fn write(&self, root: &Path) {
        for directory in &self.directories {
            fs::create_dir(root.join(directory)).unwrap();
        }
        for file in &self.files {
            let path = root.join(&file.path);
            fs::write(&path, &file.content).unwrap();
            fs::set_permissions(&path, fs::Permissions::from_mode(file.mode)).unwrap();
        }
    }
}
