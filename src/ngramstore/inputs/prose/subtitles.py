"""The speech in SRT and WebVTT subtitles."""

import html
import re
from typing import NamedTuple

from ngramstore.errors import InputError, option

_LONGEST_PAUSE_SECONDS = 3
_NOT_SPEECH = re.compile(r"<rt>[^<]*|</?[a-zA-Z\d][^<>\n]*>|\{\\[^{}]*\}|\[[^\[\]]*\]|[♪♫]")
_NEW_SPEAKER = re.compile(r"(?:[-–—](?!\d)|>>)\s*")
_CLOSED = re.compile(r"[.!?。！？।؟][\"'”’»)」]*$")
_CUE_WITH_TEXT = re.compile(r"-->.*\n[^\S\n]*\S")
_TIMING = re.compile(r"\d\s*-+>\s*\d+:\d")


class _Cue(NamedTuple):
    start: float
    end: float
    text: str


def subtitle_prose(text: str, kind: str) -> str:
    cues = (_srt(text) if kind == "srt" else _vtt(text)) if text.strip() else []
    spoken = [cue._replace(text=html.unescape(_NOT_SPEECH.sub("", cue.text)).strip()) for cue in cues]
    punctuated = any(_CLOSED.search(cue.text) for cue in spoken)
    rolling = "<c>" in text  # automatic captions show each line again above the next
    pieces: list[str] = []
    last, ended = "", 0.0
    for cue in spoken:
        for number, line in enumerate(filter(None, map(str.strip, cue.text.split("\n")))):
            if _TIMING.search(line):
                raise _broken(kind, f"the times {line[:40]!r} do not start a cue")
            if rolling and line == last:
                continue
            speaker = _NEW_SPEAKER.match(line)
            unfinished = punctuated and not _CLOSED.search(last) and cue.start - ended <= _LONGEST_PAUSE_SECONDS
            runs_on = number > 0 or (
                unfinished and (not line[0].isupper() or last[-1:] == "," or line[:2] in ("I ", "I'"))
            )
            pieces += [" " if runs_on and not speaker and not (rolling and not punctuated) else "\n\n"]
            pieces += [line[speaker.end() :] if speaker else line]
            last, ended = line, cue.end
    return "".join(pieces)


def _srt(text: str) -> list[_Cue]:
    import srt

    try:
        return [
            _Cue(cue.start.total_seconds(), cue.end.total_seconds(), cue.content) for cue in srt.parse(text.strip())
        ]
    except srt.SRTParseError as error:
        raise _broken("srt", f"{error.unmatched_content.strip()[:40]!r} is in no cue") from None
    except (ValueError, OverflowError):
        raise _broken("srt", "a cue has an impossible time") from None


def _vtt(text: str) -> list[_Cue]:
    import webvtt

    # The library would end a cue at the line of one space that opens an automatic caption.
    text = re.sub(r"(-->.*\n) \n(?=.*<c>)", r"\1", text.lstrip())
    try:
        captions = webvtt.from_string(text).captions
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError, ValueError):
        raise _broken("vtt", "it lacks the line WEBVTT, or a cue has an impossible time") from None
    if len(captions) < len(_CUE_WITH_TEXT.findall(text)):  # it passes over these in silence
        raise _broken("vtt", "a cue has malformed times, or no blank line above it")
    return [_Cue(cue.start_in_seconds, cue.end_in_seconds, cue.raw_text) for cue in captions]


def _broken(kind: str, reason: str) -> InputError:
    return InputError(f"is not valid {kind.upper()}: {reason}; mend it, or give {option('--format', 'text')}")
