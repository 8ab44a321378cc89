//! One page that needs no network and no script. The template escapes all that is not rendered here.

use anyhow::Result;
use askama::Template;
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::{size, title};
use crate::model::text::{count, printable};
use crate::service::inspect::export::{Chapter, Story};
use crate::service::inspect::history::Role;

const CHART_WIDTH: f64 = 1000.0;
const CHART_HEIGHT: f64 = 120.0;

#[derive(Template)]
#[template(path = "page.html", config = "src/service/inspect/export/askama.toml")]
struct Page<'a> {
    story: &'a Story,
    bars: Vec<Bar<'a>>,
    most_tokens: u64,
    /// The points of the line of context use.
    context: String,
}

struct Bar<'a> {
    chapter: &'a Chapter,
    x: f64,
    width: f64,
    height: f64,
}

pub fn html(story: &Story) -> Result<String> {
    let most_tokens = story
        .chapters
        .iter()
        .map(|chapter| chapter.tokens)
        .max()
        .unwrap_or(0);
    let width = CHART_WIDTH / story.chapters.len().max(1) as f64;
    let height =
        |chapter: &Chapter| chapter.tokens as f64 / most_tokens.max(1) as f64 * CHART_HEIGHT;
    let bars: Vec<Bar> = story
        .chapters
        .iter()
        .enumerate()
        .map(|(at, chapter)| Bar {
            chapter,
            x: at as f64 * width,
            width,
            height: height(chapter),
        })
        .collect();
    let point = |bar: &Bar| {
        Some(format!(
            "{:.1},{:.1} ",
            bar.x + width / 2.0,
            CHART_HEIGHT * (1.0 - bar.chapter.context_percentage? / 100.0)
        ))
    };
    let context = bars.iter().filter_map(point).collect();
    Ok(printable(
        &Page {
            story,
            bars,
            most_tokens,
            context,
        }
        .render()?,
    )
    .into_owned())
}

/// Runs of a diff's lines that look alike, each with its class.
fn diff_runs(diff: &str) -> Vec<(&'static str, String)> {
    let (mut runs, mut in_header): (Vec<(&str, String)>, _) = (Vec::new(), false);
    for line in diff.lines() {
        in_header = line.starts_with("diff --git ") || (in_header && !line.starts_with("@@"));
        let (class, text) = match line.as_bytes().first() {
            _ if line.starts_with("diff --git ") => (
                "file",
                line.rsplit_once(" b/").map_or(line, |(_, path)| path),
            ),
            _ if in_header
                && ["index ", "--- ", "+++ "]
                    .iter()
                    .any(|start| line.starts_with(start)) =>
            {
                continue;
            }
            Some(b'+') => ("add", line),
            Some(b'-') => ("del", line),
            Some(b' ') => ("same", line),
            _ => ("hunk", line),
        };
        match runs.last_mut().filter(|(last, _)| *last == class) {
            Some((_, run)) => run.extend(["\n", text]),
            None => runs.push((class, text.to_owned())),
        }
    }
    runs
}

/// An answer's Markdown, with raw HTML as text, no images, and links only to http and https.
fn prose(markdown: &str) -> String {
    let mut kept_links = Vec::new();
    let events = Parser::new_ext(
        markdown,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH,
    )
    .filter_map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
        Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
            Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)))
        }
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::CodeBlock)),
        Event::Start(Tag::Heading { .. }) => Some(Event::Html("<h4>".into())),
        Event::End(TagEnd::Heading(_)) => Some(Event::Html("</h4>".into())),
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
            kept_links.push(is_web);
            is_web.then_some(Event::Start(Tag::Link {
                link_type: LinkType::Inline,
                dest_url,
                title,
                id,
            }))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            kept_links.pop()?.then_some(Event::End(TagEnd::Link))
        }
        other => Some(other),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}
