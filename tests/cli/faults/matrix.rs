//! Running one command again and again, with a fault at another of its steps each time.

use super::log::{self, Action, Step};
use super::power_cut::{Loss, cut_power};
use crate::support::*;

/// Every command that is tested takes several times as many steps.
const FEWEST_STEPS: usize = 20;
/// No command takes this many steps, so it runs to its end. A power cut then comes just after it.
const AFTER_THE_END: usize = 1_000_000;
/// If this is set, every step is struck at, which takes minutes for each command.
const EVERY_STEP_VARIABLE: &str = "GIT_CHECKPOINT_EVERY_FAULT";
/// The exit code of a program that was killed.
pub const KILLED: i32 = 137;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The step fails as on a full disk.
    Fail,
    Kill,
    /// Ctrl-C.
    Interrupt,
    PowerCut(Loss),
}

/// What every command must survive.
pub const FAULTS: [Fault; 4] = [
    Fault::Fail,
    Fault::Kill,
    Fault::PowerCut(Loss::Prerequisites),
    Fault::PowerCut(Loss::Everything),
];

impl Fault {
    /// The same project, in which the program meets this fault at `step`.
    pub fn at(self, step: usize, p: &Project) -> Project {
        let switch = match self {
            Self::Fail => "fail",
            Self::Kill | Self::PowerCut(_) => "kill",
            Self::Interrupt => "interrupt",
        };
        let log = p.root.join("log");
        p.env("GIT_CHECKPOINT_FAULT", &format!("{switch}:{step}"))
            .env("GIT_CHECKPOINT_FAULT_LOG", log.to_str().unwrap())
    }

    /// Each fault is sampled at other steps, so that together they reach more of a command.
    fn sample_offset(self, stride: usize) -> usize {
        let fifths = match self {
            Self::Fail => 0,
            Self::Interrupt => 1,
            Self::Kill => 2,
            Self::PowerCut(Loss::Prerequisites) => 3,
            Self::PowerCut(Loss::Everything) => 4,
        };
        stride * fifths / 5
    }
}

/// A repository that is ready for the command, and the files that the command should leave.
pub struct Scene {
    pub project: Project,
    pub expected: Files,
}

/// One run of the command, after its fault.
pub struct Trial {
    pub project: Project,
    pub before: Files,
    pub expected: Files,
    pub ran: Ran,
    steps: Vec<Step>,
}

/// Strikes at each step of `line`, or at a sample of them, each time in a new scene. `check` looks at what is left.
pub fn at_every_step(
    line: &str,
    fault: Fault,
    prepare: impl Fn() -> Scene,
    check: impl Fn(&Trial),
) {
    let strike = |step| {
        let trial = run_trial(line, fault, step, prepare());
        trial.project.fsck();
        check(&trial);
        check_that_work_can_go_on(&trial.project);
        trial
    };

    let whole = strike(AFTER_THE_END);
    assert_eq!(whole.ran.code, 0, "{line} fails without any fault");
    let points = whole.steps.len();
    assert!(
        points >= FEWEST_STEPS,
        "{line} has {points} fault points; is the feature fault-injection on?"
    );
    println!("{line}: {points} fault points");

    let mut stopped = 0;
    if std::env::var_os(EVERY_STEP_VARIABLE).is_some() {
        // The number of steps varies by a few with the ids of the objects, so go on until the command ends first.
        for step in 1.. {
            let trial = strike(step);
            if trial.ran.code != 0 {
                stopped += 1;
            } else if trial.steps.len() + 1 < step {
                break;
            }
        }
    } else {
        for step in sample(fault, &whole) {
            if strike(step).ran.code != 0 {
                stopped += 1;
            }
        }
    }
    assert!(stopped > 0, "no {fault:?} ever stopped {line}");
}

/// Steps spread over the whole command, and one at which the working tree is half changed.
fn sample(fault: Fault, whole: &Trial) -> Vec<usize> {
    let size = quick_or_full(3, 10);
    let stride = whole.steps.len() / size;
    let first = 1 + fault.sample_offset(stride);
    let mut chosen: Vec<usize> = (first..).step_by(stride).take(size).collect();

    let git_dir = whole.project.dir.join(".git");
    let moves_a_working_file = |step: &&Step| matches!(&step.action, Action::Rename { to, .. } if !to.starts_with(&git_dir));
    if let Some(last) = whole.steps.iter().rfind(moves_a_working_file) {
        chosen.push(last.number);
    }
    chosen
}

fn run_trial(line: &str, fault: Fault, step: usize, scene: Scene) -> Trial {
    let project = scene.project;
    let before = project.files();
    let kept = project.root.join("kept");
    let mut faulty = fault.at(step, &project);
    if let Fault::PowerCut(_) = fault {
        std::fs::create_dir(&kept).unwrap();
        faulty = faulty.env("GIT_CHECKPOINT_FAULT_KEEP", kept.to_str().unwrap());
    }
    let ran = faulty.run(line);
    println!(
        "{line}: {fault:?} at step {step} ended with {}: {}",
        ran.code, ran.err
    );
    let steps = log::read(&project.root.join("log"));
    if let Fault::PowerCut(loss) = fault {
        cut_power(&steps, &kept, loss);
    }
    Trial {
        project,
        before,
        expected: scene.expected,
        ran,
        steps,
    }
}

fn check_that_work_can_go_on(p: &Project) {
    p.write("next", "the next command works").ok("create");
    p.ok("doctor");
    let leftovers = p.sh(
        "find . -name '*.lock' -path '*/refs/*' -o -path '*/new-objects/*' -o -name '.checkpoint-*'",
    );
    assert_eq!(leftovers, "");
}
