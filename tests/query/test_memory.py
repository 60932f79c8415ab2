import tracemalloc

from ngramstore import Store


def test_the_words_of_past_queries_stay_within_the_budget(read_whole):
    read_whole(False)
    with Store(":memory:", memory="256K") as store:
        model = store.model(create=True)
        model.learn("a b")
        model.predict("a")
        tracemalloc.start()
        try:
            for batch in range(20):
                model.predict(" ".join(f"w{batch}x{number}" for number in range(500)))
            held, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert held < 256 << 10
