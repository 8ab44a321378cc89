//! Which configuration applies, and which repositories it lets us into.

use super::{git_is_before, lacks_root};
use crate::support::*;

/// Writes `~/private.inc`, which makes git ignore `.env`, and `~/public.inc`, which does not.
fn write_includes(p: &Project) {
    p.sh(r"echo .env >~/ignore
         printf '[core]\nexcludesFile = ~/ignore\n' >~/private.inc
         printf '[core]\nexcludesFile = ~/nothing\n' >~/public.inc");
}

fn add_to_global(p: &Project, text: &str) {
    let file = p.home.join(".gitconfig");
    p.write(&file, format!("{}{text}\n", p.read(&file)));
}

/// `options` come before git's subcommand.
#[track_caller]
fn assert_ignored(p: &Project, options: &str) {
    write_includes(p);
    p.write(".env", "PRIVATE");
    p.git(&format!("{options} check-ignore -q .env"));
    p.git(&format!("{options} checkpoint create"));
    assert!(!p.stores("PRIVATE"));
}

#[test]
fn every_form_of_include_applies() {
    for text in [
        "[includeif \"onbranch:main\"]\npath = private.inc",
        "[Include]\npath = private.inc",
        "[include]\npath = public.inc\npath = private.inc",
        "[includeIf \"gitdir:project/\"]\npath = private.inc",
        "[includeIf \"hasconfig:remote.*.url:/srv/*\"]\npath = private.inc\n[include]\npath = remote.inc",
    ] {
        println!("{text}");
        let p = Project::new();
        p.write(p.home.join("remote.inc"), "[remote \"r\"]\nurl = /srv/r\n");
        add_to_global(&p, text);
        assert_ignored(&p, "");
    }
}

#[test]
fn an_include_on_the_command_line_applies() {
    let options = "-c include.path=~/private.inc -c 'a.b= c'";
    let p = Project::new().env("GIT_AUTHOR_NAME", "Ann");
    assert_ignored(&p, options);
    assert_eq!(p.git("log -1 --format=%an refs/checkpoints/s"), "Ann");
}

#[test]
fn an_include_for_one_linked_worktree_applies() {
    let p = Project::new();
    p.git("worktree add -q ../linked");
    add_to_global(
        &p,
        "[includeIf \"gitdir:worktrees/linked\"]\npath = private.inc",
    );
    assert_ignored(&p.at("linked"), "");
}

#[test]
fn an_include_for_a_path_through_a_link_applies() {
    let p = Project::new();
    p.link("../alias", "project");
    add_to_global(&p, "[includeIf \"gitdir:alias/\"]\npath = private.inc");
    let alias = p.at("alias");
    assert_ignored(&alias.env("PWD", alias.dir.to_str().unwrap()), "");
}

#[test]
fn an_include_for_a_branch_applies_in_a_reftable() {
    if git_is_before(45) {
        return;
    }
    let p = Project::unborn("--ref-format=reftable").with_first_commit();
    add_to_global(&p, "[includeIf \"onbranch:main\"]\npath = private.inc");
    assert_ignored(&p, "");
}

#[test]
fn an_include_for_a_working_tree_applies() {
    if git_is_before(56) {
        return;
    }
    let p = Project::new();
    add_to_global(&p, "[includeIf \"worktree:project\"]\npath = private.inc");
    assert_ignored(&p, "");
}

#[test]
fn an_empty_xdg_config_home_counts_as_none() {
    let p = Project::new().env("XDG_CONFIG_HOME", "");
    p.write(p.home.join(".config/git/ignore"), ".env\n");
    assert_ignored(&p, "");
}

#[test]
fn a_relative_path_starts_at_the_root() {
    let p = Project::new();
    p.write("ignore", ".env\n").write(".env", "PRIVATE");
    p.write("global", "[core]\nexcludesFile = ignore\n");
    let below = p.at("project/src");
    let assert_ignored_from = |directory: &Project| {
        directory.git("check-ignore -q ../.env");
        directory.ok("create");
        assert!(!p.stores("PRIVATE"));
    };
    assert_ignored_from(&below.env("GIT_CONFIG_GLOBAL", "global"));
    p.remove(".git/checkpoint")
        .git("config core.excludesFile ignore");
    assert_ignored_from(&below);
}

#[test]
fn an_empty_excludes_file_turns_the_default_one_off() {
    let p = Project::new();
    p.write(p.home.join(".config/git/ignore"), "draft\n");
    p.write("draft", "WANTED")
        .sh("git config core.excludesFile ''");
    has(&p.git("status -s"), "draft");
    p.ok("create");
    assert!(p.stores("WANTED"));
}

#[test]
fn safe_directory_counts_wherever_git_reads_it() {
    if lacks_root() {
        return;
    }
    let p = Project::new();
    p.sh("chown -R 65534 .");
    let agrees = |options: &str| {
        let expected = p.try_git(&format!("{options} status")).code == 0;
        let ran = p.try_git(&format!("{options} checkpoint create"));
        assert_eq!(ran.code == 0, expected, "{options}: {}", ran.err);
    };
    agrees("");
    agrees(&format!("-c safe.directory={}", p.dir.display()));
    agrees(&format!("-c safe.directory={}/*", p.root.display()));
    agrees("-c safe.directory=/elsewhere");
    agrees("--git-dir=.git");
    add_to_global(&p, "[safe]\ndirectory = *");
    agrees("");
    agrees("-c safe.directory=");
}

#[test]
fn a_bare_repository_is_refused_where_git_refuses_it() {
    let remote = Project::new().add_remote();
    add_to_global(&remote, "[safe]\nbareRepository = explicit");
    has(&remote.refused("sessions"), "safe.bareRepository");
    remote.git("--git-dir=. checkpoint sessions");
}

#[test]
fn only_the_repositorys_own_extensions_count() {
    let p = Project::unborn("--object-format=sha256").with_first_commit();
    add_to_global(&p, "[extensions]\nunheardOf = true");
    p.ok("create");
    p.git("config extensions.unheardOf true");
    p.refused("create");
}

#[test]
fn the_extension_for_submodule_paths_is_accepted() {
    if git_is_before(54) {
        return;
    }
    let p = Project::outside();
    p.git("-c init.defaultSubmodulePathConfig=true init -q");
    assert_eq!(p.git("config extensions.submodulePathConfig"), "true");
    p.with_first_commit().round_trip(|p| _ = p.remove("a.txt"));
}

#[test]
fn hooks_in_the_configuration_do_not_run() {
    if git_is_before(54) {
        return;
    }
    let p = Project::unborn("--ref-format=reftable").with_first_commit();
    let hook = "[hook \"a=b\"]\nevent = reference-transaction\ncommand = touch ../ran && false";
    add_to_global(&p, hook);
    p.ok("create");
    p.ok("delete s");
    assert!(!p.exists("../ran"));
    assert_ne!(p.try_git("branch other").code, 0);
    assert!(p.exists("../ran"));
}

#[test]
fn the_system_file_is_the_one_that_a_wrapper_of_git_gives_it() {
    let p = Project::new().env("GIT_CONFIG_NOSYSTEM", "0");
    let root = p.root.display();
    let real_git = p.sh("command -v git");
    p.write("../rules", ".env\n")
        .write(
            "../system",
            format!("[core]\nexcludesFile = {root}/rules\n"),
        )
        .script(
            "../bin/git",
            &format!(
                "GIT_CONFIG_SYSTEM={root}/system exec {} \"$@\"",
                real_git.trim()
            ),
        );
    p.write(".env", "private").write("work", "1").ok("create");
    assert_eq!(p.paths_in("s"), ["a.txt", "src/b.txt", "work"]);
}
