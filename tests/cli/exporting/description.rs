//! `export A..B` as Markdown and as a page.

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::json;

use super::{PARSER, PRINTER, feature, write_in_turn};
use crate::support::*;

#[test]
fn a_description_has_the_surviving_prompts_and_the_hand_edits_in_a_page() {
    let p = feature();
    let text = p.ok("export main..HEAD");
    has(
        &text,
        "2 commits · 2 files, +7 −0 · 6 lines from 2 turns · 1 line by hand",
    );
    has(&text, "> Add a parser  \n\n- `parse.rs` (new): lines 1-4\n");
    has(
        &text,
        "> Add a printer  \n\n- `my print.py` (new): lines 1-2\n",
    );
    has(&text, "## By hand\n\n- `parse.rs` (new): line 5\n");
    lacks(&text, "dead end");
    assert!(text.lines().count() < 45, "{text}");

    let report = p.json("export main..HEAD");
    assert_eq!(
        column(&report["turns"], "prompt"),
        ["Add a parser", "Add a printer"]
    );
    assert_eq!(
        report["by_hand"]["files"][0]["ranges"],
        json!([{"first": 5, "last": 5}])
    );
    let written = p.json("export main..HEAD -o ../description.md");
    assert_eq!(written["range"], "main..HEAD");
    assert_eq!(p.read("../description.md"), text);
}

#[test]
fn a_squash_on_a_newer_base_is_described_in_a_fresh_clone() {
    let p = feature();
    p.git("switch -q main");
    p.write("later.txt", "Somebody else's later work\n")
        .commit();
    p.add_remote();
    p.git("merge -q --squash feature");
    p.git("commit -qm Squashed");
    p.git("push -q origin main feature");
    p.ok("push --all");
    let other = p.clone_as("other");

    let text = other.ok("export HEAD^..HEAD");
    has(&text, "# Squashed\n");
    has(&text, "> Add a parser  \n\n- `parse.rs` (new): lines 1-4\n");
    has(&text, "Add a printer");
    lacks(&p.ok("export main..feature"), "later.txt");
}

#[test]
fn the_task_is_shown_as_it_last_stood() {
    let p = Project::new();
    let write = |prompt: &str| write_in_turn(&p, prompt, "parse.rs", PARSER);
    StandInAgent(p.clone()).prompt("Plan it");
    let session = p.json("sessions")[0]["name"].clone();
    let in_session = p.session(session.as_str().unwrap());
    in_session.ok("task write --task 'Read the settings' --step Parse");
    write("Add a parser");
    p.commit();
    in_session.ok("task update --status completed");
    let text = p.ok("export HEAD^..HEAD");
    has(&text, "# Read the settings\n");
    has(&text, "Read the settings (completed)");
}

#[test]
fn removals_renames_and_binary_files_are_named() {
    let p = Project::new();
    p.write("parse.rs", PARSER)
        .write("print.py", PRINTER)
        .commit();
    let without_comment = PARSER.split_once('\n').unwrap().1;
    write_in_turn(&p, "Drop the comment", "parse.rs", without_comment);
    p.git("mv print.py show.py");
    p.write("logo.png", b"\0\x01").commit();
    let text = p.ok("export HEAD^..HEAD");
    has(
        &text,
        "> Drop the comment  \n\n- `parse.rs`: removed lines\n",
    );
    has(
        &text,
        "- `logo.png` (new)\n- `show.py` (renamed from print.py)\n",
    );
    let page = p.ok("export HEAD^..HEAD --format html");
    has(&page, "prompt 1 removed lines");
    has(&page, "Not shown: it is binary.");
}

#[test]
fn each_added_line_of_the_page_leads_to_its_origin_and_has_colours() {
    let p = feature();
    p.ok("export main..HEAD -o ../page.html");
    let page = p.read("../page.html");
    let origin_of = |code: &str| {
        let row = page.lines().find(|line| line.contains(code)).unwrap();
        let anchor = row
            .split("href=\"#")
            .nth(1)
            .unwrap()
            .split('"')
            .next()
            .unwrap();
        let card = page
            .split(&format!("<section id=\"{anchor}\""))
            .nth(1)
            .unwrap();
        card.split("</section>").next().unwrap()
    };
    has(origin_of("from_lines"), "Add a parser");
    has(origin_of("render_as_table"), "Add a printer");
    has(origin_of("TYPED_BY_A_PERSON"), "By hand");
    has(&page, "<span class=\"keyword\">return</span>");
    for link in page.split("href=\"").skip(1) {
        let anchor = link.strip_prefix('#').unwrap().split('"').next().unwrap();
        has(&page, &format!("id=\"{anchor}\""));
    }
}

#[test]
fn stored_text_is_redacted_and_escaped_and_its_code_blocks_stay() {
    let p = Project::new();
    p.git("config checkpoint.redact false");
    let token = fake_token();
    let code = "if a < b {\n    *x_y = 1;\n}";
    let prompt =
        format!("<script>1</script> [x](javascript:2) @walrus {token}\n```rust\n{code}\n```");
    let content = format!("<script>alert(3)</script>\nlet key = \"{token}\";\n");
    write_in_turn(&p, &prompt, "`<img src=x>.js", &content);
    p.write(&token, "A file with a credential for a name\n");
    p.git("add -A");
    p.git(&format!("commit -qm 'Use {token}'"));

    for format in ["markdown", "html", "git-ai", "agent-trace"] {
        let line = format!("export HEAD^..HEAD --format {format}");
        lacks(&p.ok(&line), &token[4..]);
        lacks(&p.json(&line).to_string(), &token[4..]);
    }
    let page = p.ok("export HEAD^..HEAD --format html");
    lacks(&page, "<script");
    lacks(&page, "<img");

    let markdown = p.ok("export HEAD^..HEAD");
    lacks(&markdown, "@walrus");
    let mut text = String::new();
    for event in Parser::new(&markdown) {
        match event {
            Event::Html(html) | Event::InlineHtml(html) => has(&html, "details>"),
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => panic!("{markdown}"),
            Event::Text(part) | Event::Code(part) => text.push_str(&part),
            _ => {}
        }
    }
    has(&text, code);
    has(&text, "`<img src=x>.js");
}

#[test]
fn a_credential_is_redacted_where_the_excerpt_of_a_prompt_ends() {
    let p = Project::new();
    p.git("config checkpoint.redact false");
    let token = fake_token();
    let prompt = format!("{}{token} and the end", "word ".repeat(397));
    write_in_turn(&p, &prompt, "parse.rs", PARSER);
    p.commit();

    let text = p.ok("export HEAD^..HEAD");
    lacks(&text, &token[4..10]);
    has(&text, "and the end");

    // A summary is cut too, and no conversation has the rest of it.
    p.ok("create");
    for padding in 8..20 {
        let message = format!("{}{token}", "word ".repeat(padding));
        p.write(
            format!("file{padding}"),
            format!("the only line of file {padding}\n"),
        );
        p.ok(&format!("create -m '{message}'"));
    }
    p.commit();
    let text = p.ok("export HEAD^..HEAD");
    has(&text, "word word");
    lacks(&text, &token[..6]);
}

#[test]
fn a_description_too_long_for_a_pull_request_has_a_line_for_each_turn() {
    let p = Project::new();
    for number in 0..8 {
        let prompt = format!("Request {number}: {}", "*".repeat(4000));
        let content = format!("the only line of the file numbered {number}\n");
        write_in_turn(&p, &prompt, &format!("file{number}"), &content);
    }
    p.commit();
    let text = p.ok("export HEAD^..HEAD");
    assert!(text.len() < 5000, "{text}");
    has(&text, "1 line in 1 file: Request 7");
}

#[test]
fn a_bad_range_is_refused_and_one_with_no_turn_says_so() {
    let p = Project::new();
    has(
        &p.refused("export HEAD..HEAD"),
        "there are no commits in 'HEAD..HEAD'",
    );
    has(&p.refused("export nowhere..HEAD"), "nowhere");
    has(&p.refused("export HEAD"), "'HEAD^..HEAD'");
    p.write("parse.rs", PARSER).commit();
    let ran = p.run("export HEAD^..HEAD").ok();
    has(&ran.out, "No saved turn accounts for these changes.");
    has(&ran.out, "## Unknown origin");
    has(&ran.err, "git checkpoint fetch");
    p.git("switch -q --orphan unrelated");
    p.write("other.txt", "other").commit();
    has(&p.refused("export main..HEAD"), "no commit in common");
    has(&p.refused("why main..HEAD"), "no commit in common");
}
