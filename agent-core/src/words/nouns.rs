//! Everyday things by their English and Chinese names.

use phy_workspaces::shape::ShapeKind;

/// Names for one kind of thing.
#[rustfmt::skip]
pub(super) const SYNONYMS: &[&str] = &[
    "cube|block|brick", "ball|sphere", "puck|disc|disk", "cup|mug", "can|tin", "plate|dish|saucer", "box|carton",
    "table|desk|bench|counter|tabletop|countertop|worktop|workbench|worktable", "cabinet|cupboard", "shelf|bookshelf|bookcase|shelving",
    "bin|trash|wastebasket|dustbin", "biscuit|cookie", "candy|sweet", "crisps|chips", "yoghurt|yogurt", "die|dice", "soda|cola|coke",
    "eraser|rubber", "spanner|wrench", "torch|flashlight", "phone|cellphone|smartphone", "cloth|rag", "tissue|napkin", "mint|peppermint",
    "oats|oatmeal", "medicine|pill", "pasta|spaghetti|macaroni", "cocoa|cacao", "duck|duckling", "peg|clothespin", "pepper|peppercorn",
];

/// What a word may also mean if nothing there has that name: things of these classes, or unlabelled ones of a shape.
#[rustfmt::skip]
pub(super) const KINDS: &[(&str, &str, Option<ShapeKind>)] = &[
    ("cube|block|brick|box", "cube|block|brick", Some(ShapeKind::Box)),
    ("ball|sphere", "marble", Some(ShapeKind::Sphere)),
    ("cylinder", "", Some(ShapeKind::Cylinder)),
    ("glass|beaker|tumbler", "cup|mug", None),
    ("cup", "glass|tumbler|beaker", None),
    ("box", "crate|case", None),
    ("can|jar", "can|tin|jar", None),
    ("jug|flask|pitcher", "bottle", None),
    ("pen", "marker", None),
    ("shelf", "rack", None),
    ("cereal", "oats|oatmeal|muesli|cornflakes", None),
    ("noodle|pasta", "noodle|pasta|spaghetti", None),
    ("biscuit|cookie", "cracker", None),
    ("fruit", "apple|banana|orange|pear|lemon|lime|peach|plum|grape|strawberry|cherry|mango|kiwi|tangerine|melon|apricot|pineapple", None),
];

/// What a labelled item may be called, as in "the jar of jam".
pub(super) const PACKS: &str = "can|tin|jar|box|pack|packet|package|bottle|carton|bag|tub|pot|container|bar|roll|tube|canister|caddy|shaker";

/// The shapes that a stuff comes in.
pub(super) const FORMS: &str = "stick|bean|powder|leaf|flake";

/// Each English name with its Chinese ones.
const NAMES: &str = "cube 方块 立方体 正方体 方块儿 立方块;block 积木 木块 积木块 方木块;brick 砖 砖块 砖头;box 盒 盒子 箱子 箱 纸盒 纸箱 方盒;\
    ball 球 圆球 球体 皮球;puck 圆盘 圆片 圆饼 圆块 冰球 棋子 圆柱块 圆碟;cylinder 圆柱 圆柱体;marble 弹珠 玻璃球;die 骰子 色子;\
    tray 托盘;bowl 碗;plate 盘 盘子 碟 碟子 餐盘;cup 杯 杯子 水杯 茶杯;mug 马克杯;glass 玻璃杯;bottle 瓶 瓶子;jug 壶 水壶;\
    can 罐 罐子 罐头 易拉罐;jar 玻璃罐 广口瓶;basket 篮子 篮 筐;bin 垃圾桶 桶 料箱 收纳盒 收纳箱;crate 板条箱;bag 袋子 袋;container 容器;\
    pot 锅;lid 盖子;vase 花瓶;coaster 杯垫;spoon 勺 勺子 汤匙;fork 叉子;knife 刀 刀子;chopstick 筷子;\
    table 桌 桌子 桌面 台子 台面 操作台 餐桌 料理台;desk 书桌 课桌 办公桌 写字台 讲台;bench 工作台 实验台;counter 柜台 吧台;\
    shelf 架 架子 货架 搁板 置物架 搁架;bookshelf 书架;drawer 抽屉;cabinet 柜 柜子 储物柜;cupboard 橱柜 碗柜;door 门;fridge 冰箱;\
    chair 椅子;stool 凳子;cart 推车;floor 地板 地面;sink 水槽;kitchen 厨房;side table 边桌;\
    water 水 清水 矿泉水;tea 茶 茶叶;black tea 红茶;oolong 乌龙;jasmine 茉莉 茉莉花;mint 薄荷;coffee 咖啡;cocoa 可可 可可粉;milk 牛奶 奶;\
    juice 果汁 汁;orange juice 橙汁;lemonade 柠檬水;soda 汽水 苏打水;cola 可乐;beer 啤酒;wine 葡萄酒 红酒;soup 汤;yoghurt 酸奶;\
    jam 果酱;honey 蜂蜜;butter 黄油;peanut butter 花生酱;cheese 奶酪 芝士;cereal 麦片 谷物;oats 燕麦 燕麦片;rice 米 大米;flour 面粉;\
    pasta 意面 意大利面 通心粉;noodle 面条 方便面;bread 面包;cake 蛋糕;biscuit 饼干 曲奇;chocolate 巧克力;candy 糖果;chips 薯片;\
    salt 盐 食盐;sugar 糖 白糖 砂糖;pepper 胡椒 胡椒粉;chili 辣椒;cinnamon 肉桂;spice 香料 调料;oil 油 食用油;olive 橄榄;vinegar 醋;\
    soy sauce 酱油;sauce 酱;ketchup 番茄酱;mustard 芥末;bean 豆子 豆;pea 豌豆 青豆;lentil 扁豆;corn 玉米;nut 坚果 螺母 螺帽;peanut 花生;\
    raisin 葡萄干;tuna 金枪鱼 吞拿鱼;sardine 沙丁鱼;fish 鱼;egg 鸡蛋 蛋;fruit 水果;apple 苹果;banana 香蕉;orange 橙子 橘子 桔子;pear 梨 梨子;\
    lemon 柠檬;lime 青柠;peach 桃 桃子;plum 李子;grape 葡萄;strawberry 草莓;cherry 樱桃;mango 芒果;melon 西瓜;pineapple 菠萝;\
    tomato 番茄 西红柿;potato 土豆;onion 洋葱;carrot 胡萝卜;cucumber 黄瓜;garlic 大蒜;mushroom 蘑菇;\
    sponge 海绵;soap 肥皂 香皂;towel 毛巾;cloth 抹布;tissue 纸巾;brush 刷子;toothbrush 牙刷;toothpaste 牙膏;shampoo 洗发水;\
    detergent 洗涤剂 洗洁精;comb 梳子;candle 蜡烛;medicine 药 药片 药品;vitamin 维生素;aspirin 阿司匹林;bandage 绷带 创可贴;\
    book 书 书本 课本;notebook 笔记本 本子;pen 笔 钢笔 圆珠笔;pencil 铅笔;marker 记号笔 马克笔 白板笔;crayon 蜡笔;chalk 粉笔;\
    eraser 橡皮 橡皮擦 板擦 黑板擦;ruler 尺子;scissors 剪刀;glue 胶水 胶;glue stick 胶棒 固体胶;tape 胶带;stapler 订书机;staple 订书钉;\
    clip 夹子;paper clip 回形针 曲别针;pin 图钉 别针;paper 纸;card 卡片;ink 墨水;paint 颜料 油漆;stamp 印章;sharpener 卷笔刀;\
    calculator 计算器;magnet 磁铁;clay 黏土 橡皮泥;bead 珠子;button 纽扣;coin 硬币;key 钥匙;wallet 钱包;phone 手机;remote 遥控器;\
    mouse 鼠标;battery 电池;charger 充电器;cable 电缆 数据线;bulb 灯泡;torch 手电筒;clock 闹钟;toy 玩具;duck 鸭子 鸭;bear 熊;car 汽车 车;\
    doll 娃娃;domino 多米诺 多米诺骨牌 骨牌;tennis ball 网球;golf ball 高尔夫球;ring 圆环 环;cone 圆锥;peg 木钉;seed 种子;sand 沙子;flower 花;plant 植物;\
    screw 螺丝 螺钉;bolt 螺栓;nail 钉子;washer 垫圈 垫片;rivet 铆钉;gear 齿轮;bearing 轴承;spring 弹簧;spool 线轴;fuse 保险丝;grease 润滑脂;\
    hammer 锤子;spanner 扳手;screwdriver 螺丝刀;pliers 钳子;glove 手套;part 零件;blank 毛坯 坯料;fixture 夹具;pallet 栈板;reject 废品 次品;\
    tube 试管;rack 试管架;beaker 烧杯;flask 烧瓶 锥形瓶;vial 样品瓶;sample 样品 样本;saline 盐水 生理盐水;acid 酸;buffer 缓冲液;ethanol 乙醇 酒精;\
    pipette 移液器 移液枪;probe 探头";

/// Each Chinese name with its English.
pub(super) fn chinese() -> impl Iterator<Item = (&'static str, &'static str)> {
    NAMES.split(';').flat_map(|entry| {
        let (english, chinese) = entry.split_at(entry.find(|it: char| !it.is_ascii()).unwrap_or(0));
        chinese.split(' ').map(|word| (word, english.trim()))
    })
}

pub(super) fn english() -> impl Iterator<Item = &'static str> {
    chinese().map(|(_, english)| english)
}
