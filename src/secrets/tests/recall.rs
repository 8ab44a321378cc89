//! How many generated credentials are removed. `--nocapture` shows the figures.

use serde_json::{Value, json};

use super::generator::{CONTEXTS, Generator, MARKED, SETTINGS, UNMARKED};
use super::{redact_record, scan};

/// How many values are drawn for each form in each place.
const ROUNDS: usize = 3;

/// A credential is not removed if this many of its characters are left in a row.
const LONG_PART: usize = 12;

/// The last contexts say nothing about their value.
const SILENT_CONTEXTS: usize = 2;

#[derive(Default)]
struct Score {
    cases: usize,
    missed: Vec<String>,
}

impl Score {
    /// Stores `context` as a tool's output would be, with `value` in it.
    fn add(&mut self, context: &str, value: &str) {
        let record = json!({"role": "tool", "content": context.replace("VALUE", value)});
        let clean = redact_record(&record.to_string());
        assert_eq!(redact_record(&clean), clean);
        let parsed: Value = serde_json::from_str(&clean).unwrap();
        let content = parsed["content"].as_str().unwrap();
        self.cases += 1;
        let mut parts = value.as_bytes().windows(LONG_PART.min(value.len()));
        if parts.any(|part| {
            content
                .as_bytes()
                .windows(part.len())
                .any(|left| left == part)
        }) {
            self.missed.push(content.to_owned());
            return;
        }
        assert_eq!(scan(content.as_bytes()), [], "{content}");
        let (opening, closing) = context.split_once("VALUE").unwrap();
        assert!(content.starts_with(opening), "{content}");
        // The footer of a private key goes with the key.
        assert!(
            content.ends_with(closing) || closing.contains("-----"),
            "{content}"
        );
    }

    fn expect_at_least(&self, percent: usize, title: &str) {
        let removed = self.cases - self.missed.len();
        println!("{title}: {removed} of {} removed", self.cases);
        assert!(removed * 100 >= self.cases * percent, "{:#?}", self.missed);
    }
}

fn cross(forms: &[(&str, &str)], contexts: &[&str]) -> Score {
    let mut generator = Generator(1);
    let mut score = Score::default();
    for (name, form) in forms {
        for context in contexts {
            for _ in 0..ROUNDS {
                score.add(&context.replace("NAME", name), &generator.fill(form));
            }
        }
    }
    score
}

#[test]
fn each_form_of_a_provider_is_removed_anywhere() {
    cross(MARKED, CONTEXTS).expect_at_least(100, "forms of providers");
}

#[test]
fn random_values_are_removed_where_the_context_tells() {
    let (telling, silent) = CONTEXTS.split_at(CONTEXTS.len() - SILENT_CONTEXTS);
    cross(UNMARKED, telling).expect_at_least(98, "random values in a telling context");

    // There they cannot be told from ids.
    let score = cross(UNMARKED, silent);
    println!("random values with no context: {} left", score.missed.len());
    assert_eq!(score.missed.len(), score.cases);
}

#[test]
fn credentials_in_files_and_commands_are_removed() {
    let mut generator = Generator(2);
    let mut score = Score::default();
    for (context, form) in SETTINGS {
        for _ in 0..ROUNDS {
            score.add(context, &generator.fill(form));
        }
    }
    score.expect_at_least(100, "files and commands");
}

#[test]
fn short_random_values_are_removed_in_colour_and_where_a_name_or_a_command_tells() {
    let contexts = [
        "\x1b[01;31m\x1b[KAPI_KEY\x1b[m\x1b[K=VALUE",
        "\x1b[34;1m\"password\"\x1b[0m\x1b[1;39m: \x1b[0m\x1b[0;32m\"VALUE\"\x1b[0m",
        "password: \x1b[32mVALUE\x1b[0m",
        "echo VALUE | docker login -u bob --password-stdin",
        "printf '%s' 'VALUE' | sudo -S make install",
        "docker login --password-stdin <<< VALUE",
        "echo \"bob:VALUE\" | sudo chpasswd",
        "htpasswd -bc users bob VALUE",
        "htpasswd -nbB -C 10 bob 'VALUE' > users",
        "vault login -no-print VALUE",
        "ssh-keygen -t ed25519 -N 'VALUE' -f deploy",
        "jdbc:oracle:thin:scott/VALUE@db",
        "setx API_KEY \"VALUE\"",
        "ENV API_KEY VALUE",
        "set -x API_KEY VALUE",
        "process.env.JWT_SECRET || \"VALUE\"",
        "let password = String::from(\"VALUE\")",
        "password: |\n  VALUE",
        "\"password\":\n \"VALUE\"",
        "DB_PASSWORD   VALUE",
        "| password | VALUE |",
        "Set-Cookie: sessionid=VALUE",
        "gh secret set TOKEN --body VALUE",
        "auth=(\"bob\",\"VALUE\")",
        "smtp.login(\"a@b.c\",\"VALUE\")",
    ];
    for context in contexts {
        let mut generator = Generator(3);
        let mut score = Score::default();
        for _ in 0..100 {
            score.add(context, &generator.fill("<A14>"));
        }
        score.expect_at_least(90, &context.escape_debug().to_string());
    }
}
