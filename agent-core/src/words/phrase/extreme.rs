//! The words that compare things, such as `biggest`, `left` and `middle`.

use phy_workspaces::geometry::{Point, Pose};
use phy_workspaces::scene::Node;

/// Places and sizes that differ by less are the same.
const SAME_M: f64 = 0.01;
const SAME_SHARE: f64 = 0.08;
/// Of a range, what is at one end is big, and what is between the ends is neither big nor small.
const END_SHARE: f64 = 0.4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scale {
    Size,
    Height,
    Length,
    Width,
    Mass,
    /// Ahead of the viewer, and to the left.
    Depth,
    Across,
    /// From the viewer, unless a place is given.
    Distance(Option<Point>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Extreme {
    pub scale: Scale,
    /// Which end is meant. With 0, it is the middle.
    pub sign: f64,
    /// "The big ones" are a group, and "the biggest" only the first.
    pub is_superlative: bool,
}

/// The plain words, and then those that compare.
#[rustfmt::skip]
const WORDS: [(Scale, f64, &str, &str); 18] = [
    (Scale::Size, 1.0, "big|large|huge|bigger|larger", "biggest|largest"),
    (Scale::Size, -1.0, "small|little|tiny|smaller", "smallest|tiniest|littlest"),
    (Scale::Size, 0.0, "medium", ""),
    (Scale::Height, 1.0, "tall|taller", "tallest"),
    (Scale::Height, -1.0, "short|shorter", "shortest"),
    (Scale::Length, 1.0, "long|longer", "longest"),
    (Scale::Width, 1.0, "wide|wider", "widest"),
    (Scale::Width, -1.0, "narrow|narrower", "narrowest"),
    (Scale::Mass, 1.0, "heavy|heavier", "heaviest"),
    (Scale::Mass, -1.0, "lighter", "lightest"),
    (Scale::Across, 1.0, "left", "leftmost"),
    (Scale::Across, -1.0, "right", "rightmost"),
    (Scale::Across, 0.0, "middle|centre|center|central", ""),
    (Scale::Depth, -1.0, "front", "frontmost"),
    (Scale::Depth, 1.0, "rear|back", "rearmost|backmost"),
    (Scale::Distance(None), -1.0, "near|nearer|closer", "nearest|closest"),
    (Scale::Distance(None), 1.0, "far|farther|further", "farthest|furthest"),
    (Scale::Height, -1.0, "flat|flatter", "flattest"),
];

impl Extreme {
    pub fn of(word: &str) -> Option<Self> {
        let is_in = |words: &str| words.split('|').any(|it| it == word);
        let (scale, sign, _, most) = WORDS.iter().find(|(.., plain, most)| is_in(plain) || is_in(most))?;
        Some(Self { scale: *scale, sign: *sign, is_superlative: is_in(most) })
    }

    /// Two that differ by less than 1 are alike.
    pub fn score(self, node: &Node, viewer: Pose) -> Option<f64> {
        let (Point { x, y, z }, at) = (node.own_size(), viewer.to_local(node.center));
        let value = match self.scale {
            Scale::Size => (x * y * z).cbrt().ln() / SAME_SHARE,
            Scale::Height => z.ln() / SAME_SHARE,
            Scale::Length => x.max(y).max(z).ln() / SAME_SHARE,
            Scale::Width => x.max(y).ln() / SAME_SHARE,
            Scale::Mass => node.mass_kg?.ln() / SAME_SHARE,
            Scale::Depth => at.x / SAME_M,
            Scale::Across => at.y / SAME_M,
            Scale::Distance(None) => at.x.hypot(at.y) / SAME_M,
            Scale::Distance(Some(from)) => (node.center.x - from.x).hypot(node.center.y - from.y) / SAME_M,
        };
        Some(if self.sign < 0.0 { -value } else { value }).filter(|it| it.is_finite())
    }

    /// With none, it is not clear which are meant.
    pub fn chosen<'a>(self, nodes: &[&'a Node], viewer: Pose, choice: Choice) -> Option<Vec<&'a Node>> {
        if nodes.len() < 2 {
            return Some(nodes.iter().copied().filter(|_| !matches!(choice, Choice::Rank(1..))).collect());
        }
        let mut scored: Vec<(f64, &Node)> =
            nodes.iter().map(|node| Some((self.score(node, viewer)?, *node))).collect::<Option<_>>()?;
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (most, least) = (scored[0].0, scored[scored.len() - 1].0);
        let like =
            |score: f64| scored.iter().filter(|it| (it.0 - score).abs() < 1.0).map(|it| it.1).collect();
        let above =
            |bar: f64| Vec::from_iter(scored.iter().filter(|it| it.0 > bar.min(most - 1.0)).map(|it| it.1));
        let end = above(most - END_SHARE * (most - least));
        match choice {
            _ if self.sign == 0.0 => {
                let inner = Vec::from_iter(
                    scored.iter().filter(|it| most - it.0 >= 1.0 && it.0 - least >= 1.0).map(|it| it.1),
                );
                let median = (scored.len() % 2 == 1 && self.scale == Scale::Across)
                    .then(|| like(scored[scored.len() / 2].0));
                median.or(Some(inner)).filter(|it| !it.is_empty())
            }
            Choice::Rank(rank) => Some(scored.get(rank).map_or(Vec::new(), |it| like(it.0))),
            Choice::First(count) => Some(above(scored.get(count.checked_sub(1)?)?.0 - 1.0)),
            // "The left cube" is the leftmost, while "the small cube" may be any small one.
            Choice::One if self.is_superlative || !matches!(self.scale, Scale::Size) => Some(like(most)),
            Choice::One => Some(above(most - (most - least) / 4.0)),
            Choice::Group if self.is_superlative => Some(like(most)),
            Choice::Group => (end.len() == above(least + END_SHARE * (most - least)).len()).then_some(end),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Choice {
    One,
    Group,
    First(usize),
    Rank(usize),
}
