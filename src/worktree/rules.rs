//! Ignore rules and attributes, as git applies them.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::attrs::StateRef;
use gix::attrs::search::Outcome;
use gix::index::entry::{Flags, Mode};
use gix::worktree::stack::state::{attributes, ignore};

use crate::git::{ObjectBuffer, Objects, Repo, tree};
use crate::model::{BlobId, RepoPath};

pub const IGNORE_FILE: &[u8] = b".gitignore";
pub const ATTRIBUTES_FILE: &[u8] = b".gitattributes";

pub fn is_rule_file(name: &[u8]) -> bool {
    name == IGNORE_FILE || name == ATTRIBUTES_FILE
}

/// The path and the blob of a rule file. The stat cache stores it as a pair.
pub type RuleFile = (RepoPath, BlobId);

/// What `git add` would do to a file's bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conversion {
    None,
    /// CRLF becomes LF. If `automatic`, only in text whose blob in the index has no CR.
    LineEndings {
        automatic: bool,
    },
    /// The number is the filter's position among the configured ones.
    Filter(usize),
}

impl Conversion {
    pub fn is_filter(self) -> bool {
        matches!(self, Self::Filter(_))
    }
}

/// Where the rule files are read from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    DiskThenBlobs,
    Blobs,
}

struct AttributeMatcher<'a> {
    stack: gix::AttributeStack<'a>,
    outcome: Outcome,
}

/// Nothing is read until the first question.
pub struct Rules<'a> {
    repo: &'a Repo,
    /// The view of the repository in which the blobs can be found.
    gix: &'a gix::Repository,
    /// The rule files that are read from blobs, in the form of an index, which is how gix takes them.
    blobs: gix::index::State,
    source: Source,
    excludes: Option<gix::AttributeStack<'a>>,
    attributes: Option<AttributeMatcher<'a>>,
    has_met_recoding: bool,
    drivers: Vec<String>,
    autocrlf: bool,
}

impl<'a> Rules<'a> {
    /// The rules on disk, with `fallbacks` for the files that are not there.
    pub fn on_disk(repo: &'a Repo, fallbacks: &[RuleFile]) -> Self {
        Self::new(repo, Source::DiskThenBlobs, fallbacks)
    }

    /// The rules for `paths` in the files called `name` that the tree `root` has.
    pub fn in_tree<'p>(
        objects: &'a ObjectBuffer,
        root: ObjectId,
        name: &[u8],
        paths: impl IntoIterator<Item = &'p RepoPath>,
    ) -> Result<Self> {
        let mut files = Vec::new();
        for path in files_above(paths, name) {
            if let Some(entry) = tree::entry_at(objects, root, &path)?
                && entry.has_blob()
                && objects.contains(entry.id)
            {
                files.push((path, BlobId(entry.id)));
            }
        }
        let mut rules = Self::new(objects.repo(), Source::Blobs, &files);
        // A blob may still be pending. Making it visible to gix costs a flush, so only do that if there is one to read.
        if !files.is_empty() {
            rules.gix = objects.gix()?;
        }
        Ok(rules)
    }

    fn new(repo: &'a Repo, source: Source, files: &[RuleFile]) -> Self {
        let mut blobs = gix::index::State::new(repo.hash());
        // gix reads an ignore file from the index only if it is marked as outside the sparse checkout.
        let flags = Flags::EXTENDED | Flags::SKIP_WORKTREE;
        for (path, BlobId(id)) in files {
            blobs.dangerously_push_entry(
                Default::default(),
                *id,
                flags,
                Mode::FILE,
                path.as_bstr(),
            );
        }
        blobs.sort_entries();
        let config = repo.config();
        Self {
            repo,
            gix: &repo.gix,
            blobs,
            source,
            excludes: None,
            attributes: None,
            has_met_recoding: false,
            drivers: config.filter_drivers(),
            // The one value that is not a boolean is "input", which also converts what is stored.
            autocrlf: config.flag("core.autocrlf", false).unwrap_or(true),
        }
    }

    pub fn ignores_file(&mut self, path: &RepoPath) -> Result<bool> {
        self.ignores(path, Mode::FILE)
    }

    pub fn ignores_directory(&mut self, path: &RepoPath) -> Result<bool> {
        self.ignores(path, Mode::DIR)
    }

    fn ignores(&mut self, path: &RepoPath, mode: Mode) -> Result<bool> {
        let matched = self
            .excludes()?
            .at_entry(path.as_bstr(), Some(mode))
            .with_context(|| format!("cannot read the ignore rules for '{path}'"))?;
        Ok(matched.is_excluded())
    }

    fn excludes(&mut self) -> Result<&mut gix::AttributeStack<'a>> {
        match &mut self.excludes {
            Some(stack) => Ok(stack),
            unset => {
                let source = match self.source {
                    Source::DiskThenBlobs => ignore::Source::WorktreeThenIdMappingIfNotSkipped,
                    Source::Blobs => ignore::Source::IdMapping,
                };
                Ok(unset.insert(self.gix.excludes(&self.blobs, None, source)?))
            }
        }
    }

    pub fn conversion(&mut self, path: &RepoPath) -> Result<Conversion> {
        let matcher = match &mut self.attributes {
            Some(matcher) => matcher,
            unset => unset.insert(AttributeMatcher::new(
                self.repo,
                self.gix,
                &self.blobs,
                self.source,
            )?),
        };
        let attributes = matcher.attributes_of(path)?;
        self.has_met_recoding |= attributes.may_recode();
        let Attributes {
            filter, text, eol, ..
        } = attributes;
        if let Some(name) = filter.as_bstr()
            && let Some(driver) = self.drivers.iter().position(|driver| driver == name)
        {
            return Ok(Conversion::Filter(driver));
        }
        Ok(match text {
            StateRef::Unset => Conversion::None,
            StateRef::Set => Conversion::LineEndings { automatic: false },
            StateRef::Value(_) => Conversion::LineEndings { automatic: true },
            StateRef::Unspecified if eol.as_bstr().is_some() => {
                Conversion::LineEndings { automatic: false }
            }
            StateRef::Unspecified if self.autocrlf => Conversion::LineEndings { automatic: true },
            StateRef::Unspecified => Conversion::None,
        })
    }

    /// Whether the attributes ask for a conversion that can keep the size, even if its filter is not configured.
    /// Ask for the path's `conversion` first: as long as no path has had such attributes, they are not looked up again.
    pub fn may_be_recoded(&mut self, path: &RepoPath) -> Result<bool> {
        match &mut self.attributes {
            Some(matcher) if self.has_met_recoding => Ok(matcher.attributes_of(path)?.may_recode()),
            _ => Ok(false),
        }
    }

    pub fn filter_name(&self, conversion: Conversion) -> Option<&str> {
        match conversion {
            Conversion::Filter(driver) => self.drivers.get(driver).map(String::as_str),
            _ => None,
        }
    }

    /// Whether any filter is configured.
    pub fn may_filter(&self) -> bool {
        !self.drivers.is_empty()
    }

    /// The filter of `path`, if git would not find it in the files on disk.
    pub fn filter_to_force(&mut self, path: &RepoPath) -> Result<Option<String>> {
        let Conversion::Filter(driver) = self.conversion(path)? else {
            return Ok(None);
        };
        let git_finds_it = self.source == Source::DiskThenBlobs
            && !files_above([path], ATTRIBUTES_FILE).any(|file| self.is_only_a_blob(&file));
        if git_finds_it {
            return Ok(None);
        }
        Ok(Some(self.drivers[driver].clone()))
    }

    fn is_only_a_blob(&self, file: &RepoPath) -> bool {
        self.blobs.entry_by_path(file.as_bstr()).is_some()
            && self.repo.on_disk(file).is_ok_and(|file| !file.is_file())
    }
}

/// The attributes that decide how a file is stored.
struct Attributes<'a> {
    filter: StateRef<'a>,
    text: StateRef<'a>,
    eol: StateRef<'a>,
    ident: StateRef<'a>,
    encoding: StateRef<'a>,
}

impl Attributes<'_> {
    fn may_recode(&self) -> bool {
        self.ident == StateRef::Set
            || self.encoding.as_bstr().is_some()
            || self.filter.as_bstr().is_some()
    }
}

impl<'a> AttributeMatcher<'a> {
    fn new(
        repo: &Repo,
        gix: &'a gix::Repository,
        blobs: &gix::index::State,
        source: Source,
    ) -> Result<Self> {
        let stack = if source == Source::Blobs {
            gix.attributes_only(blobs, attributes::Source::IdMapping)?
        } else if let Some(tree) = repo.attribute_tree() {
            let files = gix.index_from_tree(&tree)?;
            gix.attributes_only(&files, attributes::Source::IdMapping)?
        } else {
            gix.attributes_only(blobs, attributes::Source::WorktreeThenIdMapping)?
        };
        let names = ["filter", "text", "eol", "ident", "working-tree-encoding"];
        let outcome = stack.selected_attribute_matches(names);
        Ok(Self { stack, outcome })
    }

    fn attributes_of(&mut self, path: &RepoPath) -> Result<Attributes<'_>> {
        self.stack
            .at_entry(path.as_bstr(), Some(Mode::FILE))
            .with_context(|| format!("cannot read the attributes of '{path}'"))?
            .matching_attributes(&mut self.outcome);
        // They come in the order in which they were selected.
        let mut states = self
            .outcome
            .iter_selected()
            .map(|matched| matched.assignment.state);
        Ok(Attributes {
            filter: states.next().unwrap_or(StateRef::Unspecified),
            text: states.next().unwrap_or(StateRef::Unspecified),
            eol: states.next().unwrap_or(StateRef::Unspecified),
            ident: states.next().unwrap_or(StateRef::Unspecified),
            encoding: states.next().unwrap_or(StateRef::Unspecified),
        })
    }
}

/// `name` in each directory above any of `paths`.
fn files_above<'p>(
    paths: impl IntoIterator<Item = &'p RepoPath>,
    name: &[u8],
) -> impl Iterator<Item = RepoPath> {
    let directories: BTreeSet<&[u8]> = paths
        .into_iter()
        .flat_map(RepoPath::ancestors_and_root)
        .collect();
    directories
        .into_iter()
        .map(|directory| RepoPath::new(directory).join(name))
}
