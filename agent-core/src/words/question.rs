//! Questions, answered from what the robots believe.

use phy_workspaces::scene::{Node, Scene};
use phy_workspaces::state::{self, State};

use super::phrase::Reader;
use super::token::{Link, Role, Token, spoken};
use super::{Puzzle, Setting};

const LEANING_RAD: f64 = 0.1;

pub(super) fn is_one(tokens: &[Token]) -> bool {
    tokens[0].is_any("where|what|which|how-many|how-much|is|are|do|does")
        && !tokens.iter().any(|it| it.role == Role::Barred)
}

fn listed(nodes: &[&Node]) -> String {
    if nodes.is_empty() {
        "nothing".to_owned()
    } else {
        Vec::from_iter(nodes.iter().map(|it| it.id.as_str())).join(", ")
    }
}

fn whereabouts(node: &Node, scene: &Scene) -> String {
    match (scene.holders(&node.id).first(), scene.support(&node.id)) {
        (Some(robot), _) => format!("{} is held by {robot}", node.id),
        (_, Some(under)) if under.surface.is_some_and(|it| it.contains) => {
            format!("{} is in {}", node.id, under.id)
        }
        (_, Some(under)) => format!("{} is on {}", node.id, under.id),
        (None, None) => format!("{} is at {}", node.id, node.center),
    }
}

pub(super) fn answer(tokens: &[Token], setting: Setting<'_>) -> Result<String, Puzzle> {
    let (reader, scene, unclear) = (Reader::new(setting), setting.scene, || Puzzle::Unclear(spoken(tokens)));
    let is_idle = |token: &&Token| {
        token.is_any("is|are|there|do|does|you|see|have|still|currently") || token.role == Role::And
    };
    let mut rest: Vec<Token> = tokens[1..].iter().filter(|token| !is_idle(token)).cloned().collect();
    // What has not been seen is an answer here, and no cause for a search.
    let all = |tokens: &[Token]| {
        let thing = tokens.first().is_none_or(|first| first.link().is_some()).then(|| Token::word("things"));
        match reader.things(&Vec::from_iter(thing.into_iter().chain(tokens.iter().cloned())), &|_| true) {
            Ok(things) => Ok(things.nodes),
            Err(Puzzle::Unseen(words)) => Err(Puzzle::Open(Puzzle::Unseen(words).explain(scene))),
            Err(other) => Err(other),
        }
    };
    let each = |tokens: &[Token], say: &dyn Fn(&Node) -> String| {
        let said = Vec::from_iter(all(tokens)?.into_iter().map(say)).join("; ");
        Ok::<_, Puzzle>(if said.is_empty() {
            format!("nothing that fits \"{}\" has been seen", spoken(tokens))
        } else {
            said
        })
    };
    let unlooked = Vec::from_iter(
        scene.nodes.iter().filter(|it| it.blocks_floor() && it.surface.is_some() && !it.surveyed),
    );
    let caveat = if unlooked.is_empty() {
        String::new()
    } else {
        format!(" (not looked over closely: {})", listed(&unlooked))
    };
    let verdict = |is_so: bool, because: String| format!("{}: {because}", if is_so { "yes" } else { "no" });
    let last = rest.last().cloned().unwrap_or(Token::word(""));
    match tokens[0].lower.as_str() {
        "where" => each(&rest, &|node| whereabouts(node, scene)),
        "how-many" => all(&rest).map(|nodes| format!("{}: {}{caveat}", nodes.len(), listed(&nodes))),
        "how-much" => {
            let at = rest.iter().position(|token| token.link() == Some(Link::In)).ok_or_else(unclear)?;
            each(
                &rest[at + 1..],
                &|node| match node.vessel.as_ref().filter(|vessel| vessel.label.is_some()) {
                    Some(vessel) => format!("{} holds {:.0} mL", node.id, vessel.volume_ml),
                    None => format!("no level of {} has been read", node.id),
                },
            )
        }
        "what" | "which" if rest.first().is_some_and(|first| first.is_any("colour|color")) => {
            each(&rest[1..], &|node| {
                node.hue.map_or(format!("the colour of {} is not known", node.id), |hue| {
                    format!("{} is {hue}", node.id)
                })
            })
        }
        "what" | "which" if last.is_any("holding") => {
            Ok(listed(&Vec::from_iter(scene.nodes.iter().filter(|node| !scene.holders(&node.id).is_empty()))))
        }
        // Such as "which tray is the red puck in".
        "what" | "which" if last.link().is_some() && rest.len() > 2 => {
            each(&rest[1..rest.len() - 1], &|node| whereabouts(node, scene))
        }
        "what" | "which" => {
            rest.pop_if(|last| last.is_any("can") && tokens.iter().any(|token| token.is_any("see")));
            all(&rest).map(|nodes| format!("{}{caveat}", listed(&nodes)))
        }
        _ if tokens.iter().any(|token| token.is_any("there|see|anything")) => {
            all(&rest).map(|nodes| verdict(!nodes.is_empty(), format!("{}{caveat}", listed(&nodes))))
        }
        _ => {
            let is_state = last.is_any("open|closed|shut|upright|standing|fallen|empty");
            let at = if is_state {
                rest.len() - 1
            } else {
                rest.iter().rposition(|it| it.link().is_some()).ok_or_else(unclear)?
            };
            let node = reader
                .things(&rest[..at], &|_| true)?
                .one()
                .map_err(|puzzle| Puzzle::Open(puzzle.explain(scene)))?;
            let door = [State::Open, State::Closed]
                .into_iter()
                .find(|it| it.holds(scene, &state::door_id(&node.id)));
            Ok(match (last.lower.as_str(), door) {
                ("open", Some(door)) => verdict(door == State::Open, format!("{} is {door}", node.id)),
                ("closed" | "shut", Some(door)) => {
                    verdict(door == State::Closed, format!("{} is {door}", node.id))
                }
                ("open" | "closed" | "shut", None) => format!("it is not known whether {} is open", node.id),
                ("upright" | "standing" | "fallen", _) => {
                    let stands = node.tilt() < LEANING_RAD;
                    verdict(
                        stands != last.is_any("fallen"),
                        format!("{} {}", node.id, if stands { "stands" } else { "has fallen over" }),
                    )
                }
                ("empty", _) => {
                    let inside =
                        Vec::from_iter(scene.nodes.iter().filter(|it| scene.rests_on(&it.id, &node.id)));
                    let liquid = node
                        .vessel
                        .as_ref()
                        .map(|it| it.volume_ml)
                        .filter(|ml| *ml > 0.0)
                        .map(|ml| format!("{ml:.0} mL"));
                    verdict(
                        inside.is_empty() && liquid.is_none(),
                        format!("it has {}{caveat}", liquid.unwrap_or(listed(&inside))),
                    )
                }
                _ => verdict(all(&rest)?.contains(&node), whereabouts(node, scene)),
            })
        }
    }
}
