//! One thing that `doctor` has found.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub struct Finding {
    pub area: Area,
    pub problem: String,
    /// What the user can do about it.
    pub hint: String,
    /// If it is false, this is only worth knowing.
    pub fault: bool,
    pub repaired: bool,
    /// The hint is to run `doctor --repair`.
    #[serde(skip)]
    awaits_repair: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Area {
    Refs,
    Notes,
    Objects,
    Journal,
    Hooks,
    Refspecs,
    Sharing,
}

serde_plain::derive_display_from_serialize!(Area);

const REPAIR_HINT: &str = "run 'git checkpoint doctor --repair'";
const REFETCH_HINT: &str = "fetch the session from a clone that has it, or drop what is damaged with 'git checkpoint delete'";

impl Finding {
    pub(super) fn fault(area: Area, problem: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            area,
            problem: problem.into(),
            hint: hint.into(),
            fault: true,
            repaired: false,
            awaits_repair: false,
        }
    }

    /// A fault that `doctor --repair` may be able to mend.
    pub(super) fn repairable(area: Area, problem: impl Into<String>) -> Self {
        Self {
            awaits_repair: true,
            ..Self::fault(area, problem, REPAIR_HINT)
        }
    }

    /// The fault is still there after a repair, so its hint must not be to repair it.
    pub(super) fn give_up_repair(&mut self) {
        if self.awaits_repair {
            self.hint = REFETCH_HINT.to_owned();
            self.awaits_repair = false;
        }
    }
}
