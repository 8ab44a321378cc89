//! One page that needs no network and no script. The template escapes all that is not rendered here.

use anyhow::Result;
use askama::Template;
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::story::{Chapter, Story};
use crate::conversation::turns::Role;
use crate::model::checkpoint::rfc3339;
use crate::model::text::{count, printable};

const CHART_WIDTH: f64 = 1000.0;
const CHART_HEIGHT: f64 = 120.0;

/// How the lines of a file's header begin that the page leaves out.
const HIDDEN_HEADER_LINES: [&str; 3] = ["index ", "--- ", "+++ "];

#[derive(Template)]
#[template(path = "page.html", config = "src/service/inspect/export/askama.toml")]
struct Page<'a> {
    story: &'a Story,
    bars: Vec<Bar<'a>>,
    most_tokens: u64,
    /// The points of the line of context use.
    context: String,
}

/// The tokens of one chapter, in the chart.
struct Bar<'a> {
    chapter: &'a Chapter,
    x: f64,
    width: f64,
    height: f64,
}

pub fn render(story: &Story) -> Result<String> {
    let tokens = story.chapters.iter().map(|chapter| chapter.tokens);
    let most_tokens = tokens.max().unwrap_or(0);
    let bars = bars(&story.chapters, most_tokens);
    let page = Page {
        story,
        context: context_points(&bars),
        bars,
        most_tokens,
    };
    Ok(printable(&page.render()?).into_owned())
}

fn bars(chapters: &[Chapter], most_tokens: u64) -> Vec<Bar<'_>> {
    let width = CHART_WIDTH / chapters.len().max(1) as f64;
    let mut bars = Vec::new();
    for (index, chapter) in chapters.iter().enumerate() {
        bars.push(Bar {
            chapter,
            x: index as f64 * width,
            width,
            height: chapter.tokens as f64 / most_tokens.max(1) as f64 * CHART_HEIGHT,
        });
    }
    bars
}

fn context_points(bars: &[Bar]) -> String {
    let mut points = String::new();
    for bar in bars {
        if let Some(percentage) = bar.chapter.context_percentage {
            let x = bar.x + bar.width / 2.0;
            let y = CHART_HEIGHT * (1.0 - percentage / 100.0);
            points.push_str(&format!("{x:.1},{y:.1} "));
        }
    }
    points
}

/// Consecutive lines of a diff that look alike.
struct DiffRun {
    /// A class of `page.css`.
    class: &'static str,
    text: String,
}

fn diff_runs(diff: &str) -> Vec<DiffRun> {
    let mut runs = Vec::new();
    let mut in_header = false;
    for line in diff.lines() {
        if line.starts_with("diff --git ") {
            in_header = true;
            let path = line.rsplit_once(" b/").map_or(line, |(_, path)| path);
            add_line(&mut runs, "file", path);
            continue;
        }
        if line.starts_with("@@") {
            in_header = false;
        }
        if in_header
            && HIDDEN_HEADER_LINES
                .iter()
                .any(|start| line.starts_with(start))
        {
            continue;
        }
        let class = match line.as_bytes().first() {
            Some(b'+') => "add",
            Some(b'-') => "del",
            Some(b' ') => "same",
            _ => "hunk",
        };
        add_line(&mut runs, class, line);
    }
    runs
}

fn add_line(runs: &mut Vec<DiffRun>, class: &'static str, line: &str) {
    match runs.last_mut() {
        Some(run) if run.class == class => {
            run.text.push('\n');
            run.text.push_str(line);
        }
        _ => runs.push(DiffRun {
            class,
            text: line.to_owned(),
        }),
    }
}

/// An answer's Markdown, with raw HTML as text, no images, and links only to http and https.
pub(super) fn prose(markdown: &str) -> String {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let mut open_links = Vec::new();
    let events =
        Parser::new_ext(markdown, options).filter_map(|event| make_safe(event, &mut open_links));
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

/// `open_links` says, for each link that has started and not ended, whether it was kept.
fn make_safe<'a>(event: Event<'a>, open_links: &mut Vec<bool>) -> Option<Event<'a>> {
    let safe = match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
        }
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        // The page's own headings take the first three levels.
        Event::Start(Tag::Heading { .. }) => Event::Html("<h4>".into()),
        Event::End(TagEnd::Heading(_)) => Event::Html("</h4>".into()),
        Event::Start(
            Tag::Link {
                dest_url,
                title,
                id,
                ..
            }
            | Tag::Image {
                dest_url,
                title,
                id,
                ..
            },
        ) => {
            let is_web = dest_url.starts_with("https://") || dest_url.starts_with("http://");
            open_links.push(is_web);
            if !is_web {
                return None;
            }
            Event::Start(Tag::Link {
                link_type: LinkType::Inline,
                dest_url,
                title,
                id,
            })
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            let was_kept = open_links.pop()?;
            if !was_kept {
                return None;
            }
            Event::End(TagEnd::Link)
        }
        other => other,
    };
    Some(safe)
}
