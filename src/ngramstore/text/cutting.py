"""Cuts a stretch of text between spaces into words and punctuation, only at places that joining closes up again."""

import re
from functools import cache, lru_cache

import regex

from ngramstore.text.balancing import CLOSER_OF, MARKS
from ngramstore.text.scripts import ABBREVIATIONS, DEGREE, LETTER, SPACELESS, WIDE_PUNCTUATION, is_spaceless
from ngramstore.text.token_kinds import CURRENCY, DASH, HUGS_LEFT, HUGS_RIGHT, classify

CHARACTER = r"[\U0001F1E6-\U0001F1FF]{2}|\X"  # flags come first, or a run of them takes quadratic time
MARKER = r"\\*<(?:/?s|unk)>"

# A stretch is first taken apart into atoms, and each gets a letter for its role. These join up with
# what follows (<), what precedes (>), either one according to their place ("), or both (- for a dash,
# and s in a script without spaces). A currency sign is $, and all else is w.
_BETWEEN_JOINTS = re.compile(r"[^-s]{2,}")
_MAY_MERGE = re.compile(r'[w$>]"*[w$<]')
# A list's label, or inches.
_LABEL = re.compile(r"(?:\d{1,2}|[a-z])\)|\d{1,2}(?:['’.]\d{1,2})?[\"”]")


@cache
def _atom_pattern() -> regex.Pattern[str]:
    in_url = rf"""[^()<>"“”‘’«»{WIDE_PUNCTUATION}]"""
    joint = r"['’.\-‐‑·׳״]|_+|(?<=\d)[,:/](?=\d)|(?<=\p{Lu})&(?=\p{Lu})"
    ideograph = r"[\u4e00-\u9fff\u3041-\u3096\u30a1-\u30fc、。「」，：！？]"
    titles = "|".join(sorted(ABBREVIATIONS))
    alternatives = [
        # The first three are only for speed: later rules would give the same.
        rf"{ideograph}(?={ideograph}|$)",
        r"[A-Za-zÀ-ÖØ-öø-ÿЁА-яё\u0904-\u0939][A-Za-zÀ-ÖØ-öø-ÿЁА-яё\u0900-\u0963]*+(?=[,;!?\")\]”»।]|$)",
        r"[,!?\"“”](?![^ -~])|\.$",
        rf"(?i:(?:https?|ftp)://|www\.)(?:{in_url}|\({in_url}{{0,200}}\))+(?<![.,;:!?'*_\]}}])",
        rf"(?={LETTER})[{LETTER}_.+\-]{{1,64}}@[{LETTER}\-]{{1,63}}(?:\.[{LETTER}\-]{{1,63}})+",
        rf"(?:(?i:{titles})\.|(?:[\p{{L}}--[{SPACELESS}]]\.){{2,6}}|[\p{{Lu}}--I]\.|{DEGREE}\.)(?![{LETTER}.])",
        rf"(?:[A-Z](?:\+\+|#)|°[CF]|^\.[A-Za-z]+)(?![{LETTER}+])",
        rf"['’](?:(?i:tis|twas|twere|twill|twould|em|ud|un|til)|cause|bout|\d\ds?(?!['’]))(?!{LETTER})",
        rf"(?:(?<!{LETTER})[@#]_*|^-(?=\d)|^--(?=[a-z])|(?<![\w.)])\.(?=\d))?"
        rf"(?=[\p{{L}}\p{{N}}]){LETTER}+(?:(?:{joint}){LETTER}+)*(?:-$)?",
        rf"[@#][{SPACELESS}][{SPACELESS}{LETTER}_]*",
        rf"<(?:@[!&]?|#)\w+>|<a?:\w+:\d+>|<t:\d+(?::\w)?>|(?<!\\){MARKER}|^(?::[a-z0-9_+\-]+:)+",
        rf"(?:^[:;=]['’\-]?(?:\)+|\(+|[DPpOo/|*\]\[3])|:['’\-]?(?:\)+|\(+)$|^</?3|^\^_*\^)(?!{LETTER})",
        r"^(?:\(+[:;]|\)+:|-_+-|--?>|<--?)$|¯\\*_?\(ツ\)_?/¯",
        r"\.{2,}|-{2,}|_+|\*+|—+|…+",
        CHARACTER,
    ]
    return regex.compile("|".join(alternatives), regex.V1)


@cache
def _spaced_pair() -> regex.Pattern[str]:
    return regex.compile(rf"[^{SPACELESS}{WIDE_PUNCTUATION}]{{2}}")


@lru_cache(maxsize=1 << 14)
def _role(start: str) -> str:
    kind = classify(start)
    if kind & HUGS_LEFT and kind & HUGS_RIGHT:
        return "s"
    if start in MARKS:
        return ">" if start not in CLOSER_OF else '"' if start in CLOSER_OF.values() else "<"
    roles = {DASH: "-", HUGS_LEFT: ">", HUGS_RIGHT: "<", CURRENCY: "$"}
    return next((role for flag, role in roles.items() if kind & flag), "w")


def cut_words(stretch: str) -> list[str]:
    atoms: list[str] = _atom_pattern().findall(stretch)
    if len(atoms) == 1 or not (stretch.isascii() or _spaced_pair().search(stretch)):
        return atoms
    roles = "".join(
        [_role(atom[:3]) if not atom[0].isalnum() else "s" if is_spaceless(atom[0]) else "w" for atom in atoms]
    )
    if not _MAY_MERGE.search(roles) and not _LABEL.match(stretch):
        return atoms
    tokens: list[str] = []
    done = 0
    for found in _BETWEEN_JOINTS.finditer(roles):
        start, end = _core(atoms, roles, *found.span())
        if end - start > 1:
            tokens += [*atoms[done:start], "".join(atoms[start:end])]
            done = end
    return tokens + atoms[done:]


def _core(atoms: list[str], roles: str, first: int, last: int) -> tuple[int, int]:
    """Which of the atoms from `first` to `last` are left, as one token, once the marks around them are cut off."""
    # Beside a script without spaces, a mark may belong to the text on either side.
    start = last - len(roles[first:last].lstrip('<">' if roles[first - 1 : first] == "s" else '<"'))
    end = start + len(roles[start:last].rstrip('<">' if roles[last : last + 1] == "s" else '">'))
    if end - start > 1 and roles[start] == "$" and atoms[start + 1].removeprefix(".")[:1].isdecimal():
        start += 1
    if end - start > 1:
        return _with_pairs(atoms, first, start, end, last)
    return start, end + ((start, end) == (0, 1) and bool(_LABEL.fullmatch(atoms[0] + atoms[1])))


def _with_pairs(atoms: list[str], first: int, start: int, end: int, last: int) -> tuple[int, int]:
    """Widens a token to take in the other half of each pair that it has one half of, as in `f(x)`."""
    awaited: list[tuple[str, int]] = []
    for place in range(first, last):
        if awaited and atoms[place] == awaited[-1][0]:
            opened = awaited.pop()[1]
            if start <= opened < end or start <= place < end:
                start, end = min(start, opened), max(end, place + 1)
        elif atoms[place] in CLOSER_OF:
            awaited.append((CLOSER_OF[atoms[place]], place))
    return start, end
