//! Our MCP server in Codex's `config.toml`.

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use crate::agents::settings::{Coverage, Entries, Launcher, PROGRAM, SERVER_NAME};

const SECTION: &str = "mcp_servers";

pub struct TomlServer;

impl Entries for TomlServer {
    fn add_to(&self, text: &str, launcher: &Launcher) -> Result<String> {
        let mut document: DocumentMut = text.parse()?;
        let program = launcher.server_program();
        if let Some(server) = servers(&mut document)?.get_mut(SERVER_NAME) {
            let old = server.get("command").and_then(Item::as_str);
            let has_moved = old.is_some_and(|old| old != program && old.ends_with(PROGRAM));
            if !launcher.is_global || !has_moved {
                return Ok(text.to_owned());
            }
            server["command"] = value(program);
            return Ok(render(&document, text));
        }
        let mut server = Table::new();
        server.insert("command", value(program));
        server.insert("args", value(Array::from_iter(["mcp"])));
        servers(&mut document)?.insert(SERVER_NAME, Item::Table(server));
        Ok(render(&document, text))
    }

    fn remove_from(&self, text: &str) -> Result<String> {
        let mut document: DocumentMut = text.parse()?;
        if !has_our_server(&document) {
            return Ok(text.to_owned());
        }
        servers(&mut document)?.remove(SERVER_NAME);
        Ok(render(&document, text))
    }

    fn coverage(&self, text: &str) -> Result<Coverage> {
        if has_our_server(&text.parse()?) {
            return Ok(Coverage::All);
        }
        Ok(Coverage::Nothing)
    }
}

fn has_our_server(document: &DocumentMut) -> bool {
    let servers = document.get(SECTION);
    servers.is_some_and(|servers| servers.get(SERVER_NAME).is_some())
}

/// The table of servers, which is created if it is missing.
fn servers(document: &mut DocumentMut) -> Result<&mut dyn TableLike> {
    let mut empty = Table::new();
    // An implicit table is written with no header of its own.
    empty.set_implicit(true);
    document
        .entry(SECTION)
        .or_insert(Item::Table(empty))
        .as_table_like_mut()
        .context("its mcp_servers is not a table")
}

/// The document's text, with the line endings of `original`. The parser reads CRLF, but writes LF.
fn render(document: &DocumentMut, original: &str) -> String {
    let text = document.to_string();
    if original.contains("\r\n") {
        return text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    text
}
