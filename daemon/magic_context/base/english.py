"""The little that we know of English. Text in other languages is searched and compared without this help."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = _words("""
    a about after again all also am an and another any anything are as at be because been before being between both
    but by can could d did didn do does doesn doing don done during each ever for from had has have having he her hers
    herself him himself his how i if in into is isn it its itself just ll m many may me might more most much must my no
    nor not of off on once only onto or other our ours out over own re s same shall she should so some something such t
    than that the their theirs them themselves then there these they this those through to too under until up upon us ve
    very was wasn we were what when where whether which while who whom whose why will with would you your yours
""")

# Words with which a question refers to the conversation itself, or to the sort of answer that it wants.
FRAMING_WORDS = _words("""
    according describe described discuss discussed earlier kind kinds likely mention mentioned please previous
    previously recall remember remind said say sort talk talked tell thing things told type types
""")

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip

# Irregular forms, which a stemmer leaves alone. Those that are also common words of their own (bit, left) are left out.
_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    child children, choose chose chosen, come came, draw drew drawn, drink drank, drive drove driven, eat ate eaten,
    fall fell fallen, feel felt, fight fought, find found, fly flew flown, foot feet, forget forgot forgotten,
    freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown, hang hung, hear heard,
    hide hid hidden, hold held, index indices, keep kept, know knew known, lead led, lose lost, make made, man men,
    mean meant, meet met, mouse mice, overwrite overwrote overwritten, pay paid, person people, rebuild rebuilt,
    rewrite rewrote rewritten, ride rode ridden, run ran, say said, see saw seen, seek sought, sell sold, send sent,
    shoot shot, show shown, sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood,
    steal stole stolen, stick stuck, swim swam, take took taken, teach taught, tell told, think thought,
    throw threw thrown, understand understood, wake woke, wear wore worn, win won, woman women, write wrote written
"""
BASE_FORMS = {form: base for base, *forms in map(str.split, _IRREGULAR.split(",")) for form in forms}
