"""The vocabulary that the rules rest on: English, with a few Japanese and Chinese markers."""

from reviewhub.text.prose import word_set

FILLER = word_set(
    "a an the is are was were be been being am do does did has have had will shall must should "
    "always please that it its we you our your their"
)
SMALL = FILLER | word_set(
    "and or of to in on at by for from with as into onto about than then so if when while where "
    "which who whom whose what how why this these those they them he she his her i my me us there "
    "here can could may might would also such any each other some very just via per between among "
    "all every through during due both either up out yet still"
)
CLAUSE_ENDS = word_set(". ! ? ; : , 。 、 but however although though whereas because")
NEGATIONS = word_set(
    "no not never none nor neither nobody nothing cannot dont without avoid avoids avoided "
    "avoiding forbid forbids forbidden prohibit prohibits prohibited banned disallow disallowed "
    "unable unlikely lack lacks lacked lacking 禁止 ない ません 不 ❌ 🚫 ⛔"
) | {"fail to", "fails to", "failed to"}
# "Not only" and "no later than" deny nothing.
NOT_NEGATED = word_set("on onli just lat mor less few")
PERMISSION = word_set("allow permit can may")
SIGNS = {"%": "percent", "$": "dollar", "€": "euro", "£": "pound", "¥": "yen", "usd": "dollar"}
IRREGULAR = {
    "uses": "use",
    "used": "use",
    "using": "use",
    "kept": "keep",
    "ran": "run",
    "written": "write",
    "children": "child",
    "people": "person",
    "only": "onli",
    "later": "lat",
    "fewer": "few",
    "mins": "minute",
    "hrs": "hour",
}

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_TEENS = "fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = (
    {word: value for value, word in enumerate(f"{_UNITS} {_TEENS}".split())}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
    | {"twice": 2, "dozen": 12, "hundred": 100, "thousand": 1000}
    | {"million": 10**6, "billion": 10**9}
)
_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
MONTHS = _MONTHS.split()
DATES = (
    {form: month for month in MONTHS for form in (month, month[:3])}
    | {form: day for day in _DAYS.split() for form in (day, f"{day}s", day[:3])}
    | {
        sign + ending: day
        for sign, day in zip("月火水木金土日", _DAYS.split(), strict=True)
        for ending in ("曜", "曜日")
    }
    | {"sept": "september"}
)
ALSO_WORDS = word_set("may march mar august sat sun wed mon dec")
MEASURES = (
    "millisecond ms second minute hour day week month year percent dollar euro pound yen byte kb "
    "mb gb tb kg km character space line time 日 年 秒 分"
)

APPROXIMATE = word_set("about around roughly approximately nearly almost over under than some")
UNIVERSAL = word_set("all every always everyone entirely completely")
EXCLUSIVE = word_set("only solely just exclusively alone except unless")
TITLES = word_set("mr mrs ms dr prof")
PARTIAL = word_set("some most many few majority often usually sometimes several may might")
OPPOSITES = (
    "more higher high greater increase raise rise rose grow elevated larger bigger"
    " / less lower low fewer decrease reduce decline smaller small",
    "before earlier / after",
    "enable / disable",
    "allow permit accept approve / deny reject refuse block",
    "include / exclude",
    "required mandatory / optional",
    "minimum min / maximum max",
    "above / below",
    "most majority many / few least minority",
    "common frequent often / rare seldom",
    "good well better best improve / bad poor worse worst worsen",
    "fast faster quick rapid / slow slower",
    "long longer / short shorter",
    "strong stronger / weak weaker",
    "old older oldest / young younger newer newest",
    "same identical similar equal / different differ distinct",
    "safe / dangerous harmful",
    "succeed success successful / fail failure",
    "positive / negative",
    "true / false",
    "public / private",
    "internal / external",
    "inside / outside",
    "first / last",
    "easy / difficult",
    "mild / severe",
    "like love / dislike hate",
    "add / remove",
    "open / closed",
)
NEGATING_PREFIXES = ("un", "in", "im", "non", "dis")
