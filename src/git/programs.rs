//! Keeping gix and git from running the programs that a repository's configuration names.
//!
//! Hooks and the file system monitor are not here, since our own bookkeeping never runs those in any repository.

use anyhow::Result;

use super::command::Git;
use super::config::Config;

/// The sections whose subsections each name a program that gix or we would run.
const DRIVER_SECTIONS: [&str; 3] = ["filter", "merge", "diff"];

/// The filters that have been taken out of our view of the configuration. Git still finds them in the files.
#[derive(Default)]
pub struct DisabledFilters(Vec<String>);

impl DisabledFilters {
    pub fn contains(&self, driver: &str) -> bool {
        self.0.iter().any(|name| name == driver)
    }
}

pub fn has_drivers(config: &Config) -> bool {
    let has_any = |section: &&str| !config.subsections(section).is_empty();
    DRIVER_SECTIONS.iter().any(has_any)
}

/// Makes the repository read as one in which no driver is configured.
pub fn remove_drivers(gix: &mut gix::Repository) -> Result<DisabledFilters> {
    let filters = Config(gix.config_snapshot()).filter_drivers();
    let mut config = gix.config_snapshot_mut();
    let mut drivers = Vec::new();
    for (section, id) in config.sections_and_ids() {
        let header = section.header();
        let is_named = |name: &&str| header.name().eq_ignore_ascii_case(name.as_bytes());
        if header.subsection_name().is_some() && DRIVER_SECTIONS.iter().any(is_named) {
            drivers.push(id);
        }
    }
    for id in drivers {
        config.remove_section_by_id(id);
    }
    config.commit()?;
    Ok(DisabledFilters(filters))
}

/// Switches off the filters for one run of git, and all transport, by which a partial clone would fetch on demand.
pub fn forbid(git: Git, filters: &DisabledFilters) -> Git {
    let mut git = git
        .env("GIT_ALLOW_PROTOCOL", "none")
        .env("GIT_CHECKPOINT_EMPTY", "");
    for driver in &filters.0 {
        // An empty value is no command, and is false. Unlike `-c`, this option allows a `=` in the filter's name.
        for key in ["clean", "smudge", "process", "required"] {
            git = git.arg(format!(
                "--config-env=filter.{driver}.{key}=GIT_CHECKPOINT_EMPTY"
            ));
        }
    }
    git
}
