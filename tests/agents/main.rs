//! The real agents, against a scripted model, in a network namespace that has only loopback.
//!
//! `.ci/agents` installs them and runs this. `AGENTS_DIR` is where npm has put them, and `AGENTS_NODE` is Node.js.

#[path = "../support/mod.rs"]
mod support;

mod agent;
mod everywhere;
mod in_project;
mod ring;
mod terminals;

macro_rules! test_agent {
    ($module:ident, $agent:ident) => {
        mod $module {
            #[test]
            fn in_project() {
                crate::in_project::check(&crate::agent::$agent);
            }

            #[test]
            fn everywhere() {
                crate::everywhere::check(&crate::agent::$agent);
            }
        }
    };
}

test_agent!(claude_code, CLAUDE_CODE);
test_agent!(codex, CODEX);
test_agent!(gemini_cli, GEMINI_CLI);
test_agent!(opencode, OPENCODE);
test_agent!(copilot_cli, COPILOT_CLI);
test_agent!(pi, PI);
test_agent!(qwen_code, QWEN_CODE);
test_agent!(kilo, KILO);
