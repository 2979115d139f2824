//! What a goal can ask of an object or a robot, one file to a predicate.
//!
//! Scenario files, tool schemas and plain commands read a predicate's `Signature`. The verifier, the planner and
//! reports read its `Definition`. A simulator's ground truth reads neither, and judges from its own world.

mod at;
mod definition;
mod held;
mod in_state;
mod inspected;
mod near;
mod not;
mod ph;
mod resting;
mod side;
mod signature;
mod upright;
mod volume;

use serde::{Deserialize, Serialize};

pub use at::At;
pub use definition::{Definition, Finding, Judgement, Measurements, Sighting, Subgoal};
pub use held::Held;
pub use inspected::Inspected;
pub use near::Near;
pub use not::Not;
pub use ph::Ph;
pub use resting::{In, On};
pub use side::{Bearing, Behind, InFrontOf, LeftOf, RightOf, Side};
pub use signature::{ObjectSort, RobotSort, Signature, Slot, Sort};
pub use upright::Upright;
pub use volume::Volume;

use crate::state::State;

macro_rules! predicates {
    ($($name:ident),*) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "kind", rename_all = "snake_case")]
        pub enum Predicate {
            $($name($name),)*
            /// Files have no `kind` for this: see `spelling`.
            #[serde(skip)]
            Is(State),
            #[serde(skip)]
            Not(Not),
        }

        impl Predicate {
            pub const SIGNATURES: &[Signature] = &[$($name::SIGNATURE),*];

            /// Such as `on`, or for a state, `open`.
            pub fn kind(&self) -> &'static str {
                match self {
                    $(Self::$name(_) => $name::SIGNATURE.kind,)*
                    Self::Is(state) => state.word(),
                    Self::Not(not) => not.denied().kind(),
                }
            }

            pub fn definition(&self) -> &dyn Definition {
                match self {
                    $(Self::$name(predicate) => predicate,)*
                    Self::Is(state) => state,
                    Self::Not(not) => not,
                }
            }
        }

        $(impl From<$name> for Predicate {
            fn from(predicate: $name) -> Self {
                Self::$name(predicate)
            }
        })*
    };
}

predicates!(Inspected, On, In, Held, At, Ph, Near, LeftOf, RightOf, InFrontOf, Behind, Upright, Volume);

impl From<State> for Predicate {
    fn from(state: State) -> Self {
        Self::Is(state)
    }
}

impl Signature {
    pub fn of(kind: &str) -> Option<&'static Self> {
        Predicate::SIGNATURES.iter().find(|signature| signature.kind == kind)
    }
}
