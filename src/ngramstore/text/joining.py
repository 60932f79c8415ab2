"""Joins tokens back into prose: spacing by script, and quotes and brackets that balance."""

from ngramstore.text.balancing import MARKS, Balance, has_inner_marks
from ngramstore.text.token_kinds import CURRENCY, DASH, DIGIT, HUGS_LEFT, HUGS_RIGHT, SPACED_DASHES, classify
from ngramstore.text.tokens import literal

_BYTES_PER_TOKEN = 200


class Opening:
    """Text that a sentence starts with, which stays as it was typed."""

    def __init__(self, text: str, tokens: list[str]) -> None:
        self.text = text
        self.tokens = tokens
        self.balance = Balance.after(text, tokens)
        self.last_kind = classify(tokens[-1]) if tokens else 0


class _Kinds(dict[str, int]):
    def __missing__(self, token: str) -> int:
        kind = self[token] = classify(token)
        return kind


class Joiner(dict[str, str]):
    """Remembers each token as it is written after an ordinary word, with the space before it if it has one."""

    def __init__(self, tokenizer: str) -> None:
        self._tokenizer = tokenizer
        self._kinds = _Kinds()
        self._awkward: set[str] = set()
        """The tokens whose spacing, or their neighbour's, depends on what is beside them."""

    @property
    def nbytes(self) -> int:
        return _BYTES_PER_TOKEN * len(self)

    def __missing__(self, token: str) -> str:
        written = literal(token, self._tokenizer)
        is_tight = self._tokenizer == "chars"
        if self._tokenizer == "words" and not (token.isascii() and token[0].isalnum()):
            is_tight = bool(self._kinds[token] & HUGS_LEFT)
            if token in MARKS or self._kinds[token] & (HUGS_RIGHT | DASH | CURRENCY):
                self._awkward.add(token)
        if self._tokenizer == "words" and not token.isalnum() and has_inner_marks(token):
            self._awkward.add(token)
        written = self[token] = written if is_tight else " " + written
        return written

    def join(self, tokens: list[str], opening: Opening) -> str:
        pieces = list(map(self.__getitem__, tokens))
        if self._tokenizer != "words" or (self._awkward.isdisjoint(tokens) and not opening.tokens):
            return (opening.text + "".join(pieces)).strip()
        balance = opening.balance.copy()
        for place, spelling in self._close_up(pieces, tokens, opening, balance):
            pieces[place] = spelling
        return ((balance.supplied or "") + (opening.text + "".join(pieces)).lstrip() + balance.closing()).strip()

    def spaced(self, tokens: list[str]) -> list[str]:
        """Each token with the space before it if it has one, and with no quote or bracket mended."""
        pieces = list(map(self.__getitem__, tokens))
        if self._tokenizer == "words":
            for place, _ in self._close_up(pieces, tokens, Opening("", []), Balance()):
                pieces[place] = pieces[place].removeprefix(" ")
        return pieces

    def _close_up(
        self, pieces: list[str], tokens: list[str], opening: Opening, balance: Balance
    ) -> list[tuple[int, str]]:
        """Take the spaces that do not belong out of `pieces`. Returns each closing mark's place and mended spelling."""
        hugging = [-1] if opening.balance.hugs_next else []
        closers: list[tuple[int, str]] = []
        for place in [place for place, token in enumerate(tokens) if token in self._awkward]:
            token, kind = tokens[place], self._kinds[tokens[place]]
            before = self._kinds[tokens[place - 1]] if place else opening.last_kind
            after = self._kinds[tokens[place + 1]] if place + 1 < len(tokens) else -1
            following = max(after, 0)
            if token in MARKS:
                opens, spelling = balance.meet(token, before, after, unpaired=tokens.count(token) % 2 == 1)
                if not opens:
                    closers.append((place, spelling))
                # In a script without spaces, none comes between one quotation and the next.
                if opens or kind & HUGS_RIGHT or (before & HUGS_RIGHT and after >= 0 and tokens[place + 1] in MARKS):
                    hugging.append(place)
            elif kind & DASH and not (before | following) & SPACED_DASHES:
                hugging += [place - 1, place]
            elif kind & HUGS_RIGHT or (kind & CURRENCY and following & DIGIT):
                hugging.append(place)
            else:
                balance.pass_over(token)
        for place in hugging:
            if place + 1 < len(pieces):
                pieces[place + 1] = pieces[place + 1].removeprefix(" ")
        return closers
