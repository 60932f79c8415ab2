"""An n-gram language model that lives in SQLite or Postgres."""

import importlib
import logging
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ngramstore.core.sampling import retemper, roulette, softmax
    from ngramstore.core.texts import Text
    from ngramstore.errors import (
        ArgumentError,
        ConflictError,
        CountsOnlyError,
        DatabaseError,
        GenerationError,
        IngestError,
        InputError,
        NgramstoreError,
        NotFoundError,
        OutputError,
        PerplexityError,
        SchemaError,
    )
    from ngramstore.formats.arpa_import import import_arpa
    from ngramstore.mixture import Mixture, mix
    from ngramstore.model import Model
    from ngramstore.results import (
        CheckReport,
        Completion,
        Explanation,
        FilterReport,
        ForgetReport,
        Group,
        IngestReport,
        Match,
        ModelInfo,
        NextWord,
        NgramCount,
        Perplexity,
        PhraseCount,
        Prediction,
        Reply,
        Score,
        Search,
        Source,
        Step,
        Suggestion,
        TokenScore,
        Tuning,
        Upgrade,
    )
    from ngramstore.scoring.scorer import Scorer
    from ngramstore.store import Store

__version__ = "0.1.0"
__all__ = [
    "ArgumentError",
    "CheckReport",
    "Completion",
    "ConflictError",
    "CountsOnlyError",
    "DatabaseError",
    "Explanation",
    "FilterReport",
    "ForgetReport",
    "GenerationError",
    "Group",
    "IngestError",
    "IngestReport",
    "InputError",
    "Match",
    "Mixture",
    "Model",
    "ModelInfo",
    "NextWord",
    "NgramCount",
    "NgramstoreError",
    "NotFoundError",
    "OutputError",
    "Perplexity",
    "PerplexityError",
    "PhraseCount",
    "Prediction",
    "Reply",
    "SchemaError",
    "Score",
    "Scorer",
    "Search",
    "Source",
    "Step",
    "Store",
    "Suggestion",
    "Text",
    "TokenScore",
    "Tuning",
    "Upgrade",
    "import_arpa",
    "mix",
    "retemper",
    "roulette",
    "softmax",
]

if not TYPE_CHECKING:
    # Names load on first use, so that the program can take charge of Ctrl-C before the slow imports.

    def __getattr__(name: str) -> object:
        if name in __all__:
            for home in (
                "errors",
                "results",
                "core.texts",
                "core.sampling",
                "mixture",
                "model",
                "store",
                "formats.arpa_import",
            ):
                if value := getattr(importlib.import_module(f"{__name__}.{home}"), name, None):
                    globals()[name] = value
                    return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


logging.getLogger(__name__).addHandler(logging.NullHandler())
