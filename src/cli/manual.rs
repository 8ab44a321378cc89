//! The man pages, which come from the same definitions as the help.

use std::io::Write;

use anyhow::Result;
use clap::Command;
use clap_mangen::Man;

use super::help::GROUPS;

const PROGRAM: &str = "git-checkpoint";

/// The number of lines that clap_mangen puts before each section that it renders.
const PREAMBLE_LINES: usize = 2;

pub struct Page {
    pub file_name: String,
    pub roff: String,
}

/// A page for `top` and for each command below it, in the order of their names.
pub fn pages(top: Command) -> Result<Vec<Page>> {
    let mut top = top.disable_help_subcommand(true);
    top.build();
    let mut pages = Vec::new();
    let mut pending = vec![&top];
    while let Some(command) = pending.pop() {
        pending.extend(command.get_subcommands().filter(|sub| !sub.is_hide_set()));
        let name = command.get_display_name().unwrap_or(command.get_name());
        pages.push(Page {
            file_name: format!("{name}.1"),
            roff: render(command, name)?,
        });
    }
    pages.sort_by(|a, b| a.file_name.cmp(&b.file_name));
    Ok(pages)
}

fn render(command: &Command, name: &str) -> Result<String> {
    let man = Man::new(command.clone())
        .title(name.to_uppercase())
        .source(format!("{PROGRAM} {}", env!("CARGO_PKG_VERSION")))
        .manual("Git Manual")
        .date("\\&");
    let mut out = Vec::new();
    man.render_title(&mut out)?;
    man.render_name_section(&mut out)?;
    write_synopsis(&mut out, command)?;
    man.render_description_section(&mut out)?;
    if name == PROGRAM {
        write_grouped_commands(&mut out, command)?;
    } else if command.has_subcommands() {
        man.render_subcommands_section(&mut out)?;
    }
    man.render_options_section(&mut out)?;
    write_after_help(&mut out, command)?;
    let parent = if name == PROGRAM { "git" } else { PROGRAM };
    writeln!(out, ".fi\n.SH \"SEE ALSO\"\n\\fB{}\\fR(1)", escape(parent))?;
    Ok(tidy(&String::from_utf8(out)?))
}

fn write_synopsis(out: &mut impl Write, command: &Command) -> Result<()> {
    let usage = command.clone().render_usage().to_string();
    let synopsis = escape(usage.trim_start_matches("Usage: "));
    Ok(writeln!(out, ".SH SYNOPSIS\n{synopsis}")?)
}

fn write_grouped_commands(out: &mut impl Write, top: &Command) -> Result<()> {
    writeln!(out, ".SH COMMANDS")?;
    for group in GROUPS {
        writeln!(out, ".SS {}", group.title)?;
        for command in group.commands(top) {
            let page = escape(&format!("{PROGRAM}-{}", command.get_name()));
            let about = escape(&command.get_about().unwrap_or_default().to_string());
            writeln!(out, ".TP\n\\fB{page}\\fR(1)\n{about}")?;
        }
    }
    Ok(())
}

/// Each title of the text after the options, such as `Examples:`, becomes a section that keeps its line breaks.
fn write_after_help(out: &mut impl Write, command: &Command) -> Result<()> {
    let help = command.get_after_long_help().or(command.get_after_help());
    for line in help.unwrap_or_default().to_string().lines() {
        if let Some(title) = line.strip_suffix(':')
            && !line.starts_with(' ')
        {
            writeln!(out, ".fi\n.SH \"{}\"\n.nf", title.to_uppercase())?;
        } else {
            writeln!(out, "{}", escape(line.strip_prefix("  ").unwrap_or(line)))?;
        }
    }
    Ok(())
}

/// Removes every preamble but the first, and the spaces at the ends of lines.
fn tidy(roff: &str) -> String {
    let mut tidied = String::new();
    for (index, line) in roff.lines().enumerate() {
        if index >= PREAMBLE_LINES && line.contains(".ds Aq") {
            continue;
        }
        tidied.push_str(line.trim_end());
        tidied.push('\n');
    }
    tidied
}

/// `text` as literal roff. The zero-width `\&` keeps a leading dot from being read as a request.
fn escape(text: &str) -> String {
    let escaped = text
        .replace('\\', "\\e")
        .replace('-', "\\-")
        .replace('\'', "\\(aq");
    format!("\\&{escaped}")
}
