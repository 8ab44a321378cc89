//! The options of `git diff` that can be passed on. None of them runs a program or writes a file.

/// Something that git can print about a difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffFormat {
    Patch,
    Stat,
    Numstat,
    Shortstat,
    Dirstat,
    Summary,
    CompactSummary,
    Raw,
    NameOnly,
    NameStatus,
}

impl DiffFormat {
    pub(super) fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Patch => &["--patch"],
            Self::Stat => &["--stat", "--summary"],
            Self::Numstat => &["--numstat"],
            Self::Shortstat => &["--shortstat"],
            Self::Dirstat => &["--dirstat"],
            Self::Summary => &["--summary"],
            Self::CompactSummary => &["--compact-summary"],
            Self::Raw => &["--raw", "--abbrev"],
            Self::NameOnly => &["--name-only"],
            Self::NameStatus => &["--name-status"],
        }
    }

    /// Whether it says only which files differ.
    pub fn lists_names(self) -> bool {
        matches!(self, Self::Raw | Self::NameOnly | Self::NameStatus)
    }
}

/// How files are compared, chosen or shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DiffOption {
    Context(u32),
    FunctionContext,
    IgnoreAllSpace,
    IgnoreSpaceChange,
    IgnoreSpaceAtEol,
    IgnoreCrAtEol,
    IgnoreBlankLines,
    WordDiff(String),
    WordDiffRegex(String),
    Algorithm(String),
    /// With the least similarity, as git writes it.
    FindRenames(String),
    FindCopies(String),
    NoRenames,
    Filter(String),
    /// Only files in which the number of times that this text occurs has changed.
    Occurrences(String),
    /// Only files with a changed line that matches.
    ChangedLine(String),
    Reverse,
    Text,
    Binary,
    FullIndex,
    NoPrefix,
    Nul,
}

impl DiffOption {
    pub(super) fn argument(&self) -> String {
        match self {
            Self::Context(lines) => format!("--unified={lines}"),
            Self::FunctionContext => "--function-context".to_owned(),
            Self::IgnoreAllSpace => "--ignore-all-space".to_owned(),
            Self::IgnoreSpaceChange => "--ignore-space-change".to_owned(),
            Self::IgnoreSpaceAtEol => "--ignore-space-at-eol".to_owned(),
            Self::IgnoreCrAtEol => "--ignore-cr-at-eol".to_owned(),
            Self::IgnoreBlankLines => "--ignore-blank-lines".to_owned(),
            Self::WordDiff(mode) => format!("--word-diff={mode}"),
            Self::WordDiffRegex(regex) => format!("--word-diff-regex={regex}"),
            Self::Algorithm(name) => format!("--diff-algorithm={name}"),
            Self::FindRenames(similarity) => format!("--find-renames={similarity}"),
            Self::FindCopies(similarity) => format!("--find-copies={similarity}"),
            Self::NoRenames => "--no-renames".to_owned(),
            Self::Filter(letters) => format!("--diff-filter={letters}"),
            Self::Occurrences(text) => format!("-S{text}"),
            Self::ChangedLine(regex) => format!("-G{regex}"),
            Self::Reverse => "-R".to_owned(),
            Self::Text => "--text".to_owned(),
            Self::Binary => "--binary".to_owned(),
            Self::FullIndex => "--full-index".to_owned(),
            Self::NoPrefix => "--no-prefix".to_owned(),
            Self::Nul => "-z".to_owned(),
        }
    }

    /// Whether it can make git show fewer files.
    pub(super) fn hides_files(&self) -> bool {
        matches!(
            self,
            Self::Filter(_) | Self::Occurrences(_) | Self::ChangedLine(_)
        ) || self.ignores_space()
    }

    pub(super) fn ignores_space(&self) -> bool {
        matches!(
            self,
            Self::IgnoreAllSpace
                | Self::IgnoreSpaceChange
                | Self::IgnoreSpaceAtEol
                | Self::IgnoreCrAtEol
                | Self::IgnoreBlankLines
        )
    }

    /// Whether git can follow it without reading a file.
    pub(super) fn needs_no_content(&self) -> bool {
        matches!(self, Self::Filter(_) | Self::Reverse | Self::Nul)
    }
}
