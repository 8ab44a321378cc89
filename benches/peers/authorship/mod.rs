//! How often `blame` leads to the right turn, in a real project's history that is replayed as turns and hand edits.
//!
//! `GIT_CHECKPOINT_HISTORY` is the path of the project's repository, of which the first 300 commits are replayed. The
//! truth is `git blame` in a shadow repository, which has one commit for each turn and each hand edit.
//! If `GIT_CHECKPOINT_KEEP_REPLAY` is set, the repositories are left on disk, for looking into a miss.

mod agent;
mod files;
mod replay;
mod scenarios;
mod score;

use std::time::Duration;

use crate::program::PROGRAMS;
use crate::rig::Repo;
use replay::Replay;
use score::Scores;

const MAX_COMMITS: usize = 300;
const COMMITS_IN_A_FEATURE: usize = 15;

pub fn accuracy() {
    let Some(source) = std::env::var_os("GIT_CHECKPOINT_HISTORY") else {
        println!("  skipped: set GIT_CHECKPOINT_HISTORY to the path of a repository");
        return;
    };
    let history = files::history(source.as_ref(), MAX_COMMITS);
    let mut replay = Replay::new(&history[0]);
    let mut questions = Vec::new();
    for (number, commits) in history[1..].chunks(COMMITS_IN_A_FEATURE).enumerate() {
        let feature = replay.feature(commits);
        questions.extend(scenarios::all(&replay, &feature, number));
        // A commit's time is in whole seconds, and cannot show that the next feature's turns came after it.
        std::thread::sleep(Duration::from_secs(1));
        // Later work builds on rewritten commits too.
        if number % 2 == 1 {
            replay.squash_since(&feature.start);
        }
    }
    questions.push(scenarios::at_the_end(&replay));
    println!(
        "  {} commits as {} turns in {} sessions, and {} hand edits",
        history.len(),
        replay.agent.turns,
        replay.agent.sessions,
        replay.hand_edits
    );

    let clone = fresh_clone(&replay.work);
    let mut scores = Scores::default();
    for question in &questions {
        scores.ask(question, &clone, &replay);
    }
    scores.print();

    if std::env::var_os("GIT_CHECKPOINT_KEEP_REPLAY").is_some() {
        for repo in [replay.work, replay.shadow, clone] {
            println!("  kept {}", repo.dir.display());
            std::mem::forget(repo);
        }
    }
}

fn fresh_clone(work: &Repo) -> Repo {
    work.add_remote();
    work.git("push -q origin --all");
    // A project's tests and CI settings may have what looks like a credential.
    work.checkpoint("push --all --with-commits --allow-secrets");
    let clone = Repo::new(&PROGRAMS[0]);
    let remote = work.dir.join("../remote");
    clone.git(&format!("remote add origin {}", remote.display()));
    clone.git("fetch -q");
    clone.checkpoint("fetch");
    clone
}
