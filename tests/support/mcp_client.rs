//! The least that a client of the MCP server must do.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::process::Background;

pub fn call(server: &mut Command, name: &str, arguments: Value) -> Value {
    let child = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut server = Background(child.unwrap());
    let client = json!({"name": "test", "version": "1"});
    let opening =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let call = json!({"name": name, "arguments": arguments});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": opening}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}),
    ] {
        writeln!(server.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }
    let lines = BufReader::new(server.0.stdout.take().unwrap()).lines();
    let mut replies = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let reply = replies.find(|reply| reply["id"] == 2).unwrap();
    reply["result"]["structuredContent"].clone()
}
