//! Taking measurements in turn, and printing them beside those of the peers or of the baseline.
//!
//! A list of *subjects* has one item for each program, ours first: the program itself, or a repository of its own.

use std::sync::Mutex;
use std::time::Instant;

use crate::baton::{self, Baton};
use crate::program::{PROGRAMS, Program, has_baseline};

/// A row is pointed out if ours is more than this many times the baseline's.
const TOLERATED: f64 = 1.10;
/// The first rounds of a race fill the caches, and do not count.
const WARM_UP_ROUNDS: usize = 2;
/// One measurement is too noisy to compare two builds by.
const ROUNDS_AGAINST_BASELINE: usize = 3;
const ROUNDS_IN_STEP: usize = 5;

static REGRESSIONS: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn milliseconds<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1000.0
}

/// One measurement. Less is better.
pub struct Figure {
    pub name: String,
    pub value: f64,
    pub unit: &'static str,
}

impl Figure {
    pub fn new(name: &str, value: f64, unit: &'static str) -> Self {
        Self {
            name: name.to_owned(),
            value,
            unit,
        }
    }

    pub fn time(name: &str, milliseconds: f64) -> Self {
        Self::new(name, milliseconds, "ms")
    }

    pub fn memory(name: &str, megabytes: f64) -> Self {
        Self::new(name, megabytes, "MB")
    }
}

/// Measures each subject once, and prints the figures. For what does not vary, or cannot be repeated.
pub fn once<T>(title: &str, subjects: &[T], measure: impl Fn(&T) -> Vec<Figure>) {
    best_of_rounds(title, 1, subjects, measure);
}

/// As `once`, but against a baseline the subjects take turns for a few rounds, and the best of each figure counts.
pub fn repeated<T>(title: &str, subjects: &[T], measure: impl Fn(&T) -> Vec<Figure>) {
    let rounds = if has_baseline() {
        ROUNDS_AGAINST_BASELINE
    } else {
        1
    };
    best_of_rounds(title, rounds, subjects, measure);
}

fn best_of_rounds<T>(
    title: &str,
    rounds: usize,
    subjects: &[T],
    measure: impl Fn(&T) -> Vec<Figure>,
) {
    let mut best: Vec<Vec<Figure>> = subjects.iter().map(&measure).collect();
    for round in 1..rounds {
        for index in rotated(subjects.len(), round) {
            for (kept, new) in best[index].iter_mut().zip(measure(&subjects[index])) {
                kept.value = kept.value.min(new.value);
            }
        }
    }
    println!("  {title}");
    for (row, ours) in best[0].iter().enumerate() {
        match best.get(1) {
            Some(baseline) => {
                let baseline = baseline[row].value;
                print_against_baseline(title, ours, baseline, ratio(ours.value, baseline));
            }
            None => println!("    {:62}{:10.2} {}", ours.name, ours.value, ours.unit),
        }
    }
}

/// Compares ours with the baseline in a series of steps. They take turns at each step, so that a slow spell of the
/// machine falls on both, and a ratio is the median of the rounds' own.
pub fn in_step(title: &str, steps: impl Fn(&Program, &Baton) -> Vec<Figure> + Sync) {
    let run_ours = |baton: &Baton| steps(&PROGRAMS[0], baton);
    let run_baseline = |baton: &Baton| steps(&PROGRAMS[1], baton);
    let mut ours = Vec::new();
    let mut baseline = Vec::new();
    for round in 0..ROUNDS_IN_STEP {
        if round % 2 == 0 {
            let [first, second] = baton::take_turns(run_ours, run_baseline);
            ours.push(first);
            baseline.push(second);
        } else {
            let [first, second] = baton::take_turns(run_baseline, run_ours);
            baseline.push(first);
            ours.push(second);
        }
    }
    println!("  {title}");
    for (row, figure) in ours[0].iter().enumerate() {
        let values_in = |rounds: &[Vec<Figure>]| -> Vec<f64> {
            rounds.iter().map(|figures| figures[row].value).collect()
        };
        let our_values = values_in(&ours);
        let baseline_values = values_in(&baseline);
        let figure = Figure::new(&figure.name, median(&our_values), figure.unit);
        let ratio = median_ratio(&our_values, &baseline_values);
        print_against_baseline(title, &figure, median(&baseline_values), ratio);
    }
}

/// Prepares its own run, and returns the milliseconds that count.
type Run<'a> = Box<dyn Fn() -> f64 + 'a>;

struct Contender<'a> {
    name: &'a str,
    run: Run<'a>,
    times: Vec<f64>,
}

/// Runs each contender once a round, in an order that rotates. A ratio is the median of the rounds' own ratios, so
/// that a slow spell of the machine falls on both sides.
pub struct Race<'a> {
    title: String,
    /// With a baseline these are pairs: ours, then the baseline's.
    contenders: Vec<Contender<'a>>,
}

impl<'a> Race<'a> {
    pub fn new(title: &str) -> Self {
        Self {
            title: title.to_owned(),
            contenders: Vec::new(),
        }
    }

    /// Adds a row for git-checkpoint.
    pub fn ours<T>(
        mut self,
        name: &'a str,
        subjects: &'a [T],
        run: impl Fn(&T) -> f64 + Copy + 'a,
    ) -> Self {
        for subject in subjects {
            self.add(name, Box::new(move || run(subject)));
        }
        self
    }

    /// Adds a row for another tool, unless there is a baseline.
    pub fn peer(mut self, name: &'a str, run: impl Fn() -> f64 + 'a) -> Self {
        if !has_baseline() {
            self.add(name, Box::new(run));
        }
        self
    }

    fn add(&mut self, name: &'a str, run: Run<'a>) {
        self.contenders.push(Contender {
            name,
            run,
            times: Vec::new(),
        });
    }

    /// Prints how each row compares with the first, or with the baseline if there is one.
    pub fn run(mut self, rounds: usize) {
        for round in 0..WARM_UP_ROUNDS + rounds {
            for index in rotated(self.contenders.len(), round) {
                let contender = &mut self.contenders[index];
                let time = (contender.run)();
                if round >= WARM_UP_ROUNDS {
                    contender.times.push(time);
                }
            }
        }
        println!("  {}", self.title);
        if has_baseline() {
            for [ours, baseline] in self.contenders.as_chunks().0 {
                let figure = Figure::time(ours.name, median(&ours.times));
                let ratio = median_ratio(&ours.times, &baseline.times);
                print_against_baseline(&self.title, &figure, median(&baseline.times), ratio);
            }
            return;
        }
        for Contender { name, times, .. } in &self.contenders {
            let ratio = median_ratio(times, &self.contenders[0].times);
            println!("    {name:28}{:9.1} ms {ratio:7.2}x", median(times));
        }
    }
}

fn print_against_baseline(title: &str, ours: &Figure, baseline: f64, ratio: f64) {
    let Figure { name, value, unit } = ours;
    let figures = format!("{value:10.2} {unit}, baseline {baseline:10.2} {unit} {ratio:6.2}x");
    println!("    {name:62}{figures}");
    if ratio > TOLERATED {
        let line = format!("{title}: {name}\n    {figures}");
        REGRESSIONS.lock().unwrap().push(line);
    }
}

pub fn print_regressions() {
    let regressions = REGRESSIONS.lock().unwrap();
    println!(
        "\nrows past {TOLERATED:.2} times the baseline: {}",
        regressions.len()
    );
    for line in regressions.iter() {
        println!("  {line}");
    }
}

/// The indices below `count`, starting one later in each round.
fn rotated(count: usize, round: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| (index + round) % count)
}

/// Two counts of zero are equal, not undefined.
fn ratio(numerator: f64, denominator: f64) -> f64 {
    if numerator == denominator {
        1.0
    } else {
        numerator / denominator
    }
}

fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}

fn median_ratio(numerators: &[f64], denominators: &[f64]) -> f64 {
    let pairs = numerators.iter().zip(denominators);
    let ratios: Vec<f64> = pairs.map(|(a, b)| ratio(*a, *b)).collect();
    median(&ratios)
}
