use phy_agent_core::AgentError;
use phy_watchdog::hardware::Unusable;
use phy_workspaces::Problem;
use phy_workspaces::control::LinkError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Stopped = 3,
}

/// Why a command could not do its work.
#[derive(Debug)]
pub(crate) struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Failure {
    pub fn failed(message: impl ToString) -> Self {
        Self { exit: Exit::Failed, message: message.to_string() }
    }

    pub fn bad_input(message: impl ToString) -> Self {
        Self { exit: Exit::BadInput, message: message.to_string() }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        if problem.is_storage { Self::failed(problem) } else { Self::bad_input(problem) }
    }
}

impl From<LinkError> for Failure {
    fn from(error: LinkError) -> Self {
        Self::failed(error)
    }
}

impl From<AgentError> for Failure {
    fn from(error: AgentError) -> Self {
        Self::failed(error)
    }
}

impl From<Unusable> for Failure {
    fn from(unusable: Unusable) -> Self {
        match unusable {
            Unusable::File(problem) => Self::bad_input(problem),
            Unusable::Robot(problems) => {
                let alike = problems.chunk_by(|a, b| a.remedy == b.remedy).map(|alike| {
                    let causes: Vec<&str> = alike.iter().map(|problem| problem.cause.as_str()).collect();
                    Problem { cause: causes.join(", "), ..alike[0].clone() }.to_string()
                });
                Self::failed(alike.collect::<Vec<_>>().join(". "))
            }
            other => Self::failed(format!("{other:?}")),
        }
    }
}
