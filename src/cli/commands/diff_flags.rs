//! The options that `diff` shares with `git diff`.

use clap::builder::NonEmptyStringValueParser;

use crate::service::inspect::diff::{CustomDiff, DiffFormat, DiffOption, PatchStyle};

/// What git takes for a rename or a copy, unless it is told otherwise.
const USUAL_SIMILARITY: &str = "50%";

#[derive(clap::Args)]
#[command(next_help_heading = "Options of git diff", args_override_self = true)]
pub struct DiffFlags {
    /// Show the patch, even with --stat or the like
    #[arg(short = 'p', short_alias = 'u', long)]
    patch: bool,
    /// Show how much each file changed
    #[arg(long, conflicts_with = "name_status")]
    stat: bool,
    /// Show the numbers of added and deleted lines, for scripts
    #[arg(long)]
    numstat: bool,
    /// Show only the totals
    #[arg(long)]
    shortstat: bool,
    /// Show each directory's share of the change
    #[arg(long)]
    dirstat: bool,
    /// Show the files that were created, deleted or renamed
    #[arg(long)]
    summary: bool,
    /// As --stat, with new and deleted files marked
    #[arg(long)]
    compact_summary: bool,
    /// Show the modes and ids of each file
    #[arg(long)]
    raw: bool,
    /// Show only the name of each file
    #[arg(long, conflicts_with = "name_status")]
    name_only: bool,
    /// Show only the name and status of each file
    #[arg(long)]
    name_status: bool,
    /// End each name with NUL, and do not quote it
    #[arg(short = 'z')]
    nul: bool,
    /// Show this many lines of context
    #[arg(short = 'U', long, value_name = "N")]
    unified: Option<u32>,
    /// Show the whole function as context
    #[arg(short = 'W', long)]
    function_context: bool,
    /// Ignore white space
    #[arg(short = 'w', long)]
    ignore_all_space: bool,
    /// Ignore changes in the amount of white space
    #[arg(short = 'b', long)]
    ignore_space_change: bool,
    /// Ignore white space at the end of a line
    #[arg(long)]
    ignore_space_at_eol: bool,
    /// Ignore a carriage return at the end of a line
    #[arg(long)]
    ignore_cr_at_eol: bool,
    /// Ignore changes whose lines are all blank
    #[arg(long)]
    ignore_blank_lines: bool,
    /// Show changed words
    #[arg(long, value_name = "MODE", num_args = 0..=1, require_equals = true, default_missing_value = "plain", value_parser = ["plain", "porcelain", "none"])]
    word_diff: Option<String>,
    /// What counts as a word
    #[arg(long, value_name = "REGEX")]
    word_diff_regex: Option<String>,
    /// The diff algorithm
    #[arg(long, value_name = "NAME", group = "algorithm", value_parser = ["default", "myers", "minimal", "patience", "histogram"])]
    diff_algorithm: Option<String>,
    /// The same as --diff-algorithm=minimal
    #[arg(long, group = "algorithm")]
    minimal: bool,
    /// The same as --diff-algorithm=patience
    #[arg(long, group = "algorithm")]
    patience: bool,
    /// The same as --diff-algorithm=histogram
    #[arg(long, group = "algorithm")]
    histogram: bool,
    /// Detect renames, of at least this similarity, as in -M=90%
    #[arg(short = 'M', long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = USUAL_SIMILARITY, value_parser = similarity)]
    find_renames: Option<String>,
    /// Detect copies as well as renames
    #[arg(short = 'C', long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = USUAL_SIMILARITY, value_parser = similarity)]
    find_copies: Option<String>,
    /// Show a rename as a deletion and an addition
    #[arg(long, overrides_with_all = ["find_renames", "find_copies"])]
    no_renames: bool,
    /// Only files with these statuses, such as AM; lower case excludes
    #[arg(long, value_name = "LETTERS", value_parser = statuses)]
    diff_filter: Option<String>,
    /// Only files in which the number of times that TEXT occurs has changed
    #[arg(short = 'S', value_name = "TEXT", conflicts_with = "changed_line", value_parser = NonEmptyStringValueParser::new())]
    occurrences: Option<String>,
    /// Only files with a changed line that matches
    #[arg(short = 'G', value_name = "REGEX", value_parser = NonEmptyStringValueParser::new())]
    changed_line: Option<String>,
    /// Swap the two sides
    #[arg(short = 'R')]
    reverse: bool,
    /// Treat all files as text
    #[arg(short = 'a', long)]
    text: bool,
    /// Show binary files in full, even on a terminal
    #[arg(long)]
    binary: bool,
    /// Show whole object ids
    #[arg(long)]
    full_index: bool,
    /// Leave out a/ and b/
    #[arg(long)]
    no_prefix: bool,
    /// Accepted for scripts written for git; no external diff program is ever run
    #[arg(long, alias = "no-textconv", hide = true)]
    no_ext_diff: bool,
}

/// The form of the output.
pub struct Output {
    pub style: PatchStyle,
    /// `None` if `style` says it all.
    pub custom: Option<CustomDiff>,
}

impl DiffFlags {
    /// `patch_style` is the form that a patch is to have, if one is shown.
    pub fn output(&self, patch_style: PatchStyle) -> Output {
        let mut formats = self.formats();
        let mut options = self.options();
        let style = match (formats.as_slice(), options.as_slice()) {
            ([] | [DiffFormat::Patch], []) => Some(patch_style),
            ([DiffFormat::Stat], []) => Some(PatchStyle::Stat),
            ([DiffFormat::NameStatus], []) => Some(PatchStyle::NameStatus),
            ([DiffFormat::NameStatus], [DiffOption::Nul]) => Some(PatchStyle::NameStatusNul),
            _ => None,
        };
        if let Some(style) = style {
            return Output {
                style,
                custom: None,
            };
        }

        if formats.is_empty() {
            formats.push(DiffFormat::Patch);
        }
        if formats.contains(&DiffFormat::Patch) && patch_style == PatchStyle::Appliable {
            options.push(DiffOption::Binary);
        }
        // `--name-status` has always shown a rename as two files.
        let has_chosen =
            self.no_renames || self.find_renames.is_some() || self.find_copies.is_some();
        if !has_chosen && !self.name_status {
            options.push(DiffOption::FindRenames(USUAL_SIMILARITY.to_owned()));
        }
        Output {
            style: PatchStyle::Appliable,
            custom: Some(CustomDiff { formats, options }),
        }
    }

    fn formats(&self) -> Vec<DiffFormat> {
        // As in git, a list of names replaces all other output.
        if self.name_only {
            return vec![DiffFormat::NameOnly];
        }
        if self.name_status {
            return vec![DiffFormat::NameStatus];
        }
        let wants_patch = self.patch || self.binary || self.unified.is_some();
        chosen([
            (wants_patch, DiffFormat::Patch),
            (self.stat, DiffFormat::Stat),
            (self.numstat, DiffFormat::Numstat),
            (self.shortstat, DiffFormat::Shortstat),
            (self.dirstat, DiffFormat::Dirstat),
            (self.summary, DiffFormat::Summary),
            (self.compact_summary, DiffFormat::CompactSummary),
            (self.raw, DiffFormat::Raw),
        ])
    }

    fn options(&self) -> Vec<DiffOption> {
        let algorithm = |name: &str| DiffOption::Algorithm(name.to_owned());
        let mut options = chosen([
            (self.nul, DiffOption::Nul),
            (self.function_context, DiffOption::FunctionContext),
            (self.ignore_all_space, DiffOption::IgnoreAllSpace),
            (self.ignore_space_change, DiffOption::IgnoreSpaceChange),
            (self.ignore_space_at_eol, DiffOption::IgnoreSpaceAtEol),
            (self.ignore_cr_at_eol, DiffOption::IgnoreCrAtEol),
            (self.ignore_blank_lines, DiffOption::IgnoreBlankLines),
            (self.minimal, algorithm("minimal")),
            (self.patience, algorithm("patience")),
            (self.histogram, algorithm("histogram")),
            (self.no_renames, DiffOption::NoRenames),
            (self.reverse, DiffOption::Reverse),
            (self.text, DiffOption::Text),
            (self.binary, DiffOption::Binary),
            (self.full_index, DiffOption::FullIndex),
            (self.no_prefix, DiffOption::NoPrefix),
        ]);
        options.extend(self.unified.map(DiffOption::Context));
        options.extend(self.word_diff.clone().map(DiffOption::WordDiff));
        options.extend(self.word_diff_regex.clone().map(DiffOption::WordDiffRegex));
        options.extend(self.diff_algorithm.clone().map(DiffOption::Algorithm));
        options.extend(self.find_renames.clone().map(DiffOption::FindRenames));
        options.extend(self.find_copies.clone().map(DiffOption::FindCopies));
        options.extend(self.diff_filter.clone().map(DiffOption::Filter));
        options.extend(self.occurrences.clone().map(DiffOption::Occurrences));
        options.extend(self.changed_line.clone().map(DiffOption::ChangedLine));
        options
    }
}

/// The values whose flags were given.
fn chosen<T>(flags: impl IntoIterator<Item = (bool, T)>) -> Vec<T> {
    let mut values = Vec::new();
    for (is_given, value) in flags {
        if is_given {
            values.push(value);
        }
    }
    values
}

fn similarity(text: &str) -> Result<String, &'static str> {
    let digits = text.strip_suffix('%').unwrap_or(text).replacen('.', "", 1);
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err("give a percentage, such as 90%");
    }
    Ok(text.to_owned())
}

fn statuses(text: &str) -> Result<String, &'static str> {
    let is_status = |letter: char| "ACDMRTUXB*".contains(letter.to_ascii_uppercase());
    if !text.chars().all(is_status) {
        return Err("give some of the letters A, C, D, M, R and T");
    }
    Ok(text.to_owned())
}
