//! Chinese, put into the English that the rest reads: word by word, and then into that language's order.

use phy_workspaces::scene::Scene;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Gloss<'a> {
    Word(&'a str),
    Verb(&'a str),
    Particle(&'a str),
    /// It follows its noun, where the English link comes first.
    Place(&'a str),
    /// It says what the next noun is to the verb, and for a target, the link to use if none follows.
    Object,
    Source,
    Target(&'a str),
    Ask(&'a str),
    /// The end of a clause, and what joins it to the next.
    Stop(&'a str),
    Idle,
}

use Gloss::{Ask, Idle, Object, Particle, Place, Source, Stop, Target, Verb, Word};

#[rustfmt::skip]
const GRAMMAR: &[(Gloss<'static>, &str)] = &[
    (Verb("put"), "放|摆|搬|移|挪|装|丢|扔|收|放置|摆放|移动|转移|送|递|交|归"),
    (Verb("fetch"), "拿|取|抓|捡|拾|举|提|端|夹|拿着|拿住|抓住|握住"),
    (Verb("remove"), "移开|移走|移除|拿走|拿开|取走|拿掉"),
    (Verb("stack"), "叠|堆|摞|叠放|堆叠"), (Verb("swap"), "交换|互换|对调|调换|换"), (Verb("sort"), "分类|分拣|分"),
    (Verb("clear"), "清空|腾空|清理"), (Verb("tidy"), "整理|收拾"),
    (Verb("open"), "打开|拉开|开"), (Verb("close"), "关上|关闭|关好|合上|关掉|关|推上"),
    (Verb("pour"), "倒|加"), (Verb("fill"), "灌|加满|注满"),
    (Verb("stand"), "扶|扶正|扶起|立|竖|摆正|放正|立正|扶直"), (Verb("inspect"), "检查|查看|看看|看一下|看一看|检验|观察"),
    (Particle("up"), "起来|起"), (Particle("out"), "出来|出|出去|下来"), (Particle("down"), "下"), (Particle("me"), "给我"),
    (Particle("by colour"), "按颜色|按照颜色|根据颜色"), (Particle("in it"), "进去"), (Particle("on it"), "上去"),
    (Place("in"), "里|里面|里边|中|内|当中"), (Place("on"), "上|上面|上边|顶上|上方"), (Place("near"), "旁|旁边|附近|边上"),
    (Place("left"), "左|左边|左侧|左面|左手边"), (Place("right"), "右|右边|右侧|右面|右手边"),
    (Place("in front of"), "前|前面|前边|前方"), (Place("behind"), "后面|后边|后方"),
    (Object, "把|将"), (Source, "从"), (Target("to"), "到|至|给|回|回到"), (Target("on"), "在"), (Target("into"), "进|入|往|向|进到"),
    (Ask("where is"), "在哪|在哪里|在哪儿|哪里|哪儿|在什么地方|在什么位置"), (Ask("what colour is"), "什么颜色"),
    (Ask("how many"), "几|多少"), (Ask("what"), "什么|哪些|啥|哪个|哪"), (Ask("is"), "吗|是不是|是否|有没有|了吗|了没"),
    (Stop("then"), "然后|再|接着|之后|以后|随后|最后|后"), (Stop("and"), "，|,|。|；|;|！|!|？|?|并|并且|同时"),
    (Idle, "请|麻烦|帮我|帮忙|你|您|能|可以|能不能|先|首先|的|了|吧|呢|呀|啊|一下|个|只|颗|枚|件|色|这|那|有|是|一共|总共|现在|目前|过来|来|去|好|走|位置|谢谢|一起|也|着|写着|标着|贴着|标签|标有|那边|分别|用|为|任意|随便|“|”|「|」|机器人"),
    (Word("and"), "和|与|跟|以及|、"), (Word("all"), "所有|全部|都|全|全都|每"), (Word("it"), "它|其"), (Word("them"), "它们"),
    (Word("not"), "不|别|不要|不许|禁止|勿|除了|如果|或|或者|没"), (Word("ml"), "毫升"), (Word("other"), "另|另外|另一|其他|其余"),
    (Word("the two"), "这两|那两"), (Word("the three"), "这三|那三"), (Word("open"), "开着|打开着|打开的"), (Word("closed"), "关着|关着的"),
    (Word("fallen"), "倒了|倒下|倒下的|倒着|倒的|倒掉的|翻倒|躺着|倒了的|歪倒"), (Word("empty"), "空的"),
];

/// Each English word with its Chinese ones.
const WORDS: &str = "red 红;orange 橙 橘 橘黄;yellow 黄;green 绿;blue 蓝;purple 紫;pink 粉 粉红;brown 棕 褐 咖啡色;white 白;grey 灰;black 黑;\
    big 大 最大 较大;small 小 最小 较小;tall 高 最高;short 矮;one 一;two 两 二;three 三;four 四;five 五;six 六;seven 七;eight 八;nine 九;ten 十;\
    thing 东西 物体 物品 物件;cube 方块 立方体 正方体 积木 块 木块;box 盒 盒子 箱子;ball 球;puck 圆盘 圆片 圆饼 圆块 冰球 棋子 圆柱块;cylinder 圆柱 圆柱体;\
    tray 托盘;bowl 碗;plate 盘 盘子 碟 碟子;cup 杯 杯子 水杯 茶杯;bottle 瓶 瓶子;water bottle 水瓶;can 罐 罐子 罐头 易拉罐;tube 试管;rack 试管架;\
    table 桌 桌子 桌面 台子 台面 工作台;shelf 架 架子 货架 书架 搁板 置物架;drawer 抽屉;cabinet 柜 柜子 橱柜;door 门;water 水;sponge 海绵;soap 肥皂;\
    tea 茶 茶叶;jam 果酱;milk 牛奶;coffee 咖啡;cereal 麦片;salt 盐;sugar 糖;apple 苹果;banana 香蕉;pipette 移液器 移液枪;probe 探头";

fn is_han(letter: char) -> bool {
    ('\u{4e00}'..='\u{9fff}').contains(&letter)
}

/// The longest word at each place. The scene's own names come first, and what is not known stays as it is.
fn glosses<'a>(mut text: &'a str, scene: &'a Scene) -> Vec<Gloss<'a>> {
    let grammar = GRAMMAR.iter().flat_map(|(gloss, words)| words.split('|').map(|word| (word, *gloss)));
    let nouns = WORDS.split(';').flat_map(|entry| {
        let (english, chinese) = entry.trim().split_at(entry.trim().find(is_han).unwrap_or(0));
        chinese.split(' ').map(|word| (word, Word(english.trim())))
    });
    let names = scene.nodes.iter().flat_map(|node| [&node.id, &node.class]).chain(scene.robots.keys());
    let known: Vec<(&str, Gloss<'a>)> = grammar
        .chain(nouns)
        .chain(names.filter(|it| it.contains(is_han)).map(|it| (it.as_str(), Word(it))))
        .collect();
    let mut glosses = Vec::new();
    while let Some(first) = text.trim_start().chars().next() {
        text = text.trim_start();
        let plain =
            text.find(|it: char| !it.is_ascii_alphanumeric() && !"_-.".contains(it)).unwrap_or(text.len());
        let found =
            known.iter().filter(|(word, _)| text.starts_with(word)).max_by_key(|(word, _)| word.len());
        let unknown = &text[..plain.max(first.len_utf8())];
        let (word, gloss) = found.copied().unwrap_or((unknown, Word(unknown)));
        glosses.extend((gloss != Idle).then_some(gloss));
        text = &text[word.len()..];
    }
    glosses
}

fn link(place: &str) -> String {
    if ["left", "right"].contains(&place) { format!("{place} of") } else { place.to_owned() }
}

/// 托盘里的球 is "ball in tray", and 左边的托盘 is "left tray".
fn phrase(glosses: &[Gloss<'_>]) -> String {
    if let Some(at) = glosses.iter().position(|gloss| *gloss == Word("and")) {
        return format!("{} and {}", phrase(&glosses[..at]), phrase(&glosses[at + 1..]));
    }
    let place = glosses
        .iter()
        .enumerate()
        .rev()
        .find_map(|(at, gloss)| if let Place(it) = gloss { Some((at, *it)) } else { None });
    let is_adjective =
        |at: usize| glosses[..at].iter().all(|it| matches!(it, Word("all" | "one" | "two") | Target(_)));
    match place {
        Some((at, place)) if !is_adjective(at) => {
            let head =
                Some(phrase(&glosses[at + 1..])).filter(|it| !it.is_empty()).unwrap_or("things".to_owned());
            format!("{head} {} {}", link(place), phrase(&glosses[..at]))
        }
        _ => {
            let word = |gloss: &Gloss<'_>| match gloss {
                Word(word) | Place(word) => Some((*word).to_owned()),
                _ => None,
            };
            Vec::from_iter(glosses.iter().filter_map(word)).join(" ")
        }
    }
}

/// With its link first. `usual` is for a place that has none after it.
fn place(glosses: &[Gloss<'_>], usual: &str) -> String {
    match glosses {
        [] => String::new(),
        [Place(only)] => format!("{} it", link(only)),
        [noun @ .., Place("in")] => format!("into {}", phrase(noun)),
        [noun @ .., Place("on")] => format!("onto {}", phrase(noun)),
        [noun @ .., Place(last)] => format!("{} {}", link(last), phrase(noun)),
        noun => format!("{usual} {}", phrase(noun)),
    }
}

#[derive(Default)]
struct Command<'a> {
    verb: Option<&'a str>,
    particles: Vec<&'a str>,
    /// The object, the source and the target.
    parts: [Vec<Gloss<'a>>; 3],
    usual_link: &'a str,
}

impl Command<'_> {
    fn english(&self) -> String {
        let [object, source, target] = &self.parts;
        let (verb, particles) = (self.verb.unwrap_or_default(), self.particles.join(" "));
        let object = if object.is_empty() {
            "it".to_owned()
        } else {
            phrase(object.strip_suffix(&[Place("in")]).unwrap_or(object))
        };
        let source = match &source[..] {
            [] => String::new(),
            [noun @ .., Place(_)] | noun => format!("from {}", phrase(noun)),
        };
        let (front, back) = if particles.ends_with(" it") { ("", &*particles) } else { (&*particles, "") };
        format!(
            "{verb} {front} {object} {source} {} {back}",
            place(target, if self.usual_link.is_empty() { "to" } else { self.usual_link })
        )
    }
}

/// Each verb begins another.
fn commands(glosses: &[Gloss<'_>]) -> String {
    let (mut commands, mut part) = (vec![Command::default()], 0);
    for (index, gloss) in glosses.iter().enumerate() {
        let has_verb = commands.last().is_some_and(|last| last.verb.is_some());
        // In 叠放 or 收拾到, the second verb only finishes the first.
        let is_second = matches!(gloss, Verb(_)) && index > 0 && matches!(glosses[index - 1], Verb(_));
        if has_verb && !is_second && matches!(gloss, Verb(_) | Object | Source) {
            commands.push(Command::default());
            part = 0;
        }
        let Some(command) = commands.last_mut() else { break };
        match *gloss {
            Verb(verb) => {
                command.verb = command.verb.or(Some(verb));
                part = if command.parts[0].is_empty() || ["pour", "swap"].contains(&verb) { 0 } else { 2 };
            }
            Particle(word) => command.particles.push(word),
            Object => part = 0,
            Source => part = 1,
            // In 倒在桌上的罐子, it is part of the object.
            Target("on") if command.verb.is_none() && part == 0 && !command.parts[0].is_empty() => {}
            Target(link) => (part, command.usual_link) = (2, link),
            Ask(_) | Stop(_) | Idle => {}
            Word("all") if part == 1 => command.parts[0].push(*gloss),
            Word(_) | Place(_) => command.parts[part].push(*gloss),
        }
    }
    Vec::from_iter(commands.iter().map(Command::english)).join(" and ")
}

fn question(ask: &str, glosses: &[Gloss<'_>]) -> String {
    let at = glosses.iter().position(|gloss| matches!(gloss, Target("on"))).filter(|at| *at > 0);
    let state = glosses.iter().find_map(|gloss| match gloss {
        Word(word @ ("open" | "closed" | "empty")) | Verb(word @ "open") => Some(*word),
        Verb("close") => Some("closed"),
        _ => None,
    });
    let rest = Vec::from_iter(glosses.iter().copied().filter(|gloss| Some(*gloss) != state.map(Word)));
    match (ask, at, state) {
        ("is", _, Some(state)) => format!("is {} {state}", phrase(&rest)),
        ("is", Some(at), _) => format!(
            "is {} {}",
            phrase(&glosses[..at]),
            place(&glosses[at + 1..], "on").replacen("to ", " ", 1)
        ),
        ("is", None, _) => format!("is there {}", phrase(glosses)),
        ("what", Some(at), _) => format!("where is {}", phrase(&glosses[..at])),
        ("how many", ..) if glosses.contains(&Word("water")) => format!("how much {}", phrase(glosses)),
        _ => format!("{ask} {}", phrase(glosses)),
    }
}

/// Any other text stays as it is.
pub(super) fn in_english(text: &str, scene: &Scene) -> String {
    let glosses = glosses(text, scene);
    let has_grammar = text.contains(is_han) && glosses.iter().any(|it| matches!(it, Verb(_) | Ask(_)));
    if !has_grammar || glosses.len() > super::MAX_WORDS {
        return text.to_owned();
    }
    let is_command = glosses.contains(&Object)
        || glosses.iter().any(|it| matches!(it, Verb(verb) if !["open", "close", "inspect"].contains(verb)));
    let asks = || glosses.iter().filter_map(|gloss| if let Ask(ask) = gloss { Some(*ask) } else { None });
    let is_request =
        asks().all(|ask| ask == "is") && (is_command || matches!(glosses.first(), Some(Verb(_))));
    if let Some(ask) = asks().next().filter(|_| !is_request) {
        return question(ask, &glosses);
    }
    let clause = |glosses: &[Gloss<'_>]| match glosses {
        [Stop(joint)] => (*joint).to_owned(),
        [clause @ .., Stop(joint)] => format!("{} {joint}", commands(clause)),
        clause => commands(clause),
    };
    Vec::from_iter(glosses.split_inclusive(|gloss| matches!(gloss, Stop(_))).map(clause)).join(" ")
}
