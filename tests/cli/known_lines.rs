//! A credential on a line that the remote already has does not stop a push, and any other does.

use crate::support::*;

/// A line with a token of its own for each number.
fn line(number: usize) -> String {
    let token = fake_token();
    format!("call(\"{}{number:03}\")\n", &token[..token.len() - 3])
}

fn with_published(content: impl AsRef<[u8]>) -> Project {
    let p = Project::new();
    p.write("settings.py", content).commit();
    p.add_remote();
    p
}

/// Where the credentials are that stop a push of the files as they are now.
fn stopped_by(p: &Project) -> Vec<String> {
    p.ok("create");
    let report = p.run("push --json").json();
    let paths = column(&report["secrets"], "path");
    let lines = column(&report["secrets"], "line");
    assert_eq!(report["pushed"], paths.is_empty());
    let places = paths.iter().zip(lines);
    places
        .map(|(path, line)| format!("{path}:{line}"))
        .collect()
}

#[test]
fn a_known_line_passes_however_it_has_moved() {
    let known = line(1);
    let p = with_published(format!("{known}x = 1\n"));
    let indented_with_crlf = format!("if x:\r\n    {}\r\n", known.trim_end());
    for (path, content) in [
        ("settings.py", format!("{known}x = 2\n")),
        ("settings.py", format!("x = 2\n{}", known.trim_end())),
        ("settings.py", indented_with_crlf),
        ("src/copy.py", format!("# A copy\n{known}")),
    ] {
        p.write(path, content);
        assert_eq!(stopped_by(&p), [""; 0]);
        p.ok("delete s --remote origin");
    }
    p.remove("settings.py")
        .write("renamed.py", format!("{known}y = 1\n"));
    assert_eq!(stopped_by(&p), [""; 0]);
}

#[test]
fn a_line_of_another_branch_or_an_earlier_commit_is_known_only_once_it_is_pushed() {
    let p = with_published(line(1));
    p.write("settings.py", "").commit().git("push -q");
    p.git("switch -qc side");
    p.write("side.py", line(2)).commit().git("switch -q main");
    p.write("new.py", line(1) + &line(2));
    assert_eq!(stopped_by(&p), ["new.py:2"]);
    p.git("push -q origin side");
    assert_eq!(stopped_by(&p), [""; 0]);
}

#[test]
fn a_new_credential_is_found_after_any_number_of_known_ones() {
    let known: String = (0..50).map(line).collect();
    let p = with_published(&known);
    p.write("settings.py", known + &line(50));
    assert_eq!(stopped_by(&p), ["settings.py:51"]);
}

#[test]
fn a_new_credential_is_found_on_a_known_line() {
    let p = with_published(line(1));
    p.write("settings.py", line(1).replace('\n', &line(2)));
    assert_eq!(stopped_by(&p), ["settings.py:1"]);
}

#[test]
fn a_private_key_is_known_only_if_its_body_is() {
    let key = |body: &str| {
        let label = format!("RSA {} KEY", "PRIVATE");
        let body = format!("{}\n", body.repeat(8)).repeat(4);
        format!("-----BEGIN {label}-----\n{body}-----END {label}-----\n")
    };
    let p = with_published(key("aB3dE6gH"));
    p.write("settings.py", format!("# Ours\n{}", key("aB3dE6gH")));
    assert_eq!(stopped_by(&p), [""; 0]);
    p.write("settings.py", key("9jK2mN5p"));
    assert_eq!(stopped_by(&p).len(), 1);
}

#[test]
fn a_line_that_was_let_through_once_does_not_stop_the_next_push() {
    let p = with_published("");
    p.write("notes", line(1)).ok("create");
    p.ok("push --allow-secrets");
    p.write("notes", line(1) + "more\n");
    assert_eq!(stopped_by(&p), [""; 0]);
}

#[test]
fn lines_of_utf16_are_told_apart_too() {
    let utf16 = |text: String| -> Vec<u8> {
        let text = format!("\u{feff}# {}\n{text}", "配備の手順です。".repeat(20));
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let p = with_published(utf16(line(1)));
    p.write("settings.py", utf16(line(1) + &line(2)));
    assert_eq!(stopped_by(&p), ["settings.py:3"]);
}
