"""How the memory budget is shared out."""

from typing import NamedTuple


class Budget(NamedTuple):
    """Sizes in bytes. Reading a batch and counting it take turns, so their shares overlap."""

    total: int

    @property
    def batch(self) -> int:
        """A batch is committed when counting it, and keeping its sources, would cost this."""
        return self.total

    @property
    def small_batch(self) -> int:
        """Up to this cost, a batch can be counted while the tokenizer keeps its cache."""
        return self.total // 4

    @property
    def batch_tokenizer(self) -> int:
        return self.total // 5

    @property
    def tokenising_job(self) -> int:
        """The characters that a worker is given at once."""
        return min(self.total // 1024, 1 << 19)

    @property
    def spool(self) -> int:
        """What a temporary file holds in memory before it goes to the disk."""
        return self.total // 32

    @property
    def joined_text(self) -> int:
        """The characters that become one array."""
        return min(self.total // 64, 1 << 20)

    @property
    def corpus(self) -> int:
        """Past this, a model's text as arrays goes in a mapped file."""
        return self.total // 4

    @property
    def views(self) -> int:
        """For all tagged views together."""
        return self.total // 4

    @property
    def sorting(self) -> int:
        """For the records that a full count has in hand."""
        return self.total // 4

    @property
    def vocabulary(self) -> int:
        """For a full count's words. Below the floor they are within the allowance for Python itself."""
        return max(self.total * 3 // 4, 32 << 20)

    @property
    def first_segment(self) -> int:
        """The rest is for the interpreter, the libraries and the tokenizer."""
        return int(self.total * 0.72)

    @property
    def later_segment(self) -> int:
        """Not all that a segment frees goes back to the system."""
        return int(self.total * 0.45)
