import orjson
from feedline.content.search import documents


def test_what_is_stored_of_a_text_does_not_tell_the_order_of_its_words():
    def stored(text):
        document = documents.document_of(documents.Text(1, "", 0, text, [], text, [], {2: text}))
        return document.terms, orjson.dumps(document.answers)

    assert stored("dog bites man") == stored("man bites dog") != stored("dog licks man")
