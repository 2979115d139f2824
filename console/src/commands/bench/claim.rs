//! What an agent says of its work, where the verifier has not ended the scenario's task.

pub(super) struct Claim {
    pub is_success: bool,
    pub reason: String,
}
