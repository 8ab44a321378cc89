//! With other programs: age, git-lfs, bash, zsh, fish, man, tmux and Chromium. `.ci/run` installs them.

#[path = "../support/mod.rs"]
mod support;

mod age;
mod atif;
mod browse;
mod lfs;
mod lfs_push;
mod terminal;

use support::*;
use terminal::Terminal;

fn completes_in(shell: &str, start_up: (&str, &str)) {
    let p = Project::new().session("fix-login");
    p.add_remote();
    p.ok("create");
    p.ok("install-extras --prefix ../home/.local");
    p.write(p.home.join(start_up.0), start_up.1);
    let terminal = Terminal::open(&p, shell);
    terminal.shows("ready>");
    for (typed, whole) in [
        ("rest", "restore"),
        ("restore --keep-n", "restore --keep-new"),
        ("list --session fix", "list --session fix-login"),
        ("show fix-login@", "show fix-login@1"),
        ("push ori", "push origin"),
        ("task upd", "task update"),
        ("blame src/b", "blame src/b.txt"),
    ] {
        terminal
            .press(&[&format!("git checkpoint {typed}"), "Tab"])
            .shows(&format!("git checkpoint {whole}"));
        terminal.press(&["C-u"]);
    }
}

#[test]
fn completion_in_bash() {
    completes_in(
        "bash",
        (
            ".bashrc",
            ". /usr/share/bash-completion/bash_completion\nPS1='ready> '\n",
        ),
    );
}

#[test]
fn completion_in_zsh() {
    completes_in(
        "zsh",
        (
            ".zshrc",
            "fpath+=(~/.local/share/zsh/site-functions)\nautoload -U compinit && compinit -u\nbindkey -e\nPS1='ready> '\n",
        ),
    );
}

#[test]
fn completion_in_fish() {
    completes_in(
        "fish",
        (
            ".config/fish/config.fish",
            "set -g fish_autosuggestion_enabled 0\nfunction fish_prompt; echo 'ready> '; end\n",
        ),
    );
}

#[test]
fn help_finds_the_man_page_once_the_extras_are_installed() {
    let p = Project::new();
    assert_ne!(p.try_git("checkpoint --help").code, 0);
    p.ok("install-extras --prefix ..");
    let page = p.try_git("checkpoint --help").ok();
    assert_eq!(page.err, "");
    for part in [
        "SELECTORS",
        "checkpoint.maxFileSize",
        "GIT_CHECKPOINT_SESSION",
        "EXIT CODES",
    ] {
        has(&page.out, part);
    }
    has(
        &p.git("help git-checkpoint-restore"),
        "git checkpoint restore 3 --dry-run",
    );
}

#[test]
fn on_a_terminal_there_is_a_pager() {
    let p = Project::new();
    for name in ["apple", "banana", "cherry"] {
        p.write("fruit", name)
            .save(chat(&[&format!("make it {name}")]));
    }
    p.git("config core.pager 'sed s/^/paged:/'");
    let terminal = Terminal::open(&p, "sh");
    terminal
        .press(&["git checkpoint list", "Enter"])
        .shows("paged:");
}

#[test]
fn the_exported_page_fits_a_narrow_screen_and_runs_no_script() {
    let p = Project::new();
    let evil = format!(
        "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\"> {}",
        "long".repeat(200)
    );
    p.write("wide", &evil).save(chat(&[&evil]));
    p.ok("export -o ../page.html");
    // The page's own policy forbids scripts, so it is measured from a frame around it.
    let probe = "<iframe id=f src=page.html width=360 onload=\"const d = f.contentDocument; document.body.textContent = \
        `RESULT ${d.documentElement.scrollWidth <= 360} ${d.querySelectorAll('article').length} ${d.scripts.length + d.images.length} ${d.title}`\"></iframe>";
    p.write("../probe.html", probe);
    let mut chromium = p.command("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    chromium.args([
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]);
    chromium
        .args(p.is_root().then_some("--no-sandbox"))
        .arg(format!("file://{}/probe.html", p.root.display()));
    has(
        &finish(&mut chromium, b"").ok().out,
        "RESULT true 1 0 Session s",
    );
}
