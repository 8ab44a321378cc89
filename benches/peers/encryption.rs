//! Encrypted pushes and fetches, beside plain ones of the same checkpoints.

use crate::conversations::{Saver, Session};
use crate::measure::{Figure, Race, milliseconds, once};
use crate::program::PROGRAMS;
use crate::rig::{Repo, output};

/// Small turns are the hard case, since encryption adds a fixed amount to each push.
const TURN_BYTES: usize = 2000;
const PUSHES: usize = 1000;
/// A push is measured as the median of this many in a row.
const ROUNDS: usize = 9;

fn session_with_remote() -> Session {
    let session = Session::new(&PROGRAMS[0]);
    session.repo.add_remote();
    session.repo.git("push -q origin main");
    session
}

/// Returns the milliseconds that the push took.
fn push_one_more(session: &Session) -> f64 {
    session.step(TURN_BYTES, Saver::Create);
    session.repo.time("push")
}

/// The size of the pack that the next push sends.
fn bytes_of_one_more(session: &Session) -> f64 {
    let repo = &session.repo;
    repo.write(
        "../counting",
        "#!/bin/sh\ntee ../sent | git receive-pack \"$@\"\n",
    );
    repo.git("config remote.origin.receivepack ../counting");
    repo.run("chmod", "+x ../counting");
    push_one_more(session);
    repo.git("config --unset remote.origin.receivepack");
    repo.size_of("../sent")
}

pub fn against_plain() {
    let plain = session_with_remote();
    let encrypted = [session_with_remote()];
    encrypted[0].repo.checkpoint("enable --encrypt");

    let mut pushes = 0;
    for number in [10, PUSHES] {
        while pushes < number - 1 {
            push_one_more(&plain);
            push_one_more(&encrypted[0]);
            pushes += 1;
        }
        once(&format!("bytes of push {number}"), &encrypted, |session| {
            let plain_bytes = bytes_of_one_more(&plain);
            let bytes = bytes_of_one_more(session);
            vec![
                Figure::new("plain", plain_bytes, "bytes"),
                Figure::new("encrypted", bytes, "bytes"),
                Figure::new("ratio", bytes / plain_bytes, "times"),
            ]
        });
        Race::new(&format!("time of the pushes after push {number}"))
            .peer("plain", || push_one_more(&plain))
            .ours("encrypted", &encrypted, push_one_more)
            .run(ROUNDS);
        pushes += 1 + ROUNDS;
    }

    // A host keeps its repositories packed.
    for session in [&plain, &encrypted[0]] {
        session.repo.git("-C ../remote gc -q");
    }
    Race::new("the first fetch of all those")
        .peer("plain", || first_fetch(&plain.repo))
        .ours("encrypted", &encrypted, |session| {
            first_fetch(&session.repo)
        })
        .run(5);
}

fn first_fetch(repo: &Repo) -> f64 {
    repo.run("rm", "-rf ../clone");
    repo.git("clone -q --no-local ../remote ../clone");
    let took = milliseconds(|| {
        output(
            repo.checkpoint_command("fetch")
                .current_dir(repo.dir.join("../clone")),
            "",
        )
    });
    let fetched = repo.git("-C ../clone rev-parse refs/remote-checkpoints/origin/sessions/s");
    assert_eq!(fetched, repo.git("rev-parse refs/checkpoints/s"));
    took
}
