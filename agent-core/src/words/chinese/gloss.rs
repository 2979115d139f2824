//! Chinese text, cut into words, each with its part and its English.

use std::sync::LazyLock;

use phy_workspaces::scene::Scene;

use crate::words::{MAX_WORDS, nouns};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gloss<'a> {
    /// A noun, or what is not known.
    Word(&'a str),
    Quality(&'a str),
    Color(&'a str),
    Count(f64),
    Millilitres(f64),
    The,
    /// 所有, which stands before its noun, and 都, which stands before the verb.
    All,
    Each,
    Other,
    And,
    Of,
    Is,
    Has,
    /// It follows its noun, where the English link comes first.
    Place(&'a str),
    /// It comes first in what describes a noun, as in 靠近碗的球.
    Relation(Relation),
    Verb(&'a str),
    Particle(&'a str),
    /// It says what the next noun is to the verb, and for a target, the link to use if none follows.
    Object,
    Source,
    Target(&'a str),
    /// 除了 comes before what is left out, and 以外 and 除外 after it.
    Except,
    ExceptEnd,
    Spared,
    Ask(Ask),
    /// It makes a request of a question.
    Polite,
    Wish,
    /// The end of a clause, and what joins it to the next.
    Stop(&'a str),
    Barred,
    Idle,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Near,
    Distance,
    Than,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ask {
    Where,
    Color,
    HowMany,
    What,
    Which,
    /// 吗, which also ends a request.
    Maybe,
    Whether,
    Or,
}

use Gloss::{
    All, And, Barred, Color, Count, Each, Except, ExceptEnd, Has, Idle, Is, Millilitres, Object, Of, Other,
    Particle, Place, Polite, Quality, Source, Spared, Stop, Target, The, Verb, Wish, Word,
};

#[rustfmt::skip]
pub const GRAMMAR: &[(Gloss<'static>, &str)] = &[
    (Verb("put"), "放|摆|搬|移|挪|装|丢|扔|收|搁|塞|投|运|推|带|放置|摆放|移动|挪动|转移|搬运|送|递|交|归|存放|收纳|收集|集中|归拢|归置|归还|安放|留|置|弄|拨"),
    (Verb("fetch"), "拿|取|抓|捡|拾|举|提|抬|端|夹|拎|掏|挑|选|挑选|挑出|选出|抓取|拿取|拾取|夹取|拿着|拿住|抓住|握住|夹住|举着|端着|抓着|拿稳"),
    (Verb("remove"), "移开|移走|移除|拿走|拿开|取走|拿掉|挪开|挪走|搬走|搬开|撤走|撤掉|清走|清掉|收走|去掉"),
    (Verb("stack"), "叠|堆|摞|垒|码|搭|叠放|堆叠|叠加|搭塔|搭个塔|搭一个塔|搭一座塔|叠一个塔|堆一个塔|叠一座塔"),
    (Verb("swap"), "交换|互换|对调|调换|对换|换|换换|调个个儿"), (Verb("sort"), "分类|分拣|分|分开|分一分|归类"),
    (Verb("clear"), "清空|腾空|清理|清|搬空|拿空|倒空"), (Verb("tidy"), "整理|收拾"),
    (Verb("open"), "打开|拉开|开|开启|敞开|拉出"), (Verb("close"), "关上|关闭|关好|合上|关掉|关|推上|关紧|关严|关起来|推回去"),
    (Verb("pour"), "倒|加|注|添|添加|斟|兑|量取|倾倒"), (Verb("fill"), "灌|盛|加满|注满|装满|倒满|补"),
    (Verb("stand"), "扶|扶正|扶起|立|竖|摆正|放正|立正|扶直|竖直|竖立|直立|站|竖着放|立着放|弄正"),
    (Verb("inspect"), "检查|查看|看|看看|看一看|检验|观察|检视|检测|察看|瞧瞧|瞧|扫描|查|查查"), (Verb("find"), "找|找到|找出|找找|寻找"),
    (Particle("up"), "起来|起"), (Particle("out"), "出来|出|出去|下来"), (Particle("down"), "下"),
    (Particle("me"), "给我|过来|到我这|到我这里|到我这儿|在手里|在手上"), (Particle("first"), "先|首先|第一步"), (Particle("too"), "也"),
    (Particle("by colour"), "按颜色|按照颜色|根据颜色|依颜色|对应颜色的|颜色对应的|同色的|同颜色的|对应的|各自的"),
    (Particle("into it"), "进去|进来"), (Particle("onto it"), "上去"), (Particle("respectively"), "分别"), (Particle("each"), "各"),
    (Particle("from bottom to top"), "从下到上|从下往上|自下而上|由下到上|由下往上"), (Particle("from top to bottom"), "从上到下|从上往下|自上而下"),
    (Particle("by size"), "从大到小|由大到小|按大小"), (Particle("smallest first"), "从小到大|由小到大"), (Particle("in that order"), "依次|按顺序"),
    (Place("in"), "里|里面|里边|里头|内|内部"), (Place("among"), "中|当中|之中"), (Place("on"), "上|上面|上边|上头|顶上|上方|顶部|之上"),
    (Place("near"), "旁|旁边|附近|边上|边|跟前|一旁|旁边儿"), (Place("under"), "下面|下边|底下|下方|最下面|最底下|底部|最下边|最底层"),
    (Place("left"), "左|左边|左侧|左面|左手边|左方|靠左|左边儿"), (Place("right"), "右|右边|右侧|右面|右手边|右方|靠右|右边儿"),
    (Place("front"), "前|前面|前边|前方|前头|正前方"), (Place("rear"), "后面|后边|后方|后头|背后|正后方"), (Place("middle"), "中间|之间|正中间"),
    (Gloss::Relation(Relation::Near), "靠近|挨着|紧挨着|紧挨|靠着|紧靠|贴近|邻近"), (Gloss::Relation(Relation::Distance), "离|距离|距"),
    (Gloss::Relation(Relation::Than), "比"),
    (Object, "把|将|对|只把|给我把"), (Source, "从|用|由"), (Target("to"), "到|至|直到有|给|回|回到|于"), (Target("at"), "在|位于"), (Target("into"), "进|入|往|向|朝|进到"),
    (Gloss::Ask(Ask::Where), "在哪|在哪里|在哪儿|哪里|哪儿|在什么地方|在什么位置|在哪个位置|去哪了|去哪儿了|去哪里了"),
    (Gloss::Ask(Ask::Color), "什么颜色|啥颜色|什么色|颜色是什么|哪种颜色"), (Gloss::Ask(Ask::HowMany), "几|多少|数一数|数数|数一下"),
    (Gloss::Ask(Ask::What), "什么|啥|些什么"), (Gloss::Ask(Ask::Which), "哪些|哪|哪一|哪几"), (Gloss::Ask(Ask::Maybe), "吗|么|嘛"),
    (Gloss::Ask(Ask::Whether), "是不是|是否|了吗|了么|了没|了没有|对吗|对不对|对吧|是吗|是吧"), (Gloss::Ask(Ask::Or), "还是"),
    (Stop("then"), "然后|再|接着|接下来|之后|以后|随后|最后|后|其次|完了|完成后|做完后|完成之后|紧接着|第二步|第三步|才|放好后|放好之后|放好以后|放完后|放完之后|放完以后"),
    (Stop("before"), "之前|以前"), (Stop("and"), "，|,|；|;|：|:|并|并且|同时|而|顺便|另外，|不过|但是|但"), (Stop("."), "。|！|!|？|?|."),
    (Polite, "请|麻烦|帮我|帮忙|帮|能|可以|可|能不能|能否|可否|可不可以|劳驾|拜托|方便"),
    (Wish, "我想|我要|我想要|我需要|我希望|希望|确保|保证|保持|让|使|应该|应当|该|要|需要|必须|得"),
    (Idle, "你|您|了|吧|呢|呀|啊|哦|啦|哈|一下|下下|个|只|颗|枚|件|张|支|根|条|本|块儿|色|颜色|一共|总共|共|现在|目前|当前|来|去|好|完|走|着|位置|顺序|\
        谢谢|谢谢你|多谢|谢啦|辛苦了|你好|嘿|喂|一起|一块儿|在一起|到一起|写着|写有|标着|贴着|标签|标签上|标有|标记为|贴有|印着|叫|名叫|为|任意|随便|随意|任选|\
        “|”|‘|’|「|」|\"|（|）|机器人|小机器人|请问|告诉我|告诉|我想知道|知道|问一下|好吗|行吗|可以吗|好不好|行不行|好么|就行|就好|就可以|即可|\
        小心|小心地|轻轻|轻轻地|慢慢|慢慢地|仔细|仔细地|认真|赶紧|快|马上|立刻|直接|重新|还|还剩|剩|已经|记得|别忘了|其中|其中的|就|稳|干净|整齐|\
        成一摞|成一叠|成一堆|成塔|成一个塔|成一座塔|哪个都行|哪个都可以|哪两个都行|哪几个都行|都行|都可以|互相|相互|按|按照|一个一个|逐个|挨个|一点|一些|点|比较|较|更|近距离|至少|等|呗|嗯|喽|样|这里|这儿|房间里|屋里|屋子里|儿|一眼|凑近|进行|的地方|的位置|助手|小助手"),
    (And, "和|与|跟|同|及|以及|、|还有|连同"), (All, "所有|凡是|每|每一|一切|这些|那些|全部的"), (Each, "都|全|全部|全都|统统|通通|一律"),
    (The, "这|那|那边的|这边的"), (Other, "另|另外|另一|其他|其它|别的|另外一"), (Quality("rest"), "其余|剩下|剩余|余下"), (Of, "的"), (Is, "是"),
    (Has, "有|装着|装有|放着|放有|盛着|盛有|摆着|带有|含有|看到|看见|看得到|看得见"),
    (Except, "除了|除|除去|不包括"), (ExceptEnd, "以外|之外|外"), (Spared, "除外|不要动|别动|不用动|不动|不用管|留着|不用放"),
    (Word("it"), "它|其"), (Word("them"), "它们|他们|它俩|两者"), (Word("there"), "那里|那儿"), (Word("thing"), "东西|物体|物品|物件|玩意"),
    (Word("cube"), "块"), (Word("ml"), "毫升|ml|mL|ML"), (Word("hand"), "手里|手上|手中"), (Word("sameness"), "颜色相同|颜色一样|同色|一样颜色|相同颜色"),
    (Quality("not"), "不是|非"), (Quality("both"), "左右|两边"),
    (Barred, "不|别|不要|不许|不准|不能|不用|禁止|勿|如果|要是|假如|或|或者|没|没有|一半|半|直到|为什么|为啥|怎么|怎样"),
    (Quality("open"), "开着|打开着|敞着|开的|打开的"), (Quality("closed"), "关着|关闭着|关的|关上的|关闭的|关好的"), (Quality("empty"), "空|空着|没有东西|没东西|没装东西|没放东西"),
    (Quality("fallen"), "倒了|倒下|倒着|倒的|倒掉|倒地|翻倒|躺着|躺倒|歪倒|横着|横躺|横放|被碰倒|碰倒|打翻|被打翻"), (Quality("upright"), "立着|竖着|站着|直立的"),
    (Quality("big"), "大|大号"), (Quality("biggest"), "最大"), (Quality("small"), "小|小号"), (Quality("smallest"), "最小"),
    (Quality("medium"), "中等|中号|中等大小"), (Quality("tall"), "高"), (Quality("tallest"), "最高"), (Quality("short"), "矮|短"),
    (Quality("shortest"), "最矮"), (Quality("long"), "长"), (Quality("longest"), "最长"), (Quality("heaviest"), "最重"), (Quality("lightest"), "最轻"),
    (Quality("leftmost"), "最左|最左边|最左侧|最靠左"), (Quality("rightmost"), "最右|最右边|最右侧|最靠右"), (Quality("frontmost"), "最前面|最前边"),
    (Quality("rearmost"), "最后面|最后边"), (Quality("top"), "最上面|最上边|最顶上|最上层"), (Quality("nearest"), "最近|近|离你最近|离机器人最近"),
    (Quality("farthest"), "最远|远|离你最远|离机器人最远"), (Quality("round"), "圆形|圆的"), (Quality("square"), "方形|方的"),
    (Quality("light"), "浅|淡"), (Quality("dark"), "深"), (Quality("defective"), "坏|损坏|破损|有缺陷|有瑕疵"),
    (Quality("second"), "第二"), (Quality("third"), "第三"), (Quality("first"), "第一"),
    (Quality("leftmost"), "从左数|从左边数|左数|左起|从左往右数"), (Quality("rightmost"), "从右数|从右边数|右数|右起|从右往左数"),
    (Color("red"), "红"), (Color("orange"), "橙|橘|橘黄|桔|橙黄"), (Color("yellow"), "黄"), (Color("green"), "绿"), (Color("blue"), "蓝"),
    (Color("purple"), "紫"), (Color("pink"), "粉|粉红"), (Color("brown"), "棕|褐|咖啡色"), (Color("white"), "白"), (Color("grey"), "灰"),
    (Color("black"), "黑"),
];

/// Each stands for two words.
const PAIRS: [(&str, [Gloss<'static>; 2]); 12] = [
    ("躺在", [Quality("fallen"), Target("at")]),
    ("在哪个", [Target("at"), Gloss::Ask(Ask::Which)]),
    ("在哪一", [Target("at"), Gloss::Ask(Ask::Which)]),
    ("装水的", [Word("water"), Of]),
    ("在不在", [Gloss::Ask(Ask::Whether), Target("at")]),
    ("有没有", [Gloss::Ask(Ask::Whether), Has]),
    ("开没开", [Gloss::Ask(Ask::Whether), Quality("open")]),
    ("关没关", [Gloss::Ask(Ask::Whether), Quality("closed")]),
    ("倒了吗", [Gloss::Ask(Ask::Whether), Quality("fallen")]),
    ("还有几", [Has, Gloss::Ask(Ask::HowMany)]),
    ("还有多少", [Has, Gloss::Ask(Ask::HowMany)]),
    ("水瓶", [Word("water"), Word("bottle")]),
];

pub(super) fn is_han(letter: char) -> bool {
    ('\u{4e00}'..='\u{9fff}').contains(&letter)
}

/// The number at the start, in figures or as in 一百五十, and its length.
fn numeral(text: &str) -> Option<(usize, f64)> {
    let figures = text.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(text.len());
    let figures = text[..figures].trim_end_matches('.');
    if let Ok(number) = figures.parse() {
        return Some((figures.len(), number));
    }
    let (mut length, mut sum, mut digit, mut unit) = (0, 0, None, 10);
    for letter in text.chars().take(8) {
        let place =
            |letters: &str| letters.chars().position(|it| it == letter).and_then(|it| u32::try_from(it).ok());
        match (place("零一二三四五六七八九").or(place("两俩").map(|_| 2)), place("十百千")) {
            (Some(0), _) => unit = 10,
            // 两三个 is no one number.
            (Some(next), _) if digit.replace(next).is_some() => return None,
            (Some(_), _) => {}
            (_, Some(power)) => {
                unit = 10_u32.pow(power + 1);
                sum += digit.take().unwrap_or(1) * unit;
            }
            _ => break,
        }
        length += letter.len_utf8();
    }
    // 一百五 is 150.
    (length > 0).then(|| (length, f64::from(sum + digit.unwrap_or(0) * unit / 10)))
}

static KNOWN: LazyLock<Vec<(&str, Vec<Gloss<'static>>)>> = LazyLock::new(|| {
    let grammar = GRAMMAR.iter().flat_map(|(gloss, words)| words.split('|').map(|word| (word, vec![*gloss])));
    let nouns = nouns::chinese().map(|(word, english)| (word, vec![Word(english)]));
    nouns.chain(grammar).chain(PAIRS.map(|(word, pair)| (word, pair.to_vec()))).collect()
});

/// The longest word at each place. The scene's own names come first, and what is not known stays as it is.
pub(super) fn glosses<'a>(mut text: &'a str, scene: &'a Scene) -> Vec<Gloss<'a>> {
    let names = scene.nodes.iter().flat_map(|node| [&node.id, &node.class]).chain(scene.robots.keys());
    let names =
        Vec::from_iter(names.filter(|it| it.contains(is_han)).map(|it| (it.as_str(), vec![Word(it)])));
    let mut glosses = Vec::new();
    while let Some(first) = text.trim_start().chars().next().filter(|_| glosses.len() <= MAX_WORDS) {
        text = text.trim_start();
        let plain = text[..text
            .find(|it: char| !it.is_ascii_alphanumeric() && !"_-.".contains(it))
            .unwrap_or(text.len())]
            .trim_end_matches('.');
        let unknown = &text[..plain.len().max(first.len_utf8())];
        let found = KNOWN
            .iter()
            .chain(&names)
            .filter(|(word, _)| text.starts_with(word) && word.len() >= plain.len())
            .map(|(word, it)| (word.len(), it.clone()));
        let number = numeral(text).map(|(length, number)| (length, vec![Count(number)]));
        let (length, found) = number
            .into_iter()
            .chain(found)
            .max_by_key(|it| it.0)
            .unwrap_or((unknown.len(), vec![Word(unknown)]));
        let is_counted =
            matches!(glosses.last(), Some(Count(_) | The | Other | Gloss::Ask(Ask::HowMany | Ask::Which)));
        match (&found[..], &text[..length], glosses.last().copied()) {
            (_, "没" | "没有", _) if text[length..].trim_matches(['?', '？', ' ']).is_empty() => {
                glosses.push(Gloss::Ask(Ask::Whether))
            }
            // In 那块海绵 and 一把勺子 they only count.
            (_, "块" | "把", _) if is_counted => glosses.push(Idle),
            ([Word("ml")], _, Some(Count(ml))) => {
                glosses.splice(glosses.len() - 1.., [Millilitres(ml)]).for_each(drop)
            }
            _ => glosses.extend(found),
        }
        text = &text[length..];
    }
    glosses.retain(|gloss| *gloss != Idle);
    // What is too long to read must not be read in part.
    glosses.extend((!text.trim().is_empty()).then_some(Barred));
    glosses
}
