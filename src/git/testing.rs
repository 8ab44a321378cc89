//! A real, empty repository for unit tests.

use std::process::Command;
use std::rc::Rc;
use std::sync::Arc;

use tempfile::TempDir;

use super::repo::Repo;
use crate::model::observer::Silent;

pub struct TempRepo {
    pub repo: Rc<Repo>,
    _directory: TempDir,
}

impl TempRepo {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let status = Command::new("git")
            .args(["init", "--quiet", "--template=", "--initial-branch=main"])
            .current_dir(&directory)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .status()
            .unwrap();
        assert!(status.success());
        let repo = Repo::open(directory.path(), Arc::new(Silent)).unwrap();
        Self {
            repo: Rc::new(repo),
            _directory: directory,
        }
    }
}
