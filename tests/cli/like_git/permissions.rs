//! `core.sharedRepository`.

use std::os::unix::process::CommandExt;

use super::lacks_root;
use crate::support::*;

const GROUP: u32 = 5000;

/// Leaves each kind of file that we keep, a rescued one among them. `$1` is the session.
const WORK: &str = r#"
    export GIT_CHECKPOINT_SESSION=$1
    echo "$1" >a.txt; echo "$1" >"$1.log"; git checkpoint create
    echo '{"used_percentage": 42}' | git checkpoint context record
    for event in UserPromptSubmit Unknown; do
        printf '{"session_id":"%s","hook_event_name":"%s"}' "$1" $event | git checkpoint hook claude-code
    done
    echo '*.log' >.gitignore; git checkpoint create
    echo ignored >"$1.log"; git checkpoint restore 1 --force
    rm -f .gitignore
    git checkpoint status; git checkpoint prune --rescued --dry-run
    git checkpoint run -- touch "$1.txt""#;

#[test]
fn a_private_mode_holds_for_all_that_we_make() {
    let p = Project::new();
    p.git("config core.sharedRepository 0600");
    p.sh("chmod -R go= .git");
    p.sh(&format!("umask 022; set s; {WORK}"));
    let open = "find .git -name checkpoint-rescued -prune -o -perm /077 -print";
    assert_eq!(p.sh(open), "");
    assert_eq!(p.mode(".git/checkpoint-rescued"), 0o700);
    assert_eq!(p.mode("a.txt"), 0o644);
}

#[test]
fn each_member_of_the_group_can_work_and_rescued_files_stay_private() {
    if lacks_root() {
        return;
    }
    let p = Project::unborn("--shared=group").with_first_commit();
    p.git("config --global safe.directory *");
    p.sh(&format!(
        "cp --remove-destination '{BINARY}' ../bin/; chmod -R a+rX ..
         chown -R 1001:{GROUP} .; chmod -R g+w .; find . -type d -exec chmod g+s {{}} +"
    ));
    let as_user = |user: u32, script: &str| {
        let mut command = p.command("sh");
        command.args(["-ec", script]).uid(user).gid(GROUP);
        finish(&mut command, b"")
    };
    for (user, session) in [(1001, "one"), (1002, "two"), (1001, "three")] {
        let script = format!("umask 022; rm -f a.txt; set {session}; {WORK}");
        as_user(user, &script).ok();
    }
    as_user(1002, "echo more >more; git checkpoint create --session one").ok();
    let seen = as_user(1002, "find .git/checkpoint-rescued -type f").out;
    has(&seen, "two.log");
    lacks(&seen, "one.log");
    let closed =
        "find .git/checkpoint -name watcher -prune -o -name cookies -prune -o ! -perm -060 -print";
    assert_eq!(p.sh(closed), "");
}

#[test]
fn a_state_directory_from_before_the_sharing_is_opened_by_its_owner() {
    let p = Project::new();
    p.sh("umask 022; git checkpoint create; git config core.sharedRepository group");
    p.sh("umask 022; echo 2 >a.txt; git checkpoint create");
    assert_eq!(p.mode(".git/checkpoint"), 0o775);
    assert_eq!(p.mode(".git/checkpoint/lock"), 0o664);
}
