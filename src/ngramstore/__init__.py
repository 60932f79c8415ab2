"""An n-gram language model that lives in SQLite or Postgres."""

import logging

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
from ngramstore.mixture import Mixture
from ngramstore.model import Model
from ngramstore.results import (
    CheckReport,
    Completion,
    Explanation,
    ForgetReport,
    IngestReport,
    ModelInfo,
    NextWord,
    NgramCount,
    Perplexity,
    PhraseCount,
    Prediction,
    Score,
    Source,
    Step,
    Suggestion,
    TokenScore,
    Upgrade,
)
from ngramstore.sampling import retemper, roulette, softmax
from ngramstore.store import Store
from ngramstore.texts import Text

__version__ = "0.1.0"
__all__ = [
    "ArgumentError",
    "CheckReport",
    "Completion",
    "ConflictError",
    "CountsOnlyError",
    "DatabaseError",
    "Explanation",
    "ForgetReport",
    "GenerationError",
    "IngestError",
    "IngestReport",
    "InputError",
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
    "SchemaError",
    "Score",
    "Source",
    "Step",
    "Store",
    "Suggestion",
    "Text",
    "TokenScore",
    "Upgrade",
    "retemper",
    "roulette",
    "softmax",
]

logging.getLogger(__name__).addHandler(logging.NullHandler())
