use phy_workspaces::hue::Hue;
use phy_workspaces::scene::Node;
use proptest::prelude::*;

use super::*;
use crate::fixture::Room;

fn room() -> Room {
    let like =
        |class: &'static str, hue| move |node: &mut Node| (node.class, node.hue) = (class.into(), Some(hue));
    Room::workcell()
        .cabinet("store", -3.0, 0.0)
        .tray("t1", 0.6, 0.35)
        .tray("t2", 0.6, -0.35)
        .puck("p1", 0.6, 0.35)
        .puck("p2", 0.6, -0.35)
        .puck("c1", 0.4, 0.1)
        .puck("c2", 0.4, -0.1)
        .puck("c3", 0.3, 0.0)
        .item("j", "jam", 0.7, 0.0)
        .tube("m", 20.0, 0.3, 0.3)
        .tube("w", 200.0, 0.3, -0.3)
        .with("table", like("table", Hue::White))
        .with("store", like("cabinet", Hue::Brown))
        .with("t1", like("tray", Hue::Blue))
        .with("t2", like("tray", Hue::Red))
        .with("p1", like("puck", Hue::Red))
        .with("p2", like("puck", Hue::Blue))
        .with("c1", like("cube", Hue::Red))
        .with("c2", like("cube", Hue::Green))
        .with("c3", like("cube", Hue::Red))
        .with("c3", |node| node.size.x *= 2.0)
        .with("m", like("cup", Hue::White))
        .with("m", |node| node.vessel.iter_mut().for_each(|it| it.capacity_ml = 250.0))
        .with("w", like("bottle", Hue::Brown))
}

fn understood(text: &str) -> String {
    let room = room();
    match read(text, Setting { scene: &room.scene, profiles: &room.profiles, is_searched: true }) {
        Ok(Meaning::Goals(goals)) => Vec::from_iter(goals.iter().map(Goal::to_string)).join("; "),
        Ok(Meaning::Answer(answer)) => answer,
        Err(puzzle) => puzzle.explain(&room.scene),
    }
}

#[track_caller]
fn all_hold(cases: &[(&str, &str)], holds: fn(&str, &str) -> bool) {
    let wrong = cases
        .iter()
        .map(|(text, wanted)| (text, wanted, understood(text)))
        .filter(|(_, wanted, read)| !holds(read, wanted));
    let wrong =
        Vec::from_iter(wrong.map(|(text, wanted, read)| format!("{text}: want `{wanted}`, read `{read}`")));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn things_are_found_by_colour_class_label_size_and_place() {
    let cases = [
        ("Please put the green cube in the left tray.", "c2 in t1"),
        ("move the small red cube to the tray on the right", "c1 in t2"),
        ("put the puck in the left tray on the table", "p1 on table"),
        ("Could you put the jam next to the big cube?", "j within 0.16 m of c3"),
        ("place the green cube to the left of the red puck", "c2 left of p1"),
        ("put all the cubes in the blue tray", "every cube in t1"),
        ("put everything in the left tray into the right tray", "every thing from t1 in t2"),
        ("put two red cubes in the cabinet", "at least 2 × red cube on store"),
        ("put all the cubes except the green one in the left tray", "c1 in t1; c3 in t1"),
        ("put the red and the blue puck on the table", "p1 on table; p2 on table"),
        ("put the jam in the left tray and the green cube in the other tray", "j in t1; c2 in t2"),
        ("把绿色的方块放进左边的托盘里", "c2 in t1"),
        ("请把左边托盘里的圆盘放到桌子上", "p1 on table"),
        ("把所有方块都放到蓝色托盘里", "every cube in t1"),
        ("把果酱放在绿方块的右边", "j right of c2"),
    ];
    all_hold(&cases, |read, wanted| read == wanted);
}

#[test]
fn each_verb_has_its_goals_and_then_begins_a_stage() {
    let cases = [
        ("swap the two pucks", "p1 in t2; p2 in t1"),
        ("sort the pucks by colour", "p1 in t2; p2 in t1"),
        ("stack the red cubes", "c1 on c3"),
        ("pick up the jam and put it in the left tray", "j in t1"),
        ("stack the red cubes in the left tray", "c1 on c3; c3 in t1"),
        ("pick up the green cube next to the small red cube", "c2 held by arm"),
        ("fetch the jam on the table", "j held by arm"),
        ("take the red puck out of the tray", "p1 not in t1"),
        ("empty the right tray", "every thing from t2 not in t2"),
        ("open the cabinet, put the jam in it and close it", "j on store; store.door closed"),
        ("put the jam in the left tray, then put it on the table", "j in t1; j on table (stage 2)"),
        ("pour 30 ml of water into the cup", "m filled to 50 ± 10 mL"),
        ("fill the cup to 100mL", "m filled to 100 ± 10 mL"),
        ("stand the jam up", "j upright"),
        ("bring m to pH 6 and shut the cabinet", "m at pH 6 ± 0.15; store.door closed"),
        ("先打开柜子，然后把果酱放进去", "store.door open; j on store (stage 2)"),
        ("往杯子里倒30毫升水", "m filled to 50 ± 10 mL"),
        ("交换红色圆盘和蓝色圆盘的位置", "p1 in t2; p2 in t1"),
        ("从左边的托盘里拿出圆盘", "p1 not in t1"),
    ];
    all_hold(&cases, |read, wanted| read == wanted);
}

#[test]
fn questions_are_answered_and_nothing_is_guessed() {
    let cases = [
        ("Where's the red puck?", "p1 is in t1"),
        ("how many cubes are there?", "3: c1, c2, c3"),
        ("what is in the right tray", "p2"),
        ("is the cabinet open?", "no: store is closed"),
        ("Is the jam on the table?", "yes: j is on table"),
        ("桌子上有几个红色方块？", "2: c1, c3"),
        ("蓝色圆盘在哪里", "p2 is in t2"),
        (
            "put the red cube in the left tray",
            "which do you mean by \"the red cube\": c1 (red cube) or c3 (red cube)?",
        ),
        ("put the jam in the tray", "which do you mean by \"the tray\""),
        ("put the banana on the table", "nothing was found that fits \"the banana\"; there are: table,"),
        ("grab the jam in the left tray", "nothing was found that fits"),
        ("put the jam away", "where should"),
        ("don't put the jam in the left tray", "with no model"),
        ("put the jam in the left tray if it is empty", "with no model"),
        ("不要把果酱放进左边的托盘", "with no model"),
        ("put the jam in the left tray and dance", "nothing was found that fits"),
        ("how many pucks are there nowadays?", "nothing was found that fits"),
    ];
    all_hold(&cases, |read, wanted| read.starts_with(wanted));
}

/// Up to a dozen words from these tables, with a few of any other kind.
fn jumbles(words: Vec<&'static str>, between: &'static str) -> impl Strategy<Value = String> {
    let common = "put take swap stack pour clear is what the red cube jam tray left it them all two and then in on of to 0 ml , \
        except top 把 方块 放 里 的 吗 和 在 ，";
    let word = prop_oneof![
        4 => proptest::sample::select(words).prop_map(str::to_owned),
        8 => proptest::sample::select(Vec::from_iter(common.split(' ').filter(|it| it.is_ascii() != between.is_empty()))).prop_map(str::to_owned),
        1 => "\\PC{1,3}",
    ];
    proptest::collection::vec(word, 0..12).prop_map(move |words| words.join(between))
}

fn english() -> Vec<&'static str> {
    let phrases = (lexicon::ROLES.iter().map(|it| it.1))
        .chain(lexicon::SYNONYMS.iter().chain(lexicon::MARKERS).map(|it| it.1))
        .chain(lexicon::CLOSING.iter().map(|it| it.2));
    phrases.flat_map(|it| it.split('|').take(3)).collect()
}

fn chinese() -> Vec<&'static str> {
    chinese::gloss::GRAMMAR
        .iter()
        .flat_map(|it| it.1.split('|').take(2))
        .chain(["两", "50毫升", "号"])
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_words_give_goals_about_what_exists_or_none(text in prop_oneof![jumbles(english(), " "), jumbles(chinese(), "")]) {
        static ROOM: std::sync::LazyLock<Room> = std::sync::LazyLock::new(room);
        let setting = Setting { scene: &ROOM.scene, profiles: &ROOM.profiles, is_searched: true };
        for text in [format!("put the {text}"), format!("把{text}放进托盘"), text] {
            if let Ok(Meaning::Goals(goals)) = read(&text, setting) {
                prop_assert!(!goals.is_empty() && exact::names_only_known(&goals, &ROOM.scene));
            }
        }
    }
}
