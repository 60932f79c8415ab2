"""What can be asked of a model: each verb's body, its call to the API, and its limits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from ngramstore import Explanation, IngestReport, InputError, Model, NgramCount, Score, Store
from ngramstore.core.json_form import listing
from ngramstore.server.bodies import Fields, body_type, fields_of
from ngramstore.server.options import MAX_LISTED, MAX_SENTENCES, MAX_WIDTH
from ngramstore.server.responses import Refusal

NEW_MODEL = fields_of(Store.model, without={"name", "create", "lazy"})
_TAGS: Fields = {"tags": (list[str], [])}
_PUBLIC = ("next", "complete", "generate", "reply", "score")
_RANGES = {"top": (1, MAX_LISTED), "width": (0, MAX_WIDTH), "n": (0, MAX_SENTENCES)}
# With any other option of generate, sentence after sentence may have to be thrown away.
_NEVER_REJECTING = {
    "prompt",
    "message",
    "n",
    "explain",
    "seed",
    "temperature",
    "smoothing",
    "top_k",
    "top_p",
    "context",
}
_QUICK_SENTENCES, _QUICK_TEMPERATURE, _QUICK_TOP_K = 10, 2, 100


@dataclass(frozen=True)
class Verb:
    name: str
    summary: str
    call: Callable[..., Any]
    """Takes the model, and the body as keywords."""
    body: type[BaseModel]
    result: Any
    """The type of the answer, or a list of the type of its items."""
    writes: bool
    is_public: bool

    def may_be_slow(self, keywords: dict[str, Any]) -> bool:
        """Whether the request itself, and not the model's size, could keep the model's lock for long."""
        if self.name not in ("generate", "reply"):
            return bool(keywords.get("ban_patterns"))
        return (
            any(value for keyword, value in keywords.items() if keyword not in _NEVER_REJECTING)
            or keywords.get("n", 1) > (1 if keywords.get("explain") else _QUICK_SENTENCES)
            or keywords.get("temperature", 1) > _QUICK_TEMPERATURE
            or (keywords.get("smoothing") != "none" and (keywords.get("top_k") or 0) > _QUICK_TOP_K)
        )

    def is_keystroke(self, keywords: dict[str, Any]) -> bool:
        """Whether it only looks a few words up. A new list of bans is tried on the whole vocabulary."""
        return self.name in ("complete", "next") and not keywords.get("ban")

    @property
    def scans(self) -> bool:
        """Whether it may read through the whole corpus or all the counts."""
        return self.name in ("search", "count", "top")

    @property
    def needs_text(self) -> bool:
        return self.name in ("search", "reply")


def check_limits(keywords: dict[str, Any]) -> None:
    for keyword, (least, most) in _RANGES.items():
        if not least <= keywords.get(keyword, least) <= most:
            raise Refusal(400, f"over HTTP, {keyword} must be from {least} to {most:,}", keyword)


def _generate(model: Model, n: int = 1, explain: bool = False, **options: Any) -> Any:
    return listing("generate", model.explain(n, **options) if explain else model.generate_many(n, **options))


def _score(model: Model, text: str | None = None, texts: list[str] | None = None, **options: Any) -> Any:
    if (text is None) == (texts is None):
        raise Refusal(400, "the body needs either text or texts", "text")
    return listing("score", model.score_many((texts or []) if text is None else [text], **options))


def _top(model: Model, **options: Any) -> Any:
    return listing("top", model.top(**options))


def _learn(model: Model, **options: Any) -> IngestReport:
    report = model.learn(**options)
    if report.skipped:
        raise InputError("the text is blank, so there is nothing to learn")
    return report


def _forget(model: Model, **options: Any) -> Any:
    return model.forget(exact=True, **options)


def _verb(
    name: str,
    summary: str,
    method: Callable[..., Any],
    call: Callable[..., Any] | None = None,
    more: Fields | None = None,
    result: Any = None,
) -> Verb:
    writes = name in ("learn", "forget")
    fields = fields_of(method, without={"progress", "exact", "all_hosts"}) | (more or {}) | ({} if writes else _TAGS)
    result = result or method.__annotations__["return"]
    return Verb(name, summary, call or method, body_type(name, fields), result, writes, name in _PUBLIC)


_SENTENCES: Fields = {"n": (int, 1), "explain": (bool, False)}
_TEXTS: Fields = {"text": (str | None, None), "texts": (list[str] | None, None)}
VERBS = {
    verb.name: verb
    for verb in (
        _verb("next", "List the next words", Model.predict),
        _verb("complete", "Suggest words as a keyboard does", Model.complete),
        _verb("generate", "Make up sentences", Model.generate, _generate, _SENTENCES, [Explanation]),
        _verb("reply", "Answer a message", Model.reply),
        _verb("score", "Give sentences' probabilities", Model.score, _score, _TEXTS, [Score]),
        _verb("count", "Count a phrase", Model.count),
        _verb("top", "List the commonest n-grams", Model.top, _top, result=[NgramCount]),
        _verb("search", "Find a pattern in the corpus", Model.search),
        _verb("learn", "Learn one string", Model.learn, _learn, NEW_MODEL),
        _verb("forget", "Subtract sources", Model.forget, _forget),
    )
}
