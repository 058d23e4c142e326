"""What may be shown of a line of the debug log.

Any plugin may write anything there, so a line is rebuilt from the parts that are known to be harmless:
its time, files, line numbers, functions and plain words. Arguments, dumped values, quoted text and
whatever is not recognised are withheld. Each line is judged alone, since the log is read from its end.
"""

import re

from phpclaw_admin.sites.secrets import WITHHELD, looks_secret

_STAMP = re.compile(r"\[(?:\d\d-\w{3}-\d{4}|\d{4}-\d\d-\d\d)[ T][\d:.+-]{5,21}Z?(?: [\w/+-]{1,40})?\] ?")
_FILE = r"(?:phar://)?(?:[A-Za-z]:)?[\w./\\~@+ -]{1,400}?\.(?:php|phtml|inc)(?:\(\d+\) : eval\(\)'d code)*"
_FUNCTION = r"(?:[\w\\@]|::|->|\{main\}|\{closure(?::[\w./\\:() -]{1,400})?\}){1,200}+"
#: The arguments reach to the last bracket, whatever they hold. A line may end in the midst of them.
_FRAMES = [
    re.compile(rf"(?P<call>{opening}{_FUNCTION})(?:\((?:(?P<arguments>.*)\)(?P<place>{place})|.*))?")
    for opening, place in (
        # An exception's trace, and debug_print_backtrace().
        (rf"\s*#\d+ +(?:(?:{_FILE}\(\d+\)|\[internal function\]): )?", rf"| called at \[{_FILE}:\d+\]"),
        # Xdebug's, in the log and as it prints it.
        (r"(?:PHP +|\s+\d+\.\d+ +\d+ +)\d+\. ", rf" {_FILE}:\d+"),
    )
]
#: How an entry ends: where it happened, or the calls that led to a query.
_PLACE = re.compile(rf" in (?!.{{0,400}} in )(?=\S*[/\\.]|Unknown)(?:{_FILE}|Unknown)(?: on line |:)\d+$")
_CALLER = rf"{_FUNCTION}(?:\('[\w./\\:=-]{{1,200}}'\))?"
_CALLERS = re.compile(rf" made by {_CALLER}(?:, {_CALLER})*+$")

#: The frame of print_r(), var_dump() and var_export(), and PHP's own headings.
_STRUCTURE = re.compile(
    r"\s*(?:[(){}\[\],]*|Array|[\w\\]+ Object|array ?\(\d*\)?(?: \{)?|object\([\w\\]+\)#\d+ \(\d+\) \{"
    r"|[\w\\]+::__set_state\(array\(|NULL|bool\((?:true|false)\)|\*RECURSION\*|(?:PHP )?Stack trace:"
    r"|Call Stack:|thrown)\s*"
)
_MEMBER = re.compile(r"""(\s*(?:\["?|')?)([^\s\]'"]{1,80})([^=]{0,120}=> ?)(.*)""")
_FRAME_MEMBERS = {
    "file": re.compile(rf"'?{_FILE}'?,?"),
    "line": re.compile(r"\d{1,6},?"),
    "function": re.compile(rf"'?{_FUNCTION}'?,?"),
    "class": re.compile(rf"'?{_FUNCTION}'?,?"),
    "type": re.compile("'?(?:->|::)'?,?"),
}
_DUMPED_FILE = re.compile(rf'\s*string\(\d+\) "{_FILE}"')

#: What PHP and WordPress put before a message.
_HEADING = re.compile(
    r"(?:PHP [A-Za-z ]{4,24}: +|WordPress database error |Next (?=[\w\\]+: ))"
    r"(?:(?:Uncaught )?[\w\\]*(?:Exception|Error): )?"
)
_MARKUP = re.compile(r'</?(?:strong|code|em|b|p|br ?/?|a(?: href="[^"]*")?)>')
#: From here on a message is data: JSON, XML, a serialized value or a list.
_DATA = re.compile(r"""\b[aOs]:\d+:|\{(?!main\}|closure)|\[\s*["'\[\d]+[,"']|<[\w?!]|\b[Aa]rray ?\(""")
#: After these words PHP and MySQL name a piece of code or of the schema, and no value.
_NAMED = re.compile(
    r"(?:[Uu]ndefined (?:array key|index|offset|variable|property|constant):?|[Cc]lass|Interface|Trait"
    r"|(?:read|assign) property|a method|Table|[Cc]olumn|for key|required|opening|unexpected \w+"
    r"|callback, function|for hook:|Error code:|UPDATE|INTO|FROM)"
    r""" (["'`]?)(?P<name>[\w$./\\:-]{1,200})\1,?(?!\S)"""
)
#: The wording of PHP, MySQL and cURL that would otherwise be taken for values.
_WORDING = re.compile(
    r"\(using password: (?:YES|NO)\)|SQLSTATE\[\w{5}\]:?|\(\w{5}/\d{4}\):|\d+ bytes\)?|error \d{1,4}:"
    r"""|in '(?:field list|\w+ clause|SELECT|WHERE|ON)'|(?:token|expecting) "\W{1,3}",?"""
    r"|[\w\\:>-]+\((?:(?:[a-z]+ )?\$[a-z_]+(?:, )?)*\)[:,.]?|Argument #\d+|\(\$\w+\)|utf8\w*"
    r"|[Ff]ailed to open stream:|cURL|operand types: \w{3,8} \W{1,2} \w{3,8}"
)
_ADDRESS = re.compile(r"([\w(]*?[a-z]{2,10}://)(?:\S*@)?([\w.-]+(?::\d+)?)(?=[/?#)]|$)(.*?)(\)?[:,.]?)")
_PATH = re.compile(rf"(?:\w+\()?['\"]?{_FILE}(?::\d+)?['\"]?\)?[:,.]?")
_PAIR = re.compile(r"(.*?)(=>?|(?<!:):(?!:))(.*)")
_OPENS_VALUE = re.compile(r"""(?<!\w)["'`]|(?<=\w)\(""")
_FIGURE = re.compile(
    r"[#$-]?\d{1,5}(?:\.\d{1,3}){0,3}(?:%|m?s|[KMG]B?)?|\d{4}-\d\d-\d\d|\d\d:\d\d(?::\d\d)?"
    r"|[\w.+-]{1,64}@(?:[a-z\d-]+\.)+[a-z]{2,12}"
)
_FLAG = re.compile(r"(?:\d{1,3}|true|false|null|yes|no|ok)[,.;]?", re.IGNORECASE)
_NAME_GAP = re.compile(r"::\$?|->|[|_\\/.'’-]")
_SYLLABLES = re.compile(
    r"[A-Z]{0,5}[a-z]{2,20}+(?:[A-Z]{1,4}[a-z]{2,20}+)*+[A-Z]{0,4}|[A-Z]{1,12}|[A-Z]?[a-z]?"
)
_UNSPEAKABLE = re.compile("[b-df-hj-np-tv-xz]{6}")
_JOINING_WORDS = ("is", "was", "to", "of")
_SHORTEST_SENTENCE = 3


def shown_line(line: str) -> str:
    stamp = _STAMP.match(line)
    opening, body = (stamp[0], line[stamp.end() :]) if stamp else ("", line)
    for form in _FRAMES:
        if (frame := form.fullmatch(body)) and ("(" in body or frame["call"].endswith("{main}")):
            return opening + _without_arguments(frame)
    ending = _PLACE.search(body) or _CALLERS.search(body)
    body, end = (body[: ending.start()], ending[0]) if ending else (body, "")
    if _STRUCTURE.fullmatch(body) or _DUMPED_FILE.fullmatch(body):
        return opening + body + end
    if heading := _HEADING.match(body):
        return opening + heading[0] + _message(body[heading.end() :]) + end
    if stamp:
        # A word alone is a variable that somebody logged.
        return opening + (_message(body) if " " in body.strip() else WITHHELD) + end
    return _continuation(body) + end


def _without_arguments(frame: re.Match[str]) -> str:
    if frame["call"] == frame[0] or frame["arguments"] == "":
        return frame[0]
    return f"{frame['call']}({WITHHELD}){frame['place'] or ''}"


def _continuation(line: str) -> str:
    """A later line of an entry: a member of a dump, or else the rest of some value."""
    member = _MEMBER.fullmatch(line)
    if member is None or not _is_plain(name := member[2].partition(":")[0]):
        return line[: len(line) - len(line.lstrip())] + WITHHELD
    value, form = member[4], _FRAME_MEMBERS.get(name)
    is_kept = _STRUCTURE.fullmatch(value) or (form and form.fullmatch(value))
    closing = member[3] if re.fullmatch(r"""["'\]]* ?=> ?""", member[3]) else "] => "
    return member[1] + name + closing + (value if is_kept else WITHHELD)


def _message(text: str) -> str:
    text = _MARKUP.sub("", text)
    data = _DATA.search(text)
    rest = text[: data.start()].strip() if data else text.strip()
    shown: list[str] = []
    while rest:
        piece, rest = _next_piece(rest, shown)
        shown.append(piece)
        rest = rest.lstrip()
    shown += [WITHHELD] if data else []
    return " ".join(
        piece for at, piece in enumerate(shown) if not at or shown[at - 1 : at + 1] != [WITHHELD] * 2
    )


def _next_piece(text: str, before: list[str]) -> tuple[str, str]:
    """What to show for the start of a message, and the part of it that is still to be judged."""
    known = _NAMED.match(text)
    if not known or not (
        _is_plain(re.sub(r"\d{1,2}(?![^\W_])", "", known["name"])) or _PATH.match(known["name"])
    ):
        known = _WORDING.match(text)
    if known and not text[known.end() : known.end() + 1].strip():
        return known[0], text[known.end() :]
    word, *others = text.split(maxsplit=1)
    rest = "".join(others)
    if address := _ADDRESS.fullmatch(word):
        scheme, host, path, end = address.groups()
        return scheme + host + (f"/{WITHHELD}" if path.strip("/") else path) + end, rest
    if _PATH.fullmatch(word) or _FIGURE.fullmatch(word.strip("()[],.")):
        return word, rest
    opening, pair = _OPENS_VALUE.search(word), _PAIR.fullmatch(word)
    if pair and not (opening and opening.start() < pair.end(1)):
        name = pair[1] if _is_plain(pair[1]) else WITHHELD
        label = " ".join([*before[-2:], pair[1]])
        return _labelled(name + pair[2], label, text[pair.end(2) :])
    if opening:
        # To the last closing mark, since the value may hold one itself.
        closing = text.rfind(")" if opening[0] == "(" else opening[0], opening.end())
        name = word[: opening.start()]
        shown = f"{name}({WITHHELD})" if name and _is_plain(name) else WITHHELD
        return shown, text[closing + 1 :].lstrip(":,.") if closing > 0 else ""
    if word in _JOINING_WORDS and before and looks_secret(before[-1]) and " " not in rest:
        return f"{word} {WITHHELD}", ""
    if looks_secret(word) and rest and " " not in rest:
        return f"{word if _is_plain(word) else WITHHELD} {WITHHELD}", ""
    return word if _is_plain(word) else WITHHELD, rest


def _labelled(shown: str, label: str, rest: str) -> tuple[str, str]:
    """After `name:` or `name=` comes a value, unless it is a flag or, after a colon, a sentence."""
    words = rest.split(maxsplit=_SHORTEST_SENTENCE)[:_SHORTEST_SENTENCE]
    gap = " " if rest[:1].isspace() else ""
    if not words:
        return shown, ""
    if not looks_secret(label):
        if _FLAG.fullmatch(words[0]):
            return shown + gap + words[0], rest.lstrip()[len(words[0]) :]
        is_sentence = len(words) == _SHORTEST_SENTENCE and words[0].isalpha() and all(map(_is_plain, words))
        if gap and shown.endswith(":") and (is_sentence or _WORDING.match(rest.lstrip())):
            return shown, rest
    return shown + gap + WITHHELD, ""


def _is_plain(word: str) -> bool:
    """A word, a small number or a name in code, as opposed to what a password or a key looks like."""
    word = word.lstrip("([$*").rstrip(")],.;!?")
    if _FIGURE.fullmatch(word):
        return True
    parts = _NAME_GAP.split(word)
    return not _UNSPEAKABLE.search(word) and all(
        _SYLLABLES.fullmatch(part) or (part.isalpha() and not part.isascii()) for part in parts
    )
