"""A chat bot that learns from each message, replies, and forgets a user on request.

Run `python examples/chatbot.py`, and type lines such as `alice: the tide is out` or `alice: /forget`.
"""

import sys

import ngramstore


def reply(model: ngramstore.Model, user: str, message: str) -> str:
    tags = [f"user:{user}"]
    if message == "/forget":
        return f"I have forgotten {model.forget(tags=tags, missing_ok=True).removed} of your messages."
    try:
        # Replying before learning keeps the bot from echoing the message back.
        answer = model.generate(message.split()[-1].strip(".,!?"), max_chars=200, ban_patterns=["@", "https?://"])
    except (ngramstore.GenerationError, ngramstore.NotFoundError):
        answer = "Tell me more."
    model.learn(message, tags=tags)
    return answer


def main() -> None:
    with ngramstore.Store("chatbot.db") as store:
        model = store.model("chat", create=True, order=3)
        for line in sys.stdin:
            user, _, message = (part.strip() for part in line.partition(":"))
            print(reply(model, user, message) if user and message else "Write NAME: MESSAGE.", flush=True)


if __name__ == "__main__":
    main()
