//! `why`: the turns behind a line, a commit or a range of commits.

use std::path::Path;

use anyhow::{Result, bail};
use gix::bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;

use super::authorship::{
    AddedLine, Authorship, CommitRange, FileChange, FileVersion, Share, WhiteSpace, Writer,
};
use super::blame::range::LineRange;
use super::blame::subject::subject;
use crate::git::{Repo, commit, pathspec};
use crate::model::shell::Shell;
use crate::model::{Error, ErrorKind, RepoPath, id};
use crate::service::Repository;
use crate::service::share::fetch::decrypt_fetched;
use crate::store::compare::NestedReader;

#[derive(Clone, Default)]
pub struct WhyRequest {
    /// `PATH:LINE`, `PATH:FIRST,LAST`, a commit, or a range `A..B`.
    pub subject: String,
}

/// The turns, oldest first. It is empty if no agent wrote any of the lines.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub struct WhyReport {
    pub turns: Vec<TurnBehind>,
    #[serde(skip)]
    pub rest: Rest,
}

/// The lines that no turn explains.
#[derive(Default)]
pub struct Rest {
    pub by_hand: usize,
    pub unknown: usize,
    /// The commit that added all of those by hand, and its author, if one did.
    pub commit: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct TurnBehind {
    /// The checkpoint at the end of the turn.
    pub checkpoint: String,
    pub session: String,
    /// As `history` numbers it.
    pub turn: Option<u64>,
    /// The start of what the user asked, or else the checkpoint's summary.
    pub prompt: String,
    /// The start of what the agent said last.
    pub answer: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    /// When the turn ended, in RFC 3339.
    pub created_at: String,
    /// How many of the lines it wrote. It is 0 for a turn that only took lines out.
    pub lines: usize,
    /// Its part of all the lines asked about, from 0 to 1.
    pub share: f64,
    pub files: Vec<RepoPath>,
    /// False if a line was found by the run of lines around it, or has been reformatted.
    pub exact: bool,
    /// The command that goes on from the end of the turn.
    pub resume: String,
}

pub fn why(repository: &Repository, request: WhyRequest) -> Result<WhyReport> {
    decrypt_fetched(repository.repo());
    let repo = &repository.workspace.repo;
    let authorship;
    let changes = match lines_named_by(&request.subject) {
        Some(named) => {
            let path = pathspec::locate_inside(repo, named.path)?;
            let subject = subject(&repository.workspace, &NestedReader::default(), None, &path)?;
            authorship = Authorship::open(repo)?;
            vec![lines_of_file(&authorship, subject.version, named.lines)?]
        }
        None => {
            let range = parse_range(repository, &request.subject)?;
            authorship = Authorship::open(repo)?;
            authorship.of_range(&range)?
        }
    };
    let lines: Vec<&AddedLine> = changes.iter().flat_map(|change| &change.added).collect();
    let shares = authorship.turns_behind(&changes)?;
    let turns = shares
        .into_iter()
        .map(|share| TurnBehind::of(share, lines.len()));
    Ok(WhyReport {
        turns: turns.collect(),
        rest: Rest::of(repo, &lines),
    })
}

struct NamedLines<'a> {
    path: &'a Path,
    lines: &'a str,
}

fn lines_named_by(subject: &str) -> Option<NamedLines<'_>> {
    let (path, lines) = subject.rsplit_once(':')?;
    let is_in_range = |c: char| c.is_ascii_digit() || ",+-".contains(c);
    if path.is_empty() || lines.is_empty() || !lines.chars().all(is_in_range) {
        return None;
    }
    let path = Path::new(path);
    Some(NamedLines { path, lines })
}

fn parse_range(repository: &Repository, subject: &str) -> Result<CommitRange> {
    let repo = repository.repo();
    let range = CommitRange::parse(repo, subject);
    let is_file = pathspec::locate_inside(repo, Path::new(subject))
        .and_then(|path| repo.on_disk(&path))
        .is_ok_and(|location| location.is_file());
    if range.is_err() && is_file {
        let hint = "write PATH:LINE; 'git checkpoint blame PATH' shows every line";
        bail!(
            Error::new(
                ErrorKind::Usage,
                format!("'{subject}' is a file, with no line")
            )
            .hint(hint)
        );
    }
    if range.is_err()
        && !subject.is_empty()
        && let Ok(checkpoint) = repository.workspace.resolve(Some(subject))
    {
        let message = format!(
            "'{subject}' names the checkpoint {}, not a commit",
            checkpoint.id()
        );
        let word = Shell::of_user().word(subject);
        let hint = format!("'git checkpoint show {word}' shows its prompt and what it changed");
        bail!(Error::new(ErrorKind::Usage, message).hint(hint));
    }
    range
}

/// The lines as if they were a change, so that they are told of in the same way.
fn lines_of_file(authorship: &Authorship, file: FileVersion, lines: &str) -> Result<FileChange> {
    let is_blank: Vec<bool> = file
        .content
        .lines()
        .map(|line| line.trim_ascii().is_empty())
        .collect();
    // In `blame -L`, a number alone means the rest of the file.
    let range = match lines.split_once([',', '-']) {
        Some((first, last)) => format!("{first},{last}"),
        None => format!("{lines},{lines}"),
    };
    let range = LineRange::parse(&range, is_blank.len())?;
    let wanted: Vec<usize> = (0..is_blank.len())
        .filter(|index| range.contains(index + 1))
        .collect();
    let path = file.path.clone();
    let sources = authorship.of_lines(file, &wanted, WhiteSpace::Ignored)?;
    let added = wanted
        .into_iter()
        .zip(sources)
        .map(|(index, source)| AddedLine {
            number: index + 1,
            is_blank: is_blank[index],
            source,
        });
    let mut added: Vec<AddedLine> = added.collect();
    authorship.doubt_without_sessions(&mut added);
    Ok(FileChange {
        old_path: path.clone(),
        path,
        old: None,
        new: None,
        added,
        removed: 0,
        removed_by: Vec::new(),
    })
}

impl TurnBehind {
    fn of(share: Share, all_lines: usize) -> Self {
        let turn = share.turn;
        let id = turn.checkpoint.id();
        Self {
            resume: format!("git checkpoint resume {}", Shell::of_user().word(&id)),
            checkpoint: id,
            session: turn.checkpoint.session_label(),
            turn: turn.number,
            prompt: turn.prompt,
            answer: turn.answer,
            agent: turn.agent,
            model: turn.model,
            created_at: turn.checkpoint.created_at(),
            lines: share.lines,
            share: share.lines as f64 / all_lines.max(1) as f64,
            files: share.files,
            exact: share.is_exact,
        }
    }
}

impl Rest {
    fn of(repo: &Repo, lines: &[&AddedLine]) -> Self {
        let mut rest = Self::default();
        let mut commits = Vec::new();
        for line in lines {
            match line.source.writer {
                Writer::Step { .. } => {}
                Writer::Unknown => rest.unknown += 1,
                Writer::Person => {
                    rest.by_hand += 1;
                    commits.push(line.source.commit);
                }
            }
        }
        commits.dedup();
        if let [Some(only)] = commits[..] {
            let author = commit::author(repo, only).unwrap_or_default();
            rest.commit = Some(format!("{} by {author}", id::short(only)));
        }
        rest
    }
}
