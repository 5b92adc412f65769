import tracemalloc

import pytest
from feedline.content import follow_table
from feedline.protocol.errors import SetupError

FOLLOWS = [("ada", "bob"), ("Zoë", "ada"), ("007", "auth0|42")]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "follows.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(follow_table.read(path, **options))

    return read


def table(row="{},{}\n"):
    return "".join(row.format(*follow) for follow in FOLLOWS)


SAME = {
    "commas": table(),
    "tabs": table("{}\t{}\n"),
    "semicolons": table("{};{}\n"),
    "spaces": table("{} {}\n"),
    "aligned": table("  {:10} {:10}\n"),
    "aligned with tabs": table("{}\t\t{}\n"),
    "spaces after commas": table("{}, {}\n"),
    "windows": "\ufeff" + table("{},{}\r\n"),
    "old mac": table("{},{}\r"),
    "no last newline": table().rstrip(),
    "quotes": table('"{}","{}"\n'),
    "quotes and spaces": table('"{}" "{}"\n'),
    "blank lines": "\n" + table("{},{}\n \n,\n"),
    "unused columns": table(",{},{},,\n"),
    "header": "follower,followed\n" + table(),
    "quoted header": '\ufeff"Follower ID";"Followee ID"\n' + table("{};{}\n"),
    "header as a comment": "#FromNodeId\tToNodeId\n" + table("{}\t{}\n"),
    "header of like words": "user,user\n" + table(),
    "swapped header": "followed,follower\n" + table("{1},{0}\n"),
    "half-named swapped header": "user_id,follower_id\n" + table("{1},{0}\n"),
    "more named columns": "id,follower_id,followed_id,note\n" + table("1,{},{},\n"),
    "an empty first column": "note\tfrom\tto\n" + table("\t{}\t{}\n"),
    "comments": "# Made by hand, today\n% a b\n#####\n#note\n" + table("{},{}\n# a,b\n"),
    "joined files": table("\ufefffollower,followed\n{},{}\n"),
    "excel's separator line": "sep=;\n" + table("{};{}\n"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, form):
    assert read(SAME[form]) == FOLLOWS


@pytest.mark.parametrize(
    ("content", "follow"),
    [
        ('"Lovelace, Ada",bob', ("Lovelace, Ada", "bob")),
        ("Lovelace, Ada\tBob; Jr", ("Lovelace, Ada", "Bob; Jr")),
        ("sep=;\nLovelace, Ada;bob", ("Lovelace, Ada", "bob")),
        ("Ada Lovelace,bob", ("Ada Lovelace", "bob")),
        ('"#1","say ""hi"""', ("#1", 'say "hi"')),
        ('"1.0",#2', ("1.0", "#2")),
        ("user1,user2", ("user1", "user2")),
        ("🙂" * 255 + ",NULL", ("🙂" * 255, "NULL")),
    ],
)
def test_an_id_is_any_text(read, content, follow):
    assert read(content) == [follow]


REFUSED = {
    "one column": ("a,b\n\nc,d\ne\n", "line 4: expected 2 ids .* not 1"),
    "an empty id": ("from,to\na,b\n,d\n", "line 3: expected 2 ids"),
    "three columns": ("a,b,May 4\nc,d,May 5\n", "line 1: expected 2 ids .* not 3"),
    "an unquoted comma": ("from,to\nLovelace, Ada,bob\n", "line 2: it has more columns than the header"),
    "open quote": ('a,b\n"c,d\ne,f\n', "line 2: a quote is not closed"),
    "long id": ("a,b\nc," + "d" * 256, "line 2: a user id has at most 255"),
    "endless line": ("a" * 100_000, "line 1: it is too long"),
    "latin-1": ("a,b\nZoë,c\n".encode("latin-1"), "line 2: this is not UTF-8"),
    "utf-16": ("a,b\n".encode("utf-16"), "line 1: this is not UTF-8"),
    "nul": ("a,b\0\n", "line 1: this is not UTF-8"),
    "rounded id": ("1,2\n1.23457E+17,3\n", "line 2: the id .* was saved as a number"),
    "float id": ("1,2\n12.0,3\n", "line 2: the id 12.0 was saved as a number"),
    "two separators": ("Lovelace, Ada;bob\n", "line 1: is a comma or a semicolon"),
    "comment or follow": ("a,b\n#c,d\n", "line 2: a comment or a follow"),
    "unknown header": ("wer,wem\n1,2\n", "line 1: is .* a header"),
    "half-known header": ("follower,author\na,b\n", "line 1: is .* a header"),
    "title": ("My follows\nfollower followed\na b\n", "line 1: is .* a header"),
    "late header": ("a,b\nfollowed,follower\nc,d\n", "line 2: this looks like a header"),
    "empty": ("", "holds no follows"),
    "only a header": ("follower,followed\n", "holds no follows"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_bad_or_ambiguous_file_is_refused_with_the_line_and_the_cause(read, form):
    content, message = REFUSED[form]
    with pytest.raises(SetupError, match=message):
        read(content)


def test_the_caller_can_say_whether_there_is_a_header(read):
    assert read("wer,wem\n1,2\n", header=True) == [("1", "2")]
    assert read("from,to\n1,2\n", header=False) == [("from", "to"), ("1", "2")]


def test_the_file_is_not_held_in_memory(tmp_path):
    path = tmp_path / "follows.csv"
    path.write_text(f"{'a' * 200},{'b' * 200}\n" * 5_000)
    tracemalloc.start()
    try:
        assert sum(1 for _ in follow_table.read(path)) == 5_000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()
