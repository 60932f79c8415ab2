"""A chat bot that answers on topic, imitates people, follows edits and deletes, and lets anyone opt out.

`Bot` knows nothing of any chat service: call its methods from your client's event handlers. To try it here, run
`python examples/chatbot.py` and type lines such as these, which get the message ids 1, 2, 3 and so on:

    alice: the tide is out
    bob: /imitate alice
    alice: /edit 1 the tide is in
    alice: /delete 1
    alice: /optout
    alice: /optin
"""

import asyncio
import json
import sys
from itertools import count
from pathlib import Path

import ngramstore

# Never ping anyone or post a link that someone else pasted.
STYLE = {"max_chars": 280, "ban_patterns": ["@", "https?://"]}
NOTHING_TO_SAY = (ngramstore.GenerationError, ngramstore.NotFoundError)


class Bot:
    """Calls run in threads, so that a write or a cold cache never holds up the event loop."""

    def __init__(self, model: ngramstore.Model, opt_outs: Path) -> None:
        self._model = model
        self._opt_outs = opt_outs
        self._opted_out = set(json.loads(opt_outs.read_text())) if opt_outs.exists() else set()
        self._writing = asyncio.Lock()  # so that no message slips in between opting out and forgetting

    async def on_message(self, message_id: str, user: str, text: str) -> str:
        try:
            answer = (await asyncio.to_thread(self._model.reply, text, **STYLE)).text
        except NOTHING_TO_SAY:
            answer = "Tell me more."
        await self.on_edit(message_id, user, text)
        return answer

    async def on_edit(self, message_id: str, user: str, text: str) -> None:
        """Learning under a name that is taken replaces the old text."""
        async with self._writing:
            if user not in self._opted_out:
                await asyncio.to_thread(self._model.learn, text, name=f"message:{message_id}", tags=[f"user:{user}"])

    async def on_delete(self, message_id: str) -> None:
        async with self._writing:
            await asyncio.to_thread(self._model.forget, f"message:{message_id}", exact=True, missing_ok=True)

    async def imitate(self, user: str) -> str:
        try:
            return await asyncio.to_thread(self._model.where(tags=[f"user:{user}"]).generate, **STYLE)
        except NOTHING_TO_SAY:
            return "I have not heard enough from them."

    async def opt_out(self, user: str) -> str:
        async with self._writing:
            self._save(self._opted_out | {user})
            report = await asyncio.to_thread(self._model.forget, tags=[f"user:{user}"], missing_ok=True)
        return f"I have forgotten {report.removed} of your messages, and will learn no more."

    async def opt_in(self, user: str) -> str:
        async with self._writing:
            self._save(self._opted_out - {user})
        return "I will learn from you again."

    def _save(self, users: set[str]) -> None:
        unfinished = self._opt_outs.with_suffix(".new")
        unfinished.write_text(json.dumps(sorted(users)))
        unfinished.replace(self._opt_outs)
        self._opted_out = users


async def answer(bot: Bot, message_id: str, user: str, text: str) -> str:
    """What a chat client's event handlers would do. A real service lets people edit and delete only their own."""
    match text.split(maxsplit=2):
        case ["/imitate", other]:
            return await bot.imitate(other)
        case ["/edit", edited, new_text]:
            await bot.on_edit(edited, user, new_text)
            return "Edited."
        case ["/delete", deleted]:
            await bot.on_delete(deleted)
            return "Deleted."
        case ["/optout"]:
            return await bot.opt_out(user)
        case ["/optin"]:
            return await bot.opt_in(user)
    return await bot.on_message(message_id, user, text)


async def main() -> None:
    with ngramstore.Store("chatbot.db") as store:
        model = store.model("chat", create=True, order=3)
        bot = Bot(model, Path("chatbot-opt-outs.json"))
        earlier = [int(source.name.partition(":")[2]) for source in model.sources()]
        for number in count(max(earlier, default=0) + 1):
            if not (line := await asyncio.to_thread(sys.stdin.readline)):
                break
            user, _, text = (part.strip() for part in line.partition(":"))
            print(await answer(bot, str(number), user, text) if user and text else "Write NAME: MESSAGE.", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
