"""Reads a WhatsApp chat, whose layout depends on the phone and on its language."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, islice
from typing import Any

from ngramstore.errors import InputError, option
from ngramstore.inputs.chats.message import Message
from ngramstore.inputs.options import ReadOptions
from ngramstore.inputs.streams import lines

_MOST_HELD = 200_000
_MARK = "\u200e"  # an iPhone puts it before whatever the app wrote itself
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_WORDS = r"[^\d\[\]:,\-–\n]{0,14}?"
_HEADER = re.compile(
    r"[\u200e\u200f\ufeff]*(?P<bracket>\[)?[\u200e\u200f]*"
    r"(?P<a>\d{1,4})\u200f?[-/.] ?(?P<b>\d{1,2})\u200f?[-/.] ?(?P<c>\d{1,4})(?: ?г)?\.?[,،]?\s"
    rf"(?P<before>{_WORDS})(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?(?P<after>{_WORDS})"
    r"(?(bracket)\]|(?:\s(?P<dash>[-–])|:))\s"
)
_SENDER = re.compile(r"([^:\"“”„«\n]{1,80}):(?: |\n|$)")
_AFTERNOON = re.compile(
    r"p\.?\s?m|nachm|abends|mittags|tarde|noite|noche|下午|晚上|中午|傍晚|午後|오후|م|ÖS|μ\.μ|ip\.|em$|CH", re.I
)
_MORNING = re.compile(
    r"a\.?\s?m|vorm|morgens|nachts|manhã|madrugada|上午|凌晨|清晨|早上|午前|오전|ص|ÖÖ|π\.μ|ap\.|fm$|SA", re.I
)
_ATTACHMENT = re.compile(r"\A\u200e?(?:<[^<>\n]+>|[^\n]*\.[a-zA-Z]\w{1,4} \((?:[^\W\d]+ ?){1,3}\))$", re.M)
_ATTACHED = re.compile(r"-WA\d+\.|\.vcf |attached|angehängt|adjunt|joint|anexad|allegato|bijgevoegd|файл|terlampir")
_EDITED = re.compile(
    r" ?(?:\u200e<[^<>\n]+>|<[^<>\n]*(?:edit|bearbeitet|modifi|bewerkt|измен|редакт|düzenl)[^<>\n]*>)\Z"
)
_PLACEHOLDER = re.compile(
    r"(?:null|(?:This message was|You) deleted(?: this message)?|Missed (?:group )?(?:voice|video) call"
    r"|Waiting for this message|(?:image|video|audio|sticker|GIF|document|Contact card) omitted|live location shared"
    r"|Diese Nachricht wurde gelöscht|Du hast diese Nachricht gelöscht|Verpasster (?:Sprach|Video)anruf"
    r"|Se eliminó este mensaje|Eliminaste este mensaje|Este mensaje fue eliminado|(?:Video)?llamada(?: de voz)? perdida"
    r"|Ce message a été supprimé|Vous avez supprimé ce message|Appel (?:vocal|vidéo) manqué"
    r"|Mensagem apagada|Es[st]a mensagem foi apagada|Você apagou es[st]a mensagem|Chamada de (?:voz|vídeo) perdida"
    r"|Questo messaggio è stato eliminato|Hai eliminato questo messaggio|Dit bericht is verwijderd"
    r"|Данное сообщение удалено|Вы удалили данное сообщение|Pesan ini (?:telah )?dihapus|Bu mesaj silindi"
    r"|\w+: https://maps\.google\.com/\?q=\S+|(?-i:POLL|UMFRAGE|ENCUESTA|SONDAGE|ENQUETE):\n(?s:.*))\.?",
    re.IGNORECASE,
)

_Entry = tuple[re.Match[str], str]


def is_chat_name(name: str) -> bool:
    return name.lower().endswith(".txt") and ("whatsapp" in name.lower() or name.lower().startswith("_chat"))


def _filled_lines(text: str) -> Iterator[str]:
    return filter(str.strip, (line[0] for line in re.finditer(r"[^\r\n]+", text)))


def is_chat(name: str, head: str) -> bool:
    if not any(map(_HEADER.match, islice(_filled_lines(head), 5))):
        return False
    opening = list(_filled_lines(head))
    headers = list(filter(None, map(_HEADER.match, opening)))
    if is_chat_name(name) or _MARK in head:
        return True
    # A program's log has times too, but with seconds, and then without brackets or with the year first.
    first = headers[0]
    is_laid_out_so = first["bracket"] and len(first["a"]) < 4 if first["second"] else first["dash"] or first["bracket"]
    has_senders = any(_SENDER.match(header.string, header.end()) for header in headers)
    return bool(is_laid_out_so and has_senders and (_HEADER.match(opening[0]) or len(headers) > 2))


def entries(text: Iterable[str], options: ReadOptions) -> Iterator[dict[str, Any]]:
    for (header, body), time in _dated(_entries(text), options.time_format):
        yield {"body": body, "time": time, "attachment": header.string.startswith(_MARK)}


def message(entry: dict[str, Any]) -> Message | None:
    if not (sender := _SENDER.match(entry["body"])):
        return None
    user = " ".join(_DIRECTION_MARKS.sub("", sender[1]).split()).removeprefix("~ ")
    text = _written(entry["body"][sender.end() :].strip(), entry["attachment"])
    return None if user == "Meta AI" else Message(None, user, entry["time"], text)


def _written(text: str, has_attachment: bool) -> str:
    """What the sender typed, without what the app added."""
    if (found := _ATTACHMENT.match(text)) and (found[0].endswith(">") or _ATTACHED.search(found[0])):
        text = text[found.end() :].strip()
    if text.endswith(">"):
        text = _EDITED.sub("", text)
    if has_attachment and _MARK in text:
        text = text.partition(_MARK)[0]
        text = "" if re.search(r"\.\w{2,5}(?: •.*)? $", text) else text  # a document's name is no caption
    return "" if text.startswith(_MARK) or _PLACEHOLDER.fullmatch(text) else text


def _entries(text: Iterable[str]) -> Iterator[_Entry]:
    """Each header, with everything up to the next. One in another layout is part of a message."""
    header: re.Match[str] | None = None
    body: list[str] = []
    for line in lines(text):
        found = _HEADER.match(line)
        if found and (not header or found.group("bracket", "dash") == header.group("bracket", "dash")):
            if header:
                yield header, "".join(body)
            header, body = found, [line[found.end() :]]
        else:
            body.append(line)
    if header:
        yield header, "".join(body)


def _dated(entries: Iterator[_Entry], time_format: str | None) -> Iterator[tuple[_Entry, str | None]]:
    """Holds entries back until a date shows whether days or months come first. If none does, they have no time."""
    orders = [_order_of(time_format)] if time_format else ["dmy", "mdy"]
    held: list[_Entry] = []
    for entry in entries:
        times = {order: time for order in orders if (time := _time(entry[0], order))}
        if not times:
            raise InputError(
                f"the time in {entry[0][0].strip()!r} is impossible, or in another order than "
                f"{'the one given' if time_format else 'those before it'}; check it, or set {option('--time-format')}"
            )
        orders = list(times)
        if len(orders) > 1 and len(entry[0]["a"]) < 4:
            held.append(entry)
            if len(held) == _MOST_HELD:
                yield from ((each, None) for each in chain(held, entries))
                return
            continue
        yield from ((earlier, _time(earlier[0], orders[0])) for earlier in held)
        held = []
        yield entry, times[orders[0]]
    is_clear = all(_time(header, "dmy") == _time(header, "mdy") for header, _ in held)
    yield from ((entry, _time(entry[0], "dmy") if is_clear else None) for entry in held)


def _order_of(time_format: str) -> str:
    order = "".join(re.findall("%-?([dmyY])", time_format)).lower()
    if sorted(order) != ["d", "m", "y"]:
        raise InputError(f"needs a day, a month and a year, as in {option('--time-format', '%d/%m/%y')}")
    return order


def _time(header: re.Match[str], order: str) -> str | None:
    order = "ymd" if len(header["a"]) == 4 else order
    date = dict(zip(order, map(int, header.group("a", "b", "c")), strict=True))
    hour = int(header["hour"])
    if (period := (header["before"] + header["after"]).strip()) and hour <= 12:
        hour = hour % 12 if _MORNING.search(period) else hour % 12 + 12 if _AFTERNOON.search(period) else hour
    year = date["y"] + 2000 if date["y"] < 100 else date["y"]
    try:
        return datetime(year, date["m"], date["d"], hour, int(header["minute"]), int(header["second"] or 0)).isoformat()
    except ValueError:
        return None
