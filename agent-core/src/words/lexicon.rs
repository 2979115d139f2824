//! English words and set phrases, by the part that they play. Those of one entry are parted by `|`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Put,
    Fetch,
    Remove,
    Stack,
    Swap,
    Sort,
    Clear,
    Open,
    Close,
    Pour,
    Fill,
    Stand,
    Inspect,
    /// It is an inspection, unless more is asked of the thing.
    Find,
    /// What follows is a state to bring about, or a thing to fetch.
    Want,
    Ensure,
    /// What follows is a place where a thing is not to be.
    Deny,
    /// Do with this what was done with the last.
    Ditto,
    /// It asks nothing, and gives `it` a meaning.
    Mention,
    /// A mention of what is to stay where it is.
    Spare,
    /// A mention of where the next thing is to be done.
    Visit,
    /// Known only to the exact forms.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Link {
    On,
    In,
    /// These four can only say where something goes.
    Onto,
    Into,
    To,
    Away,
    From,
    OutOf,
    With,
    Near,
    /// In quarter turns to the left from straight behind.
    Side(u8),
    /// These can only say which thing it is.
    Having,
    Under,
    Between,
    Nearest,
    Farthest,
    Than,
    Colored,
    Except,
}

impl Link {
    pub fn is_motion(self) -> bool {
        matches!(self, Self::Onto | Self::Into | Self::To | Self::Away)
    }

    pub fn is_beside(self) -> bool {
        matches!(self, Self::Near | Self::Side(_) | Self::Away)
    }

    pub fn may_be_end(self) -> bool {
        self.is_motion() || self.is_beside() || matches!(self, Self::On | Self::In)
    }
}

/// What stands between two parts of an instruction, from the least to the most telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Joint {
    /// It joins things, and never clauses.
    Plus,
    Comma,
    And,
    Stop,
    Then,
    Before,
    After,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Verb(Verb),
    Link(Link),
    Joint(Joint),
    /// Such as `up` or `away`, which belongs to the verb wherever it stands.
    Particle,
    Upright,
    /// It makes a wish of a statement.
    Should,
    /// It turns or limits the sense in a way that no goal can say.
    Barred,
    Word,
}

pub(super) const COURTESIES: &str = "please|pls|plz|kindly|thanks|thank you|thank you very much|thanks a lot|many thanks|thx|cheers|\
    hey|hi|hello|good morning|ok|okay|alright|all right|excuse me|sorry|um|oh|\
    can you|could you|would you|will you|can u|could u|can we|could we|shall we|would you mind|do you mind|are you able to|\
    would you be able to|do you think you could|would it be possible to|is it possible to|why don't you|how about|\
    would you be so kind as to|be so kind as to|be a dear and|do me a favour and|do me a favor and|do me a favour|do me a favor|\
    i want you to|i would like you to|i need you to|i would love you to|i wonder if you could|i was wondering if you could|\
    it would be great if you could|it would help if you could|i would appreciate it if you could|\
    you need to|you have to|you should|you must|you can|you may|we need to|we have to|we should|\
    your task is to|your job is to|the task is to|the goal is to|the next step is to|the first step is to|it is time to|time to|remember to|don't forget to|be sure to|make sure to|\
    make sure you|try to|try and|go ahead and|go and|help me|help me to|help us|let's|lets|let us|possibly|maybe|\
    can i get you to|could i get you to|can i ask you to|could i ask you to|i would love it if you could|any chance you could|mind|may you|\
    i was hoping you could|i hope you can|any idea|in the room|in this room|in here|around here|\
    thanks so much|thank you so much|thanks in advance|of any colour|of any color|any colour is fine|any color is fine|\
    if you can|if you could|if you would|if you please|if you don't mind|if possible|when you can|when you get a chance|\
    when you have a moment|when you get a moment|when you are ready|for me|for us|for now|for the class|\
    now|right now|right away|at the moment|at once|immediately|asap|quickly|quick|real quick|slowly|carefully|gently|neatly|nicely|safely|\
    just|simply|again|directly|closely|properly|fully|completely|all the way|somewhere|anywhere|exactly|at least|\
    one by one|one at a time|one after another|one after the other|in any order|altogether|in all|in total|\
    either is fine|either one is fine|either will do|either one will do|any will do|any one will do|any is fine|any of them will do|\
    any two will do|any three will do|it doesn't matter which|doesn't matter which|doesn't matter which one|doesn't matter which ones|\
    it doesn't matter which one|it doesn't matter which ones|i don't care which|i don't care which one|i don't care which ones|\
    i don't mind which|whichever you like|your choice|your pick|you choose|\
    tell me|let me know|do you know|i want to know|i would like to know|i need to know|i wonder|remind me|find out|\
    so it is|so that it is|so they are|so that they are|so it sits|so that it sits|so it ends up|so that it ends up|until it is";

/// What may stand alone between commas and ask nothing.
pub(super) const ASIDES: &str =
    "robot|robots|buddy|mate|friend|right|so|well|good|great|nice|perfect|yes|actually|listen|look|question";

/// Each with the one word that stands for it.
#[rustfmt::skip]
pub(super) const SYNONYMS: &[(&str, &str)] = &[
    ("left", "left hand|left-hand|lefthand"),
    ("right", "right hand|right-hand|righthand"),
    ("leftmost", "left most|left-most|far left|furthest left|farthest left|furthest to the left|farthest to the left"),
    ("rightmost", "right most|right-most|far right|furthest right|farthest right|furthest to the right|farthest to the right"),
    ("nearest", "nearest you|nearest to you|closest to you|closer to you|nearer to you|nearest the robot|nearest to the robot|\
        closest to the robot|closer to the robot|nearest to the arm|closest to the arm"),
    ("farthest", "farthest away|furthest away|further away|farther away|farthest from you|furthest from you|further from you|\
        farthest away from you|furthest away from you|farthest from the robot|furthest from the robot|most distant"),
    ("fallen", "fallen over|knocked over|knocked-over|tipped over|tipped-over|toppled|toppled over|overturned|lying down|on its side|\
        lying on its side|fell|fell over|fell down|fallen down|tipped"),
    ("is", "has been|have been|got|seems to be"),
    ("other", "remaining|else|leftover|left over"),
    ("another", "one more"),
    ("empty", "with nothing in it|with nothing on it|has nothing in it|has nothing on it"),
    ("two", "a couple of|a pair of|couple of|pair of"),
    ("medium", "medium-sized|medium sized|mid-sized|middle-sized|middle sized"),
    ("by-color", "by colour|by color|by colours|by colors|by their colour|by their color|according to colour|according to color|\
        according to their colour|according to their color|of the same colour|of the same color|of its own colour|of its own color|\
        of their own colour|of their own color|of its colour|of its color|of their colour|of their color|of matching colour|\
        of matching color|of the matching colour|of the matching color|with the same colour|with the same color|\
        that matches its colour|that matches its color|that match their colours|that match their colors|that match their colour|\
        matching its colour|matching its color|same coloured|same colored|matching|corresponding|colour-matched|color-matched"),
    ("bottom-up", "from bottom to top|bottom to top|from the bottom up|from the bottom to the top|in that order|in that order from the bottom|in this order|bottom first"),
    ("top-down", "from top to bottom|top to bottom|from the top down|from the top to the bottom"),
    ("by-size", "by size|in order of size|from largest to smallest|from biggest to smallest|from big to small|from large to small|\
        largest to smallest|biggest to smallest|biggest first|largest first"),
    ("small-first", "from smallest to largest|from smallest to biggest|from small to big|from small to large|smallest to largest|smallest first"),
    ("how-many", "how many|count|count how many|check how many|see how many|count up|what is the number of|\
        what is the total number of"),
    ("how-much", "how much|how many ml|how full|what volume|what is the volume|what is the level"),
    ("what", "list|name all|check what|see what|show me what"),
    ("what-color", "what colour|what color|which colour|which color|what colours|what colors|what is the colour of|what is the color of"),
    ("where", "whereabouts|what is the location of|what is the position of|show me where|check where"),
    ("whether", "check if|check whether|see if|see whether"),
    ("see", "do you see|can you see|do you have|do we have|have we got|have you got|you can see|you see|can i find"),
    ("in-hand", "are you holding|are you carrying|is the robot holding|is the arm holding|you are holding|in your hand|in your gripper|\
        in the gripper|being held"),
    ("ml", "millilitres|milliliters|millilitre|milliliter|mls|cc"),
];

/// These are what they seem only at the end of a phrase: compare "the cup on the left" with "on the left tray".
#[rustfmt::skip]
pub(super) const CLOSING: &[(Role, &str, &str)] = &[
    (Role::Word, "left", "on the left|at the left|on your left|to your left|on the left side|on the left hand side|on the left-hand side"),
    (Role::Word, "right", "on the right|at the right|on your right|to your right|on the right side|on the right hand side|on the right-hand side"),
    (Role::Word, "leftmost", "on the far left|at the far left|from the left"),
    (Role::Word, "rightmost", "on the far right|at the far right|from the right"),
    (Role::Word, "front", "at the front|in front|in the front"),
    (Role::Word, "rear", "at the back|in the back|at the rear|furthest back|farthest back"),
    (Role::Word, "middle", "in the middle|in the centre|in the center|in between"),
    (Role::Word, "bottom", "at the bottom|on the bottom|at the very bottom|at the base|as the base|underneath|below"),
    (Role::Word, "top", "at the top|on the top|at the very top|on the very top"),
    (Role::Word, "is", "is left|are left|remain|remains"),
    (Role::Word, "nearest", "nearest|closest|nearer|closer"),
    (Role::Link(Link::On), "on top", "on top"),
];

#[rustfmt::skip]
pub(super) const ROLES: &[(Role, &str)] = &[
    (Role::Verb(Verb::Put), "put|place|move|set|drop|lay|carry|transfer|give|hand|pass|throw|toss|chuck|store|return|leave|keep|position|\
        shift|deliver|pop|stow|stash|load|gather|collect|turn|stick|relocate|deposit|pack|insert|slip|tuck|plop|rest|sit|send|\
        arrange|roll|push|slide|balance|park|let go of|release|drop off"),
    (Role::Verb(Verb::Fetch), "take|get|fetch|bring|grab|pick|pickup|pick out|choose|select|hold|hold on to|hold onto|take hold of|\
        get hold of|grab hold of|lift|raise|grasp|grip|retrieve|pull|fish|go get|go fetch|go grab"),
    (Role::Verb(Verb::Remove), "remove|extract|unstack"),
    (Role::Verb(Verb::Stack), "stack|pile|make a tower|build a tower|make a stack|build a stack|make a pile|form a tower|create a stack"),
    (Role::Verb(Verb::Swap), "swap|exchange|switch|interchange|trade|change places"),
    (Role::Verb(Verb::Sort), "sort|separate|split|divide|organise|organize|group|match"),
    (Role::Verb(Verb::Clear), "clear|empty|tidy|clean|unload|dump|unpack"),
    (Role::Verb(Verb::Open), "open|pull open|slide open|swing open|reopen"),
    (Role::Verb(Verb::Close), "close|shut|push shut|push closed|slide shut"),
    (Role::Verb(Verb::Pour), "pour|tip|add|measure|dispense|decant"),
    (Role::Verb(Verb::Fill), "fill|top up|top off|refill"),
    (Role::Verb(Verb::Stand), "stand|straighten|prop"),
    (Role::Verb(Verb::Inspect), "inspect|check|check on|look|examine|scan|survey|study|observe|look at|look over|look in|look inside|look into|\
        look closely at|look carefully at|take a look at|have a look at|take a close look at|have a close look at|take a closer look at|\
        have a closer look at|take a good look at|have a good look at|take a quick look at|have a quick look at|get a closer look at|\
        take a look in|have a look in|take a look inside|have a look inside"),
    (Role::Verb(Verb::Find), "find|locate|look for|search for"),
    (Role::Verb(Verb::Want), "i want|i need|i would like|i would love|i would prefer|we want|we need|we would like|can i have|could i have|\
        may i have|can i get|could i get|let me have"),
    (Role::Verb(Verb::Ensure), "make sure|make sure that|ensure|ensure that|see that|see to it that|make it so|make it so that|make|have|let"),
    (Role::Verb(Verb::Deny), "i don't want|we don't want|make sure there are no|make sure there is no|make sure there is nothing|\
        make sure nothing is"),
    (Role::Verb(Verb::Ditto), "do the same with|do the same for|do the same to|same with|same for|the same for|same goes for|likewise"),
    (Role::Verb(Verb::Mention), "notice|as for|someone knocked|somebody knocked|someone has knocked|i knocked|someone left|somebody left|i left"),
    (Role::Verb(Verb::Visit), "go to|go over to|walk to|drive to|head to|head over to"),
    (Role::Verb(Verb::Other), "adjust|use"),
    (Role::Link(Link::On), "on|upon|on top of|on the top of|atop|ontop of|right on top of"),
    (Role::Link(Link::In), "in|inside|inside of|within"),
    (Role::Link(Link::Onto), "onto|on to|straight onto|onto the top of"),
    (Role::Link(Link::Into), "into|in to|straight into"),
    (Role::Link(Link::To), "to|over to|across to|->|→|=>|until it has|until it holds|until it contains|until it reaches|until there is|\
        until there are|so it has|so it holds|so it contains|so that it has|so that it holds|so that it contains|to a total of|\
        so there is|so there are|so that there is|so that there are"),
    (Role::Link(Link::Away), "away from"),
    (Role::Link(Link::From), "from|from inside|using"),
    (Role::Link(Link::OutOf), "out of|off|off of|out from|outside|outside of|off the top of"),
    (Role::Link(Link::With), "with"),
    (Role::Link(Link::Near), "near|near to|nearby|beside|next to|close to|close by|by|alongside|adjacent to|right next to|right beside|right by"),
    (Role::Link(Link::Side(0)), "behind|in back of|right behind|to the back of|on the far side of|to the far side of"),
    (Role::Link(Link::Side(1)), "left of|to the left of|on the left of|at the left of|on the left side of|to the left side of|to its left|\
        on its left|on the left-hand side of|to the left-hand side of|on the left hand side of|to the left hand side of"),
    (Role::Link(Link::Side(2)), "in front of|infront of|right in front of|to the front of"),
    (Role::Link(Link::Side(3)), "right of|to the right of|on the right of|at the right of|on the right side of|to the right side of|to its right|\
        on its right|on the right-hand side of|to the right-hand side of|on the right hand side of|to the right hand side of"),
    (Role::Link(Link::Having), "has|containing|contains|contain|holding|holds|as"),
    (Role::Link(Link::Under), "under|underneath|beneath|below"),
    (Role::Link(Link::Between), "between|in between"),
    (Role::Link(Link::Nearest), "nearest to|closest to|nearer to|closer to"),
    (Role::Link(Link::Farthest), "farthest from|furthest from|farthest away from|furthest away from|further from|farther from"),
    (Role::Link(Link::Than), "than"),
    (Role::Link(Link::Colored), "the same colour as|the same color as|of the same colour as|of the same color as|with the same colour as|\
        with the same color as|has the same colour as|has the same color as|matches the colour of|matches the color of"),
    (Role::Link(Link::Except), "except|except for|apart from|aside from|other than|excluding|with the exception of|but|but not|not|and not|\
        rather than"),
    (Role::Joint(Joint::Plus), "plus|as well as|along with|together with"),
    (Role::Joint(Joint::Comma), ","),
    (Role::Joint(Joint::And), "and|&|+"),
    (Role::Joint(Joint::Stop), ".|;|:|!|?"),
    (Role::Joint(Joint::Then), "then|after that|after this|after which|afterwards|afterward|next|finally|lastly|last of all|secondly|thirdly|\
        followed by|subsequently|at the end|to finish|finish by|when done|once done|when finished|when you are done|once you are done|\
        after you are done|when you are finished|when you have finished|once you have finished|when you finish|once that is done|\
        when that is done|after that is done|once you have done that|when you have done that|after doing that|with that done"),
    (Role::Joint(Joint::Before), "before|before you|prior to"),
    (Role::Joint(Joint::After), "after|after you|after you have|once|once you|once you have|when you have|as soon as|as soon as you have|only after|only after you"),
    (Role::Particle, "up|down|away|out|back|over|around|round|places|positions|spots|together|here|me|us|only|instead|respectively"),
    (Role::Upright, "upright|the right way up|right way up|right side up|on its base|on its feet|on end|on its end|up straight|vertical|vertically"),
    (Role::Should, "should|must|needs|need|has to|have to|has got to|ought to|is to|are to|is supposed to|are supposed to|is meant to|\
        goes|go|belongs|belong|can go|will go|ends up|end up"),
    (Role::Barred, "don't|never|no|without|unless|if|or|until|while|half|instead of|above"),
];

/// Particles, each with the one word that stands for it.
#[rustfmt::skip]
pub(super) const MARKERS: &[(&str, &str)] = &[
    ("first", "first|firstly|first of all|start by|begin by|to start|to start with|to begin with|before that|beforehand|before you do that|\
        before doing that|before anything else"),
    ("too", "too|also|as well"),
    ("alone", "alone|where it is|where they are|in place|untouched|as it is|as they are"),
    ("together", "on top of each other|on top of one another|on each other|one on top of the other|into a tower|in a tower|into a stack|\
        in a stack|in a pile|into a pile|into one tower"),
    ("up", "with each other|for damage|for defects|up close|tight|wide"),
];

/// Written as one word, and read as these.
pub(super) const CONTRACTIONS: &str = "what's what is|whats what is|where's where is|wheres where is|that's that is|thats that is|\
    it's it is|there's there is|theres there is|they're they are|you're you are|you've you have|i'd i would|we'd we would|\
    isn't is not|isnt is not|aren't are not|arent are not|shouldn't should not|mustn't must not|dont don't|doesnt doesn't|\
    it'd it would|'em them|em them|gimme give me|everything's everything is|teh the";

/// Each verb with its participle.
pub(super) const PARTICIPLES: &str = "take taken|bring brought|hold held|stand stood|throw thrown|give given|lay laid|keep kept|\
    empty emptied|tidy tidied|carry carried|stick stuck|build built";
