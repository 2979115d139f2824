//! Lasting quirks of a world: what tasks have shown of them, and when they stop being believed.

use phy_workspaces::geometry::round;
use phy_workspaces::text;

use super::episode::{Episode, Quirk};
use super::insight::{Insight, Kind, MIN_SUPPORT, Standing, slug};
use super::strength::SHARES;

/// A precaution hides whether it is still needed. So after this many tasks have taken it, one does without.
pub(super) const TRUSTED_TASKS: usize = 8;
const SAME_PLACE_M: f64 = 0.3;
const SAME_SHARE: f64 = 0.03;

impl Quirk {
    fn is_about_the_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Blocks { at, .. }, Self::Blocks { at: other, .. }) => {
                at.ground_distance(*other) < SAME_PLACE_M
            }
            (Self::Strength { stock, .. }, Self::Strength { stock: other, .. }) => stock == other,
            _ => self == other,
        }
    }

    fn share(&self) -> Option<f64> {
        match self {
            Self::Strength { share, .. } => Some(*share),
            _ => None,
        }
    }

    fn insight(self, support: usize) -> Insight {
        let (name, text) = match &self {
            Self::Slips { object } => {
                (slug(&["slips", object]), format!("{object} slips out of the usual grip. Grip it firmly."))
            }
            Self::Blocks { at, near } => {
                let mark = &text::digest(at.rounded(0).to_string().as_bytes())[..6];
                let text = format!(
                    "Something that the map does not show blocks the floor near {near}. Go round it."
                );
                (slug(&["blocked", near, mark]), text)
            }
            Self::Strength { stock, share } => {
                let (how, dose) = if *share < 1.0 { ("weaker", "more") } else { ("stronger", "less") };
                (slug(&["strength", stock]), format!("{stock} is {how} than its label. Dose {dose} of it."))
            }
        };
        Insight::new(name, Kind::Quirk(self), support, text)
    }
}

/// What each task showed of one quirk, with the task's place among the episodes.
type Showings<'e> = Vec<(usize, &'e Quirk)>;

pub(super) fn insights(episodes: &[Episode]) -> impl Iterator<Item = Insight> {
    let mut groups: Vec<Showings<'_>> = Vec::new();
    for (place, episode) in episodes.iter().enumerate() {
        for quirk in &episode.quirks {
            match groups.iter_mut().find(|group| group[0].1.is_about_the_same(quirk)) {
                Some(group) if group.iter().any(|(earlier, _)| *earlier == place) => {}
                Some(group) => group.push((place, quirk)),
                None => groups.push(vec![(place, quirk)]),
            }
        }
    }
    groups.into_iter().filter_map(|showings| match showings[0].1 {
        Quirk::Strength { stock, .. } => of_a_stock(stock, &showings),
        _ => of_a_mishap(&showings, episodes),
    })
}

fn of_a_mishap(showings: &Showings<'_>, episodes: &[Episode]) -> Option<Insight> {
    let (insight, (last, _)) = (showings[0].1.clone().insight(showings.len()), showings.last()?);
    let trusting =
        episodes[last + 1..].iter().filter(|episode| episode.heeded.contains(&insight.name)).count();
    Some(match trusting < TRUSTED_TASKS {
        true => insight,
        false => insight.held_back(Standing::Outgrown, format!("nothing has shown it in {trusting} tasks")),
    })
}

/// Every task that uses a stock measures it anew, so the last one counts, with those that agree with it.
fn of_a_stock(stock: &str, showings: &Showings<'_>) -> Option<Insight> {
    let shares =
        || showings.iter().rev().filter_map(|(_, quirk)| quirk.share()).filter(|it| SHARES.contains(it));
    let is_off = |share: &f64| (share - 1.0).abs() > SAME_SHARE;
    let last_off = shares().find(is_off)?;
    let agreeing: Vec<f64> = shares()
        .skip_while(|share| !is_off(share))
        .take_while(|share| (share - last_off).abs() <= SAME_SHARE)
        .collect();
    let recent = &agreeing[..agreeing.len().min(MIN_SUPPORT)];
    let share = round(recent.iter().sum::<f64>() / recent.len() as f64, 3);
    let insight = Quirk::Strength { stock: stock.to_owned(), share }.insight(agreeing.len());
    Some(match shares().next().as_ref().is_some_and(is_off) {
        true => insight,
        false => insight.held_back(Standing::Outgrown, "the last task found it true to its label".to_owned()),
    })
}
