//! `enable` and `disable` in the agents' settings files.

use crate::support::*;

const ALL: &str = "enable --agent claude-code --agent codex --agent gemini-cli --agent opencode";

#[test]
fn enable_is_invisible_to_git_and_idempotent_and_disable_reverses_it() {
    let p = Project::new();
    let before = p.files();
    has(&p.ok(ALL), "trust this folder");
    let enabled = p.files();
    assert_eq!(
        (enabled.len(), p.git("status --porcelain")),
        (before.len() + 9, String::new())
    );
    assert!(
        p.json(ALL)["agents"]
            .as_array()
            .unwrap()
            .iter()
            .all(|agent| agent["changed"] == serde_json::json!([]))
    );
    assert_eq!(column(&p.json("status")["hooks"], "installed"), ["true"; 4]);
    assert_eq!(
        p.sh("ls -A ../home"),
        ".gitconfig\n",
        "trust is the user's to give"
    );
    p.ok("doctor");
    p.ok("disable");
    assert_eq!(
        (p.files(), p.read(".git/info/exclude")),
        (before, String::new())
    );
}

#[test]
fn all_else_in_the_files_stays_as_it_is_written() {
    let p = Project::new();
    let json = "\u{feff}{\r\n\t// mine\r\n\t\"z\": 1.50,\r\n\t\"hooks\": {\r\n\t\t\"AfterAgent\": [\r\n\t\t\t{ \"hooks\": [{ \"command\": \"mine\" }] }\r\n\t\t]\r\n\t},\r\n\t\"a\": true\r\n}\r\n";
    p.write(".gemini/settings.json", json)
        .chmod(".gemini/settings.json", 0o600);
    let before = p
        .write(
            ".codex/config.toml",
            "# mine\nmodel = 'x'\n\n[mcp_servers.other]\ncommand = 'y' # why\n",
        )
        .files();
    p.ok(ALL);
    for (file, parts) in [
        (
            ".gemini/settings.json",
            ["// mine\r\n\t\"z\": 1.50", "hook gemini-cli"],
        ),
        (
            ".codex/config.toml",
            ["'y' # why", "[mcp_servers.git-checkpoint]"],
        ),
    ] {
        parts.iter().for_each(|part| has(&p.read(file), part));
    }
    p.ok("disable");
    assert_eq!(p.files(), before);
}

#[test]
fn a_file_that_cannot_be_parsed_stops_it_before_any_change() {
    for (file, content) in [
        (".mcp.json", "{\"a\": 1 \"b\": 2}"),
        (".codex/config.toml", "[broken"),
        (".gemini/settings.json", "{\"hooks\": []}"),
        ("opencode.json", "[]"),
    ] {
        let p = Project::new();
        let before = p.write(file, content).files();
        has(&p.refused(ALL), &format!("cannot edit {file}"));
        assert_eq!(p.files(), before);
    }
}

#[test]
fn by_default_it_enables_the_agents_that_it_finds() {
    let p = Project::new();
    p.write("../home/.codex/config.toml", "");
    assert!(column(&p.json("enable")["agents"], "agent").contains(&"codex".to_owned()));
}

#[test]
fn a_restore_does_not_switch_the_hooks_off() {
    let p = Project::new();
    p.write(".gemini/settings.json", "{}\n")
        .commit()
        .ok("create");
    p.ok(&format!("{ALL} --tracked"));
    p.write("a.txt", "2").ok("restore 1");
    assert_eq!(column(&p.json("status")["hooks"], "installed"), ["true"; 4]);
}
