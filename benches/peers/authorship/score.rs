//! Comparing the answers of `blame` with those of `git blame` in the shadow history.

use serde::Deserialize;

use super::replay::{BY_HAND, Replay};
use super::scenarios::{Question, WhiteSpace};
use crate::rig::Repo;

const SAMPLES: usize = 6;

#[derive(Deserialize)]
struct Answer {
    line: usize,
    text: String,
    prompt: Option<String>,
    writer: String,
}

/// What git says of one line.
#[derive(Clone, Default)]
struct Truth {
    commit: String,
    /// `None` if a person wrote it.
    prompt: Option<String>,
    /// It is older than what the question is about.
    is_earlier: bool,
}

#[derive(Default)]
struct Tally {
    agent_lines: usize,
    /// The agent's lines that lead to the turn that plain `git blame` names.
    strictly_right: usize,
    /// The agent's lines that lead to no turn, and those that lead to another.
    lost: Vec<String>,
    wrong_turn: Vec<String>,
    person_lines: usize,
    /// A person's lines that lead to a turn, where plain `git blame` is the only truth.
    strictly_given: usize,
    given_to_agent: Vec<String>,
}

impl Tally {
    /// A line that was moved or copied has two fair answers: `truth` has who put it there, and `origin` who wrote it.
    fn count(&mut self, place: &str, answer: &Answer, truth: &Truth, origin: &Truth) {
        let is_strictly_right = answer.prompt == truth.prompt;
        let is_right = is_strictly_right || answer.prompt == origin.prompt;
        let sample = || {
            let expected = truth.prompt.as_deref().unwrap_or("a person");
            let given = answer.prompt.as_ref().unwrap_or(&answer.writer);
            let text: String = answer.text.trim().chars().take(60).collect();
            format!("{place}:{}: {given}, not {expected}: {text}", answer.line)
        };
        if truth.prompt.is_none() {
            self.person_lines += 1;
            self.strictly_given += usize::from(!is_strictly_right);
            if !is_right {
                self.given_to_agent.push(sample());
            }
            return;
        }
        self.agent_lines += 1;
        self.strictly_right += usize::from(is_strictly_right);
        if is_right {
            return;
        }
        if answer.prompt.is_some() {
            self.wrong_turn.push(sample());
        } else {
            self.lost.push(sample());
        }
    }

    fn print(&self, name: &str) {
        let right = self.agent_lines - self.lost.len() - self.wrong_turn.len();
        let of_agent = |count| percentage(count, self.agent_lines);
        let of_person = |count| percentage(count, self.person_lines);
        println!(
            "    {name:24}{:8}{:>9}{:>9}{:>12}{:9}{:>10}{:>9}",
            self.agent_lines,
            of_agent(right),
            of_agent(self.strictly_right),
            of_agent(self.wrong_turn.len()),
            self.person_lines,
            of_person(self.given_to_agent.len()),
            of_person(self.strictly_given),
        );
    }
}

struct Row {
    scenario: &'static str,
    tally: Tally,
}

#[derive(Default)]
pub struct Scores {
    rows: Vec<Row>,
    all: Tally,
}

impl Scores {
    pub fn ask(&mut self, question: &Question, clone: &Repo, replay: &Replay) {
        clone.git(&format!("switch -q --detach {}", question.at.work));
        let flag = match question.white_space {
            WhiteSpace::Counts => "",
            WhiteSpace::Ignored => "-w",
        };
        let mut range = question.at.shadow.clone();
        if let Some(since) = &question.since {
            range = format!("{since}..{range}");
        }
        for path in &question.paths {
            let printed = clone.checkpoint(&format!("blame {flag} --json -- {path}"));
            let answers: Vec<Answer> = serde_json::from_str(&printed).unwrap();
            let truths = git_blame(&replay.shadow, &format!("{flag} {range} -- {path}"));
            assert_eq!(answers.len(), truths.len(), "the lines of {path}");
            let is_disputed = |(answer, truth): (&Answer, &Truth)| {
                !truth.is_earlier && answer.prompt != truth.prompt
            };
            let mut origins = truths.clone();
            if answers.iter().zip(&truths).any(is_disputed) {
                let arguments = format!("{flag} -M -C {} -- {path}", question.at.shadow);
                origins = git_blame(&replay.shadow, &arguments);
            }

            let place = format!("{} {path}", &question.at.work[..8]);
            for ((answer, truth), origin) in answers.iter().zip(&truths).zip(&origins) {
                if truth.is_earlier || answer.text.trim().is_empty() {
                    continue;
                }
                let is_as_committed = question.scenario == "as committed";
                let scenario = if is_as_committed && replay.stashed.contains(&truth.commit) {
                    "stash"
                } else {
                    question.scenario
                };
                self.tally(scenario).count(&place, answer, truth, origin);
                self.all.count(&place, answer, truth, origin);
            }
        }
    }

    fn tally(&mut self, scenario: &'static str) -> &mut Tally {
        let known = self.rows.iter().position(|row| row.scenario == scenario);
        let index = known.unwrap_or(self.rows.len());
        if known.is_none() {
            let tally = Tally::default();
            self.rows.push(Row { scenario, tally });
        }
        &mut self.rows[index].tally
    }

    pub fn print(&self) {
        println!(
            "  \"right\" (target 98%) and \"to agent\" (target 0.5%) accept git blame with or without -M -C;"
        );
        println!("  \"strictly\" accepts only plain git blame");
        println!(
            "    {:24}{:>8}{:>9}{:>9}{:>12}{:>9}{:>10}{:>9}",
            "", "agent's", "right", "strictly", "wrong turn", "person's", "to agent", "strictly"
        );
        for row in &self.rows {
            row.tally.print(row.scenario);
        }
        self.all.print("in all");
        for Row { scenario, tally } in &self.rows {
            print_samples(scenario, "no turn", &tally.lost);
            print_samples(scenario, "the wrong turn", &tally.wrong_turn);
            print_samples(scenario, "given to an agent", &tally.given_to_agent);
        }
    }
}

fn git_blame(shadow: &Repo, arguments: &str) -> Vec<Truth> {
    let mut command = shadow.command("git", &format!("blame --root --line-porcelain {arguments}"));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}");
    let mut truths = Vec::new();
    let mut truth = Truth::default();
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        if line.starts_with('\t') {
            truths.push(std::mem::take(&mut truth));
        } else if truth.commit.is_empty() {
            truth.commit = line.split(' ').next().unwrap().to_owned();
        } else if line == "boundary" {
            truth.is_earlier = true;
        } else if let Some(subject) = line.strip_prefix("summary ")
            && subject != BY_HAND
        {
            truth.prompt = Some(subject.to_owned());
        }
    }
    truths
}

fn percentage(part: usize, whole: usize) -> String {
    if whole == 0 {
        return "-".to_owned();
    }
    format!("{:.2}%", 100.0 * part as f64 / whole as f64)
}

/// Prints a few of `misses`, evenly spread.
fn print_samples(scenario: &str, kind: &str, misses: &[String]) {
    if misses.is_empty() {
        return;
    }
    println!("  {scenario}, {kind}: {}", misses.len());
    for miss in misses.iter().step_by(misses.len().div_ceil(SAMPLES)) {
        println!("    {miss}");
    }
}
