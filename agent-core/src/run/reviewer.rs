//! A second opinion, which may refuse more than the critic and the verifier have, and never less.

use phy_workspaces::task::{Step, Verdict};

use super::{Break, Run};

/// Each method gives its objection, if it has one.
pub(crate) trait Reviewer {
    fn object_to_steps(&self, run: &mut Run<'_>, steps: &[Step]) -> Result<Option<String>, Break>;
    fn object_to_result(&self, run: &mut Run<'_>, verdict: &Verdict) -> Result<Option<String>, Break>;
}
